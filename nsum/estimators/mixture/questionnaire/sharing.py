"""What the questions of a survey say about each other's candidate models.

Stray answers are mostly of the same kinds, and at about the same rates, in every question. Close-knit groups
tend to come together, and their members resemble each other. How far each of these holds is learnt from the
survey. So a pattern that every question shows at one rate is contamination, and one that follows the groups'
sizes is their members.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from nsum.arrays import Floats
from nsum.estimators.mixture.priors import CLUSTERS, SLIVER, UNUSUAL
from nsum.estimators.mixture.question.candidates import (
    ANY_MEMBERS,
    Candidate,
    Weighed,
    credulous_start,
    fit_cluster,
    fit_members,
    fit_shared,
    fit_usual_clusters,
    likeliest,
    no_rates,
    rates_penalty,
)
from nsum.estimators.mixture.question.contamination import KINDS
from nsum.estimators.mixture.question.densities import WEIGHT
from nsum.estimators.mixture.question.tallies import Question
from nsum.estimators.mixture.questionnaire.habits import with_habits
from nsum.estimators.mixture.questionnaire.overlaps import Overlaps, count_overlaps, majorities

# A question's candidates: plain and with members at the shared rates, then the same and a cluster at its own.
_PLAIN, _MEMBERS, _OWN_PLAIN, _OWN_MEMBERS, _OWN_CLUSTER = range(5)
# The share of a survey's groups that are close-knit: none, or any alike.
_SHARES = np.append(1e-12, np.linspace(1, 31, 16) / 32)
# Each candidate's prior at each of those. A cluster of no usual kind is as unexpected as members are.
_CHANCES = np.column_stack([1 - _SHARES, _SHARES, 1 - _SHARES, _SHARES, _SHARES])

# For each kind, each of the `CLUSTERS` and each habit, the share of its answers that are most of the degree.
_CLAIMING = np.array([1, 0.5, 0.5, 0.1, 0.45, 1, 1, 0.5])
_HABITS = slice(len(KINDS) + len(CLUSTERS), None)

_ROUNDS = 3
_RATE_STEPS = 10


Starts = Sequence[tuple[Floats, Floats]]
"""For each question, the honest parameters from which its plain candidate is sought, and its members'."""


def weigh_together(
    questions: Sequence[Question],
    plain: Sequence[Candidate],
    members: Sequence[Candidate],
    weights: Floats,
    communities: float,
) -> list[Weighed]:
    """Each question's candidates in the light of the others, given two of them with rates of its own.

    The survey either has no shared contamination, or has it at rates that must be sought. `communities` is
    how plainly it shows those, from 0 to 1.
    """
    gains = [b.evidence - a.evidence for a, b in zip(plain, members, strict=True)]
    normals = _like_the_others(members, scipy.special.expit(gains))
    own = list(map(_own_candidates, questions, plain, members, normals))
    survey = _Questionnaire(questions, own, count_overlaps(questions, weights), communities)

    starts = [
        (each.honest_parameters, credulous_start(question))
        for question, each in zip(questions, plain, strict=True)
    ]
    found = [survey.weigh(no_rates(*questions), starts, normals)]
    sceptical = [likeliest(outsiders, cluster) for outsiders, _, cluster in own]
    doubted = np.array([1 - each.shares()[0] for each in sceptical])
    if np.median(doubted) * survey.answers > len(questions):
        # A search starts from all that the cleaner half of the questions could doubt.
        cleaner = doubted <= np.median(doubted)
        starts = [(a.honest_parameters, b.honest_parameters) for a, b in zip(sceptical, members, strict=True)]
        found += survey.searches(survey.shared_rates(sceptical, cleaner), starts, normals)
        questions, odds = with_habits(questions, sceptical)
        survey = replace(survey, questions=questions)
        rates = survey.shared_rates(sceptical, cleaner)
        # This saves time: habits that are so small a part would not make up for their penalty.
        if rates[_HABITS].sum() > rates.sum() / 4:
            found += [
                replace(fit, evidence=fit.evidence - odds) for fit in survey.searches(rates, starts, normals)
            ]

    candidates = [[each for fit in found for each in fit.candidates[k]] for k in range(len(questions))]
    logs = np.hstack([fit.evidence + fit.logs for fit in found])
    impartial = np.hstack([fit.evidence + fit.impartial for fit in found])
    close_knit = sum(each[row.argmax()].close_knit for each, row in zip(candidates, logs, strict=True))
    return [Weighed(*each, close_knit) for each in zip(candidates, logs, impartial, strict=True)]


def _own_candidates(
    question: Question, plain: Candidate, members: Candidate, normals: Floats
) -> list[Candidate]:
    """A question's three candidates with rates of its own. A cluster that is not sought has no evidence."""
    members = fit_members(question, normals, members)
    if cluster := fit_cluster(question, plain):
        return [likeliest(plain, fit_usual_clusters(question, plain)), members, cluster]
    return [plain, members, replace(plain, evidence=-math.inf)]


@dataclass(frozen=True)
class _Fit:
    """The questionnaire's fit at some shared rates. Tables are (questions, candidates)."""

    candidates: list[list[Candidate]]
    logs: Floats
    """The log of each candidate's probability."""
    evidence: float
    impartial: Floats
    """What `logs` would be if members were as likely as not, whatever the other groups are like."""

    def likelier(self, first: int, second: int) -> tuple[list[Candidate], Floats]:
        """For each question the likelier of two candidates, and the probability of either."""
        places = np.where(self.logs[:, first] >= self.logs[:, second], first, second)
        chosen = [each[place] for each, place in zip(self.candidates, places, strict=True)]
        return chosen, np.exp(self.logs[:, [first, second]]).sum(axis=1)


