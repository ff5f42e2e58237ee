"""What the metrics alone cannot say: which estimators tie, and the quantiles of box plots.

Estimators see the same surveys, so two are compared by their paired difference. Its standard error is taken
over the clusters that the metrics use: graphs or, with one graph, that graph's outermost level.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import stdtrit

from nsum.arrays import Bools, Floats
from nsum.reports.sweep.names import METRICS
from nsum.sweep.design import Design
from nsum.sweep.store import Chunks
from nsum.sweep.study import Study

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
BOX_REALIZATIONS = 1000
"""Boxes come from the first graphs that hold this many realizations, so memory does not grow with them."""
# Estimates are stored in single precision, so smaller relative differences are round-off.
_ROUND_OFF = 1e-6


@dataclass(frozen=True)
class Comparisons:
    """For every cell."""

    ties: dict[str, np.ndarray]
    """For each metric, (cells, bytes): the packed bits of an estimators × estimators table."""
    boxes: Floats
    """(cells, estimators, QUANTILES) of the estimate divided by the truth."""


def critical_value(clusters: Floats | int) -> Floats:
    """How many standard errors make a two-sided 95% interval. NaN with fewer than two clusters."""
    return stdtrit(np.maximum(clusters, 1) - 1.0, 0.975)


def clusters_of(design: Design, graphs: Floats) -> Floats:
    """How many independent pieces a standard error over this many graphs rests on."""
    groups, trials = design.layout.shape.nesting
    return np.where(graphs == 1, groups if groups > 1 else trials, graphs)


def compare(out: Path, design: Design, metrics: dict[str, Floats]) -> Comparisons:
    """One pass over the store, a chunk at a time."""
    study, chunks = design.load_study(), Chunks.of(out, design)
    cells, estimators = metrics["rmsre"].shape
    names = [name for name in METRICS if name in metrics]
    result = Comparisons(
        {name: np.empty((cells, -(-(estimators**2) // 8)), np.uint8) for name in names},
        np.empty((cells, estimators, len(QUANTILES)), np.float32),
    )
    for block in range(chunks.counts[0]):
        span = chunks.cells_of(block)
        rows = slice(span.start, span.stop)
        means = {name: metrics[name][rows].astype(float) ** (1 + (name in study.ROOTED)) for name in names}
        graphs = metrics["realizations"][rows, 0] // design.layout.per_graph
        with np.errstate(all="ignore"):
            ties, result.boxes[rows] = _compare_block(study, design, chunks, block, means, graphs)
        for name in names:
            result.ties[name][rows] = np.packbits(ties[name].reshape(len(span), -1), axis=1)
    return result


def _compare_block(
    study: Study, design: Design, chunks: Chunks, block: int, means: dict[str, Floats], graphs: Floats
) -> tuple[dict[str, Bools], Floats]:
    settings = [design.grid.cell(i) for i in chunks.cells_of(block)]
    single, pieces = graphs == 1, int(clusters_of(design, np.array(1)))
    products: dict[str, Floats] = {}
    counts: dict[str, Floats] = {}
    kept: list[Floats] = []
    for column in range(chunks.counts[1]):
        chunk = chunks.read(block, column)
        done = chunk.done
        for array in chunk.arrays.values():
            array[~done] = np.nan
        values = {name: array.reshape(len(done), -1, array.shape[-1]) for name, array in chunk.arrays.items()}
        if done.any() and sum(one.shape[-1] for one in kept) < BOX_REALIZATIONS:
            kept.append(values["estimates"].transpose(0, 2, 1))
        for name, score in study.scores(settings, values).items():
            product, count = _residual_products(score, means[name], done.shape[1])
            if single.any():
                product[single] = _residual_products(score, means[name], done.shape[1] * pieces)[0][single]
            products[name], counts[name] = products.get(name, 0) + product, counts.get(name, 0) + count
    clusters = clusters_of(design, graphs)
    ties = {
        name: _tied(mean - METRICS[name].ideal, products[name], counts[name], clusters)
        for name, mean in means.items()
    }
    truth = np.array([cell["truth"] for cell in settings])[:, None, None]
    return ties, _quantiles(kept) / truth if kept else np.array(np.nan)


def _residual_products(score: Floats, mean: Floats, clusters: int) -> tuple[Floats, Floats]:
    """Σ r·rᵀ over clusters, where r holds each estimator's summed departures from its mean; and the counts."""
    split = score.reshape(len(score), clusters, -1, score.shape[-1])
    ones = np.ones(split.shape[2])
    total = ones @ split
    count = np.full_like(total, len(ones))
    if np.isnan(total).any():
        total, count = np.nansum(split, axis=2), (~np.isnan(split)).sum(axis=2)
    residual = np.nan_to_num(total - count * mean[:, None])
    return residual.transpose(0, 2, 1) @ residual, count.sum(axis=1)


def _tied(offset: Floats, products: Floats, counts: Floats, clusters: Floats) -> Bools:
    """Whether two distances from the ideal differ by no more than Monte Carlo error, or it is unknown."""
    scale = np.where(offset < 0, -1, 1) / counts
    covariance = products * scale[:, :, None] * scale[:, None] * (clusters / (clusters - 1))[:, None, None]
    own, distance = np.einsum("cii->ci", covariance), np.abs(offset)
    error = np.sqrt(np.maximum(0, own[:, :, None] + own[:, None] - 2 * covariance))
    margin = critical_value(clusters)[:, None, None] * error
    margin += _ROUND_OFF * np.maximum(distance[:, :, None], distance[:, None])
    return ~(np.abs(distance[:, :, None] - distance[:, None]) > margin)


def _quantiles(pieces: list[Floats]) -> Floats:
    """Nearest-rank quantiles of the defined values. One sort is many times faster than `nanquantile`."""
    ordered = np.empty((*pieces[0].shape[:2], sum(piece.shape[2] for piece in pieces)), np.float32)
    np.concatenate(pieces, axis=2, out=ordered)
    ordered.sort()
    last = np.full((*ordered.shape[:2], 1), ordered.shape[2] - 1)
    if np.isnan(ordered[..., -1]).any():
        last -= np.isnan(ordered).sum(axis=2, keepdims=True)
    return np.take_along_axis(ordered, np.rint(last * np.array(QUANTILES)).astype(int), axis=2)
