"""`Mixture` on several questions at once, which judges the respondent and not only the answer.

A respondent is careful or careless. A careful one's answers follow each question's own mixture. A careless
one has a style (says "everyone", picks any number, or says "nobody") and uses it on most questions.
"""

from dataclasses import dataclass, replace

import numpy as np

from nsum.arrays import Floats
from nsum.estimators.mixture import MixtureFit, describe, weighted_share
from nsum.estimators.mixture_model import careless_answers
from nsum.estimators.mixture_verdict import Verdict, distinct_pairs, judge

CAREFUL, EVERYONE, ANY_NUMBER, NOBODY = range(4)

# The share of a careless respondent's answers that are in their style; the others are honest.
_CARELESSNESS = 0.8
# An answer above a reported degree is this much likelier from someone careless.
_IMPOSSIBLE = 10.0
_MOST_ROUNDS, _STEPS_A_ROUND, _SETTLED = 5, 20, 1e-3
# A high answer is extreme if its own question gives it less than this chance of being honest.
_EXTREME = 0.2
# Extreme answers of careful respondents are believed only from this many people, and only if the ties that
# they report to outsiders are within this factor of the ties that outsiders report to the group.
_SMALLEST_COMMUNITY, _RECIPROCITY = 5.0, 2.5
# They must also differ from stray slips: by lying this far inside the group, or by being this many times as
# common as on the typical other question.
_MOSTLY_INSIDE, _PECULIAR = 0.8, 3.0


@dataclass(frozen=True)
class JointFit:
    """The fit of several questions that the same respondents were asked."""

    questions: tuple[MixtureFit, ...]
    careless: Floats
    """Each respondent's probability of being careless, which spoils all of their answers."""
    close_knit: tuple[bool, ...]
    """For each question, whether extreme answers from otherwise ordinary respondents were believed, because
    they look like those of the members of a close-knit group. The interval then also allows for their
    being spoiled after all."""


def fit_mixtures(
    y: Floats, d: Floats, weights: Floats | None = None, *, estimated_degrees: bool | None = None
) -> JointFit:
    """Fit several questions together. With one question this is `fit_mixture`, which describes the arguments.

    Args:
        y: Answers of shape (respondents, questions), NaN where one is missing.
        d: One degree for each respondent.
    """
    weights = np.ones(len(y)) if weights is None else weights
    verdicts = [judge(distinct_pairs(column, d, estimated_degrees, weights), weights) for column in y.T]
    alone = tuple(describe(verdict, weights) for verdict in verdicts)
    spoiled = sorted(fit.spoiled_share for fit in alone if not np.isnan(fit.prevalence))
    if len(spoiled) < 2:
        return JointFit(alone, np.where(weights > 0, 0.0, np.nan), (False,) * len(alone))
    # Honest answers can go together too, so carelessness must show in two questions taken one at a time.
    most = min(spoiled[-2] / _CARELESSNESS + 1e-12, 0.5)
    shares = _style_shares(np.array([0.94, 0.02, 0.03, 0.01]) * weights.sum(), most)
    careless: Floats = np.zeros(len(y))
    for _ in range(_MOST_ROUNDS):
        shares, careful = _fit_styles(verdicts, weights, shares, most)
        previous, careless, trusted = careless, 1 - careful, weights * np.maximum(careful, 1e-12)
        verdicts = [judge(verdict.pairs, trusted) for verdict in verdicts]
        if weights @ np.abs(careless - previous) <= _SETTLED * (1 + weights @ careless):
            break
    close_knit = _find_communities(verdicts)
    fits = []
    for verdict, believed in zip(verdicts, close_knit, strict=True):
        fit = describe(verdict.credulous() if believed else verdict, trusted)
        doubt = ((fit.prevalence - verdict.prevalence()) / 2) ** 2
        either = careless + (1 - careless) * fit.spoiled
        share = weighted_share(either, weights)
        fits.append(
            replace(fit, spoiled=either, spoiled_share=share, model_variance=fit.model_variance + doubt)
        )
    return JointFit(tuple(fits), np.where(weights > 0, careless, np.nan), close_knit)


def _fit_styles(
    verdicts: list[Verdict], weights: Floats, shares: Floats, most: float
) -> tuple[Floats, Floats]:
    """The share of each style, by expectation–maximisation, and each row's probability of being careful."""
    logs = np.zeros((len(shares), len(weights)))
    for verdict in verdicts:
        if verdict.readings:
            logs += _log_likelihood_ratios(verdict)[:, verdict.pairs.of_row]
    likelihoods = np.exp(logs - logs.max(axis=0))
    for _ in range(_STEPS_A_ROUND):
        shares = _style_shares(shares * (likelihoods @ (weights / (shares @ likelihoods))), most)
    return shares, shares[CAREFUL] * likelihoods[CAREFUL] / (shares @ likelihoods)


def _log_likelihood_ratios(verdict: Verdict) -> Floats:
    """For each style, how much likelier each distinct answer is than from a careful respondent."""
    pairs, used = verdict.pairs, verdict.used
    honest, careful = verdict.densities()
    in_style = careless_answers(verdict.y, verdict.d, verdict.weights, pairs.estimated)
    logs = np.zeros((4, len(used)))
    logs[EVERYONE:, used] = np.log((_CARELESSNESS * in_style + (1 - _CARELESSNESS) * honest) / careful + 1e-3)
    if not pairs.estimated:
        logs[EVERYONE:NOBODY, pairs.y > pairs.d] = np.log(_IMPOSSIBLE)
    return logs


def _style_shares(counts: Floats, most: float) -> Floats:
    """Honest people can know nobody in any group, so "nobody" is held to the share of its mirror image."""
    shares = (counts + 1e-3) / (counts.sum() + 1 + np.sqrt(counts.sum()) / 2)
    shares[NOBODY] = min(shares[NOBODY], shares[EVERYONE])
    shares *= min(1.0, most / shares[EVERYONE:].sum())
    shares[CAREFUL] = 1 - shares[EVERYONE:].sum()
    return shares


def _find_communities(verdicts: list[Verdict]) -> tuple[bool, ...]:
    """Which questions' extreme answers, among the careful, look like those of the group's own members.

    A tie has two ends. If the extreme respondents are the members, the contacts that they have outside the
    group are the contacts that everyone else reports inside it. Made-up answers have no reason to balance.
    """
    extremes = [v.weights * (v.honest() < _EXTREME) * (v.y > v.prevalence() * v.d) for v in verdicts]
    counts = {i: extreme.sum() for i, extreme in enumerate(extremes) if verdicts[i].readings}
    found = []
    for i, (verdict, extreme) in enumerate(zip(verdicts, extremes, strict=True)):
        inside, outward = extreme @ verdict.y, extreme @ (verdict.d - verdict.y)
        inward = (verdict.weights - extreme) @ verdict.y
        elsewhere = np.median([count for other, count in counts.items() if other != i])
        found.append(
            extreme.sum() >= _SMALLEST_COMMUNITY
            and inward / _RECIPROCITY < outward < inward * _RECIPROCITY
            and (inside > _MOSTLY_INSIDE * (inside + outward) or extreme.sum() > _PECULIAR * elsewhere)
        )
    return tuple(map(bool, found))
