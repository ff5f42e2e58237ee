"""The page of the RDS study: our two tables beside those of Ong and Wang's slides."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nsum.reports.page import write_page
from nsum.studies.rds import ESTIMATORS, KINDS
from nsum.sweep.metrics import all_metrics

# Ai Rene Ong and Yibo Wang, JPSM/MPSDS seminar, 8 March 2023. In the order of KINDS, and of ESTIMATORS.
_SLIDES_DEGREES = {
    "MSE": (np.nan, 9.77, 574.15),
    "SD of MSE": (np.nan, 1.91, 93.14),
    "multiples of 5": (np.nan, 0.2052, 0.4696),
}
_SLIDES_PREVALENCE = {
    "bias": (0.001, -0.007, -0.227, 0.001, -0.006, -0.227, 0.004, -0.003, -0.214),
    "SD": (0.035, 0.037, 0.060, 0.050, 0.050, 0.051, 0.046, 0.047, 0.051),
    "width": (0.139, 0.145, 0.237, 0.195, 0.196, 0.201, 0.182, 0.183, 0.200),
    "coverage": (0.991, 0.990, 0.012, 0.998, 0.999, 0.001, 0.996, 0.998, 0.001),
}


def write(out: Path, figures: bool) -> None:
    """The page is all tables, so `figures` has nothing to draw."""
    metrics = all_metrics(out)
    factors = list(metrics.columns[: list(metrics).index("estimator")])
    cells = [_cell(rows, factors) for _, rows in metrics.groupby(np.arange(len(metrics)) // len(ESTIMATORS))]
    write_page(out / "report.html", "rds_study.html", title="Latent degrees in RDS", cells=cells)


def _cell(rows: pd.DataFrame, factors: list[str]) -> dict[str, Any]:
    kinds, latent = rows.iloc[: len(KINDS)], rows.iloc[KINDS.index("latent")]
    spread = (kinds["degree_mse_squared"] - kinds["degree_mse"] ** 2).clip(lower=0) ** 0.5
    degrees = [kinds["degree_mse"], spread, kinds["fives"]]
    deviation = (rows["rmse"] ** 2 - rows["bias"] ** 2).clip(lower=0) ** 0.5
    prevalence = [rows["bias"], deviation, rows["width"], rows["coverage"]]
    return {
        "name": ", ".join(f"{factor} = {latent[factor]}" for factor in factors),
        "latent": latent,
        "bias_se": rows["bias_se"].max(),
        "degrees": _beside({"degrees": KINDS}, degrees, _SLIDES_DEGREES),
        "prevalence": _beside({"estimator and degrees": ESTIMATORS}, prevalence, _SLIDES_PREVALENCE),
    }


def _beside(table: dict[str, Any], ours: list[pd.Series], slides: dict[str, Any]) -> pd.DataFrame:
    for column, (name, theirs) in zip(ours, slides.items(), strict=True):
        table |= {name: column.to_numpy().round(3) + 0.0, f"{name} (slides)": theirs}
    return pd.DataFrame(table)
