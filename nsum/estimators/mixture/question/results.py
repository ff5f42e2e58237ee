"""From a question's candidate models to its estimate, its interval and the credibility of each answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from nsum.arrays import Floats
from nsum.estimators.mixture.priors import LARGEST_DEGREE, RULED_OUT, UNUSUAL
from nsum.estimators.mixture.question.candidates import Candidate, Weighed
from nsum.estimators.mixture.question.densities import TINY, WEIGHT
from nsum.estimators.mixture.question.tallies import Question
from nsum.estimators.wilson import wilson_interval


class Rival(NamedTuple):
    """A candidate model that the answers cannot rule out, and so has a place in the interval."""

    prevalence: float
    variance: float
    """Were rows independent."""
    reach: float
    """The part of its own interval that counts, from 1 for the best fit down to 0."""


@dataclass(frozen=True)
class MixtureFit:
    """The fit of one question. Arrays have one entry for each row that was passed in.

    With no usable answer, or no degree above 0, every number is NaN.
    """

    prevalence: float
    spoiled: Floats
    """Each answer's probability of being contaminated. 1 above a reported degree, and NaN if missing."""
    spoiled_share: float
    """The weighted mean of `spoiled`."""
    influence: Floats
    """Each row's linearised contribution to the estimate's error, weight included; 0 for a row not used.
    The sampling variance is the design's variance of the plain total of these values."""
    model_variance: float
    """The variance between the candidates' estimates, by their weights in it."""
    contacts: float
    """The effective number of contacts behind the estimate, were they all independent."""
    converged: bool
    close_knit: bool = False
    """Whether a cluster of high answers is more likely than not the group's own members."""
    rivals: Sequence[Rival] = ()
    """The candidate models that the answers alone cannot rule out."""
    disputed: Sequence[int] = ()
    """The rows whose answers one of those takes to be honest, and another to be contaminated."""

    def interval(self, variance: float | None = None, freedom: float | None = None) -> tuple[float, float]:
        """The 95% interval: Wilson's on the effective sample size, widened to take in the `rivals`.

        It has an upper bound even at 0.

        Args:
            variance: The variance of the total of `influence` under a design with clusters or strata.
                By default rows are independent, with their weights as sampling weights.
            freedom: The degrees of freedom of `variance`: clusters less strata.
        """
        rows = int(np.isfinite(self.spoiled).sum())
        freedom = rows - 1 if freedom is None else freedom
        if math.isnan(self.prevalence):
            return math.nan, math.nan
        if freedom < 1:
            return 0.0, 1.0
        independent = float(self.influence @ self.influence)
        variance = independent * rows / max(rows - 1, 1) if variance is None else variance
        design_effect = variance / independent if independent > 0 else 1.0
        quantile = scipy.special.stdtrit(freedom, 0.975)
        spans = [(self.prevalence, variance, 1.0)]
        spans += [(share, spread * design_effect, reach) for share, spread, reach in self.rivals]
        shares, variances, reaches = np.array(spans).T
        inverse_sizes = np.maximum(variances / np.maximum(shares * (1 - shares), 1e-12), 1 / self.contacts)
        lower, upper = wilson_interval(shares, inverse_sizes, quantile * reaches)
        return min(lower.tolist()), max(upper.tolist())


def undefined(rows: int) -> MixtureFit:
    """The fit of a question that has no estimate."""
    return MixtureFit(math.nan, np.full(rows, np.nan), math.nan, np.zeros(rows), math.nan, math.nan, True)


class _Ratio(NamedTuple):
    """A candidate that is not ruled out, and its estimate."""

    candidate: Candidate
    value: float
    slopes: Floats
    """What one more member known, in each pair, adds to the value if it is honest."""
    weight: float
    """In the question's estimate."""
    reach: float


def estimate(question: Question, weighed: Weighed) -> float:
    """The candidates' estimates, averaged."""
    return _mean(_ratios(question, weighed))


def _mean(ratios: Sequence[_Ratio]) -> float:
    # Taken from one of them, so that rounding cannot move the mean of equal estimates.
    first = max(ratios, key=lambda ratio: ratio.weight).value
    return first + sum(ratio.weight * (ratio.value - first) for ratio in ratios)


