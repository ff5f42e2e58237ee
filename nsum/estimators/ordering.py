"""Putting samples in order for the kernels: small counts by a histogram, anything else by sorting."""

import numpy as np

from nsum.arrays import Floats, Ints
from nsum.compiled import kernel, vectorized_leaf


def in_order(values: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """Each row's values in ascending order, NaNs last, and their weights, as `merge_sorted` takes them."""
    if _are_counts_below(values[0], values.shape[1]) and _are_counts_below(values.ravel(), values.shape[1]):
        span = int(values.max()) + 1
        return np.arange(span, dtype=float)[None], _histograms(
            values, np.ones((1, values.shape[1])) if weights is None else weights, span
        )
    if weights is None:
        return np.sort(values), np.empty((1, 0))
    order = np.argsort(values)
    return _reorder(values, order), _reorder(weights, order)


def _reorder(array: Floats, order: Ints) -> Floats:
    return np.take(array, order[0], axis=1) if len(order) == 1 else np.take_along_axis(array, order, axis=1)


@vectorized_leaf
def _are_counts_below(values: Floats, limit: int) -> bool:
    others = 0
    for i in range(len(values)):
        others += (values[i] != np.floor(values[i])) | (values[i] < 0) | (values[i] >= limit)
    return others == 0


@kernel
def _histograms(values: Floats, weights: Floats, span: int) -> Floats:
    out = np.zeros((len(weights) if len(values) == 1 else len(values), span))
    for row in range(len(out)):
        sample, weight = values[row % len(values)], weights[row % len(weights)]
        for i in range(len(sample)):
            out[row, np.uint64(np.int64(sample[i]))] += weight[i]
    return out
