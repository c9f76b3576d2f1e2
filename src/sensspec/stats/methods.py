"""Every method that an estimate can name, with its source and its traits.

Code asks this table what a method is like, and never reads the method's name or description.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from sensspec.stats.estimate import Estimate


@dataclass(frozen=True)
class Method:
    """An interval method or a test. Its `description` is as a paper would give it.

    is_ours:            it has not been published.
    is_drawn:           its limits are quantiles of random draws of the counts.
    allows_for_unseen:  its limits also hold with one more unit added against them.
    """

    name: str
    description: str
    is_ours: bool = False
    is_drawn: bool = False
    allows_for_unseen: bool = False


_MOVER = "MOVER (Zou and Donner 2008)"
_OURS = "(an unpublished method of sensspec)"
_AFTER_FAY_FEUER = "(an unpublished adaptation, in sensspec, of Fay and Feuer 1997)"
_NEWCOMBE = "Newcombe's score interval (Newcombe 2006, method 5)"
_OBUCHOWSKI_ROCKETTE = (
    "the method of Obuchowski and Rockette (1995){}, with jackknife covariances and the degrees of "
    "freedom of Hillis (2007)"
)

_PUBLISHED = {
    "wilson": "Wilson's score interval (Wilson 1927)",
    "clopper-pearson": "the exact binomial method (Clopper and Pearson 1934)",
    "jeffreys": "Jeffreys' interval (Brown, Cai and DasGupta 2001)",
    "korn-graubard": (
        "the exact binomial method on the effective sample size, from a linearised variance "
        "(Korn and Graubard 1998)"
    ),
    "log": "the normal approximation on the log scale (Simel et al. 1991)",
    "koopman": "Koopman's score interval (Koopman 1984)",
    "bayes-log": "the logit method (Mercaldo et al. 2007)",
    "bayes-koopman": "Koopman's (1984) interval for the likelihood ratio, through Bayes' rule",
    "bayes-mover": (
        f"the bounds on sensitivity and specificity, combined by {_MOVER} and passed through "
        "Bayes' rule"
    ),
    "lang-reiczigel": "the interval of Lang and Reiczigel (2014)",
    "rogan-gladen": "the limits of the proportion who test positive, corrected as its value is",
    "rogan-gladen-wilson": "Wilson's limits of the proportion who test positive, corrected alike",
    "obuchowski-rockette": _OBUCHOWSKI_ROCKETTE.format(""),
    "obuchowski-rockette-logit": _OBUCHOWSKI_ROCKETTE.format(" on the logit scale"),
    "bivariate": "Wald's interval on the logit or log scale, from the bivariate model",
    "corners": "its extremes within the intervals of sensitivity and specificity",
    "nadeau-bengio": "the corrected resampled t interval and test of Nadeau and Bengio (2003)",
    "wald": "Wald's interval from the logistic regression",
    "sandwich": "Wald's interval with a robust variance",
    "spline": "Wald's limits from a logistic regression on a restricted cubic spline",
    "gamma-moments": "a gamma distribution with the linearised variance",
    "linearised": "the normal approximation with the linearised variance of the paired cases",
    "bootstrap": "the percentile bootstrap, stratified by class",
    "out-of-bag": "the spread over bootstrap resamples, measured on the cases left out",
    "delong": "DeLong's method (DeLong et al. 1988)",
    "obuchowski": "Obuchowski's method for clustered data (Obuchowski 1997)",
    "newcombe": _NEWCOMBE,
    "order-statistic": (
        "Monte Carlo percentile limits, drawing the threshold as an order statistic of binomial "
        "rank and then the other rate at that threshold"
    ),
    "tango": "Tango's score interval for paired data with McNemar's test (Tango 1998)",
    "tango-effective": (
        "Tango's score interval and test (Tango 1998) on the effective sample size, from a "
        "linearised variance"
    ),
    "tango-corrected": "Tango's score interval (Tango 1998), corrected for continuity",
    "tango-effective-corrected": (
        "Tango's score interval (Tango 1998), corrected for continuity, on the effective sample "
        "size from a linearised variance"
    ),
    "miettinen-nurminen": "the score interval and test of Miettinen and Nurminen (1985)",
    "mover": f"the intervals of its parts, combined by {_MOVER}",
    "mover-ratio": (
        "the ratios r at which the MOVER interval (Zou and Donner 2008) of one value minus r times "
        "the other holds zero"
    ),
    "chi-square": "Pearson's chi-square test",
    "chi-square-effective": "Pearson's chi-square test on effective sample sizes",
    "chi-square-permutation": "a permutation test of Pearson's statistic",
    "fisher": "Fisher's exact test",
    "normal": "the normal approximation, with the variances that the intervals imply",
    "cochran-q": "Cochran's Q test",
}
for _name, _variance in (
    ("delong", "DeLong's variance (DeLong et al. 1988)"),
    ("obuchowski", "Obuchowski's variance for clustered data (Obuchowski 1997)"),
    ("placement", "the linearised variance of the cases' placements"),
):
    _PUBLISHED[f"{_name}-logit"] = f"{_variance} on the logit scale"
    _PUBLISHED[f"{_name}-logit-newcombe"] = (
        f"{_variance} on the logit scale, widened to {_NEWCOMBE}"
    )

_PUBLISHED_AND_DRAWN = {
    "dirichlet": "Monte Carlo percentile limits from the Dirichlet posterior of the cell counts",
    "bayesian-bootstrap": "percentile limits from a Bayesian bootstrap (Rubin 1981)",
}

_OUR_OWN = {
    "independent-readings": (
        "the normal approximation as if every result were independent, which here is wider than "
        f"the interval of Obuchowski and Rockette (1995) {_OURS}"
    ),
    "gamma": (
        "the quantiles of a gamma distribution matched to the mean and variance, with one "
        f"pseudo-observation at the largest cost added for the upper limit {_AFTER_FAY_FEUER}"
    ),
    "gamma-linearised": (
        "the quantiles of a gamma distribution matched to the mean and the linearised variance, "
        f"with a fractional pseudo-observation added against each limit {_AFTER_FAY_FEUER}"
    ),
    "shrunken-draws": (
        "the linearised variance for the upper limit, and for the lower limit a simulation of the "
        f"upward bias that sampling error gives to absolute deviations {_OURS}"
    ),
    "linearised-logit": (
        "a Wald interval on the logit scale with the linearised variance, whose lower limit was "
        "also computed with half a negative case ranked first, and was no higher than Wilson's "
        f"limit for the number of positive cases {_OURS}"
    ),
    "bivariate-t": (
        "Student's t interval on the logit or log scale, from the bivariate model, with k - 1 "
        f"degrees of freedom for k studies and the variance times k / (k - 1) {_OURS}"
    ),
    "wilson-dispersed": (
        "Wilson's score interval on an effective sample size that allows for variation between "
        f"periods {_OURS}"
    ),
    "rechosen": (
        "percentile limits from a Bayesian bootstrap (Rubin 1981) in which each model's threshold "
        "was optimised again in every replicate, and which were no narrower than the limits at "
        f"fixed thresholds {_OURS}"
    ),
    "rechosen-mover": (
        f"the interval at fixed thresholds, combined by {_MOVER} with the bootstrap variation "
        f"from optimising the thresholds again {_OURS}"
    ),
    "cochran-q-mover": (
        "Cochran's Q test, with each group's standard error recovered from its confidence limit "
        f"on the side of the pooled estimate {_OURS}"
    ),
}

_OUR_OWN_AND_DRAWN = {
    f"begg-greenes-{name}": (
        "Monte Carlo percentile limits, drawing the proportion who test positive, and the "
        "proportion of each result that is confirmed, from the confidence distributions of "
        f"{limits} binomial limits {_OURS}"
    )
    for name, limits in (("mid-p", "mid-p"), ("jeffreys", "Jeffreys'"), ("exact", "exact"))
} | {
    "begg-greenes-bounds": (
        "worst-case bounds: the lowest and the highest confidence limit over every prevalence "
        f"among the cases with the test result that was never verified {_OURS}"
    )
}

METHODS = {
    name: Method(name, description, is_ours, is_drawn)
    for descriptions, is_ours, is_drawn in (
        (_PUBLISHED, False, False),
        (_PUBLISHED_AND_DRAWN, False, True),
        (_OUR_OWN, True, False),
        (_OUR_OWN_AND_DRAWN, True, True),
    )
    for name, description in descriptions.items()
}


def _variants(
    suffix: str, words: str, of: Iterable[str] = METHODS, **traits: bool
) -> dict[str, str]:
    """Declare a variant of every method so far, and return the name of each one's variant."""
    names = {name: name + suffix for name in of}
    for name, variant in names.items():
        description = f"{METHODS[name].description}, {words}"
        METHODS[variant] = replace(
            METHODS[name], name=variant, description=description, is_ours=True, **traits
        )
    return names | {variant: variant for variant in names.values()}


WITH_UNSEEN = _variants(
    "-unseen", "widened by a pseudo-observation as described below", allows_for_unseen=True
)
WITH_SHARED_ROWS = _variants(
    "-shared", f"widened by the design effect of labels that share rows {_OURS}"
)
WITH_UNSEEN |= {
    WITH_SHARED_ROWS[plain]: WITH_SHARED_ROWS[unseen] for plain, unseen in WITH_UNSEEN.items()
}
_OF_ONE_MODEL = list(METHODS)
OVER_RUNS = _variants(
    "-runs",
    f"in each run, combined by {_MOVER} with Student's t interval over the runs {_OURS}",
    _OF_ONE_MODEL,
)
OVER_FOLDS = _variants(
    "-folds",
    "on the cases of all folds, centred on the mean over the folds and widened by the factor of "
    f"Nadeau and Bengio (2003) {_OURS}",
    _OF_ONE_MODEL,
)

_NO_INTERVAL = Method("", "")


def method_of(estimate: Estimate) -> Method:
    """Return the method of an estimate. One with no interval has a method with no traits."""
    return METHODS[estimate.method] if estimate.method else _NO_INTERVAL
