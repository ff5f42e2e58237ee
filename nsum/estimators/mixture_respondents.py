"""`Mixture` on several questions at once, which judges the respondent and not only the answer.

A respondent is careful or careless. A careful one's answers follow each question's own mixture. A careless
one has a style (says "everyone", picks any number, or says "nobody") and uses it on most questions.
"""

from dataclasses import dataclass, replace

import numpy as np

from nsum.arrays import Floats
from nsum.estimators.mixture import MixtureFit, Verdict, describe, judge, weighted_share
from nsum.estimators.mixture_model import distinct_answers, wild_answers

CAREFUL, EVERYONE, ANY_NUMBER, NOBODY = range(4)

# The share of a careless respondent's answers that are in their style; the others are honest.
_CARELESSNESS = 0.8
_MOST_ROUNDS, _SETTLED = 100, 1e-3
# Lone extreme answers are believed only from this many people, and only if the ties that they report to
# outsiders are within this factor of the ties that outsiders report to the group.
_SMALLEST_COMMUNITY, _RECIPROCITY = 5.0, 2.5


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
    questions = [distinct_answers(column, d, estimated_degrees) for column in y.T]
    verdicts = [judge(answers, weights) for answers in questions]
    careless = np.zeros(len(y))
    if sum(bool(verdict.readings) for verdict in verdicts) < 2:
        fits = tuple(describe(verdict, weights) for verdict in verdicts)
        return JointFit(fits, careless, (False,) * len(fits))
    # Honest answers can go together too, so carelessness must show in two questions taken one at a time.
    most = sorted(describe(v, weights).spoiled_share for v in verdicts if v.readings)[-2] / _CARELESSNESS
    shares = _style_shares(np.array([0.94, 0.02, 0.03, 0.01]) * weights.sum(), most)
    for _ in range(_MOST_ROUNDS):
        logs = sum(_log_likelihood_ratios(verdict, weights) for verdict in verdicts if verdict.readings)
        styles = np.exp(logs - np.max(logs, axis=0)) * shares[:, None]
        styles /= styles.sum(axis=0)
        shares = _style_shares(styles @ weights, most)
        previous, careless = careless, 1 - styles[CAREFUL]
        trusted = weights * np.maximum(styles[CAREFUL], 1e-12)
        verdicts = [judge(answers, trusted) for answers in questions]
        if np.abs(careless - previous)[weights > 0].max() < _SETTLED:
            break
    fits, close_knit = zip(*(_conclude(v, weights, trusted, careless) for v in verdicts), strict=True)
    return JointFit(fits, np.where(weights > 0, careless, np.nan), close_knit)


def _log_likelihood_ratios(verdict: Verdict, weights: Floats) -> Floats:
    """For each style, how much likelier each row's answer is than from a careful respondent."""
    answers, used = verdict.answers, verdict.used
    y, d = answers.y[used], answers.d[used]
    wild = wild_answers(y, d, verdict.weights, answers.estimated)
    honest, careful = verdict.densities()
    # An estimated degree does not say what "everyone" would be.
    in_style = np.array([wild if answers.estimated else y == d, wild, y == 0])
    logs = np.zeros((4, len(used)))
    logs[EVERYONE:, used] = np.log((_CARELESSNESS * in_style + (1 - _CARELESSNESS) * honest) / careful + 1e-3)
    if not answers.estimated:
        logs[[EVERYONE, ANY_NUMBER], :] += np.log(10.0) * (answers.y > answers.d)
    return logs[:, answers.pair_of_row]


def _style_shares(counts: Floats, most: float) -> Floats:
    """Honest people can know nobody in any group, so "nobody" is held to the share of its mirror image."""
    shares = (counts + 1e-3) / (counts.sum() + 1 + np.sqrt(counts.sum()) / 2)
    shares[NOBODY] = min(shares[NOBODY], shares[EVERYONE])
    shares *= min(1.0, min(most + 1e-12, 0.5) / shares[EVERYONE:].sum())
    shares[CAREFUL] = 1 - shares[EVERYONE:].sum()
    return shares


def _conclude(
    verdict: Verdict, weights: Floats, trusted: Floats, careless: Floats
) -> tuple[MixtureFit, bool]:
    fit = describe(verdict, trusted)
    spoiled = careless + (1 - careless) * fit.spoiled
    return replace(fit, spoiled=spoiled, spoiled_share=weighted_share(spoiled, weights)), False
