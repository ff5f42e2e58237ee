"""The cells of a sweep, as a list that only grows, and the rule for what may join it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from nsum.errors import NsumError
from nsum.sweep.inputs import InputFile
from nsum.sweep.study import Cell

TRUTH = "truth"


@dataclass
class Grid:
    """Cell i is `kinds[rows[i][0]]`, the unswept settings, plus the values `rows[i][1:]` of the factors.

    A factor that does not apply to a cell is None. Input files appear as their labels.
    """

    factors: list[str]
    kinds: list[Cell] = field(default_factory=list)
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def cell(self, i: int) -> Cell:
        """All the settings of one cell."""
        cell = self.kinds[self.rows[i][0]] | self.coordinates(i)
        if self.files:
            labels = {key: value for key, value in cell.items() if isinstance(value, str)}
            cell |= {
                key: InputFile(label, self.files[label])
                for key, label in labels.items()
                if label in self.files
            }
        return cell

    def coordinates(self, i: int) -> Cell:
        """The factors that apply to one cell."""
        return {
            key: value for key, value in zip(self.factors, self.rows[i][1:], strict=True) if value is not None
        }

    def name(self, i: int) -> str:
        """One cell, as a user would recognise it."""
        values = " ".join(f"{key}={value}" for key, value in self.coordinates(i).items() if key != TRUTH)
        return f"cell {i} ({values})"

    def add(self, cells: Iterable[Cell]) -> list[int]:
        """Append those of `cells` that are new, and return the position of each distinct one."""
        known = {row[1:]: i for i, row in enumerate(self.rows)}
        positions: dict[int, None] = {}
        for cell in cells:
            files = {key: value for key, value in cell.items() if type(value) is InputFile}
            self.files |= {file.label: file.path for file in files.values()}
            kind = cell | {key: file.label for key, file in files.items()}
            values = tuple(kind.pop(factor, None) for factor in self.factors)
            if values not in known:
                if kind not in self.kinds:
                    self.kinds.append(kind)
                known[values] = len(self.rows)
                self.rows.append((self.kinds.index(kind), *values))
            positions[known[values]] = None
        return list(positions)

    def subset(self, positions: Sequence[int]) -> "Grid":
        """The cells at these positions, in this order."""
        return Grid(self.factors, self.kinds, [self.rows[i] for i in positions], self.files)

    def with_factors(self, factors: Iterable[str]) -> "Grid":
        """A copy that has these factors too. A setting that was fixed keeps its value in every cell."""
        more = [factor for factor in factors if factor not in self.factors]
        kinds = [{key: value for key, value in kind.items() if key not in more} for kind in self.kinds]
        rows = [(*row, *(self.kinds[row[0]].get(factor) for factor in more)) for row in self.rows]
        return Grid([*self.factors, *more], kinds, rows if more else list(self.rows), dict(self.files))


def merge(stored: Grid, wanted: Grid) -> tuple[Grid, list[int]]:
    """The stored cells followed by the new ones, and where the wanted cells are among them.

    A setting that neither grid sweeps has no coordinate to tell its values apart, so it must not differ.
    """
    merged = stored.with_factors(wanted.factors)
    wanted = wanted.with_factors(merged.factors)
    for old in _representatives(merged):
        for new in _representatives(wanted):
            # Other options of a config group have settings of their own, even if the names are the same.
            apart = tuple(f"{key}." for key in old if key in new and old[key] != new[key])
            keys = [
                key for key in old if key in new and key not in merged.factors and not key.startswith(apart)
            ]
            for key in keys:
                if old[key] != new[key]:
                    raise NsumError(_difference(key, old[key], new[key], merged.files))
    merged.files |= wanted.files
    if wanted.factors == merged.factors:
        known = {row[1:]: i for i, row in enumerate(merged.rows)}
        if all(row[1:] in known for row in wanted.rows):
            return merged, [known[row[1:]] for row in wanted.rows]
    return merged, merged.add(map(wanted.cell, range(len(wanted))))


def _representatives(grid: Grid) -> list[Cell]:
    """One cell for each combination of unswept settings and option names."""
    groups = {key.partition(".")[0] for kind in grid.kinds for key in kind if "." in key}
    columns = [0, *(j + 1 for j, factor in enumerate(grid.factors) if factor in groups)]
    distinct = {tuple(row[j] for j in columns): i for i, row in enumerate(grid.rows)}
    return [grid.kinds[grid.rows[i][0]] | grid.coordinates(i) for i in distinct.values()]


def _difference(key: str, old: Any, new: Any, files: dict[str, str]) -> str:
    what = f"the contents of {key} are" if isinstance(old, str) and old in files else f"{key} is"
    there, here = (json.dumps(value, separators=(",", ":")).replace('"', "") for value in (old, new))
    return f"{what} {there} there but {here} now"
