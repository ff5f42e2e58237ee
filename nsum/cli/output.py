"""Printing results on standard output as a table, CSV or JSON."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd


def print_results(frame: pd.DataFrame, output_format: str, percent: Collection[str] = ()) -> None:
    """Print a frame in the `--format` given. A table shows the columns in `percent` as percentages."""
    from nsum.tables import for_reading, to_csv

    if output_format == "csv":
        # Bytes, so that a file is UTF-8 whatever the terminal's encoding.
        click.echo(to_csv(frame).encode(), nl=False)
    elif output_format == "json":
        rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        records = [dict(zip(map(str, frame.columns), map(_finite, row), strict=True)) for row in rows]
        click.echo(json.dumps(records, indent=1, default=str))
    else:
        from tabulate import tabulate

        text, numeric = for_reading(frame, percent)
        table = tabulate(
            text.to_numpy().tolist(),
            list(text.columns),
            disable_numparse=True,
            colalign=["right" if number else "left" for number in numeric] if len(text) else None,
        )
        encoding = sys.stdout.encoding or "utf-8"
        click.echo(table.encode(encoding, "replace").decode(encoding))


def _finite(cell: Any) -> Any:
    """JSON has no infinity."""
    return None if isinstance(cell, float) and math.isinf(cell) else cell
