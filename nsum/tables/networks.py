"""Edge lists and tables of node labels, which often come with comments and with no header."""

import logging
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd

from nsum.errors import NsumError, suggestion
from nsum.tables import grids
from nsum.tables.cells import NOT_AVAILABLE, Cells, as_label, as_number, is_number, quoted
from nsum.tables.grids import Grid
from nsum.tables.reading import refuse_totals
from nsum.tables.table import Table

log = logging.getLogger(__name__)

# A spreadsheet's error cell, such as #REF!, starts like a comment and must not vanish as one.
_COMMENT = re.compile(r"^[ \t]*[#%](?!N/A|[A-Z/0]+[!?]).*", re.MULTILINE)
_NETWORKX_ATTRIBUTES = re.compile(r" \{.*\}$", re.MULTILINE)
_NODE = r"(node|vertex|user|person|id|name)[\W_]*(id|name)?"
_SOURCE = re.compile(rf"(source|src|from|ego|sender)[\W_]*({_NODE})?|({_NODE}|v)[\W_]*[1a]", re.IGNORECASE)
_TARGET = re.compile(rf"(target|dst|to|alter|receiver|friend)[\W_]*({_NODE})?|({_NODE}|v)[\W_]*[2b]", re.I)
_ID = re.compile(_NODE, re.IGNORECASE)


def read_edges(path: str | os.PathLike[str]) -> tuple[Cells, Cells]:
    """The two ends of each tie, as object arrays of text.

    They are the columns with names such as `source` and `target`, or else the first two.
    """
    table = _read_pair(Path(path), _SOURCE, _TARGET)
    sources, targets = (_nodes(table, header) for header in table.headers)
    return sources, targets


def read_node_labels(path: str | os.PathLike[str], column: str | None = None) -> tuple[Cells, Cells]:
    """Each node and its label, "" if it has none, as object arrays of text.

    The nodes are the column with a name such as `id`, or else the first. The labels are in `column`, or
    else in the first other one.
    """
    table = _read_pair(Path(path), _ID, None, column)
    nodes, labels = _nodes(table, table.headers[0]), table.labels(table.headers[1], any_case=True)
    repeated = pd.DataFrame({"node": nodes, "label": labels}).duplicated().to_numpy()
    table.refuse(pd.Index(nodes).duplicated() & ~repeated, table.headers[0], "already has another label.")
    return nodes[~repeated], labels[~repeated]


def _nodes(table: Table, header: str) -> Cells:
    nodes = table.labels(header)
    table.refuse(nodes == "", header, "is where a node should be. Each row needs two cells.")
    if 2 * sum(map(is_number, nodes[:50])) < len(nodes[:50]):
        return nodes
    # Among numbered nodes, 1e+05 is how R writes 100000, and a rare word is a damaged cell.
    codes, distinct = pd.factorize(nodes)
    odd = [i for i, node in enumerate(distinct) if not (node.isascii() and node.lstrip("-").isdigit())]
    words = [distinct[i] for i in odd if not is_number(distinct[i])]
    named = len(words) > max(1, len(distinct) / 20) and not {word.casefold() for word in words} & {
        *NOT_AVAILABLE
    }
    if named or all("." in node and "e" not in node.lower() for node in distinct):
        return nodes
    distinct[odd] = [_whole_number(distinct[i]) for i in odd]
    table.refuse(
        (distinct == "")[codes], header, "is not a whole number, as the other nodes are. Correct it."
    )
    return distinct[codes]


def _whole_number(node: str) -> str:
    """A number's plain spelling, or "". 1.000 may be a thousand, and a spreadsheet rounds 12 digits to 6."""
    number = as_number(node, ".")
    doubtful = "." in node and "e" not in node.lower()
    return as_label(number) if number.is_integer() and abs(number) < 1e11 and not doubtful else ""


def _read_pair(
    path: Path, first: re.Pattern[str], second: re.Pattern[str] | None, column: str | None = None
) -> Table:
    """The two columns that matter, below any header. The patterns are the usual names of those columns."""
    if path.suffix.lower() in grids.WORKBOOKS:
        grid = max(grids.read_sheets(path).values(), key=lambda sheet: len(sheet.rows))
    else:
        text = grids.read_text(path)
        text = _COMMENT.sub("", text) if "#" in text or "%" in text else text
        grid = grids.split_text(str(path), _NETWORKX_ATTRIBUTES.sub("", text), spaces=True)
    if not len(grid.rows):
        raise NsumError(f"{path} is empty.")
    used = [
        i
        for i, cells in enumerate(zip(*map(grid.row, range(min(50, len(grid.rows)))), strict=True))
        if any(cells)
    ]
    if len(used) < 2:
        raise NsumError(
            f"{path}, row {grid.rows[0]} has one cell, but needs two. Separate them with a comma or a tab."
        )
    _refuse_matrix(grid, used)
    top = [grid.row(0)[i] for i in used]
    # R and pandas write row names under no heading. R's write.table does not even leave room for one.
    if len(used) > 2 and top.count("") == 1 and not (top[0] and (top[-1] or any(map(is_number, top)))):
        used, start = used[1:], 1
        names = dict(zip(used, filter(None, top), strict=True))
    else:
        start = _first_data_row(grid, used, first, second)
        names = {i: grid.row(start - 1)[i] if start else "" for i in used}
    if start == len(grid.rows):
        raise NsumError(f"{path} has a header but no rows.")
    refuse_totals(grid)
    one = next((i for i in used if first.fullmatch(names[i])), used[0])
    rest = [i for i in used if i != one]
    other = next((i for i in rest if second and second.fullmatch(names[i])), rest[0])
    if column is not None:
        chosen = [i for i in rest if names[i].casefold() == column.casefold()]
        if not chosen:
            raise NsumError(
                f'{path} has no column "{column}". {suggestion(column, [names[i] for i in rest])}'
            )
        other = chosen[0]
    headers = tuple(names[i] if names[i] and names[one] != names[other] else str(i + 1) for i in (one, other))
    return Table(
        grid.source, headers, tuple(grid.columns[i][start:] for i in (one, other)), grid.rows[start:]
    )


def _refuse_matrix(grid: Grid, used: list[int]) -> None:
    """Its first two columns would pass for a list of ties between the nodes 0 and 1."""
    if len(used) > 2 and abs(len(grid.rows) - len(used)) <= 1:
        cells = {grid.row(row)[i] for row in range(1, min(20, len(grid.rows))) for i in used[1:]}
        if cells <= {"0", "1", "0.0", "1.0"} or (len(used) > 20 and all(map(is_number, cells))):
            raise NsumError(f"{grid.source} looks like an adjacency matrix. List one tie a row instead.")


def _first_data_row(
    grid: Grid, used: list[int], first: re.Pattern[str], second: re.Pattern[str] | None
) -> int:
    """A header has the usual names, or is words above a column of numbers. Titles may stand above it."""
    top = [[row[i] for i in used] for row in map(grid.row, range(min(20, len(grid.rows))))]
    for at, row in enumerate(top[:5]):
        if any(map(is_number, row)):
            break
        named = any(map(first.fullmatch, row)) and (second is None or any(map(second.fullmatch, row)))
        below = list(zip(*top[at + 1 :], strict=True))[:2]
        if sum(map(bool, row)) > 1 and (named or any(all(map(is_number, column)) for column in below)):
            return at + 1
    ends = top[0][:2]
    if not any(map(is_number, ends)) and not any(np.isin(grid.columns[i][1:], ends).any() for i in used[:2]):
        log.warning(
            "%s: %s is read as data. If it is a header, start it with #.", grid.source, quoted(" ".join(ends))
        )
    return 0
