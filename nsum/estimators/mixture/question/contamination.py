"""What contaminated answers look like: each kind's probability of each answer."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from nsum.arrays import Floats
from nsum.estimators.mixture.priors import LEAST_DEGREE_SPREAD
from nsum.estimators.mixture.question.densities import ANSWER, DEGREE, density, log_poisson

# "Nobody" counts only beside "everyone", since honest people who live apart from a group say it too.
# A whole questionnaire can also show the `CLUSTERS` and its own `habits`, which follow these.
EVERYONE, EITHER_END, ANY_NUMBER, OUT_OF_SCALE = KINDS = range(4)


class Degrees(NamedTuple):
    """The distribution of true degrees: logistic on the log scale."""

    median: float
    scale: float
    covered: float
    """The share of a network that a degree counts, if it is made from the answers."""

    def rarity(self, d: Floats) -> Floats:
        """How many times lower the density of each log degree is than the median's. It cannot overflow."""
        return np.cosh(np.minimum(np.log(d / self.median) / (2 * self.scale), 100)) ** 2

    def surprise(self, d: Floats) -> Floats:
        """How much likelier each degree is as a wild exaggeration than as one like the others.

        Exaggerations lie above the median, with a tail as heavy as Cauchy's.
        """
        d = np.maximum(d, self.median)
        excess = np.log(d / self.median)
        return 8 * self.scale * excess / (1 + excess**2) ** 2 * self.rarity(d)


def fit_degrees(d: Floats, weights: Floats, covered: float) -> Degrees:
    """The distribution with the median and the 85% point of these, which are in ascending order."""
    below = (weights * (d > 0)).cumsum()
    median, high = d[below.searchsorted((below[-1] * (0.5 - 1e-12), below[-1] * 0.85))].tolist()
    scale = math.log(high / median) / math.log(0.85 / 0.15)
    return Degrees(median, max(scale, LEAST_DEGREE_SPREAD), covered)


def kinds_if_exact(counts: Floats, degrees: Degrees) -> Floats:
    """The kinds, out of exact degrees in ascending order."""
    y, d = counts[ANSWER], counts[DEGREE]
    kinds = np.empty((len(KINDS), len(y)))
    kinds[EVERYONE] = y == d
    kinds[EITHER_END] = (kinds[EVERYONE] + (y == 0)) / 2
    kinds[ANY_NUMBER] = 1 / (d + 1)
    kinds[OUT_OF_SCALE] = _out_of_wild_degree(y, d, degrees)
    # With one contact each, either answer is as plausible as the other.
    return kinds if d[-1] > 1 else 0 * kinds


def kinds_if_rough(counts: Floats, degrees: Degrees, typical: float) -> Floats:
    """The kinds, where a degree is the answer plus an estimate of the other contacts."""
    y, d = counts[ANSWER], counts[DEGREE]
    shares, factor = _shares_of_degree(counts, degrees, typical)
    kinds = np.empty((len(KINDS), len(y)))
    kinds[EVERYONE] = factor * _log_logistic(shares, 1)
    kinds[EITHER_END] = (kinds[EVERYONE] + (y == 0)) / 2
    # Flat below the degree, and falling away above it. It integrates to 1.
    kinds[ANY_NUMBER] = factor * np.sqrt(8) / np.pi / (1 + shares**4)
    far_above = factor * (shares > 1) / shares / (1 + np.log(np.maximum(shares, 1))) ** 2
    kinds[OUT_OF_SCALE] = (far_above + _out_of_wild_degree(y, d, degrees)) / 2
    return kinds


def cluster(
    counts: Floats, degrees: Degrees, typical: float, exact: bool, share: float, spread: float
) -> Floats:
    """The probability of each pair from answers that are about this share of the degree, with this θ."""
    if exact:
        return density(counts, share, spread)
    shares, factor = _shares_of_degree(counts, degrees, typical)
    return factor * _log_logistic(shares, share)


def too_many(counts: Floats, degrees: Degrees, typical: float, exact: bool, excess: float) -> Floats:
    """The probability of each pair from an honest answer plus `excess`, but no more than an exact degree."""
    y, d = counts[ANSWER], counts[DEGREE]
    factor: Floats | float = 1.0
    if not exact:
        shares, factor = _shares_of_degree(counts, degrees, typical)
        d = (y + 0.5) / shares
        factor = factor * d
    honest, mean = np.maximum(y - excess, 0), typical * d
    poisson = (y >= excess) * np.exp(log_poisson(honest, mean))
    return np.where(exact & (y == d), scipy.special.gammainc(honest, mean), factor * poisson)


def _shares_of_degree(counts: Floats, degrees: Degrees, typical: float) -> tuple[Floats, Floats]:
    """Each answer over the degree that the other contacts imply, and the factor for that share's density.

    An honest answer is part of its respondent's degree, and a contaminated one is not. So the two disagree on
    the degree, and the factor has the ratio of those two degrees' probabilities.
    """
    if_honest = counts[DEGREE] + 1
    otherwise = (if_honest - counts[ANSWER]) / (1 - typical)
    # An estimate is easily far too low, so only a high degree counts as rare.
    rarities = degrees.rarity(np.maximum([if_honest, otherwise], degrees.median))
    # Where most contacts were counted, the others are no estimate of the degree, and do not limit it.
    odds = (rarities[0] / rarities[1]) ** max(1 - 2 * degrees.covered, 0)
    factor = odds * if_honest / (if_honest - counts[ANSWER]) / otherwise
    return (counts[ANSWER] + 0.5) / otherwise, factor


def _log_logistic(x: Floats, median: float) -> Floats:
    odds = (x / median) ** 4
    return 4 / x * odds / (1 + odds) ** 2


def _out_of_wild_degree(y: Floats, d: Floats, degrees: Degrees) -> Floats:
    """The degree is the one at fault, and the answer may be of any order of magnitude below it."""
    return degrees.surprise(d) * np.log1p(1 / (y + 1)) / np.log(d + 2)
