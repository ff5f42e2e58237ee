"""The penalised likelihood of a beta-binomial mixed with fixed kinds of spoiled answer, and its maximum.

The parameters are x = (log odds of ρ, log θ, then the log odds of each spoiled kind against an honest
answer), where the beta distribution has α = ρ/θ and β = (1 − ρ)/θ.
"""

import math

import numpy as np

from nsum.arrays import Floats
from nsum.compiled import kernel, leaf

# The rows of `counts`, which has a column for each distinct answer.
HITS, MISSES, LOG_WAYS, WEIGHT = range(4)
# The rows of `rows`: the honest density, the whole mixture's, then each parameter's score. The score of a
# spoiled kind is kept without its constant term, which makes it the probability of that kind.
HONEST, TOTAL, SCORES = range(3)

# Half a hit and half a miss keep ρ inside (0, 1). A sliver of a count does the same for the other
# parameters, whose maximum is otherwise often at 0.
HALF_COUNT, SLIVER = 0.5, 0.002

_REMEMBERED = 256
_TOLERANCE = 1e-7
_MOST_STEPS = 300


@leaf
def _rising(x: float, k: float) -> tuple[float, float, float]:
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
def _recall(memo: Floats, x: float, k: float) -> tuple[float, float, float]:
    """`_rising`, computed once for each small whole k: a survey repeats its counts."""
    i = int(min(k, _REMEMBERED - 1))
    if memo[i, 0] != k:
        memo[i, 0] = k
        memo[i, 1], memo[i, 2], memo[i, 3] = _rising(x, k)
    return memo[i, 1], memo[i, 2], memo[i, 3]


@leaf
def _evaluate(
    counts: Floats, kinds: Floats, theta_cost: float, x: Floats, memo: Floats, rows: Floats, slopes: Floats
) -> float:
    """The objective at x. Fills `rows`, and `slopes` with minus the Hessian, then the gradient."""
    size = x.size
    rho, rest, theta = 1 / (1 + math.exp(-x[0])), 1 / (1 + math.exp(x[0])), math.exp(x[1])
    odds, gradient, all_odds = slopes[size + 1], slopes[size], 1.0
    for a in range(size):
        odds[a] = math.exp(x[a])
        all_odds += odds[a] * (a > 1)
        for b in range(size + 1):
            slopes[b, a] = 0.0
    for i in range(_REMEMBERED):
        memo[0, i, 0] = memo[1, i, 0] = memo[2, i, 0] = -1.0
    value = n = 0.0
    for i in range(counts.shape[1]):
        hits, misses, weight = counts[HITS, i], counts[MISSES, i], counts[WEIGHT, i]
        a0, a1, a2 = _recall(memo[0], rho / theta, hits)
        b0, b1, b2 = _recall(memo[1], rest / theta, misses)
        s0, s1, s2 = _recall(memo[2], 1 / theta, hits + misses)
        honest = total = math.exp(counts[LOG_WAYS, i] + a0 + b0 - s0)
        for a in range(2, size):
            total += odds[a] * kinds[a - 2, i]
        inverse = 1 / total
        by_rho, by_theta, share = rest * a1 - rho * b1, s1 - a1 - b1, honest * inverse
        rows[HONEST, i], rows[TOTAL, i] = honest, total / all_odds
        rows[SCORES, i], rows[SCORES + 1, i] = share * by_rho, share * by_theta
        for a in range(2, size):
            rows[SCORES + a, i] = odds[a] * kinds[a - 2, i] * inverse
        share *= weight
        slopes[0, 0] -= share * (by_rho * by_rho + rest * rest * a2 + rho * rho * b2 - rho * rest * (a1 + b1))
        slopes[1, 0] -= share * (by_rho * by_theta - rest * a2 + rho * b2)
        slopes[1, 1] -= share * (by_theta * by_theta + a2 + b2 - s2)
        value += weight * math.log(total)
        n += weight
    for a in range(size):
        for b in range(a + 1):
            plain = product = 0.0
            for i in range(counts.shape[1]):
                weighted = counts[WEIGHT, i] * rows[SCORES + a, i]
                plain += weighted
                product += weighted * rows[SCORES + b, i]
            gradient[a] = plain
            slopes[a, b] += product
    # Imagined honest answers settle near ties in favour of believing respondents, and fade as n grows.
    n += 1 + math.sqrt(n) / 2
    value += HALF_COUNT * math.log(rho * rest) + SLIVER * x[1] - theta_cost * theta - n * math.log(all_odds)
    gradient[0] += HALF_COUNT * (rest - rho)
    gradient[1] += SLIVER - theta_cost * theta
    slopes[0, 0] += 2 * HALF_COUNT * rho * rest
    slopes[1, 1] += theta_cost * theta
    for a in range(2, size):
        value += SLIVER * x[a]
        gradient[a] += SLIVER - n * odds[a] / all_odds
        slopes[a, a] += SLIVER - gradient[a]
        for b in range(2, a + 1):
            slopes[a, b] -= n * odds[a] * odds[b] / (all_odds * all_odds)
    return value


