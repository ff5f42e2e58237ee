"""How many people each respondent knows: a constant, a column, a sum of answers, or an estimate."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nsum.arrays import Floats
from nsum.errors import NsumError, check_number
from nsum.survey import counts
from nsum.survey.findings import Finding, Kind
from nsum.survey.known import KnownGroups, Sizes, read_sizes
from nsum.tables import Table, quoted, rounded
from nsum.tables.cells import as_number


@dataclass(frozen=True)
class Degrees:
    """How many people each respondent knows, NaN if that cannot be said."""

    values: Floats
    origin: str
    """Where they came from, in words."""
    estimated: bool = False
    """Whether one may be 0, or below an answer, with nobody at fault."""
    summed: bool = False
    known: KnownGroups | None = None


def given_degrees(
    table: Table,
    degree: str,
    answers: dict[str, Floats],
    missing: list[Any],
    cap: float | None,
    found: list[Finding],
) -> Degrees:
    """Degrees from a number, the word "sum" or a column. What is found on the way is added to `found`."""
    if not np.isnan(number := as_number(degree, ".")):
        check_number("degree", number, 0, 10**12, strict=True)
        return Degrees(np.full(len(table), number), f"{rounded(number)} for everyone")
    if degree.casefold() == "sum" and degree not in table.headers:
        if len(answers) < 2:
            raise NsumError(
                "--degree sum needs two or more --hidden columns that between them cover everyone."
            )
        return Degrees(
            np.minimum(list(answers.values()), cap or np.inf).sum(axis=0),
            "the sum of each respondent's answers",
            summed=True,
        )
    if (header := table.find(degree)) in answers:
        raise NsumError(f"{table.source}: {quoted(header)} cannot be both --hidden and --degree.")
    d, in_column = counts.read_counts(table, header, missing)
    found += [f for f in in_column if f.kind != Kind.MISSING]
    if counts.mostly_fractions(d):
        return Degrees(d, f"the column {quoted(header)}, taken as estimates since most are fractions", True)
    return Degrees(d, f"the column {quoted(header)}")


def known_degrees(
    table: Table,
    known: Sizes,
    population: float | None,
    hidden: list[str],
    missing: list[Any],
    cap: float | None,
    found: list[Finding],
) -> Degrees:
    """Degrees from the known groups that are not hidden too. What is found is added to `found`."""
    if population is None:
        raise NsumError(
            "--known needs --population: a degree is scaled up from the known groups' share of it."
        )
    listed = read_sizes(known, table, population)
    sizes = {header: size for header, size in listed.items() if header not in hidden}
    if not sizes:
        raise NsumError("Every known group is also in --hidden, which leaves none to estimate degrees from.")
    answers = {}
    for header in sizes:
        y, in_column = counts.read_counts(table, header, missing)
        answers[header], capped = counts.top_code(header, y, cap)
        found += in_column + capped
    groups = KnownGroups(answers, sizes, population)
    origin = f"estimated from {len(sizes)} known group{'s' * (len(sizes) > 1)}"
    return Degrees(
        groups.degrees(), origin + ", not counting those in --hidden" * (sizes != listed), True, known=groups
    )
