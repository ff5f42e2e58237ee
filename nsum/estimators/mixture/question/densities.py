"""The probability of an answer, when each respondent's chance of knowing a member varies around a mean ρ.

Out of a degree d the answer is beta-binomial, with α = ρ/θ and β = (1 − ρ)/θ, and its variance is about
1 + θ·d times the binomial's. Derivatives are by the log odds of ρ and by log θ.
"""

import math

import numpy as np
import scipy

from nsum.arrays import Floats
from nsum.compiled import leaf

# The rows of `counts`, which has a column for each distinct pair of an answer and a degree.
ANSWER, DEGREE, LOG_WAYS, WEIGHT = range(4)
# The rows that `fill_density` fills: the probability, then its logarithm's derivatives.
DENSITY, BY_MEAN, BY_SPREAD, BY_MEAN_TWICE, BY_BOTH, BY_SPREAD_TWICE = range(6)

# Nothing is quite impossible, so that a logarithm or a ratio of densities is always finite.
TINY = 1e-100
MEMO_SHAPE = (3, 256, 4)


def log_poisson(count: Floats, mean: Floats) -> Floats:
    """The log probability of a Poisson count."""
    return scipy.special.xlogy(count, mean + TINY) - mean - scipy.special.gammaln(count + 1)


@leaf
def log_rising(x: float, k: float) -> tuple[float, float, float]:
    """log Γ(x + k) − log Γ(x), and its first two derivatives by log x. Keeps its precision for huge x."""
    z, ratio, first, second = x, 1.0, 0.0, 0.0
    while z < 8:
        a, b = 1 / z, 1 / (z + k)
        ratio *= z * b
        first += a - b
        second -= a * a - b * b
        z += 1
    # Stirling's series at both ends.
    a, b = 1 / z, 1 / (z + k)
    aa, bb, gap, growth = a * a, b * b, k * a * b, math.log1p(k * a)
    value = (z + k - 0.5) * growth + k * (math.log(z) - 1) + (math.log(ratio) if x < 8 else 0.0)
    value += b * (1 / 12 - bb * (1 / 360 - bb / 1260)) - a * (1 / 12 - aa * (1 / 360 - aa / 1260))
    first += growth + gap / 2
    first += aa * (1 / 12 - aa * (1 / 120 - aa / 252)) - bb * (1 / 12 - bb * (1 / 120 - bb / 252))
    second -= gap * (1 + (a + b) / 2) + a * aa * (1 / 6 - aa / 30) - b * bb * (1 / 6 - bb / 30)
    return value, x * first, x * (first + x * second)


@leaf
def _remembered_rising(memo: Floats, x: float, k: float) -> tuple[float, float, float]:
    """`log_rising`, computed once for each small whole k: a survey repeats its counts."""
    i = int(min(k, len(memo) - 1))
    if memo[i, 0] != k:
        memo[i, 0] = k
        memo[i, 1], memo[i, 2], memo[i, 3] = log_rising(x, k)
    return memo[i, 1], memo[i, 2], memo[i, 3]


@leaf
def fill_density(counts: Floats, log_odds: float, log_theta: float, memo: Floats, out: Floats) -> None:
    """Fill the six rows of `out`. `memo` is scratch space of `MEMO_SHAPE`."""
    rho = 1 / (1 + math.exp(-log_odds))
    rest = 1 / (1 + math.exp(log_odds))
    theta = math.exp(log_theta)
    for i in range(memo.shape[1]):
        memo[0, i, 0] = memo[1, i, 0] = memo[2, i, 0] = -1.0
    for i in range(counts.shape[1]):
        y, d = counts[ANSWER, i], counts[DEGREE, i]
        a0, a1, a2 = _remembered_rising(memo[0], rho / theta, y)
        b0, b1, b2 = _remembered_rising(memo[1], rest / theta, d - y)
        s0, s1, s2 = _remembered_rising(memo[2], 1 / theta, d)
        out[DENSITY, i] = math.exp(counts[LOG_WAYS, i] + a0 + b0 - s0) + TINY
        out[BY_MEAN, i] = rest * a1 - rho * b1
        out[BY_SPREAD, i] = s1 - a1 - b1
        out[BY_MEAN_TWICE, i] = rest * rest * a2 + rho * rho * b2 - rho * rest * (a1 + b1)
        out[BY_BOTH, i] = rho * b2 - rest * a2
        out[BY_SPREAD_TWICE, i] = a2 + b2 - s2


def density(counts: Floats, rho: float, theta: float) -> Floats:
    """The probability of each answer."""
    out = np.empty((6, counts.shape[1]))
    fill_density(counts, math.log(rho / (1 - rho)), math.log(theta), np.empty(MEMO_SHAPE), out)
    return out[DENSITY]
