"""Real answers: their audit, degrees and intervals."""

from typing import Any


def __getattr__(name: str) -> Any:
    """`estimate` is loaded on first use, so that a sweep's workers can take `intervals` without pandas."""
    if name != "estimate":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from nsum.survey.analysis import estimate

    return estimate
