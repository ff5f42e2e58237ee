"""Real answers: their audit, degrees and intervals."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that a sweep's workers can take `intervals` without pandas.
_PUBLIC = {
    "Estimates": "analysis",
    "clean_answers": "answers",
    "estimate": "analysis",
    "read_survey": "answers",
}

__all__ = [*_PUBLIC]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_PUBLIC[name]}"), name)
