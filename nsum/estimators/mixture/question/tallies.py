"""One question's answers, tallied into distinct pairs of an answer and a degree, ready to be fitted."""

import functools
from dataclasses import dataclass

import numpy as np
import scipy

from nsum.arrays import Bools, Floats, Ints
from nsum.estimators.mixture.priors import (
    CLUSTERS,
    DEGREE_RATIO_VARIANCE,
    MOST_RESPONDENTS,
    RELIABILITY,
    SLIVER,
)
from nsum.estimators.mixture.question.contamination import (
    Degrees,
    cluster,
    fit_degrees,
    kinds_if_exact,
    kinds_if_rough,
)
from nsum.estimators.mixture.question.densities import ANSWER, DEGREE, LOG_WAYS, WEIGHT

# Beyond this many contacts a ratio is as good as exact, and log Γ loses the digits that matter.
_MOST_CONTACTS = 1e8


@dataclass(frozen=True)
class Pairs:
    """A question's distinct (y, d) pairs in ascending order of d, and the pair that each row gave."""

    y: Floats
    d: Floats
    of_row: Ints
    bounded: bool
    """Whether no answer can exceed its degree."""
    usable: Bools
    """Neither missing, nor more than a reported degree, nor nobody out of a reported nobody."""
    covered: float = 0.0
    """If the degrees are made from the answers, the sum of the shares of the groups that were asked about."""

    def impossible(self) -> Bools:
        """Which rows' answers exceed a degree that bounds them."""
        return (self.bounded & (self.y > self.d))[self.of_row]


def distinct_pairs(y: Floats, d: Floats, estimated: bool | None, weights: Floats | None = None) -> Pairs:
    """Find the distinct pairs. A row of weight 0 counts as missing, and a degree of a millionth as 0."""
    present = np.isfinite(y + d) if weights is None else np.isfinite(y + d) & (weights > 0)
    # All missing rows share one pair, of degree −1.
    d = np.where(present, d * (d > 1e-6), -1.0)
    y = np.where(present, y, -1.0)
    order = _ascending(y, d)
    y, d = y[order], d[order]
    fresh = np.ones(len(y), dtype=bool)
    fresh[1:] = (y[1:] != y[:-1]) | (d[1:] != d[:-1])
    of_row = np.empty_like(order)
    of_row[order] = fresh.cumsum() - 1
    y, d = y[fresh], d[fresh]
    estimated = _look_estimated(d[d >= 0]) if estimated is None else estimated
    return Pairs(y, d, of_row, not estimated, d >= 0 if estimated else (y <= d) & (d > 0))


def _ascending(y: Floats, d: Floats) -> Ints:
    """The order by d, then y. Counts fit exactly in one key, which sorts several times as fast as two."""
    both = np.concatenate([y, d])
    if (np.rint(np.minimum(both, 2.0**26 - 2)) == both).all():
        return (d * 2.0**26 + y).argsort()
    return np.lexsort((y, d))


def _look_estimated(d: Floats) -> bool:
    """Scaling up a count leaves fractions or, if the factor happens to be whole, only its multiples."""
    d = d[d < 2.0**53]
    whole = d.astype(np.int64)
    return bool((whole != d).any() or (np.gcd.reduce(whole) > 1 and np.count_nonzero(np.diff(whole)) >= 4))


@dataclass(frozen=True)
class Question:
    """The pairs that are usable and have weight, which are those that its arrays cover."""

    pairs: Pairs
    used: Bools
    y: Floats
    d: Floats
    weights: Floats
    exact: bool
    """Whether the degrees are taken as true: not estimated, made from the answers, or plainly noisy."""
    counts: Floats
    """The pairs as the model sees them; `densities` names the rows."""
    degrees: Degrees
    kinds: Floats
    """Each kind of contamination's probability of each pair."""
    typical: float
    """A robust first guess at the prevalence."""
    habits: tuple[Floats, ...] = ()
    """The same for the kinds that only the whole questionnaire shows."""

    @functools.cached_property
    def all_kinds(self) -> Floats:
        """`kinds`, then the `CLUSTERS`, and then any `habits`."""
        usual = [
            cluster(self.counts, self.degrees, self.typical, self.exact, each, SLIVER) for each in CLUSTERS
        ]
        return np.vstack([self.kinds, *usual, *self.habits]) * self.kinds.any()

    @functools.cached_property
    def degree_ratio(self) -> float:
        """The mean degree of any members over everyone's, shrunk towards 1 as far as it is uncertain.

        Members are those of whose contacts two, drawn at random, are both in the group.
        """
        y, d, _, weights = self.counts
        weights = weights * (d > 1)
        both = y * np.maximum(y - 1, 0) / np.maximum(d * (d - 1), 1)
        members = weights @ both
        if not (self.exact and members > 0):
            return 1.0
        relative = d / np.average(d, weights=weights)
        variance = np.average((relative - 1) ** 2, weights=weights) * (weights @ both**2) / members**2
        return float((weights * both) @ relative / members) ** (1 / (1 + variance / DEGREE_RATIO_VARIANCE))

    def by_row(self, values: Floats, unused: float) -> Floats:
        """Hand each row the value of its pair, along the last axis."""
        of_pair = np.full((*values.shape[:-1], len(self.used)), unused)
        of_pair[..., self.used] = values
        return of_pair.take(self.pairs.of_row, axis=-1)


def tally(pairs: Pairs, weights: Floats) -> Question | None:
    """A question, given each row's frequency weight. None if no usable answer has a degree above 0."""
    totals = np.bincount(pairs.of_row, weights, len(pairs.y)).astype(float, copy=False)
    used = (totals > 0) & pairs.usable
    y, d, totals = pairs.y[used], pairs.d[used], totals[used]
    if not d.any():
        return None
    counts = np.empty((4, len(y)))
    counts[ANSWER], counts[DEGREE] = y, d
    counts[WEIGHT] = totals * min(1, MOST_RESPONDENTS / totals.sum())
    if not pairs.bounded:
        # The true degree to expect is nearer the typical one. It gives the contacts outside the group.
        expected = RELIABILITY * d + (1 - RELIABILITY) * weighted_median(d, totals * (d > 0))
        counts[DEGREE] = y + expected * max(1 - weighted_median(y / expected, totals), 0.1)
    if counts[DEGREE].max() > _MOST_CONTACTS:
        counts[:2] *= _MOST_CONTACTS / np.maximum(counts[DEGREE], _MOST_CONTACTS)
        counts[ANSWER] = counts[:2].min(axis=0)
    hits, contacts = counts[:2]
    gammaln = scipy.special.gammaln
    counts[LOG_WAYS] = gammaln(contacts + 1) - gammaln(hits + 1) - gammaln(contacts - hits + 1)
    typical = weighted_median((hits + 0.5) / (contacts + 1), totals)
    exact = pairs.bounded and not pairs.covered
    degrees = fit_degrees(contacts if pairs.bounded else d, totals, pairs.covered)
    kinds = kinds_if_exact(counts, degrees) if exact else kinds_if_rough(counts, degrees, typical)
    return Question(pairs, used, y, d, totals, exact, counts, degrees, kinds, typical)


def weighted_median(values: Floats, weights: Floats) -> float:
    """The lower weighted median. `np.quantile` can do this, but takes as long as a whole fit."""
    order = values.argsort()
    below = weights[order].cumsum()
    return float(values[order[below.searchsorted(below[-1] * (0.5 - 1e-12))]])
