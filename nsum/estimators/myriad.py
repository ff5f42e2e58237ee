"""The myriad of a tally: the minimum of f(θ) = Σ w·log(1 + ((x − θ)/K)²) downhill from the best sample value.

Trying every sample value is quadratic. Two exact shortcuts avoid that: a proof that a minimum found from
the median has no rival, and failing that a branch-and-bound search for the best sample value.
"""

import math

import numpy as np

from nsum.arrays import Floats
from nsum.compiled import leaf, vectorized_leaf
from nsum.estimators.tally import VALUE, WEIGHT, WEIGHT_BELOW, count_below, counts_below, padded

# The largest third derivative of log(1 + u²), rounded up.
_THIRD_DERIVATIVE = 2.915
# Sample values whose f differ by less than this, for each unit of weight, tie; the lowest then starts.
_TIE = 1e-11
# Up to this many values, walking down a slope one at a time is quicker than searching for its foot.
_FEW_VALUES = 512


def log_table(k: float) -> Floats:
    """f's terms at whole distances: counts and degrees take their logarithms from here."""
    return np.log1p((np.arange(4096) / k) ** 2)


@leaf
def myriad(tally: Floats, m: int, median: float, k: float, logs: Floats) -> float:
    """The myriad with linearity `k`. `logs` is `log_table(k)`."""
    whole = True
    for i in range(m):
        if tally[VALUE, i] != math.floor(tally[VALUE, i]):
            whole = False
            break
    if not whole:
        theta, closeness, curvature = _descend(tally, m, median, k)
        if _has_no_rival(tally, m, theta, k, closeness, curvature):
            return theta
    start = _best_sample_value(tally, m, median, k, logs, logs.size if whole else 0)
    return _descend(tally, m, start, k)[0]


@vectorized_leaf
def _moments(tally: Floats, m: int, theta: float, k: float) -> tuple[float, float, float]:
    """With u = (x − θ)/K and v = 1/(1 + u²), the weighted means of v, u·v and (2v − 1)·v."""
    closeness = pull = curvature = 0.0
    share = 1 / tally[WEIGHT_BELOW, m]
    square = k * k
    for i in range(padded(m)):
        gap = tally[VALUE, i] - theta
        v = square / (square + gap * gap)
        weighted = tally[WEIGHT, i] * v
        closeness += weighted
        pull += weighted * gap
        curvature += weighted * (2 * v - 1)
    return closeness * share, pull * (share / k), curvature * share


@leaf
def _descend(tally: Floats, m: int, theta: float, k: float) -> tuple[float, float, float]:
    """The first stationary point downhill from θ, with the closeness and curvature there.

    Iterating the weighted mean moves monotonically to that point. Newton's step replaces it wherever
    Kantorovich's condition shows that it leads to the same one.
    """
    for _ in range(100_000):
        closeness, pull, curvature = _moments(tally, m, theta, k)
        newton = curvature > 0 and _THIRD_DERIVATIVE * abs(pull) < curvature * curvature
        step = pull / (curvature if newton else closeness)
        previous, theta = theta, theta + k * step
        if theta == previous or (newton and step * step < 1e-12 * curvature):
            break
    return theta, closeness, curvature


@leaf
def _has_no_rival(tally: Floats, m: int, theta: float, k: float, closeness: float, curvature: float) -> bool:
    """Whether the descent from the best sample value must also end at the stationary point θ.

    In units of K and of total weight: no other stationary point lies within r = 4·curvature/2.915 of θ.
    At a distance r or more, concavity of the logarithm gives f − f(θ) ≥ (2·closeness − 1)·s·tanh(s/2)
    with s = 2·asinh(r/2), which is at least (2·closeness − 1)·2r²/(4 + r²). A sample value at distance
    δ has f − f(θ) ≤ closeness·δ². If that is lower, the descent starts within r and cannot leave.
    """
    if curvature <= 0:
        return False
    i = count_below(tally[VALUE], m, theta)
    delta = min(abs(tally[VALUE, min(i, m - 1)] - theta), abs(theta - tally[VALUE, max(i - 1, 0)])) / k
    r = 4 * curvature / _THIRD_DERIVATIVE
    return (2 * closeness - 1) * 2 * r * r / (4 + r * r) > 1.01 * closeness * delta * delta + 1e-6