def _ratios(question: Question, weighed: Weighed) -> list[_Ratio]:
    """Each candidate's estimate, Σ w·h·v·y / Σ w·h·v·d, where h is the probability of being honest.

    Unlike the fitted ρ, that is the mean of the honest answers whatever their distribution. A candidate's
    weight is its posterior probability squared: candidates can differ tenfold, and an unlikely one would
    otherwise move the estimate by more than its sampling error. It has its say in the interval.
    """
    gaps = (weighed.logs.max() - weighed.logs).tolist()
    odds = [math.exp(-2 * gap) * (gap < UNUSUAL) for gap in gaps]
    ratios = []
    least_gaps = np.minimum(gaps, weighed.impartial.max() - weighed.impartial).tolist()
    for candidate, gap, own_odds in zip(weighed.candidates, least_gaps, odds, strict=True):
        if gap < RULED_OUT:
            precisions = _precisions(question, candidate, weighed)
            counted = question.weights * (candidate.honest + TINY) * precisions
            contacts = float(counted @ question.d)
            value = min(float(counted @ question.y) / contacts, 1.0)
            # As in a profile likelihood: a candidate's interval shrinks to nothing as it falls behind.
            reach = math.sqrt(min(2 * (1 - gap / RULED_OUT), 1))
            ratios.append(_Ratio(candidate, value, precisions / contacts, own_odds / sum(odds), reach))
    return ratios


def _precisions(question: Question, candidate: Candidate, weighed: Weighed) -> Floats:
    """Each pair's v.

    With exact degrees it is 1/(1 + θ·d), which gives RoS if respondents are alike and MoR if they differ
    widely. Among communities those differences go with the degree, and so do not average out: θ counts for
    more. With noisy degrees such weights would favour those whose degree came out too low, so it is RoS, but
    for huge degrees.
    """
    if question.pairs.bounded and not weighed.noisy:
        return 1 / (1 + candidate.honest_spread() * (1 + weighed.close_knit_groups) ** 2 * question.d)
    largest = LARGEST_DEGREE * question.degrees.median
    return largest / np.maximum(question.d, largest)


def describe(question: Question, weighed: Weighed, weights: Floats, careful: Floats | float) -> MixtureFit:
    """Spell out a question's fit for rows with these weights and probabilities of being careful."""
    pairs = question.pairs
    ratios = _ratios(question, weighed)
    prevalence = _mean(ratios)
    trusted = weights * careful
    squared_weights = np.bincount(pairs.of_row, trusted * trusted, len(pairs.y))[question.used]
    influence, binomial, honest = np.zeros((3, len(question.y)))
    rivals = []
    for candidate, value, slopes, weight, reach in ratios:
        residuals = slopes * (question.y - value * question.d)
        direct = (candidate.honest + TINY) * residuals
        rivals.append(Rival(value, min(float(squared_weights @ (direct * direct)), 1.0), reach))
        if weight:
            influence += weight * (direct + _through_the_fit(question, candidate, residuals))
            binomial += weight * ((candidate.honest + TINY) * slopes) ** 2
            honest += weight * candidate.honest
    # Nobody out of a reported nobody is of no use, but is not contaminated.
    credible = np.where(pairs.d < 0, np.nan, pairs.y <= pairs.d)
    credible[question.used] = np.minimum(honest, 1)
    spoiled = 1 - careful * credible[pairs.of_row]
    answered = np.isfinite(spoiled)
    dispute = careful * question.by_row(np.ptp([ratio.candidate.honest for ratio in ratios], axis=0), 0.0)
    return MixtureFit(
        prevalence=prevalence,
        spoiled=spoiled,
        spoiled_share=float(spoiled[answered] @ weights[answered] / (weights @ answered)),
        # No row can move a share by more than 1, though its tangent may say so when few rows have a degree.
        influence=np.minimum(np.maximum(trusted * question.by_row(influence, 0.0), -1), 1),
        model_variance=sum(ratio.weight * (ratio.value - prevalence) ** 2 for ratio in ratios),
        contacts=float(1 / (squared_weights @ (binomial * question.d))),
        converged=all(ratio.candidate.converged for ratio in ratios if ratio.weight),
        close_knit=sum(ratio.weight * ratio.candidate.close_knit for ratio in ratios) > 0.5,
        rivals=rivals,
        disputed=np.flatnonzero(dispute > 0.5).tolist(),
    )


def _through_the_fit(question: Question, candidate: Candidate, residuals: Floats) -> Floats:
    """How a unit of each pair's weight moves Σ weight·honest·residual by moving the fitted parameters."""
    scores, shapes = candidate.scores, 2 * len(candidate.densities)
    pull = question.weights * residuals
    slope = -scores @ (pull * candidate.honest)
    of_honest = slice(len(candidate.honest_parameters))
    slope[of_honest] += scores[of_honest] @ pull
    direction = np.linalg.solve(candidate.factor @ candidate.factor.T, slope)
    fitted_weight = question.counts[WEIGHT].sum() / question.weights.sum()
    return fitted_weight * (direction @ scores - direction[shapes:] @ candidate.shares()[1:])
