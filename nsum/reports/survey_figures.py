"""The figures of a survey's page, as inline SVG."""

import itertools

import numpy as np
import pandas as pd
from markupsafe import Markup

from nsum.arrays import Bools, Floats
from nsum.reports import drawing
from nsum.survey.status import COLLAPSED
from nsum.tables.cells import printable

_WIDTH = 9
_ORDINARY, _FLAGGED = drawing.PALETTE[0], drawing.PALETTE[1]
# The upper ends of the bars: single counts first, then ranges that end on the numbers that people round to.
_EDGES = np.array([0, 1, 2, 3, 4, 5, 10, 20, 50, 100, 200, 500, 1000])


def intervals(lines: pd.DataFrame) -> Markup:
    """One hidden group's estimates with their intervals."""
    names = lines["subgroup"] + ": " + lines["method"] if "subgroup" in lines else lines["method"]
    with drawing.figure(_WIDTH, 0.7 + 0.22 * len(lines)) as figure:
        axes = _listing(figure, list(names), list(lines["status"]))
        for at, line in enumerate(lines.to_dict("records")):
            style = drawing.style(line["method"])
            if line["status"] != COLLAPSED:
                axes.plot([100 * line["lower"], 100 * line["upper"]], [at, at], color=style["color"])
                axes.plot(100 * line["estimate"], at, **style, markersize=6, clip_on=False)
        axes.set(xlabel="Prevalence (%), with its 95% interval", xlim=(0, None))
        return drawing.svg(figure, f"The estimates of {lines['group'].iloc[0]}")


def estimators(lines: pd.DataFrame) -> Markup:
    """Every estimator's result for one hidden group, with and without the flagged rows."""
    with drawing.figure(_WIDTH, 1 + 0.19 * len(lines)) as figure:
        axes = _listing(figure, list(lines["method"]), list(lines["status"]))
        places = np.arange(len(lines))
        given, without = 100 * lines["estimate"].to_numpy(), 100 * lines["without_flagged"].to_numpy()
        for at, method in enumerate(lines["method"]):
            axes.plot([given[at], without[at]], [at, at], color=drawing.GREY, linewidth=0.8)
            axes.plot(given[at], at, **drawing.style(method), markersize=6, clip_on=False)
        axes.plot([], [], "o", color=drawing.GREY, label="All usable rows")
        axes.plot(without, places, "k|", markersize=10, clip_on=False, label="Without the flagged rows")
        axes.set(xlabel="Prevalence (%)", xlim=(0, None))
        figure.legend(loc="outside upper center", ncols=2)
        return drawing.svg(figure, f"Every estimator on {lines['group'].iloc[0]}")


def distribution(counts: Floats, flagged: Bools | None, label: str, description: str) -> Markup:
    """How many respondents gave each count, with the flagged among them beside the rest."""
    usable = np.isfinite(counts)
    bars = np.searchsorted(_EDGES, np.rint(counts[usable]))
    size = max(bars.max(initial=0) + 1, 6)
    names = [
        str(high) if high == low + 1 else f"{low + 1}–{high}"
        for low, high in itertools.pairwise([-1, *_EDGES])
    ]
    marked = np.zeros(len(bars), dtype=bool) if flagged is None else flagged[usable]
    series = [("Not flagged", ~marked, _ORDINARY)] + [("Flagged", marked, _FLAGGED)] * bool(marked.any())
    with drawing.figure(_WIDTH, 2.3) as figure:
        axes, width = figure.subplots(), 0.8 / len(series)
        for i, (name, rows, colour) in enumerate(series):
            heights = np.bincount(bars[rows], minlength=size)
            places = np.arange(size) + (i - (len(series) - 1) / 2) * width
            drawn = axes.bar(places, heights, width, color=colour, label=name)
            axes.bar_label(
                drawn, [f"{height:,}" if height else "" for height in heights], fontsize=8, color=colour
            )
        axes.set_xticks(range(size), [*names, f"over {_EDGES[-1]}"][:size], fontsize=8)
        axes.set(xlabel=label, ylabel="Respondents", ymargin=0.15, xlim=(-0.6, size - 0.4))
        axes.yaxis.set_major_locator(drawing.ticker.MaxNLocator(4, integer=True))
        axes.grid(axis="x", visible=False)
        if len(series) > 1:
            figure.legend(loc="outside upper center", ncols=2)
        return drawing.svg(figure, description)


def hold_out(lines: pd.DataFrame) -> Markup | None:
    """Each known group's estimate from the others, over its true size. None if no group has one."""
    lines = lines[lines["ratio"] > 0].sort_values("ratio")
    if lines.empty:
        return None
    with drawing.figure(_WIDTH, 0.8 + 0.19 * len(lines)) as figure:
        axes = _listing(figure, list(lines["group"]), [])
        axes.axvspan(0.5, 2, color=drawing.GREY, alpha=0.12, linewidth=0)
        axes.axvline(1, color=drawing.GREY)
        axes.plot(lines["ratio"], range(len(lines)), "o", color=drawing.PALETTE[0])
        axes.set(xlabel="Estimated size ÷ known size (shaded: within a factor of 2)")
        axes.set_xlim(min(lines["ratio"].min(), 0.5) / 1.3, max(lines["ratio"].max(), 2) * 1.3)
        drawing.log_scale(axes, "x")
        return drawing.svg(figure, "The hold-out check")


def _listing(figure: drawing.Figure, names: list[str], statuses: list[str]) -> drawing.Axes:
    """Axes with a line for each name, from the top down, and any status after the name."""
    short = [name if len(name) <= 44 else f"{name[:18]}…{name[-25:]}" for name in map(printable, names)]
    labels = [f"{name} ({mark})" if mark else name for name, mark in itertools.zip_longest(short, statuses)]
    axes = figure.subplots()
    axes.set_yticks(range(len(names)), labels)
    axes.set_ylim(len(names) - 0.4, -0.6)
    return axes