@leaf
def _term(distance: float, k: float, logs: Floats, tabled: int) -> float:
    return logs[np.uint64(distance)] if distance < tabled else math.log(1 + (distance / k) ** 2)


@vectorized_leaf
def _objective(tally: Floats, m: int, at: int, k: float, logs: Floats, tabled: int) -> float:
    theta, total = tally[VALUE, at], 0.0
    if tally[VALUE, m - 1] - tally[VALUE, 0] < tabled:
        for i in range(padded(m)):
            total += tally[WEIGHT, i] * logs[np.uint32(np.int32(abs(tally[VALUE, i] - theta)))]
        return total
    for i in range(m):
        total += tally[WEIGHT, i] * _term(abs(tally[VALUE, i] - theta), k, logs, tabled)
    return total


@leaf
def _best_sample_value(tally: Floats, m: int, median: float, k: float, logs: Floats, tabled: int) -> float:
    """The sample value with the lowest f. Walks out from the median, leaping over values that cannot win.

    Between two sample values, a term is concave unless its x lies within K of them. So f stays above the
    lower of its two ends, less the most that the terms of those near values can sag below their chords.
    """
    tie = _TIE * tally[WEIGHT_BELOW, m]
    best = middle = min(count_below(tally[VALUE], m, median), m - 1)
    lowest = at_middle = _objective(tally, m, middle, k, logs, tabled)
    for direction in (-1, 1):
        here, at_here, leap, end = middle, at_middle, 1, 0 if direction < 0 else m - 1
        while here != end and at_here - _most_beyond(tally, here, end, k, logs, tabled) <= lowest + tie:
            there = here + direction * min(leap, abs(end - here))
            at_there = _objective(tally, m, there, k, logs, tabled)
            if m > _FEW_VALUES and at_there < lowest - tie:
                best, lowest = _foot_of_slope(tally, m, there, at_there, k, logs, tabled)
            if at_there < lowest - tie or (at_there <= lowest + tie and there < best):
                best = there
            lowest = min(lowest, at_there)
            leap = abs(there - here)
            sag = _sag(tally, m, min(here, there), max(here, there), k, logs, tabled) if leap > 1 else 0.0
            if leap == 1 or min(at_here, at_there) - sag > lowest + tie:
                here, at_here, leap = there, at_there, leap * 3
            else:
                leap //= 3 if leap > 2 else 2
    return tally[VALUE, best]


@leaf
def _most_beyond(tally: Floats, here: int, end: int, k: float, logs: Floats, tabled: int) -> float:
    """How far f can fall between a sample value and one end: only the terms of the values there shrink."""
    side = np.int64(end > here)
    weight = abs(tally[WEIGHT_BELOW, end + side] - tally[WEIGHT_BELOW, here + side])
    return weight * _term(abs(tally[VALUE, end] - tally[VALUE, here]), k, logs, tabled)


@leaf
def _foot_of_slope(
    tally: Floats, m: int, here: int, at_here: float, k: float, logs: Floats, tabled: int
) -> tuple[int, float]:
    """A low sample value, and its f, by a compass search. Only values above a known f can be leapt over."""
    stride = m // _FEW_VALUES
    while stride:
        for there in (max(here - stride, 0), min(here + stride, m - 1)):
            at_there = _objective(tally, m, there, k, logs, tabled)
            if at_there < at_here:
                here, at_here, stride = there, at_there, 2 * stride
                break
        else:
            stride //= 2
    return here, at_here


@leaf
def _sag(tally: Floats, m: int, first: int, last: int, k: float, logs: Floats, tabled: int) -> float:
    """How far below the chord between two sample values f can be at a sample value between them."""
    low, high = tally[VALUE, first], tally[VALUE, last]
    if tabled and k <= 0.5:
        # Whole numbers: the terms of the two ends stay above their chords too.
        near = tally[WEIGHT_BELOW, last] - tally[WEIGHT_BELOW, first + 1]
        return near * _term(high - low, k, logs, tabled)
    start, stop = counts_below(tally[VALUE], m, low - k, high + k)
    near = tally[WEIGHT_BELOW, stop] - tally[WEIGHT_BELOW, start]
    width = (high - low) / k
    return near * min(width * width / 4, math.log1p((width + 1) ** 2))
