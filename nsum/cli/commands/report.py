"""`nsum report`."""

from pathlib import Path

import click

from nsum.cli.sweeps import out_argument


@click.command(short_help="Draw a sweep's report again.")
@out_argument
@click.option("--figures", is_flag=True, help="Also draw every publication figure, as PDF and PNG.")
def command(out: Path, figures: bool) -> None:
    """Write OUT/report.html from the sweep's metrics.

    \b
    Example:
      nsum report results/sweep --figures
    """
    from nsum.sweep.commands import redraw

    redraw(out, figures)
    click.echo(out / "report.html")
