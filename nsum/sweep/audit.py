"""What a store already holds, and whether today's code would have computed the same."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nsum.arrays import Bools
from nsum.errors import NsumError
from nsum.sweep.design import Design
from nsum.sweep.grid import Grid
from nsum.sweep.store import Chunks, existing_design
from nsum.sweep.tasks import Unit

_MOST_WITNESSES = 24


@dataclass(frozen=True)
class Inventory:
    """Which graphs of which cells are stored soundly, as (cells, graphs)."""

    done: Bools
    damaged: list[tuple[int, int]]
    """The block and column of each chunk that fails its checksum."""

    def remaining(self, units: Iterable[Unit]) -> list[Unit]:
        """The units that lack anything, with their time cut in proportion."""
        shares = (
            (unit, 1 - self.done[unit.cells, unit.graphs.start : unit.graphs.stop].mean()) for unit in units
        )
        return [replace(unit, seconds=unit.seconds * share) for unit, share in shares if share]


def take_inventory(chunks: Chunks, units: Iterable[Unit] | None = None) -> Inventory:
    """Read and check every chunk, or only those of `units`."""
    places: Iterable[Any] = np.ndindex(chunks.counts)
    if units is not None:
        places = {(cell // chunks.layout.block, unit.column) for unit in units for cell in unit.cells}
    inventory = Inventory(np.zeros((chunks.cells, chunks.graphs), bool), [])
    for block, column in places:
        if any(file.exists() for file in chunks.files(block, column)):
            chunk = chunks.read(block, column)
            inventory.done[np.ix_(chunks.cells_of(block), chunks.graphs_of(column))] = chunk.done
            if chunk.damaged:
                inventory.damaged.append((block, column))
    return inventory


def representatives(grid: Grid, cells: Iterable[int], extremes: bool = False) -> list[int]:
    """A few cells that between them use every named option and, if asked, each number's two extremes."""
    last: dict[Any, int] = {}
    for i in cells:
        last[grid.rows[i][0]] = i
        for column, value in enumerate(grid.rows[i][1:], start=1):
            if isinstance(value, str | bool):
                last[column, value] = i
            elif extremes and value is not None:
                for sign in (-1, 1):
                    best = last.get((column, sign, "extreme"), i)
                    last[column, sign, "extreme"] = (
                        i if sign * value >= sign * grid.rows[best][column] else best
                    )
    return list(dict.fromkeys(last.values()))[:_MOST_WITNESSES]


def choose_witnesses(design: Design, inventory: Inventory) -> list[tuple[int, int]]:
    """Stored cells and graphs that exercise as much of the code as a few can."""
    cells = representatives(design.grid, np.flatnonzero(inventory.done.any(axis=1)).tolist(), extremes=True)
    return [(cell, int(inventory.done[cell].argmax())) for cell in cells]


def check_code(out: Path, witnesses: list[tuple[int, int]], design: Design | None = None) -> None:
    """Recompute the witnesses, and refuse to go on if they differ from the store beyond round-off."""
    design = design or existing_design(out)
    study, chunks, layout = design.load_study(), Chunks.of(out, design), design.layout
    for cell, graph in witnesses:
        refusal = f"The code no longer gives the results in {out}: {design.grid.name(cell)}"
        advice = "Restore the code and libraries that made it, or use another out."
        try:
            with np.errstate(all="ignore"):
                values = study.compute([design.grid.cell(cell)], graph)
        except Exception as error:
            raise NsumError(f"{refusal} now fails ({error}). {advice}") from None
        for name, array in chunks.read(cell // layout.block, graph // layout.column).arrays.items():
            stored, now = array[cell % layout.block, graph % layout.column], values[name][0]
            now = np.where(np.abs(now) <= np.finfo("f4").max, now, np.nan)
            for row, j in np.argwhere(~np.isclose(now, stored, rtol=1e-5, atol=1e-12, equal_nan=True)):
                raise NsumError(
                    f"{refusal} has {stored[row, j]:.7g} for {layout.shape.estimators[j]} in realization "
                    f"{graph * layout.per_graph + row}, and now gives {now[row, j]:.7g}. {advice}"
                )
