"""Two kinds of stray answer that are learnt from the survey itself, and are the same in every question.

One is some share of the degree, and the other is too high by some number. Without them, such answers would be
fitted best as each group's members.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy

from nsum.estimators.mixture.priors import FEW, SLIVER, UNUSUAL
from nsum.estimators.mixture.question.alone import above
from nsum.estimators.mixture.question.candidates import Candidate
from nsum.estimators.mixture.question.contamination import cluster, too_many
from nsum.estimators.mixture.question.densities import TINY
from nsum.estimators.mixture.question.tallies import Question

# One contact too many cannot be told from honest variation.
_LEAST_EXCESS = 2


def with_habits(
    questions: Sequence[Question], candidates: Sequence[Candidate]
) -> tuple[list[Question], float]:
    """The questions with the `habits` that are typical of the doubted answers, and the log odds against them.

    Anybody may know a few members, and a habit that claims no more would also fit the tail of honest answers.
    """
    prevalences = scipy.special.expit([each.x[0] for each in candidates]).tolist()
    y, d, _, weights = np.hstack([question.counts for question in questions])
    doubts = weights * (y > 0) * (1 - np.concatenate([each.honest for each in candidates])) + TINY
    share = float(np.average((y + SLIVER) / (d + 2 * SLIVER), weights=doubts))
    expected = d * np.repeat(prevalences, [len(question.y) for question in questions])
    # A Poisson count's median is about a third more than its mean, rounded down.
    excesses = np.rint(y) - np.floor(expected + 1 / 3)
    numbers, of_pair = np.unique(np.maximum(excesses, _LEAST_EXCESS), return_inverse=True)
    excess = numbers[np.bincount(of_pair, doubts * (y < d) * (excesses >= _LEAST_EXCESS)).argmax()]
    found = []
    for question, prevalence in zip(questions, prevalences, strict=True):
        answers = question.counts, question.degrees, prevalence, question.exact
        habits = cluster(*answers, share, SLIVER**2), too_many(*answers, excess)
        found.append(replace(question, habits=habits))
    return found, UNUSUAL * len(questions) * above(FEW, share)