@leaf
def _newton(slopes: Floats, factor: Floats, step: Floats) -> float:
    """Solve for Newton's step, damped until it points uphill. Returns the rise that its slope promises.

    A parameter that wants to grow gets the curvature of its natural scale, where it is nearer concave.
    """
    size, gradient, damping, a = step.size, slopes[step.size], 0.0, 0
    while a < size and damping < 1e12:
        for b in range(a + 1):
            entry = slopes[a, b]
            if a == b:
                entry += max(gradient[a], 0.0) + damping * (abs(entry) + abs(gradient[a]) + SLIVER)
            for c in range(b):
                entry -= factor[a, c] * factor[b, c]
            factor[a, b] = math.sqrt(entry) if a == b else entry / factor[b, b]
        if factor[a, a] > 0:
            a += 1
        else:
            a, damping = 0, max(4 * damping, 0.03)
    rise = 0.0
    for a in range(size):
        step[a] = gradient[a]
        for c in range(a):
            step[a] -= factor[a, c] * step[c]
        step[a] /= factor[a, a]
        rise += step[a] * step[a]
    for a in range(size - 1, -1, -1):
        for c in range(a + 1, size):
            step[a] -= factor[c, a] * step[c]
        step[a] /= factor[a, a]
    return rise


@kernel
def climb(
    counts: Floats, kinds: Floats, theta_cost: float, x: Floats, rows: Floats, factor: Floats
) -> tuple[float, int]:
    """Move x uphill to a maximum. Returns the objective there, and the evaluations made (0 if it gave up).

    `kinds` holds each spoiled kind's probability of each answer. `rows` is filled, and so is `factor`, with
    the lower Cholesky factor of the curvature.
    """
    size = x.size
    memo, slopes = np.empty((3, _REMEMBERED, 4)), np.empty((size + 2, size))
    start, step = np.empty(size), np.empty(size)
    best, length, rise = -np.inf, 1.0, 0.0
    for evaluations in range(1, _MOST_STEPS):
        value = _evaluate(counts, kinds, theta_cost, x, memo, rows, slopes)
        if value > best:
            best, length = value, 1.0
            rise = _newton(slopes, factor, step)
            for a in range(size):
                start[a] = x[a]
        else:
            length /= 3
        # Huge degrees leave round-off in the objective that can hide the last, negligible steps.
        if not length * rise > _TOLERANCE:
            return best, evaluations
        # A step is taken on the natural scale, where it is exact for a count, and changes nothing 50-fold.
        for a in range(size):
            x[a] = start[a] + math.log(min(max(1 + length * step[a], 0.02), 50.0))
    return best, 0


@leaf
def fill_ways(counts: Floats, fixed_misses: bool) -> None:
    """Count the orders of each answer's hits and misses. If the misses are fixed, one comes last."""
    for i in range(counts.shape[1]):
        hits, misses = counts[HITS, i], counts[MISSES, i] - fixed_misses
        counts[LOG_WAYS, i] = math.lgamma(hits + misses + 1) - math.lgamma(hits + 1) - math.lgamma(misses + 1)


@kernel
def symmetric_density(counts: Floats, shape: float) -> Floats:
    """The probability of each answer under the beta-binomial with α = β = `shape`."""
    density = np.empty(counts.shape[1])
    for i in range(density.size):
        hits, misses = counts[HITS, i], counts[MISSES, i]
        log = _rising(shape, hits)[0] + _rising(shape, misses)[0] - _rising(2 * shape, hits + misses)[0]
        density[i] = math.exp(counts[LOG_WAYS, i] + log) + 1e-100
    return density
