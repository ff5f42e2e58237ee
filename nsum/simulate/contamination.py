"""What a contaminated answer becomes.

Each function takes a generator and the honest y and d, of shape (surveys, respondents), and returns the
answer that every respondent would give if contaminated. Respondents are in random order, so a share ε is
simply the first round(εn) of them, and a larger ε contaminates the same ones and more.
"""

from collections.abc import Callable

import numpy as np

from nsum.arrays import Floats
from nsum.errors import check_number

Contamination = Callable[[np.random.Generator, Floats, Floats], Floats]


def count_contaminated(share: float, size: int) -> int:
    """How many of `size` answers a share of them is."""
    # Rounding the product first keeps 0.07 × 50 at 3.5, where round-off would decide the count.
    return round(round(share * size, 9))


def extremes(rng: np.random.Generator, y: Floats, d: Floats) -> Floats:
    """The paper's: half answer 0 and half their degree. An odd one out goes either way with equal chance."""
    alternating = (np.arange(d.shape[1] + 1) % 2).astype(float)
    answers = np.array([alternating[1:], alternating[:-1]])[rng.integers(2, size=len(d))]
    answers *= d
    return answers


def zeros(rng: np.random.Generator, y: Floats, d: Floats) -> Floats:
    """They know nobody."""
    return np.zeros_like(d)


def degree(rng: np.random.Generator, y: Floats, d: Floats) -> Floats:
    """All of their contacts are in the group."""
    return d


def uniform(rng: np.random.Generator, y: Floats, d: Floats) -> Floats:
    """Any answer from 0 to the degree is as likely as any other."""
    return np.floor(rng.random(d.shape) * (d + 1))


def half(rng: np.random.Generator, y: Floats, d: Floats) -> Floats:
    """A coin is tossed for each contact: Binomial(d, ½)."""
    return rng.binomial(d.astype(np.int64), 0.5).astype(float)


def shift(rng: np.random.Generator, y: Floats, d: Floats, by: int = 2) -> Floats:
    """The true answer plus `by`, kept between 0 and the degree: too near the truth to look wrong."""
    check_number("contamination.by", by, -(10**6), 10**6, whole=True)
    return np.clip(y + by, 0, d)


BY_NAME: dict[str, Contamination] = {
    each.__name__: each for each in (extremes, zeros, degree, uniform, half, shift)
}
