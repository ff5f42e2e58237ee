"""The verdict on one question: its readings, weighed against each other, and the estimate of each."""

import math
from dataclasses import dataclass, replace

import numpy as np

from nsum.arrays import Bools, Floats, Ints
from nsum.estimators.mixture_likelihood import HONEST, TOTAL
from nsum.estimators.mixture_model import Reading, credulous_reading, precision, read


@dataclass(frozen=True)
class Pairs:
    """A question's distinct (y, d) pairs in ascending order of d, and the pair that each row gave."""

    y: Floats
    d: Floats
    of_row: Ints
    estimated: bool
    usable: Bools
    """Neither missing, nor more than a reported degree, nor nobody out of a reported nobody."""


def distinct_pairs(y: Floats, d: Floats, estimated: bool | None, weights: Floats | None = None) -> Pairs:
    """Find the distinct pairs. A row of weight 0 counts as missing, and a degree of a millionth as 0."""
    d = np.where(d <= 1e-6, 0.0, d)
    d = d if weights is None else np.where(weights > 0, d, np.nan)
    order = _ascending(y, d)
    y, d = y[order], d[order]
    fresh = np.ones(len(y), dtype=bool)
    fresh[1:] = (y[1:] != y[:-1]) | (d[1:] != d[:-1])
    of_row = np.empty_like(order)
    of_row[order] = fresh.cumsum() - 1
    y, d = y[fresh].astype(float), d[fresh].astype(float)
    estimated = _look_estimated(d) if estimated is None else estimated
    return Pairs(y, d, of_row, estimated, y + d >= 0 if estimated else (y <= d) & (d > 0))


def _ascending(y: Floats, d: Floats) -> Ints:
    """The order by d, then y. Counts fit exactly in one key, which sorts several times as fast as two."""
    both = np.concatenate([y, d])
    if (np.rint(np.minimum(both, 2.0**26 - 1)) == both).all():
        return (d * 2.0**26 + y).argsort()
    return np.lexsort((y, d))


def _look_estimated(d: Floats) -> bool:
    """Scaling up a count leaves fractions or, if the factor happens to be whole, only its multiples."""
    d = d[d < 2.0**53]
    whole = d.astype(np.int64)
    return bool((whole != d).any() or (np.gcd.reduce(whole) > 1 and np.count_nonzero(np.diff(whole)) >= 4))


@dataclass(frozen=True)
class Verdict:
    """The readings of a question; none if it has no estimate. Its arrays cover the `used` pairs."""

    pairs: Pairs
    used: Bools
    y: Floats
    d: Floats
    weights: Floats
    readings: list[Reading]

    def credence(self) -> Floats:
        """Each reading's share of the evidence."""
        best = max(reading.evidence for reading in self.readings)
        odds = np.array([math.exp(reading.evidence - best) for reading in self.readings])
        return odds / odds.sum()

    def ratio(self, reading: Reading) -> tuple[float, Floats]:
        """A reading's estimate, Σ w·h·v·y / Σ w·h·v·d, and each pair's v over that denominator.

        h is the probability of being honest and v the precision. Unlike the fitted ρ, this is the mean
        of the honest answers whatever their distribution.
        """
        each = precision(reading, self.d, self.weights, self.pairs.estimated)
        counted = self.weights * reading.honest * each
        contacts = counted @ self.d
        return min(float(counted @ self.y / contacts), 1.0), each / contacts

    def prevalence(self) -> float:
        """The readings' estimates, averaged by their credence."""
        if not self.readings:
            return math.nan
        estimates = [self.ratio(reading)[0] for reading in self.readings]
        return min(max(float(self.credence() @ estimates), min(estimates)), max(estimates))

    def honest(self) -> Floats:
        """Each used pair's probability of being honest."""
        return self.credence() @ [r.honest for r in self.readings] if self.readings else np.ones_like(self.y)

    def densities(self) -> Floats:
        """The probability of each used pair from an honest respondent, and from any."""
        return np.average([r.rows[[HONEST, TOTAL]] for r in self.readings], axis=0, weights=self.credence())

    def by_row(self, values: Floats, unused: float) -> Floats:
        """Hand each row the value of its pair."""
        of_pair = np.full(len(self.used), unused)
        of_pair[self.used] = values
        return of_pair[self.pairs.of_row]

    def credulous(self) -> "Verdict":
        """The verdict if every answer is believed."""
        return replace(self, readings=[credulous_reading(len(self.y))])


def judge(pairs: Pairs, weights: Floats | None) -> Verdict:
    """Fit the readings of a question, given each row's frequency weight."""
    tally = np.bincount(pairs.of_row, weights, len(pairs.y)).astype(float)
    used = (tally > 0) & pairs.usable
    y, d, tally = pairs.y[used], pairs.d[used], tally[used]
    return Verdict(pairs, used, y, d, tally, read(y, d, tally, pairs.estimated) if d.any() else [])
