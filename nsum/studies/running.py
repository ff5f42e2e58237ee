"""`nsum.run`, `nsum.reduce` and `nsum.report`: the sweep commands for Python, NetworkX graphs included."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from platformdirs import user_data_path

from nsum.errors import NsumError
from nsum.sweep import commands
from nsum.sweep.commands import Result
from nsum.sweep.request import make_request
from nsum.tables import write_text


def run(*arguments: str, hidden: Iterable[Any] | None = None, **settings: Any) -> Result:
    """Run a sweep, as `nsum run` does. `result.metrics` is then the table in metrics.csv.

    Args:
        *arguments: An experiment and overrides, exactly as on the command line.
        hidden: With a NetworkX graph as `network`, the nodes of the hidden group. Otherwise it is drawn.
        **settings: More overrides. A list is swept, except for `estimators`.

    """
    if hasattr(settings.get("network"), "edges"):
        settings |= _as_files(settings["network"], hidden)
    elif hidden is not None:
        raise NsumError("hidden= needs a NetworkX graph as network=. For files, use network.hidden.")
    return _checked(commands.run(make_request([*arguments, *map(_override, settings.items())])))


def reduce(out: str | os.PathLike[str], report: bool | None = None) -> Result:
    """Compute the metrics of whatever the sweep in `out` holds so far."""
    return commands.reduce(Path(out), report)


def report(out: str | os.PathLike[str], figures: bool = False) -> None:
    """Draw the report of the sweep in `out` again, and with `figures` every publication figure."""
    commands.redraw(Path(out), figures)


def _checked(result: Result) -> Result:
    if result.problem:
        raise NsumError(result.problem)
    return result


def _override(setting: tuple[str, Any]) -> str:
    key, value = setting
    many = isinstance(value, Iterable) and not isinstance(value, str)
    text = ",".join(map(_literal, value if many else [value]))
    return (
        f"{key}=[{text}]"
        if many and key in ("estimators", "cluster.setup", "cluster.options")
        else f"{key}={text}"
    )


def _literal(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return "'" + os.fspath(value).replace("'", "\\'") + "'"
    return json.dumps(value.item() if hasattr(value, "item") else value)


def _as_files(graph: Any, hidden: Iterable[Any] | None) -> dict[str, Any]:
    """Workers, later runs and replays all need the graph, so it is kept as files named by their contents."""
    number = {node: i for i, node in enumerate(graph)}
    members = set(() if hidden is None else hidden)
    for node in members - number.keys():
        raise NsumError(f"The hidden node {node!r} is not in the graph.")
    tables = {
        "edges": pd.DataFrame(
            [(number[u], number[v]) for u, v in graph.edges()], columns=["source", "target"]
        ),
        "groups": pd.DataFrame(
            {"id": range(len(number)), "hidden": [int(node in members) for node in number]}
        ),
    }
    settings = {
        "network": "file",
        "network.directed": graph.is_directed(),
        "network.hidden": None if hidden is None else 1,
    }
    for name, table in tables.items():
        text = table.to_csv(index=False)
        folder = user_data_path("nsum") / "graphs" / hashlib.sha256(text.encode()).hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        write_text(folder / f"{name}.csv", text)
        settings[f"network.{name}"] = folder / f"{name}.csv"
    return settings
