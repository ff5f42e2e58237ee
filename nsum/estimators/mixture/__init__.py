"""`Mixture`: the prevalence among honest answers, when an unknown share of them is contaminated.

docs/mixture.md states the model. Every sweep imports this package and few use it, so its modules
`import scipy`, which loads `scipy.special` only when that is first used.
"""

from nsum.estimators.mixture.fitting import JointFit, fit_mixture, fit_mixtures, mixture
from nsum.estimators.mixture.known_groups import CalibratedFit, fit_with_known_groups
from nsum.estimators.mixture.question.results import MixtureFit

__all__ = [
    "CalibratedFit",
    "JointFit",
    "MixtureFit",
    "fit_mixture",
    "fit_mixtures",
    "fit_with_known_groups",
    "mixture",
]
