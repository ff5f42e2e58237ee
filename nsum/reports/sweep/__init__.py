"""The report of any scale-up sweep."""

from pathlib import Path

from nsum.reports.sweep.figures import draw_all, draw_headline
from nsum.reports.sweep.page import write_sweep_page
from nsum.reports.sweep.results import load_results


def write(out: Path, figures: bool) -> None:
    """Write out/report.html and the headline figure, and with `figures` every other publication figure."""
    results = load_results(out)
    write_sweep_page(out, results, "sweep.html", "Which estimator is best where")
    if figures:
        draw_all(out, results)
    # Drawing is the peak of a sweep's memory, so what only the page needed is let go first.
    results = results.ranking_only()
    draw_headline(out, results)
