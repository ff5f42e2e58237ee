"""Estimators of prevalence: arrays in, numbers out. No files and no config."""

from nsum.estimators.checked import as_frequencies, prevalence
from nsum.estimators.location import Constants
from nsum.estimators.methods import (
    METHODS,
    PAPER_METHODS,
    FunctionMethod,
    LocationMethod,
    Method,
    estimate_batch,
    estimate_replacing,
    find_methods,
    replace_first,
)

__all__ = [
    "METHODS",
    "PAPER_METHODS",
    "Constants",
    "FunctionMethod",
    "LocationMethod",
    "Method",
    "as_frequencies",
    "estimate_batch",
    "estimate_replacing",
    "find_methods",
    "prevalence",
    "replace_first",
]
