"""Huber's M-estimator of location, on a tally."""

import math

from nsum.arrays import Floats
from nsum.compiled import leaf
from nsum.estimators.tally import (
    SUM_BELOW,
    VALUE,
    WEIGHT,
    WEIGHT_BELOW,
    counts_below,
    median_deviation,
)

MAD_TO_SD = 1.4826


@leaf
def huber(tally: Floats, m: int, median: float, k: float, fit_scale: bool) -> float:
    """Solve Σ w·clip(x − θ, ±k·s) = 0 from the median, with s = 1.4826·MAD or fitted too (Proposal 2).

    The scale stays fixed by default: that is what reproduces the published table.
    """
    scale = MAD_TO_SD * median_deviation(tally, m, median)
    if scale == 0:
        return median
    location = _solve_location(tally, m, median, k * scale)
    if not fit_scale:
        return location
    inside = math.erf(k / math.sqrt(2))
    normal_variance = inside + k * k * (1 - inside) - k * math.sqrt(2 / math.pi) * math.exp(-k * k / 2)
    n = tally[WEIGHT_BELOW, m]
    freedom = n - 1 if n >= 2 else n / 2
    for _ in range(10_000):
        squares = 0.0
        for i in range(m):
            squares += tally[WEIGHT, i] * min(abs(tally[VALUE, i] - location), k * scale) ** 2
        previous, scale = scale, math.sqrt(squares / (freedom * normal_variance))
        location = _solve_location(tally, m, location, k * scale)
        if abs(scale - previous) <= 1e-13 * previous:
            break
    return location


@leaf
def _solve_location(tally: Floats, m: int, start: float, reach: float) -> float:
    """The sum is piecewise linear and falling in θ, so Newton's method, kept in a bracket, ends exactly."""
    low, high, theta = tally[VALUE, 0], tally[VALUE, m - 1], start
    for _ in range(200):
        first, last = counts_below(tally[VALUE], m, theta - reach, theta + reach)
        below, above = tally[WEIGHT_BELOW, first], tally[WEIGHT_BELOW, m] - tally[WEIGHT_BELOW, last]
        inside = tally[WEIGHT_BELOW, last] - below
        pull = tally[SUM_BELOW, last] - tally[SUM_BELOW, first] - inside * theta + reach * (above - below)
        if abs(pull) <= 1e-13 * tally[WEIGHT_BELOW, m] * (reach + abs(theta)):
            break
        if pull > 0:
            low = theta
        else:
            high = theta
        theta += pull / inside
        if not low < theta < high:
            theta = (low + high) / 2
    return theta
