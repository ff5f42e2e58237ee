"""`nsum.estimate`: from a table of answers to estimates, an audit and notes."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nsum.estimators import METHODS, MIXTURE, JointFit
from nsum.survey.answers import read_survey
from nsum.survey.audit import Audit, audit_survey
from nsum.survey.cautions import find_disagreements, write_warnings
from nsum.survey.intervals import REPLICATES
from nsum.survey.known import Sizes
from nsum.survey.notes import write_facts
from nsum.survey.results import PREVALENCES, Settings, choose_methods, tabulate
from nsum.survey.together import fit_together
from nsum.tables import Source, for_reading

DEFAULT_METHODS = ("RoS", "Mixture")


@dataclass(frozen=True, repr=False)
class Estimates:
    """What `nsum.estimate` returns. Printing it shows the results and the notes."""

    table: pd.DataFrame
    """A row for each hidden group, subgroup and method, with the columns of the command's CSV."""
    warnings: list[str]
    """The notes that could change the conclusion."""
    facts: list[str]
    """The notes that say what was done, with counts of all that was left out or changed."""
    hold_out: pd.DataFrame | None
    """With known groups: each one's `size`, its `estimate` from the others, and their `ratio`."""
    evidence: Audit
    settings: Settings
    joint: JointFit | None

    @property
    def notes(self) -> list[str]:
        """Every note, as the command prints them."""
        return self.facts + self.warnings

    @functools.cached_property
    def audit(self) -> pd.DataFrame:
        """A row for each finding: `row, column, value, finding, action, change, spoiled`."""
        return self.evidence.frame()

    @property
    def spoiled(self) -> pd.DataFrame:
        """Mixture's probability that each answer is spoiled, by row and hidden group."""
        return pd.DataFrame(
            self.evidence.spoiled, index=pd.Index(self.evidence.survey.table.rows, name="row")
        )

    def by_estimator(self) -> pd.DataFrame:
        """Every estimator's result for the whole sample, with and without the flagged rows."""
        settings = replace(self.settings, methods=tuple(METHODS.values()), interval="none")
        table = tabulate(self.evidence, settings, self.joint, subgroups=False)
        return table[["group", "method", "estimate", "without_flagged", "status"]]

    def brief(self) -> pd.DataFrame:
        """The table for people to read: no column that says nothing, and sizes in whole people."""
        table = self.table.drop(columns="spoiled_share")
        for name in table.columns.intersection(["size", "size_lower", "size_upper"]):
            table[name] = table[name].round()
        if np.allclose(table["estimate"], table["without_flagged"], rtol=1e-9, atol=0, equal_nan=True):
            table = table.drop(columns="without_flagged")
        return table if (table["status"] != "").any() else table.drop(columns="status")

    def __repr__(self) -> str:
        return "\n".join([for_reading(self.brief(), PREVALENCES)[0].to_string(index=False), "", *self.notes])


def estimate(
    frame: Source,
    hidden: str | Sequence[str],
    *,
    degree: str | float | None = None,
    known: Sizes | None = None,
    population: float | None = None,
    weights: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    by: str | None = None,
    method: str | Sequence[str] = DEFAULT_METHODS,
    interval: str = "bootstrap-t",
    replicates: int = REPLICATES,
    missing: str | float | Sequence[str | float] = (),
    top_code: float | None = None,
    transmission: float = 1.0,
    degree_ratio: float = 1.0,
    sheet: str | None = None,
    seed: int = 0,
) -> Estimates:
    """Estimate the prevalence of hidden groups from a survey, with 95% intervals and an audit.

    A column is named by its header, or by a fragment that no other header has, in any letter case.

    Args:
        frame: A data frame, or the path of a CSV, TSV, Excel, Stata or SPSS file, with a row a respondent.
        hidden: The columns that count the people known in each hidden group.
        degree: How many people each respondent knows: a column, one number for everyone, or "sum" to add
            up the `hidden` answers where those are exclusive and cover everyone.
        known: Instead of `degree`, groups of known size: a table with the columns `group` and `size`, or
            a mapping from column to size. It needs `population`.
        population: The size of the whole population. It adds sizes to the results.
        weights: The column of survey weights.
        strata: The column of strata.
        cluster: The column of clusters, the primary sampling units.
        by: A column whose subgroups each get results too.
        method: Estimators by name, or "all".
        interval: For MoR and RoS, "bootstrap-t" or "percentile". "none" skips every interval.
        replicates: How many bootstrap replicates to draw.
        missing: Cells to read as missing answers, such as 999 or "don't know".
        top_code: Lower every answer about a hidden or known group to at most this.
        transmission: The share of ties to the group that respondents know about. Estimates are divided by it.
        degree_ratio: Members' mean degree over everyone's. Estimates are divided by it.
        sheet: The sheet of a workbook, where several have the columns.
        seed: The seed of the bootstrap.

    >>> answers = pd.DataFrame({"clients": [0, 1, 2, 1], "people known": [10, 20, 30, 20]})
    >>> estimate(answers, "clients", degree="known", method="RoS").table["estimate"].tolist()
    [0.05]
    """
    methods = choose_methods(method)
    settings = Settings(
        methods, str(interval).casefold(), replicates, seed, population, transmission, degree_ratio
    )
    survey = read_survey(
        frame,
        hidden,
        degree=degree,
        known=known,
        population=population,
        weights=weights,
        strata=strata,
        cluster=cluster,
        by=by,
        missing=missing,
        top_code=top_code,
        sheet=sheet,
    )
    joint = fit_together(survey, np.arange(len(survey.table))) if MIXTURE in methods else None
    spoiled = (
        {q: fit.spoiled for q, fit in zip(survey.answers, joint.questions, strict=True)} if joint else {}
    )
    form = "MoR" if METHODS["MoR"] in methods and METHODS["RoS"] not in methods else "RoS"
    audit = audit_survey(survey, form, spoiled)
    table = tabulate(audit, settings, joint)
    hold_out = survey.degrees.known.hold_out(survey.weights) if survey.degrees.known else None
    apart = find_disagreements(table, form)
    warnings = write_warnings(audit, table, apart, settings.divisor, joint)
    facts = write_facts(audit, settings, hold_out, disputed=set(apart["group"]))
    return Estimates(table, warnings, facts, hold_out, audit, settings, joint)
