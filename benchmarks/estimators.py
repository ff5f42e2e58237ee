"""`nsum.prevalence` against the same 18 estimators in plain NumPy."""

import functools
from collections.abc import Iterator
from pathlib import Path

import nsum
from benchmarks.harness import Row, time_call
from benchmarks.plain_sweep import typical_surveys
from nsum.arrays import Floats
from nsum.estimators import PAPER_METHODS
from tests.reference.estimators import all_estimates


def rows(scratch: Path) -> Iterator[Row]:
    """Batches are how a study calls it. A single survey mostly measures the checking of its input."""
    names = [method.name for method in PAPER_METHODS]
    for surveys, respondents, target in ((300, 500, 100), (3000, 500, 100), (1, 500, 2), (1, 5000, 2)):
        y, d = typical_surveys(surveys, respondents)
        ours = time_call(functools.partial(nsum.prevalence, y, d, names), repeats=20)
        plain = time_call(functools.partial(_one_by_one, y, d), memory=False)
        size = f"{surveys:,} × {respondents:,} answers"
        yield Row("`nsum.prevalence`, all 18", size, ours, "plain NumPy", plain, target)


def _one_by_one(y: Floats, d: Floats) -> None:
    for survey in zip(y, d, strict=True):
        all_estimates(*survey)
