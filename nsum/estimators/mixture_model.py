"""The mixture model of one question: what honest and spoiled answers look like, and the readings of a survey.

A reading is one account of the spoiled answers, fitted by maximum likelihood. Its estimate is a ratio of
sums in which each answer counts by its probability of being honest.
"""

import math
from dataclasses import dataclass

import numpy as np

from nsum.arrays import Floats, Ints
from nsum.estimators.mixture_likelihood import HITS, HONEST, MISSES, SCORES, TOTAL, WEIGHT, climb, fill_ways

# Beyond this many contacts a ratio is as good as exact, and log Γ loses the digits that matter.
_MOST_CONTACTS = 1e8
# The penalty for each unit of θ: a lone extreme answer is called spoiled sooner than everyone polarised.
_THETA_COST = 5.0
# Hits before this many misses for each contact are negative binomial, as near as matters.
_MISSES_A_CONTACT = 100.0
# In medians: what is added to an estimated degree, since 0 does not mean that someone knows nobody, and the
# degree beyond which a respondent's weight in the estimate stops growing.
_DEGREE_DOUBT, _DEGREE_CAP = 0.25, 10.0
# The log-likelihood that a reading must gain to pay for one more kind of spoiled answer.
_KIND_COST = 2.0


@dataclass(frozen=True)
class Answers:
    """A question's distinct (y, d) pairs in a fixed order, and the pair that each row gave."""

    y: Floats
    d: Floats
    pair_of_row: Ints
    estimated: bool

    def tally(self, weights: Floats | None) -> Floats:
        """The weight of each pair. A missing answer has none, nor has one that no reported degree allows."""
        totals = np.bincount(self.pair_of_row, weights, len(self.y))
        return np.where(self.usable(), totals, 0.0)

    def usable(self) -> np.ndarray:
        """Which pairs say something about the prevalence."""
        return self.y + self.d >= 0 if self.estimated else (self.y <= self.d) & (self.d > 0)


def distinct_answers(y: Floats, d: Floats, estimated: bool | None) -> Answers:
    """Find the distinct pairs. Unless told, degrees count as estimated if any is not a whole number."""
    order = np.lexsort((y, d))
    y, d = y[order], d[order]
    fresh = np.ones(len(y), dtype=bool)
    fresh[1:] = (y[1:] != y[:-1]) | (d[1:] != d[:-1])
    pair_of_row = np.empty_like(order)
    pair_of_row[order] = fresh.cumsum() - 1
    y, d = y[fresh], d[fresh]
    return Answers(y, d, pair_of_row, bool((d > np.floor(d)).any()) if estimated is None else estimated)


@dataclass(frozen=True)
class Reading:
    """One fitted account of the pairs that have weight."""

    x: Floats
    rows: Floats
    factor: Floats
    evidence: float
    converged: bool
    honest: Floats
    """Each pair's probability of being honest."""

    def shares(self) -> Floats:
        """The share of answers that is of each spoiled kind."""
        odds = np.exp(self.x[2:])
        return odds / (1 + odds.sum())

    def influence(self, weights: Floats, residuals: Floats) -> Floats:
        """How a unit of each pair's weight moves Σ weight·honest·residual, through the fit as well."""
        scores, pull = self.rows[SCORES:], weights * residuals
        slope = np.concatenate([scores[:2] @ (pull * (1 - self.honest)), -scores[2:] @ (pull * self.honest)])
        lower = np.tril(self.factor)
        direction = np.linalg.solve(lower.T, np.linalg.solve(lower, slope))
        return self.honest * residuals + direction @ scores - direction[2:] @ self.shares()


def read(y: Floats, d: Floats, weights: Floats, estimated: bool) -> list[Reading]:
    """Fit every plausible reading of pairs that all have weight."""
    if max(y.max(), d[-1]) > _MOST_CONTACTS:
        shrink = _MOST_CONTACTS / np.maximum(np.maximum(y, d), _MOST_CONTACTS)
        y, d = y * shrink, d * shrink
    return _read_estimated(y, d, weights) if estimated else _read_reported(y, d, weights)


