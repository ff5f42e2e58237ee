"""The paper's case study of COVID-19 in the United Kingdom: Table 2, computed from the survey's histogram."""

from importlib.resources import files

import numpy as np
import pandas as pd

from nsum.estimators import PAPER_METHODS, estimate_batch

DEGREE = 15
QUESTIONS = {
    "sick_month": "Sick, last month",
    "hospitalized_month": "In hospital, last month",
    "deaths_month": "Died, last month",
    "sick_today": "Sick today",
    "sick_7_days": "Sick, last 7 days",
    "vaccinated": "Vaccinated",
}
OFFICIAL = "Official"


def histogram() -> pd.DataFrame:
    """How many respondents gave each answer to each question."""
    return _read("uk_histogram.csv")


def published() -> pd.DataFrame:
    """The table as printed, in percent, with the official rates as its first row."""
    return _read("published_table2.csv")


def table2() -> pd.DataFrame:
    """Our estimates in percent, laid out as the printed table is."""
    counts, printed = histogram(), published()
    answers = np.array([counts.index.repeat(counts[question]) for question in counts], float)
    estimates = estimate_batch(answers, np.full_like(answers, DEGREE), None, PAPER_METHODS)
    ours = pd.DataFrame(100 * estimates.T, [method.name for method in PAPER_METHODS], counts.columns)
    return pd.concat([printed.loc[[OFFICIAL]], ours]).reindex(printed.index)


def errors(table: pd.DataFrame) -> pd.DataFrame:
    """How far each estimate is from the official rate, in percentage points and without round-off."""
    return (table.drop(OFFICIAL) - table.loc[OFFICIAL]).abs().round(9)


def _read(name: str) -> pd.DataFrame:
    with (files(__package__) / name).open(encoding="utf-8") as stream:
        return pd.read_csv(stream, comment="#", index_col=0)
