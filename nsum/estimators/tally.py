"""Order statistics of a tally: distinct values in ascending order, each with a positive frequency weight.

A tally of m values is the first m columns of an array with the rows below. The two running totals have
m + 1 entries and start at 0, so that any trimmed mean costs two searches. Weightless copies of the last value
fill it up to `padded(m)`, so that a sum over it can be all vector instructions.
"""

import math

import numpy as np

from nsum.arrays import Floats
from nsum.compiled import leaf
from nsum.compiled.choosing import choose

VALUE, WEIGHT, WEIGHT_BELOW, SUM_BELOW = range(4)

# Guards floors and comparisons of weights against round-off.
GUARD = 1e-9
_PADDING = 8


def empty_tally(capacity: int) -> Floats:
    """Room for a tally of up to `capacity` values."""
    return np.zeros((4, capacity + _PADDING))


@leaf
def padded(m: int) -> int:
    """The next multiple of what a vectorised loop takes at once."""
    return (m + _PADDING - 1) // _PADDING * _PADDING


@leaf
def accumulate(values: Floats, weights: Floats, tally: Floats) -> int:
    """Copy the sorted `values` that have weight into `tally`, with running totals, and count them."""
    m, weight_below, sum_below = np.uint64(0), 0.0, 0.0
    for i in range(len(values)):
        value = values[i]
        weight = weights[i]
        weight_below += weight
        sum_below += weight * value
        following = m + np.uint64(1)
        tally[VALUE, m] = value
        tally[WEIGHT, m] = weight
        tally[WEIGHT_BELOW, following] = weight_below
        tally[SUM_BELOW, following] = sum_below
        m += np.uint64(weight > 0)
    last = tally[VALUE, np.int64(m) - 1]
    for i in range(_PADDING - 1):
        tally[VALUE, m + np.uint64(i)] = last
        tally[WEIGHT, m + np.uint64(i)] = 0.0
    return np.int64(m)  # type: ignore[return-value]


@leaf
def counts_below(row: Floats, m: int, one: float, other: float) -> tuple[int, int]:
    """How many of the first m entries of a sorted row are below each limit, by two branch-free searches.

    Each step waits for the one before, so the processor does two searches in nearly the time of one.
    """
    first, second, span = np.uint64(0), np.uint64(0), np.uint64(m)
    while span > 1:
        half = span >> np.uint64(1)
        first = choose(row[first + half] < one, first + half, first)
        second = choose(row[second + half] < other, second + half, second)
        span -= half
    return np.int64(first) + (row[first] < one), np.int64(second) + (row[second] < other)


@leaf
def count_below(row: Floats, m: int, limit: float) -> int:
    """The same for one limit."""
    return counts_below(row, m, limit, limit)[0]


@leaf
def _sums_of_lowest(tally: Floats, m: int, few: float, many: float) -> tuple[float, float]:
    """The sums of the lowest `few` and of the lowest `many` units of weight."""
    i, j = counts_below(tally[WEIGHT_BELOW], m, few, many)
    return _sum_into(tally, i, few), _sum_into(tally, j, many)


@leaf
def _sum_into(tally: Floats, begun: int, units: float) -> float:
    i = np.uint64(max(begun - 1, 0))
    return tally[SUM_BELOW, i] + (units - tally[WEIGHT_BELOW, i]) * tally[VALUE, i]


@leaf
def trimmed_mean(tally: Floats, m: int, lower: float, upper: float) -> float:
    """The mean after dropping ⌊n·lower⌋ units of weight from the bottom and ⌊n·upper⌋ from the top."""
    n = tally[WEIGHT_BELOW, m]
    start, stop = math.floor(n * lower + GUARD), n - math.floor(n * upper + GUARD)
    dropped, reached = _sums_of_lowest(tally, m, float(start), stop)
    return (reached - dropped) / (stop - start)


@leaf
def tail_means(tally: Floats, m: int, share: float) -> tuple[float, float]:
    """The means of the lowest and of the highest max(1, ⌊n·share⌋) units of weight."""
    n = tally[WEIGHT_BELOW, m]
    units = min(n, max(1.0, math.floor(n * share + GUARD)))
    lowest, rest = _sums_of_lowest(tally, m, units, n - units)
    return lowest / units, (tally[SUM_BELOW, m] - rest) / units


@leaf
def median(tally: Floats, m: int) -> float:
    """The middle value, or the mean of two where half of the weight ends exactly between them."""
    half = tally[WEIGHT_BELOW, m] / 2
    i = count_below(tally[WEIGHT_BELOW], m, half * (1 - 1e-12)) - 1
    if tally[WEIGHT_BELOW, i + 1] > half * (1 + 1e-12):
        return tally[VALUE, i]
    return (tally[VALUE, i] + tally[VALUE, i + 1]) / 2


@leaf
def median_deviation(tally: Floats, m: int, centre: float) -> float:
    """The median distance from `centre`, by walking outwards until half of the weight is passed."""
    half = tally[WEIGHT_BELOW, m] / 2
    right = count_below(tally[VALUE], m, centre)
    left = right - 1
    # While a stride on both sides would stay short of half, the side where it ends nearer can take it.
    stride = m // 8
    while stride > 1:
        far_left = max(left - stride, -1)
        far_right = min(right + stride, m)
        short = tally[WEIGHT_BELOW, far_right] - tally[WEIGHT_BELOW, far_left + 1] < half * (1 - 1e-12)
        to_left = centre - tally[VALUE, far_left + 1] if left >= 0 else np.inf
        to_right = tally[VALUE, far_right - 1] - centre if right < m else np.inf
        left = choose(short & (to_left < to_right), far_left, left)
        right = choose(short & (to_left >= to_right), far_right, right)
        stride = choose(short, stride, stride >> 1)
    passed = tally[WEIGHT_BELOW, right] - tally[WEIGHT_BELOW, left + 1]
    first = -1.0
    while True:
        to_left = centre - tally[VALUE, left] if left >= 0 else np.inf
        to_right = tally[VALUE, right] - centre if right < m else np.inf
        go_left = to_left < to_right
        distance = min(to_left, to_right)
        passed += tally[WEIGHT, left if go_left else right]
        left -= go_left
        right += not go_left
        if passed >= half * (1 - 1e-12):
            first = distance if first < 0 else first
            if passed > half * (1 + 1e-12):
                return (first + distance) / 2
