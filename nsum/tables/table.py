"""A user's table, which remembers where each cell came from so that messages can point to it."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from nsum.arrays import Floats, Ints
from nsum.errors import NsumError, suggestion
from nsum.tables.cells import LARGEST, NOT_AVAILABLE, Cells, as_label, as_number, quoted, quoted_list


@dataclass(frozen=True)
class Table:
    """Cells as they were read. Every method takes a column's name or a unique fragment of it."""

    source: str
    """What messages call the table."""
    headers: tuple[str, ...]
    columns: tuple[Cells, ...]
    rows: Ints
    """Each row's number as a spreadsheet shows it, or its index in a data frame."""
    decimal_mark: str | None = None
    """How to read a column that could have either mark, such as 1.234 alone. None refuses it."""
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    """Stata's and SPSS's words for coded values, by header."""
    empty_rows: int = 0
    """How many rows with nothing in them were passed over between the first row and the last."""

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, name: str) -> str:
        """The full header of the one column that `name` stands for."""
        found = matching(str(name), self.headers)
        if not found:
            raise NsumError(
                f"{self.source} has no column {quoted(name)}. {_nearest(str(name), self.headers)}"
            )
        if len(found) > 1:
            advice = "Rename one of them" if len(set(found)) == 1 else "Give more of the name"
            listed = quoted_list(found)
            raise NsumError(f"{self.source}: {quoted(name)} fits {len(found)} columns: {listed}. {advice}.")
        return found[0]

    def find_all(self, names: str | Iterable[str]) -> list[str]:
        """The headers for several names, each once. A name is a comma list unless a header has it whole."""
        found = []
        for name in [names] if isinstance(names, str) else map(str, names):
            whole = any(name.strip().casefold() in header.casefold() for header in self.headers)
            found += [self.find(part) for part in ([name] if whole else name.split(",")) if part.strip()]
        return list(dict.fromkeys(found))

    def cells(self, name: str) -> Cells:
        """A column as it was read."""
        return self.columns[self.headers.index(self.find(name))]

    def where(self, position: int, name: str) -> str:
        """The start of a message about one cell: its file, row and column."""
        return f"{self.source}, row {self.rows[position]}, column {quoted(self.find(name))}"

    def refuse(self, bad: Any, name: str, problem: str) -> None:
        """Raise an error about the first cell of a column that the mask `bad` marks, if there is one."""
        positions = np.flatnonzero(bad)
        if positions.size:
            cell = self.cells(name)[positions[0]]
            shown = quoted(cell) if as_label(cell) else "an empty cell"
            others = f" ({positions.size:,} rows have this problem.)" if positions.size > 1 else ""
            message = f"{self.where(positions[0], name)}: {shown} {problem}{others}"
            raise NsumError(message.replace("{cell}", shown))

    def numbers(self, name: str, missing: Iterable[Any] = (), advice: str = "Correct it.") -> Floats:
        """A column as numbers: NaN where blank, `NOT_AVAILABLE` or in `missing`. Other text is an error.

        `advice` ends that error, with the cell in place of `{cell}`.
        """
        codes, distinct = _distinct(self.cells(name))
        absent = _among(map(as_label, distinct), [*NOT_AVAILABLE, *missing])
        point, comma = (np.array([as_number(cell, mark) for cell in distinct]) for mark in ".,")
        point[absent] = comma[absent] = 0
        point_fails, comma_fails = np.isnan(point), np.isnan(comma)
        self.refuse((point_fails & comma_fails)[codes], name, f"is not a number. {advice}")
        if point_fails.any() and comma_fails.any():
            other = quoted(distinct[comma_fails.argmax()])
            self.refuse(
                point_fails[codes], name, f"and {other} have different decimal marks. Use one of them."
            )
        if not (point_fails.any() or comma_fails.any() or self.decimal_mark):
            problem = (
                "could have a decimal mark or a thousands mark. Drop the thousands marks, or add a final 0."
            )
            self.refuse((point != comma)[codes], name, problem)
        values = comma if point_fails.any() else point
        self.refuse((np.abs(values) > LARGEST)[codes], name, f"is too large: the limit is 10^15. {advice}")
        return np.where(absent, np.nan, values)[codes]

    def labels(self, name: str, missing: Iterable[Any] = (), *, any_case: bool = False) -> Cells:
        """A column as an object array of text, "" where blank or in `missing`.

        With `any_case`, labels that differ only in letter case or a final point take the commonest spelling.
        """
        codes, distinct = _distinct(self.cells(name))
        words = self.value_labels.get(self.find(name), {})
        labels = np.array([as_label(words.get(cell, cell)) for cell in distinct], dtype=object)
        if missing := list(missing):
            labels[_among(labels, missing)] = ""
        if any_case:
            counts = np.bincount(codes, minlength=len(labels))
            keys = [_folded(label).removesuffix(".") for label in labels]
            spelling = {key: label for _, label, key in sorted(zip(counts, labels, keys, strict=True))}
            labels = np.array([spelling[key] for key in keys], dtype=object)
        return labels[codes]

    def frame(self) -> pd.DataFrame:
        """The cells as they were read, under their headers."""
        return pd.DataFrame(dict(enumerate(self.columns))).set_axis(list(self.headers), axis=1)


def matching(name: str, headers: Iterable[str]) -> list[str]:
    """The headers that equal `name`; or else do so but for case and punctuation; or else contain it."""
    headers, key = list(headers), _words(name)
    return (
        [header for header in headers if header == name]
        or [header for header in headers if _folded(header) == _folded(name.strip())]
        or [header for header in headers if key and _words(header) == key]
        or [header for header in headers if key and key in _words(header)]
    )


def _nearest(name: str, headers: tuple[str, ...]) -> str:
    """A suggestion that also sees a misspelt word of a long header."""
    whole = suggestion(name, [quoted(header)[1:-1] for header in headers])
    by_word = suggestion(name, [word for header in headers for word in _words(header).split()])
    return by_word if by_word.startswith("Did") and not whole.startswith("Did") else whole


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", " ", _folded(text)).strip()


def _distinct(cells: Cells) -> tuple[Ints, list[Any]]:
    """Each cell's position among the column's distinct cells, so that each of those is parsed once."""
    if pd.api.types.infer_dtype(cells).startswith("mixed"):
        # As keys, True and 1 would be one cell, and a list would be none.
        cells = np.array([c if type(c) in (int, float, str) else as_label(c) for c in cells], dtype=object)
    codes, distinct = pd.factorize(cells)
    return np.where(codes < 0, len(distinct), codes), [*distinct.tolist(), ""]


def _among(labels: Iterable[str], markers: Iterable[Any]) -> Any:
    folded = {"", *(as_label(marker).casefold() for marker in markers)}
    return np.array([label.casefold() in folded for label in labels])