@dataclass(frozen=True)
class _Questionnaire:
    """What stays the same while the shared rates are sought."""

    questions: Sequence[Question]
    own: Sequence[Sequence[Candidate]]
    """Each question's three candidates with rates of its own."""
    overlaps: Overlaps
    communities: float
    """From 0 to 1: see `sign_of_communities`."""

    @property
    def answers(self) -> float:
        """How many answers the models are fitted to."""
        return sum(question.counts[WEIGHT].sum() for question in self.questions)

    def searches(self, rates: Floats, starts: Starts, normals: Floats) -> list[_Fit]:
        """The fit of a free search and, if the overlaps count stray answers, of one held to that count."""
        found = [self.search(rates, starts, np.array([ANY_MEMBERS] * len(self.questions)))]
        if strays := self.overlaps.likeliest_strays():
            found.append(self.search(rates + SLIVER / 10, starts, normals, strays))
        return found

    def search(self, rates: Floats, starts: Starts, normals: Floats, strays: float = 0.0) -> _Fit:
        """Alternate between the candidates, and the rates and the members' prior that they share.

        If `strays` is given, the rates are held to where that share of the answers claims a majority.
        """
        for turn in range(_ROUNDS):
            if strays:
                rates = rates * min(strays / (rates @ _CLAIMING[: len(rates)]), 0.5 / rates.sum())
            fit = self.weigh(rates, starts, normals)
            if turn < _ROUNDS - 1:
                shared, sharing = fit.likelier(_PLAIN, _MEMBERS)
                rates = self.shared_rates(shared, sharing + SLIVER, rates)
                starts = [
                    (each[_PLAIN].honest_parameters, each[_MEMBERS].honest_parameters)
                    for each in fit.candidates
                ]
                normals = _like_the_others(*fit.likelier(_MEMBERS, _OWN_MEMBERS))
        counts = rates * self.answers
        # A habit's share or number was fitted too, and each of its answers says much about that.
        penalty = rates_penalty(counts) + 2 * rates_penalty(counts[_HABITS])
        return replace(fit, evidence=fit.evidence - UNUSUAL - penalty)

    def weigh(self, rates: Floats, starts: Starts, normals: Floats) -> _Fit:
        """Fit each question's two candidates at these rates, and weigh them against those with its own."""
        candidates = [
            [*(fit_shared(question, start, rates, prior) for start in two), *own]
            for question, two, prior, own in zip(self.questions, starts, normals, self.own, strict=True)
        ]
        evidence = np.array([[each.evidence for each in five] for five in candidates])
        # Honest answers misfit more among communities, so there contamination has more to prove.
        evidence[:, _OWN_PLAIN:] -= UNUSUAL * (1 + self.communities)
        claims = map(majorities, self.questions)
        strays = np.array(
            [
                [of_pair @ (1 - each.honest) for each in five]
                for of_pair, five in zip(claims, candidates, strict=True)
            ]
        )
        shared_strays = np.where(evidence[:, _PLAIN] > evidence[:, _MEMBERS], *strays.T[:_OWN_PLAIN])
        gain, changes = self.overlaps.gains(shared_strays, strays)
        evidence += changes
        # Without communities, members are further behind own contamination than in a lone question.
        total, logs = _posterior(evidence, 2 * UNUSUAL * (1 - self.communities))
        return _Fit(candidates, logs, total + gain, scipy.special.log_softmax(evidence, axis=1))

    def shared_rates(
        self, candidates: Sequence[Candidate], sharing: Floats, rates: Floats | None = None
    ) -> Floats:
        """The rates that suit the questions, as far as each is `sharing`, by expectation–maximisation."""
        honest = np.concatenate([candidate.honest_density() for candidate in candidates])
        weights = np.concatenate(
            [q.counts[WEIGHT] * share for q, share in zip(self.questions, sharing, strict=True)]
        )
        kinds = np.hstack([question.all_kinds for question in self.questions])
        rates = np.full(len(kinds), SLIVER) if rates is None else rates
        for _ in range(_RATE_STEPS):
            counts = rates * (kinds @ (weights / ((1 - rates.sum()) * honest + rates @ kinds)))
            # Taking an answer from each kind empties those that are not needed (Figueiredo and Jain 2002).
            rates = np.maximum(counts - 1, SLIVER) / (weights.sum() + 1)
        return rates


def _like_the_others(members: Sequence[Candidate], close_knit: Floats) -> Floats:
    """For each question, the members' prior with the ρ and θ that the other close-knit groups suggest."""
    centre, variance = ANY_MEMBERS
    gaps = np.array([each.x[2:4] for each in members]) - centre
    moments = close_knit[:, None] * np.array([gaps**0, gaps, gaps**2])
    others, first, second = moments.sum(axis=1, keepdims=True) - moments
    # The vague prior counts as one group for the variance, and for less in the mean.
    mean = first / (others + 0.25)
    variances = (variance + np.maximum(second - mean * first, 0)) / (1 + others)
    return np.stack([centre + mean, variances], axis=1)


def _posterior(evidence: Floats, scepticism: float) -> tuple[float, Floats]:
    """The log evidence of the whole questionnaire, and the log probability of each question's candidates.

    `scepticism` is the log odds against any question's having members or an unusual cluster.
    """
    prior = np.full(len(_SHARES), -math.log(len(_SHARES) - 1))
    prior[0] = scepticism
    best = evidence.max(axis=1, keepdims=True)
    of_question = np.exp(evidence - best) @ _CHANCES.T
    joint = prior + np.log(of_question).sum(axis=0)
    total = np.logaddexp.reduce(joint)
    logs = evidence - best + np.log((np.exp(joint - total) / of_question) @ _CHANCES)
    return float(total + best.sum()), logs
