"""The short table that ends a scale-up sweep."""

import itertools
from collections.abc import Iterable

import numpy as np
import pandas as pd

_LEADERS = 3


def best_estimators(metrics: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """For one cell, every estimator. Otherwise the lowest geometric-mean RMSREs, by network and ε."""
    pieces = iter(metrics)
    first, second = next(pieces), next(pieces, None)
    if second is None and first["cell"].nunique() == 1:
        columns = first.loc[:, "estimator":"undefined"]
        return columns.sort_values("rmsre", kind="stable").reset_index(drop=True)
    totals = pd.concat(map(_totals, itertools.chain([first], [] if second is None else [second], pieces)))
    totals = totals.groupby(level=[0, 1, 2], sort=False).sum()
    rows = []
    for (network, answers), group in totals.groupby(level=[0, 1], sort=False):
        # An estimator that is undefined in some cells cannot be compared with those that are not.
        comparable = group[group["count"] == group["count"].max()]
        best = np.exp(comparable["sum"] / comparable["count"]).dropna().nsmallest(_LEADERS)
        leaders = ", ".join(f"{key[2]} {value:.3g}" for key, value in best.items())
        rows.append((network, answers, group["count"].max(), leaders))
    return pd.DataFrame(rows, columns=["network", "epsilon", "cells", "lowest RMSRE (geometric mean)"])


def _totals(piece: pd.DataFrame) -> pd.DataFrame:
    answers = np.where(piece["epsilon"] > 0, "above 0", "0")
    logs = np.log(piece["rmsre"].clip(lower=1e-12))
    return logs.groupby([piece["network"], answers, piece["estimator"]], sort=False).agg(["sum", "count"])