def precision(reading: Reading, d: Floats, weights: Floats, estimated: bool) -> Floats:
    """How much each contact of a respondent counts: less, the more they have, if respondents differ."""
    if estimated:
        # Weights that fell with a noisy degree would favour those whose degree came out too low.
        cap = _DEGREE_CAP * _typical_degree(d, weights)
        return cap / np.maximum(d, cap)
    return 1 / (1 + math.exp(reading.x[1]) * d)


def wild_answers(y: Floats, d: Floats, weights: Floats, estimated: bool) -> Floats:
    """The probability of each answer from someone who picks a number with no regard to the question."""
    if not estimated:
        return 1 / (d + 1)
    # Half of these exceed the degree, and the tail is heavy enough for any typing error.
    reach = _reach(d, weights)
    return reach / (reach + y) / (reach + y + 1)


def _read_reported(y: Floats, d: Floats, weights: Floats) -> list[Reading]:
    middle = _median((y + 0.5) / (d + 1), weights)
    # Count whichever side is rarer, so that the answer that honest people also give is always "none".
    hits = y if middle <= 0.5 else d - y
    middle = min(middle, 1 - middle)
    counts = _counts(hits, d - hits, weights, fixed_misses=False)
    none, every, wild = hits == 0, hits == d, wild_answers(y, d, weights, False)
    start = np.log([middle / (1 - middle), middle / 10, 0.03, 0.03])
    if d[-1] <= 1:
        # One contact each: any answer is as plausible as the other.
        return [_fit(counts, np.empty((0, len(y))), start[:2])]
    readings = [first := _fit(counts, np.array([every, wild]), start)]
    nones = weights @ none
    if not nones:
        return readings
    if first.shares()[0] * weights.sum() > 0.1:
        mirrored = first.x + np.array([0, 0, math.log(2), 0])
        readings.append(_fit(counts, np.array([0.5 * every + 0.5 * none, wild]), mirrored))
    # Surplus "none"s have a share of their own only where they stand out. Elsewhere they cannot be told from
    # honest people who live apart from the group.
    if nones > 3 * (weights @ (1 + math.exp(first.x[0])) ** -d):
        start = np.append(start, math.log(nones / weights.sum()))
        free = _fit(counts, np.array([every, wild, none]), start, cost=_KIND_COST)
        if (weights * none) @ free.honest < nones / 3 and free.shares()[2] < 1 / 3:
            readings.append(free)
    return readings


def _read_estimated(y: Floats, d: Floats, weights: Floats) -> list[Reading]:
    misses = np.maximum(_MISSES_A_CONTACT * _reach(d, weights), 1.0)
    odds = _median((y + 0.5) / misses, weights)
    counts = _counts(y, misses, weights, fixed_misses=True)
    kinds = wild_answers(y, d, weights, True)[None]
    return [_fit(counts, kinds, np.log([odds, odds / 3, 0.03]), _THETA_COST * _MISSES_A_CONTACT)]


def _counts(hits: Floats, misses: Floats, weights: Floats, fixed_misses: bool) -> Floats:
    counts = np.empty((4, len(hits)))
    counts[HITS], counts[MISSES], counts[WEIGHT] = hits, misses, weights
    fill_ways(counts, fixed_misses)
    return counts


def _fit(
    counts: Floats, kinds: Floats, start: Floats, theta_cost: float = _THETA_COST, cost: float = 0.0
) -> Reading:
    x, size = start.copy(), len(start)
    rows, factor = np.empty((SCORES + size, counts.shape[1])), np.empty((size, size))
    objective, evaluations = climb(counts, kinds, theta_cost, x, rows, factor)
    honest = rows[HONEST] / (rows[TOTAL] * (1 + sum(map(math.exp, x[2:]))))
    return Reading(x, rows, factor, objective - cost, evaluations > 0, honest)


def _reach(d: Floats, weights: Floats) -> Floats:
    return d + _DEGREE_DOUBT * _typical_degree(d, weights)


def _typical_degree(d: Floats, weights: Floats) -> float:
    return _median(d, weights * (d > 0))


def _median(values: Floats, weights: Floats) -> float:
    """The lower weighted median. `np.quantile` takes weights too, but as long as a whole fit."""
    order = values.argsort()
    below = weights[order].cumsum()
    return values[order[below.searchsorted(below[-1] * (0.5 - 1e-12))]]
