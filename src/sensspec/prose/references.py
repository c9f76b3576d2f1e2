"""The works that a methods paragraph cites, by the words with which it cites them."""

import re

_WORKS = {
    "Angelopoulos et al. 2021": (
        "Angelopoulos AN, Bates S, Candès EJ, Jordan MI, Lei L. Learn then test: calibrating "
        "predictive algorithms to achieve risk control. arXiv:2110.01052. 2021."
    ),
    "Begg and Greenes 1983": (
        "Begg CB, Greenes RA. Assessment of diagnostic tests when disease verification is subject "
        "to selection bias. Biometrics. 1983;39:207-215."
    ),
    "Brown, Cai and DasGupta 2001": (
        "Brown LD, Cai TT, DasGupta A. Interval estimation for a binomial proportion. Stat Sci. "
        "2001;16:101-133."
    ),
    "Buderer 1996": (
        "Buderer NM. Statistical methodology: I. Incorporating the prevalence of disease into the "
        "sample size calculation for sensitivity and specificity. Acad Emerg Med. 1996;3:895-900."
    ),
    "Chu and Cole 2006": (
        "Chu H, Cole SR. Bivariate meta-analysis of sensitivity and specificity with sparse data: "
        "a generalized linear mixed model approach. J Clin Epidemiol. 2006;59:1331-1332."
    ),
    "Clopper and Pearson 1934": (
        "Clopper CJ, Pearson ES. The use of confidence or fiducial limits illustrated in the case "
        "of the binomial. Biometrika. 1934;26:404-413."
    ),
    "DeLong et al. 1988": (
        "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more correlated "
        "receiver operating characteristic curves: a nonparametric approach. Biometrics. "
        "1988;44:837-845."
    ),
    "Fay and Feuer 1997": (
        "Fay MP, Feuer EJ. Confidence intervals for directly standardized rates: a method based on "
        "the gamma distribution. Stat Med. 1997;16:791-801."
    ),
    "FDA 2007": (
        "Food and Drug Administration. Statistical guidance on reporting results from studies "
        "evaluating diagnostic tests. 2007."
    ),
    "Hanley and McNeil 1982": (
        "Hanley JA, McNeil BJ. The meaning and use of the area under a receiver operating "
        "characteristic (ROC) curve. Radiology. 1982;143:29-36."
    ),
    "Hillis 2007": (
        "Hillis SL. A comparison of denominator degrees of freedom methods for multiple observer "
        "ROC analysis. Stat Med. 2007;26:596-619."
    ),
    "Koopman 1984": (
        "Koopman PAR. Confidence intervals for the ratio of two binomial proportions. Biometrics. "
        "1984;40:513-517."
    ),
    "Korn and Graubard 1998": (
        "Korn EL, Graubard BI. Confidence intervals for proportions with small expected number of "
        "positive counts estimated from survey data. Surv Methodol. 1998;24:193-201."
    ),
    "Lang and Reiczigel 2014": (
        "Lang Z, Reiczigel J. Confidence limits for prevalence of disease adjusted for estimated "
        "sensitivity and specificity. Prev Vet Med. 2014;113:13-22."
    ),
    "Mercaldo et al. 2007": (
        "Mercaldo ND, Lau KF, Zhou XH. Confidence intervals for predictive values with an emphasis "
        "to case-control studies. Stat Med. 2007;26:2170-2183."
    ),
    "Miettinen and Nurminen 1985": (
        "Miettinen O, Nurminen M. Comparative analysis of two rates. Stat Med. 1985;4:213-226."
    ),
    "Nadeau and Bengio 2003": (
        "Nadeau C, Bengio Y. Inference for the generalization error. Mach Learn. 2003;52:239-281."
    ),
    "Newcombe 2006": (
        "Newcombe RG. Confidence intervals for an effect size measure based on the Mann-Whitney "
        "statistic. Part 2: asymptotic methods and evaluation. Stat Med. 2006;25:559-573."
    ),
    "Obuchowski 1997": (
        "Obuchowski NA. Nonparametric analysis of clustered ROC curve data. Biometrics. "
        "1997;53:567-578."
    ),
    "Obuchowski and Rockette 1995": (
        "Obuchowski NA, Rockette HE. Hypothesis testing of diagnostic accuracy for multiple "
        "readers and multiple tests: an ANOVA approach with dependent observations. Commun Stat "
        "Simul Comput. 1995;24:285-308."
    ),
    "Pollak and Siegmund 1991": (
        "Pollak M, Siegmund D. Sequential detection of a change in a normal mean when the initial "
        "value is unknown. Ann Stat. 1991;19:394-416."
    ),
    "Shin et al. 2024": (
        "Shin J, Ramdas A, Rinaldo A. E-detectors: a nonparametric framework for sequential change "
        "detection. N Engl J Stat Data Sci. 2024;2:229-260."
    ),
    "Siegmund 1988": (
        "Siegmund D. Confidence sets in change-point problems. Int Stat Rev. 1988;56:31-48."
    ),
    "Worsley 1983": (
        "Worsley KJ. The power of likelihood ratio and cumulative sum tests for a change in a "
        "binomial probability. Biometrika. 1983;70:455-464."
    ),
    "Rogan and Gladen 1978": (
        "Rogan WJ, Gladen B. Estimating prevalence from the results of a screening test. Am J "
        "Epidemiol. 1978;107:71-76."
    ),
    "Rubin 1981": "Rubin DB. The Bayesian bootstrap. Ann Stat. 1981;9:130-134.",
    "Simel et al. 1991": (
        "Simel DL, Samsa GP, Matchar DB. Likelihood ratios with confidence: sample size estimation "
        "for diagnostic test studies. J Clin Epidemiol. 1991;44:763-770."
    ),
    "Tango 1998": (
        "Tango T. Equivalence test and confidence interval for the difference in proportions for "
        "the paired-sample design. Stat Med. 1998;17:891-908."
    ),
    "Tong, Feng and Li 2018": (
        "Tong X, Feng Y, Li JJ. Neyman-Pearson classification algorithms and NP receiver operating "
        "characteristics. Sci Adv. 2018;4:eaao1659."
    ),
    "Vickers and Elkin 2006": (
        "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating prediction "
        "models. Med Decis Making. 2006;26:565-574."
    ),
    "Wilson 1927": (
        "Wilson EB. Probable inference, the law of succession, and statistical inference. J Am "
        "Stat Assoc. 1927;22:209-212."
    ),
    "Zou and Donner 2008": (
        "Zou GY, Donner A. Construction of confidence limits about effect measures: a general "
        "approach. Stat Med. 2008;27:1693-1702."
    ),
}


def references_in(paragraph: str) -> list[str]:
    """Return the works cited in a paragraph, by author. A year may stand in its own brackets."""
    text = re.sub(r"\((?=\d{4})", "", paragraph.replace("'s (", " ("))
    return [work for citation, work in _WORKS.items() if citation in text]
