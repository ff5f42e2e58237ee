"""`nsum replay`."""

from pathlib import Path

import click

from nsum.cli.output import print_results
from nsum.cli.sweeps import out_argument


@click.command(short_help="Print the survey behind one stored realization, as CSV.")
@out_argument
@click.option("--cell", type=int, required=True, help="The cell's number, as in metrics.csv.")
@click.option("--realization", type=int, default=0, help="Its position in the store, from 0 [0].")
def command(out: Path, cell: int, realization: int) -> None:
    """Draw one survey of the sweep in OUT again, check it against the store, and print it as CSV.

    \b
    Example:
      nsum replay results/sweep --cell 120 --realization 7 > survey.csv
    """
    from nsum.sweep.inspection import replay

    print_results(replay(out, cell, realization), "csv")
