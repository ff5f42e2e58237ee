"""The one place that imports Matplotlib: figures in the house style, with no global state and no display.

Draw inside `with figure(...) as fig:`, then hand `fig` to `svg` or `save`. Text is never parsed as
mathematics, since much of it is the user's; so make logarithmic axes with `log_scale`.
"""

import io
import os
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import matplotlib.rcsetup
from markupsafe import Markup
from matplotlib import colors, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

__all__ = [
    "GREY",
    "PALETTE",
    "Axes",
    "Figure",
    "colors",
    "figure",
    "log_scale",
    "save",
    "style",
    "svg",
    "ticker",
]

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#332288", "#999933")
"""Okabe and Ito's colours, then three of Paul Tol's: both sets stay distinct for colour-blind readers."""
GREY = "#8A929B"

# A location has a colour and a marker; the RoS form is dashed and hollow.
_LOCATIONS = ("", "Myriad", "TM10", "Median", "Huber", "HQ1", "HQ2", "HSK2", "HSK5")
_MARKERS = "osD^v<>PX"
_SETTINGS: Any = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "pdf.fonttype": 42,
    "grid.color": "#E4E7EB",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.usetex": False,
}


@contextmanager
def figure(width: float, height: float) -> Iterator[Figure]:
    """An empty figure, sized in inches. A page is about 10 wide."""
    with matplotlib.rc_context(_SETTINGS):
        yield Figure(figsize=(width, height), layout="constrained")


def style(estimator: str) -> dict[str, Any]:
    """An estimator's colour, marker and line, the same in every figure, as keywords for `plot`."""
    form, _, location = estimator.partition("-")
    if estimator == "Mixture":
        return {"color": "#000000", "marker": "h", "linestyle": "-", "markerfacecolor": "#000000"}
    if form in ("MoR", "RoS") and location in _LOCATIONS:
        at, line = _LOCATIONS.index(location), "-" if form == "MoR" else "--"
    else:
        at, line = zlib.crc32(estimator.encode()) % len(PALETTE), ":"
    face = "white" if line == "--" else PALETTE[at]
    return {"color": PALETTE[at], "marker": _MARKERS[at], "linestyle": line, "markerfacecolor": face}


def log_scale(axes: Axes, which: str = "y", unit: str = "") -> None:
    """Make the x or y axis logarithmic, with plain numbers at its ticks. Call it after plotting."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = sorted(axis.get_view_interval())
    if high < 300 * low:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)) if high > 5 * low else ticker.MaxNLocator(5))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:,.10g}{unit}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def svg(drawn: Figure, description: str) -> Markup:
    """A figure as an element of a page. `description` is what a screen reader says."""
    text = io.StringIO()
    # Ids are hashes of the salt and the content, so the same figure is always the same text.
    with _rendering({"svg.hashsalt": description}):
        drawn.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    body = re.sub(r'<g id="[\w.]+_\d+"', "<g", text.getvalue().partition("<svg")[2])
    return Markup('<svg role="img" aria-label="{}"').format(description) + Markup(body)


def save(drawn: Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure in the format that the path's ending names."""
    with _rendering({"svg.hashsalt": "nsum"}):
        drawn.savefig(path, dpi=150)


@contextmanager
def _rendering(settings: dict[str, str]) -> Iterator[None]:
    with matplotlib.rc_context(_SETTINGS | settings), warnings.catch_warnings():
        # The browser draws the text, with fonts for scripts that Matplotlib's own font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield
