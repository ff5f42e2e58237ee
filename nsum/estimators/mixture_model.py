"""The mixture model of one question: what honest and spoiled answers look like, and the readings of a survey.

A reading is one account of the spoiled answers, fitted by maximum likelihood. Its estimate is a ratio of
sums in which each answer counts by its probability of being honest.
"""

import math
from dataclasses import dataclass

import numpy as np

from nsum.arrays import Floats
from nsum.estimators.mixture_likelihood import (
    HITS,
    HONEST,
    MISSES,
    SCORES,
    TOTAL,
    WEIGHT,
    climb,
    fill_ways,
    symmetric_density,
)

# Beyond this many contacts a ratio is as good as exact, and log Γ loses the digits that matter.
_MOST_CONTACTS = 1e8
# The penalty for each unit of θ: a lone extreme answer is called spoiled sooner than everyone polarised.
_THETA_COST = 5.0
# Made-up answers are spread evenly, or gather around half of the degree as a beta-binomial of this shape.
_MIDDLING = 10.0
# Hits before this many misses for each contact are negative binomial, as near as matters.
_MISSES_A_CONTACT = 100.0
# In medians: what may be added to an estimated degree, since 0 does not mean that someone knows nobody,
# and the degree beyond which a respondent's weight in the estimate stops growing.
_DEGREE_DOUBTS, _DEGREE_CAP = (0.1, 0.4, 1.6), 10.0
# The log-likelihood that a reading must gain to pay for one more kind of spoiled answer.
_KIND_COST = 2.0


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
    """Fit every plausible reading of pairs that all have weight, in ascending order of degree."""
    if max(y.max(), d[-1]) > _MOST_CONTACTS:
        shrink = _MOST_CONTACTS / np.maximum(np.maximum(y, d), _MOST_CONTACTS)
        y, d = y * shrink, d * shrink
    return _read_estimated(y, d, weights) if estimated else _read_reported(y, d, weights)


def credulous_reading(pairs: int) -> Reading:
    """The reading in which all are honest, and so unlike each other that each counts once."""
    return Reading(np.array([0.0, 20.0]), np.zeros((SCORES + 2, pairs)), np.eye(2), 0.0, True, np.ones(pairs))


def precision(reading: Reading, d: Floats, weights: Floats, estimated: bool) -> Floats:
    """How much each contact of a respondent counts: less, the more they have, if respondents differ."""
    if estimated:
        # Weights that fell with a noisy degree would favour those whose degree came out too low.
        cap = _DEGREE_CAP * _typical_degree(d, weights)
        return cap / np.maximum(d, cap)
    return 1 / (1 + math.exp(reading.x[1]) * d)


def careless_answers(y: Floats, d: Floats, weights: Floats, estimated: bool) -> Floats:
    """The probability of each answer from someone who says "everyone", who picks any number, or "nobody"."""
    if not estimated:
        return np.array([y == d, 1 / (d + 1), y == 0])
    every, wild, beyond = _excesses(y, d + _DEGREE_DOUBTS[1] * _typical_degree(d, weights))
    return np.array([(every + beyond) / 2, wild, y == 0])


def _read_reported(y: Floats, d: Floats, weights: Floats) -> list[Reading]:
    middle = _median((y + 0.5) / (d + 1), weights)
    # Count whichever side is rarer, so that the answer that honest people also give is always "none".
    hits = y if middle <= 0.5 else d - y
    middle = min(middle, 1 - middle)
    counts = _counts(hits, d - hits, weights, fixed_misses=False)
    none, every, wild = hits == 0, hits == d, 1 / (d + 1)
    start = np.log([middle / (1 - middle), middle / 10, 0.03, 0.03])
    if d[-1] <= 1:
        # One contact each: any answer is as plausible as the other.
        return [_fit(counts, np.empty((0, len(y))), start[:2])]
    readings = [first := _fit(counts, np.array([every, wild]), start)]
    nones, (everies, wilds) = weights @ none, first.shares() * weights.sum()
    if wilds > 1:
        readings.append(_fit(counts, np.array([every, symmetric_density(counts, _MIDDLING)]), first.x))
    if nones and everies > 0.1:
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
    readings, typical = [], _typical_degree(d, weights)
    for doubt in _DEGREE_DOUBTS:
        reach = np.maximum((d + doubt * typical) / (1 + doubt), 0.1)
        odds = _median((y + 0.5) / reach, weights) / _MISSES_A_CONTACT
        counts = _counts(y, _MISSES_A_CONTACT * reach, weights, fixed_misses=True)
        start = np.log([odds, odds / 3, 0.02, 0.02, 0.02])
        readings.append(_fit(counts, _excesses(y, reach), start, _THETA_COST * _MISSES_A_CONTACT))
    return readings


def _excesses(y: Floats, reach: Floats) -> Floats:
    """The probability of each answer as near a roughly known degree, anywhere below it, or far above it."""
    x = (y + 0.5) / (reach + 1)
    densities = [4 * x**3 / (1 + x**4) ** 2, 0.9 / (1 + x**4), 200 * x / (100 + x * x) ** 2]
    return np.array(densities) / (reach + 1)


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
    honest = rows[HONEST] / (rows[TOTAL] * (1 + sum(map(math.exp, x[2:])))) + 1e-100
    return Reading(x, rows, factor, objective - cost, evaluations > 0, honest)


def _typical_degree(d: Floats, weights: Floats) -> float:
    return _median(d, weights * (d > 0))


def _median(values: Floats, weights: Floats) -> float:
    """The lower weighted median. `np.quantile` takes weights too, but as long as a whole fit."""
    order = values.argsort()
    below = weights[order].cumsum()
    return values[order[below.searchsorted(below[-1] * (0.5 - 1e-12))]]
