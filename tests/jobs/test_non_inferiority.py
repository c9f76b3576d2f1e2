"""Plans for two tests, and the verdict on a margin, against sums over every outcome."""

import numpy as np
import pytest
from scipy import stats

import sensspec
from sensspec import InputError, sample_size


def compared(gains, losses, margin, **more):
    """Compare two tests on 400 positives, of which both find 300."""
    counts = [300, gains, losses, 100 - gains - losses, 200]
    calls = {"old": np.repeat([1, 0, 1, 0, 0], counts), "new": np.repeat([1, 1, 0, 0, 0], counts)}
    return sensspec.compare(np.repeat([1, 1, 1, 1, 0], counts), calls, margin=margin, **more)


# The standard error of the difference is about sqrt(gains + losses) / 400, or 1.6 points.
@pytest.mark.parametrize(
    ("gains", "losses", "verdict", "words", "status"),
    [
        (20, 20, "non-inferior", "is non-inferior to", 0),
        (12, 28, "inconclusive", "is not shown to be non-inferior to", 3),
        (2, 38, "inferior", "is inferior to", 1),
    ],
)
def test_the_verdict_is_on_the_later_model(gains, losses, verdict, words, status):
    result = compared(gains, losses, 0.05)
    (found,) = result.non_inferiority
    assert (found.model, found.reference, found.verdict) == ("new", "old", verdict)
    assert found.requirements[0].estimate.value == pytest.approx((gains - losses) / 400)
    assert str(result).startswith(f'"new" {words} "old"') and result._exit_status == status


def test_the_level_is_one_sided():
    found = [compared(20, 20, 0.03, level=x).non_inferiority[0].verdict for x in (0.95, 0.975)]
    assert found == ["non-inferior", "inconclusive"]


def mcnemar_power(cases, gain, loss):
    gains, losses = np.mgrid[: cases + 1, : cases + 1]
    chances = stats.binom.pmf(gains + losses, cases, gain + loss)
    chances *= stats.binom.pmf(gains, gains + losses, gain / (gain + loss))
    return chances[gains - losses > stats.norm.ppf(0.975) * np.sqrt(gains + losses)].sum()


def test_a_paired_plan_has_the_power_of_mcnemars_test():
    cases = sample_size(sensitivity=0.9, against=0.8, disagree=0.15).positives
    assert mcnemar_power(cases - 1, 0.125, 0.025) < 0.8 <= mcnemar_power(cases, 0.125, 0.025)


def test_an_unpaired_plan_is_near_the_textbooks():
    plan = sample_size(specificity=0.9, against=0.8)
    z, power = stats.norm.ppf([0.975, 0.8])
    expected = (z * (2 * 0.85 * 0.15) ** 0.5 + power * (0.09 + 0.16) ** 0.5) ** 2 / 0.1**2
    assert plan.negatives == pytest.approx(expected, rel=0.03)
    assert plan.total == 2 * plan.negatives and plan.positives is None


def test_the_width_of_an_auc_follows_hanley_and_mcneil():
    cases = sample_size(auc=0.85, half_width=0.02).positives
    shared = 0.85 / 1.15 + 2 * 0.85**2 / 1.85 - 2 * 0.85**2
    error = (0.85 * 0.15 + (cases - 1) * shared) ** 0.5 / cases
    assert 1.96 * error == pytest.approx(0.02, rel=0.02)


def test_the_rarer_class_gets_the_larger_of_their_two_variances():
    plan = sample_size(auc=0.75, half_width=0.02, prevalence=0.01)
    error = ((2 * 0.75**2 / 1.75 - 0.75**2) / plan.positives) ** 0.5
    assert 1.96 * error == pytest.approx(0.02, rel=0.02)


def test_dropout_enlarges_a_plan_and_the_screen_gives_the_sides():
    aim = {"sensitivity": 0.9, "against": 0.9, "disagree": 0.08, "margin": 0.05}
    plain, with_losses = sample_size(**aim), sample_size(**aim, dropout=0.2)
    assert with_losses.positives == np.ceil(plain.positives / 0.8)
    assert "one-sided" in str(plain)
    assert "two-sided" in str(sample_size(sensitivity=0.9, against=0.8))


@pytest.mark.parametrize(
    ("aim", "message"),
    [
        ({"against": 0.8, "disagree": 0.05}, "differ on 10.0% to 30.0%"),
        ({"against": 0.95}, "No study can show that"),
        ({"against": 0.8, "specificity": 0.9}, "one rate at a time"),
        ({"against": 0.8, "half_width": 0.05}, "one aim"),
    ],
)
def test_a_plan_that_cannot_work_is_refused(aim, message):
    with pytest.raises(InputError, match=message):
        sample_size(sensitivity=0.9, **aim)
