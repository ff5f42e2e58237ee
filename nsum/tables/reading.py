"""The one way in for users' tables: a CSV, TSV, Excel, Stata or SPSS file, or a data frame."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from nsum.errors import NsumError, suggestion
from nsum.tables import grids
from nsum.tables.cells import Cells, as_label, is_number, quoted
from nsum.tables.grids import Grid
from nsum.tables.table import Table, matching

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Table

log = logging.getLogger(__name__)

_HEADER_WITHIN = 50
_TOTALS = ("total", "totals", "grand total", "sum")


def read_table(source: Source, expect: Iterable[object] = (), *, sheet: str | None = None) -> Table:
    """Read a table that has a header and at least one row.

    Args:
        source: A file's path, whose ending gives its format, or a data frame.
        expect: The names of columns that will be asked for; None among them is passed over. They pick out
            the header from the titles above it, and the sheet of a workbook.
        sheet: The sheet to read, where several have those columns.
    """
    names = [part for name in expect if isinstance(name, str) for part in name.split(",")]
    if isinstance(source, Table):
        return source
    if sheet is not None and not (
        isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in grids.WORKBOOKS
    ):
        raise NsumError("--sheet is for Excel workbooks, and this table is not one. Leave it out.")
    if isinstance(source, pd.DataFrame):
        table = _from_frame("the data frame", source)
    elif not isinstance(source, str | os.PathLike):
        raise NsumError(f"A table must be a pandas DataFrame or a file's path, not {type(source).__name__}.")
    elif (path := Path(source)).suffix.lower() in (".dta", ".sav", ".zsav"):
        table = _from_statistics_package(path)
    elif path.suffix.lower() in grids.WORKBOOKS:
        table = _from_grid(_choose_sheet(path, names, sheet), names)
    else:
        table = _from_grid(grids.split_text(str(path), grids.read_text(path)), names)
    if not len(table):
        raise NsumError(f"{table.source} has a header but no rows.")
    return table


def refuse_totals(grid: Grid) -> None:
    """A spreadsheet's closing row of sums would pass for one more respondent."""
    first = next(cell for cell in grid.row(-1) if cell)
    if first.casefold().rstrip(":") in _TOTALS:
        raise NsumError(
            f"{grid.source}, row {grid.rows[-1]}: {quoted(first)} starts a row of totals. Delete it."
        )


def _from_frame(source: str, frame: pd.DataFrame) -> Table:
    def cells(column: pd.Series) -> Cells:
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
            return column.to_numpy()
        return np.where(column.isna(), "", column.astype(object))

    numbered = frame.index.dtype.kind in "iu" and frame.index.is_unique and not frame.index.hasnans
    rows = frame.index.to_numpy(dtype=np.int64) if numbered else np.arange(len(frame))
    return Table(source, tuple(map(as_label, frame.columns)), tuple(cells(c) for _, c in frame.items()), rows)


def _from_statistics_package(path: Path) -> Table:
    import pyreadstat

    stata = path.suffix.lower() == ".dta"
    read = pyreadstat.read_dta if stata else pyreadstat.read_sav
    with grids.library_errors(path, "a Stata file" if stata else "an SPSS file"):
        about = read(str(path), metadataonly=True)[1]
        grids.check_size(path, (about.number_rows or 0) * len(about.column_names), grids.MAX_CELLS, "cells")
        frame, about = read(str(path))
    table = _from_frame(str(path), pd.DataFrame(frame))
    return replace(table, rows=table.rows + 1, value_labels=about.variable_value_labels)


def _choose_sheet(path: Path, names: list[str], wanted: str | None) -> Grid:
    sheets = {name: grid for name, grid in grids.read_sheets(path).items() if len(grid.rows)}
    if not sheets:
        raise NsumError(f"{path} is empty.")
    if wanted is not None:
        for name, grid in sheets.items():
            if name.casefold() == wanted.casefold():
                return grid
        raise NsumError(f"{path} has nothing on a sheet {quoted(wanted)}. {suggestion(wanted, sheets)}")
    fits = {name: _find_header(grid, names)[1] for name, grid in sheets.items()}
    best = [name for name in sheets if fits[name] == max(fits.values())]
    if len(best) > 1 and fits[best[0]]:
        listed = " and ".join(map(quoted, best))
        raise NsumError(
            f"{path}: the sheets {listed} all have these columns. Keep one, or name it with --sheet."
        )
    return max((sheets[name] for name in best), key=lambda grid: len(grid.rows) * len(grid.columns))


def _find_header(grid: Grid, names: list[str]) -> tuple[int, int]:
    """The header's position and how many of `names` it has. Titles are narrow, and data has numbers."""
    top = [[cell for cell in grid.row(i) if cell] for i in range(min(_HEADER_WITHIN, len(grid.rows)))]
    widest = max(map(len, top))
    first = next(i for i, row in enumerate(top) if 2 * len(row) > widest)
    candidates = [first]
    for i, row in enumerate(top):
        if any(map(is_number, row)) and i >= first:
            break
        candidates.append(i)
    fits = {i: sum(bool(matching(name, top[i])) for name in names) for i in candidates}
    best = max(fits, key=lambda i: fits[i])
    return best, fits[best]


def _from_grid(grid: Grid, names: list[str]) -> Table:
    if not len(grid.rows):
        raise NsumError(f"{grid.source} is empty.")
    at = _find_header(grid, names)[0]
    if at:
        log.info("%s: the header is taken to be row %d.", grid.source, grid.rows[at])
    headers, rows = grid.row(at), grid.rows[at + 1 :]
    fields = grid.widths[grid.rows[at] - 1] if grid.rows[at] <= len(grid.widths) else len(headers)
    columns = {}
    for i, column in enumerate(grid.columns):
        filled = (
            []
            if headers[i]
            else [row for row, cell in zip(rows, column[at + 1 :], strict=True) if as_label(cell)]
        )
        if filled and i >= fields:
            raise grids.too_many_cells(grid.source, filled[0])
        if filled or headers[i]:
            columns[i] = column[at + 1 :]
    if len(rows):
        refuse_totals(grid)
    return Table(
        grid.source,
        tuple(headers[i] or f"(column {i + 1})" for i in columns),
        tuple(columns.values()),
        rows,
        decimal_mark="." if grid.separator == "," else None,
        empty_rows=int(grid.rows[-1] - grid.rows[at] - len(rows)),
    )
