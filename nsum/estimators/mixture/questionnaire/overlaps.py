"""The evidence about stray answers that comes from groups which exclude each other.

Nobody can have most of their contacts in each of two such groups, whereas a stray answer falls on anybody. So
the respondents who claim both count the stray answers. Which groups exclude each other is not known: each
pair does with a probability that is fitted.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from nsum.arrays import Floats
from nsum.estimators.mixture.priors import SLIVER, UNUSUAL
from nsum.estimators.mixture.question.densities import TINY, WEIGHT, log_poisson
from nsum.estimators.mixture.question.tallies import Question

_EXCLUSIVE = np.linspace(0, 1 - SLIVER, 12)


def majorities(question: Question) -> Floats:
    """Each pair's share of the weight, if its answer is most of a reported degree; otherwise 0."""
    return question.weights / question.weights.sum() * (2 * question.y > question.d) * question.exact


@dataclass(frozen=True)
class Overlaps:
    """Tables are (questions, questions)."""

    claimed: Floats
    """For each question, the share of respondents who claim a majority."""
    both: Floats
    """How many claim one in both."""
    asked: Floats
    """How many answered both."""
    otherwise: Floats
    """The log probability of `both` if the groups do not exclude each other."""

    def gains(self, shared: Floats, strays: Floats) -> tuple[float, Floats]:
        """The log-likelihood gained by exclusion, and its change under each question's other candidates.

        Args:
            shared: For each question, the share of its answers that are stray majorities at the shared rates.
            strays: The same for each of its candidates, along the last axis.
        """
        totals = self._totals(shared)
        exclusive = _EXCLUSIVE[totals.argmax()]
        changes = self._pairs(strays.T, shared, exclusive) - self._pairs(shared, shared, exclusive)
        return float(totals.max()), changes.sum(axis=2).T

    def likeliest_strays(self) -> float:
        """The share of stray majorities that best suits the overlaps; 0 unless it is clearly better."""
        levels = np.linspace(0, np.median(self.claimed), 30)
        totals = np.array([self._totals(level).max() for level in levels])
        return float(levels[totals.argmax()]) if totals.max() > totals[0] + UNUSUAL / 2 else 0.0

    def _totals(self, strays: Floats | float) -> Floats:
        """The log-likelihood ratio of all the pairs, for each chance that one is exclusive."""
        return self._pairs(strays, strays, _EXCLUSIVE[:, None, None]).sum(axis=(1, 2)) / 2

    def _pairs(
        self, of_rows: Floats | float, of_columns: Floats | float, exclusive: Floats | float
    ) -> Floats:
        """Each pair's log-likelihood ratio, given its strays and the chance that it is exclusive."""
        rows, columns = (np.maximum(self.claimed - strays, 0) for strays in (of_rows, of_columns))
        expected = self.asked * (np.outer(self.claimed, self.claimed) - rows[..., :, None] * columns)
        ratios = np.exp(log_poisson(self.both, np.maximum(expected, 0)) - self.otherwise)
        return np.log1p(exclusive * (ratios - 1)) * (1 - np.eye(len(self.claimed)))


def count_overlaps(questions: Sequence[Question], weights: Floats) -> Overlaps:
    """Count who claims a majority in each two groups."""
    claimed = np.array([majorities(question).sum() for question in questions])
    claims = np.array([question.by_row(np.sign(majorities(question)), 0.0) for question in questions])
    answers = np.array([question.by_row(np.ones(len(question.y)), 0.0) for question in questions])
    fitted = weights * min(q.counts[WEIGHT].sum() / q.weights.sum() for q in questions)
    both, asked = (claims * fitted) @ claims.T, (answers * fitted) @ answers.T
    # Groups that overlap may be independent, or go together or apart in any degree.
    independent = asked * np.outer(claimed, claimed)
    geometric = scipy.special.xlogy(both, independent + TINY) - (both + 1) * np.log1p(independent)
    return Overlaps(claimed, both, asked, np.maximum(log_poisson(both, independent), geometric))
