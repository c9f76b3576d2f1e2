"""How a paper would name each method."""

from sensspec.measures.label_averages import SHARED
from sensspec.stats.unseen import WITH_UNSEEN

_PHRASES = {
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
        "the bounds on sensitivity and specificity, combined by MOVER (Zou and Donner 2008) and "
        "passed through Bayes' rule"
    ),
    "lang-reiczigel": "the interval of Lang and Reiczigel (2014)",
    "rogan-gladen-wilson": "Wilson's limits of the flagged share, corrected in the same way",
    "obuchowski-rockette": (
        "the method of Obuchowski and Rockette (1995), with jackknife covariances and the degrees "
        "of freedom of Hillis (2007)"
    ),
    "obuchowski-rockette-logit": (
        "the method of Obuchowski and Rockette (1995) on the logit scale, with jackknife "
        "covariances and the degrees of freedom of Hillis (2007)"
    ),
    "wald": "Wald's interval from the logistic regression",
    "sandwich": "Wald's interval with a robust variance",
    "gamma-linearised": (
        "a gamma distribution with the linearised variance, and a part of one more case against "
        "each limit (sensspec's own adaptation of Fay and Feuer 1997)"
    ),
    "linearised": "the normal approximation with the linearised variance of the paired cases",
    "shrunken-draws": (
        "the linearised variance, and for the lower limit seeded draws of what chance adds to "
        "the deviations (a method of sensspec's own)"
    ),
    "dirichlet": "quantiles of seeded draws from the Dirichlet posterior of the counts",
    "bayesian-bootstrap": "quantiles of a seeded Bayesian bootstrap (Rubin 1981)",
    "bootstrap": "the percentile bootstrap, stratified by class",
    "delong": "DeLong's method (DeLong et al. 1988)",
    "obuchowski": "Obuchowski's method for clustered data (Obuchowski 1997)",
    "newcombe": "Newcombe's score interval (Newcombe 2006, method 5)",
    "linearised-logit": (
        "the linearised variance on the logit scale, with the lower limit allowing for half an "
        "unseen negative and no higher than Wilson's on the positives (a method of sensspec's own)"
    ),
    "order-statistic": (
        "quantiles of seeded draws of the threshold's binomial rank, and of the rate there"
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
    "gamma": (
        "a gamma distribution, with one more error at the largest cost added to the upper limit "
        "(sensspec's own adaptation of Fay and Feuer 1997)"
    ),
    "miettinen-nurminen": "the score interval and test of Miettinen and Nurminen (1985)",
    "mover": "the intervals of its parts, combined by MOVER (Zou and Donner 2008)",
    "mover-ratio": (
        "the ratios r at which the MOVER interval (Zou and Donner 2008) of one value minus r times "
        "the other holds zero"
    ),
    "rechosen": (
        "quantiles of a seeded Bayesian bootstrap (Rubin 1981) in which each model chose its "
        "threshold again, and no narrower than at fixed thresholds (a method of sensspec's own)"
    ),
    "rechosen-mover": (
        "the interval at fixed thresholds, combined by MOVER (Zou and Donner 2008) with the spread "
        "from choosing them again (a method of sensspec's own)"
    ),
    "chi-square": "Pearson's chi-square test",
    "chi-square-effective": "Pearson's chi-square test on effective sample sizes",
    "chi-square-permutation": "Pearson's statistic over seeded permutations",
    "fisher": "Fisher's exact test",
    "normal": "the normal approximation, with the variances that the intervals imply",
    "cochran-q": "Cochran's Q test",
    "cochran-q-mover": (
        "Cochran's Q test, with the standard errors that each group's interval implies on the side "
        "of the common value (a method of sensspec's own)"
    ),
}
for _name, _variance in (
    ("delong", "DeLong's variance (DeLong et al. 1988)"),
    ("obuchowski", "Obuchowski's variance for clustered data (Obuchowski 1997)"),
    ("placement", "the linearised variance of the cases' placements"),
):
    _PHRASES[f"{_name}-logit"] = f"{_variance} on the logit scale"
    _PHRASES[f"{_name}-logit-newcombe"] = (
        f"{_variance} on the logit scale, widened to {_PHRASES['newcombe']}"
    )
for _name, _limits in (("mid-p", "mid-p"), ("jeffreys", "Jeffreys'"), ("exact", "exact")):
    _PHRASES[f"begg-greenes-{_name}"] = (
        "quantiles of seeded draws of the flagged share and of the share positive in each call, "
        f"from the distributions that give {_limits} binomial limits (a method of sensspec's own)"
    )

UNSEEN = (
    "An unseen unit is one more heavy case, or part of a cluster, added against each limit in case "
    "the sample has missed one. It is sensspec's own adaptation of the method of Fay and Feuer "
    "(1997)."
)


_PHRASES["rogan-gladen"] = "the limits of the flagged share, corrected as its value is"
_PHRASES["begg-greenes-bounds"] = (
    "the lowest and the highest limit over every share of positives in the call that was not "
    "verified (a method of sensspec's own)"
)


def phrase(method: str) -> str:
    if method.endswith(SHARED):
        shared = (
            "widened by the design effect of labels that share rows (a method of sensspec's own)"
        )
        return f"{phrase(method.removesuffix(SHARED))}, {shared}"
    plain = method.removesuffix(WITH_UNSEEN)
    words = _PHRASES.get(plain, plain)
    return words if plain == method else f"{words}, allowing for an unseen unit"
