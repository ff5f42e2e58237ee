"""Degrees from answers about groups of known size, and the hold-out check on those groups."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from nsum.arrays import Floats
from nsum.errors import NsumError
from nsum.tables import Source, Table, read_table

Sizes: TypeAlias = Source | Mapping[str, float] | pd.Series


@dataclass(frozen=True)
class KnownGroups:
    """The answers about groups of known size, by header, NaN where one is not usable."""

    answers: dict[str, Floats]
    sizes: dict[str, float]
    population: float

    def degrees(self) -> Floats:
        """N·Σy/ΣN over the groups that each respondent answered about; NaN if they answered about none."""
        return self._scale_up(*self._totals())

    def hold_out(self, weights: Floats) -> pd.DataFrame:
        """Each group's size as RoS estimates it from the other groups, and its ratio to the known size."""
        contacts, people = self._totals()
        estimates = []
        for header, y in self.answers.items():
            d = self._scale_up(contacts - y, people - self.sizes[header])
            used = np.isfinite(d)
            total = weights[used] @ d[used]
            estimates.append(self.population * (weights[used] @ y[used]) / total if total > 0 else np.nan)
        frame = pd.DataFrame({"group": list(self.sizes), "size": self.sizes.values(), "estimate": estimates})
        return frame.assign(ratio=frame["estimate"] / frame["size"])

    def _totals(self) -> tuple[Floats, Floats]:
        contacts, people = np.zeros((2, len(next(iter(self.answers.values())))))
        for header, y in self.answers.items():
            contacts += np.nan_to_num(y)
            people += self.sizes[header] * np.isfinite(y)
        return contacts, people

    def _scale_up(self, contacts: Floats, people: Floats) -> Floats:
        return self.population * contacts / np.where(people >= 0.5, people, np.nan)


def read_sizes(known: Sizes, survey: Table, population: float) -> dict[str, float]:
    """The known sizes, by the header of each group's column in the survey, in alphabetical order."""
    if isinstance(known, Mapping | pd.Series):
        known = pd.DataFrame(list(known.items()), columns=["group", "size"])
    table = read_table(known, ["group", "size"])
    groups, sizes = table.labels("group"), table.numbers("size")
    table.refuse(groups == "", "group", "is where a group's name should be.")
    # 36.147 and 36.000 may have a point for their thousands mark.
    doubtful = ~(sizes >= 1) | ((sizes < 1000) & (sizes > np.floor(sizes)))
    doubtful |= [bool(re.fullmatch(r"\d{1,3}\.000", str(cell).strip())) for cell in table.cells("size")]
    table.refuse(doubtful, "size", "is not a size. Give a whole number of people, above 0, with no point.")
    table.refuse(sizes > population, "size", f"is more than the population, {population:,.0f}.")
    found: dict[str, float] = {}
    for position, (group, size) in enumerate(zip(groups, sizes, strict=True)):
        try:
            header = survey.find(group)
        except NsumError as error:
            raise NsumError(f"{table.where(position, 'group')}: {error}") from None
        if header in found:
            table.refuse(np.arange(len(table)) == position, "group", "is listed twice. Keep one size.")
        found[header] = size
    return dict(sorted(found.items()))
