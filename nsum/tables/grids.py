"""Files as grids of cells, before any row is taken for the header."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from nsum.arrays import Ints
from nsum.errors import NsumError
from nsum.tables.cells import Cells, as_label

MAX_BYTES = 250_000_000
MAX_CELLS = 50_000_000
MAX_COLUMNS = 16_384
WORKBOOKS = (".xlsx", ".xlsm", ".xls")

# Separators are judged on the start of the file. The rarer in ordinary text wins a tie.
_SEPARATORS = "\t;,|"
_SAMPLE_ROWS, _SAMPLE_LETTERS = 200, 1_000_000


@dataclass(frozen=True)
class Grid:
    """The rows of a file or a sheet that have anything in them. A blank cell is ""."""

    source: str
    columns: tuple[Cells, ...]
    rows: Ints
    separator: str | None = None
    widths: tuple[int, ...] = ()
    """How many fields each of a text file's first rows has, by row number from 1."""

    def row(self, position: int) -> list[str]:
        """The text of one row's cells."""
        return [as_label(column[position]) for column in self.columns]


def check_size(source: object, size: int, limit: int, unit: str) -> None:
    """Refuse a file that is past one of the limits."""
    if size > limit:
        raise NsumError(
            f"{source} has over {limit:,} {unit}, the limit. Keep only the columns that are needed."
        )


def read_text(path: Path) -> str:
    """A file's text, with one kind of line end."""
    from bs4.dammit import UnicodeDammit

    with path.open("rb") as file:
        check_size(path, path.stat().st_size, MAX_BYTES, "bytes")
        content = file.read(MAX_BYTES + 1)
    check_size(path, len(content), MAX_BYTES, "bytes")
    if not content:
        raise NsumError(f"{path} is empty.")
    # A byte-order mark decides; failing that, the first of these that is valid.
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if "\0" in text or decoded.contains_replacement_characters:
        raise NsumError(
            f"{path} is not plain text. Save it as CSV (UTF-8), or end its name in .xlsx, .xls, .dta or .sav "
            "if it is such a file."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def split_text(source: str, text: str, *, spaces: bool = False) -> Grid:
    """Split delimited text. With `spaces`, runs of white space separate if nothing else does."""
    text = re.sub(r'\A"?sep=.?"?(?=\n)', "", text)
    samples = {separator: _widths(text, separator) for separator in _SEPARATORS}
    separator = max(samples, key=lambda separator: _agreement(samples[separator]))
    widths = samples[separator]
    if spaces and 2 * _agreement(widths) < np.count_nonzero(widths):
        separator, widths = r"\s+", _widths(text[:_SAMPLE_LETTERS].replace("\t", " "), " ")
    width = max(widths, default=0)
    if not width:
        return Grid(source, (), np.arange(0))
    check_size(source, width, MAX_COLUMNS, "columns")
    check_size(source, width * text.count("\n"), MAX_CELLS, "cells")
    try:
        # A first line of full width stops the parser from guessing the width, and numbers the rows from 1.
        first = (" " if separator == r"\s+" else separator).join("-" * width)
        cells = pd.read_csv(
            io.BytesIO(f"{first}\n{text}".encode()),
            sep=separator,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            header=None,
            names=range(width),
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw", str(error)):
            raise too_many_cells(source, int(found[1]) - 1) from None
        if found := re.search(r"starting at row (\d+)", str(error)):
            raise NsumError(f'{source}, row {found[1]}: a quotation mark (") is never closed.') from None
        raise NsumError(f"{source} cannot be read as a table: {str(error).strip()}") from None
    return _grid(source, cells.iloc[1:], separator, tuple(widths))


def too_many_cells(source: str, row: int) -> NsumError:
    """The error for a row that is wider than its table."""
    return NsumError(
        f"{source}, row {row} has more cells than the table has columns. "
        "Put quotes around any cell that contains the separator."
    )


def read_sheets(path: Path) -> dict[str, Grid]:
    """Every sheet of a workbook, by name."""
    with library_errors(path, "an Excel workbook"):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(
                    path, sum(part.file_size for part in archive.infolist()), MAX_BYTES, "unpacked bytes"
                )
        with pd.ExcelFile(path) as book:
            # One stray cell far from the table would be padded out to a rectangle of billions.
            for sheet in getattr(book.book, "worksheets", ()):
                check_size(path, (sheet.max_row or 0) * (sheet.max_column or 0), MAX_CELLS, "cells")
            sheets = pd.read_excel(book, sheet_name=None, header=None, dtype=object, na_filter=False)
    # Only an error cell, such as #DIV/0!, is NaN here; it must not pass for a blank.
    return {
        str(name): _grid(
            f'{path}, sheet "{name}"' if len(sheets) > 1 else str(path), cells.where(cells.notna(), "#ERROR")
        )
        for name, cells in sheets.items()
    }


@contextmanager
def library_errors(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into one plain error."""
    check_size(path, path.stat().st_size, MAX_BYTES, "bytes")
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except NsumError:
        raise
    except Exception as error:
        raise NsumError(f"{path} cannot be read as {kind} ({error}). Export it again.") from None


def _widths(text: str, separator: str) -> list[int]:
    rows = csv.reader(io.StringIO(text[:_SAMPLE_LETTERS]), delimiter=separator, skipinitialspace=True)
    widths: list[int] = []
    try:
        filled = 0
        for row in rows:
            widths.append(len(row))
            filled += bool(row)
            if filled == _SAMPLE_ROWS:
                break
    except csv.Error:
        # A giant cell: the wrong separator, or an open quote, which the parser proper will point to.
        widths.append(1)
    return widths


def _agreement(widths: list[int]) -> int:
    """How many rows split into the same number of cells, two or more."""
    return max(Counter(width for width in widths if width > 1).values(), default=0)


def _grid(
    source: str, cells: pd.DataFrame, separator: str | None = None, widths: tuple[int, ...] = ()
) -> Grid:
    columns = [cells[name].to_numpy() for name in cells]
    empty = np.arange(len(cells))
    for column in columns:
        empty = empty[np.array([isinstance(c, str) and not c.strip() for c in column[empty]], dtype=bool)]
    rows = np.delete(np.arange(len(cells)), empty)
    kept = tuple(column[rows] if empty.size else column for column in columns)
    return Grid(source, kept, rows + 1, separator, widths)
