"""The three steps of every sweep: prepare the store, do the missing work, and finalise the results.

A laptop does them in turn. On SLURM the submitting command prepares, each job of an array works on its
share, and a last job finalises.
"""

import functools
import hashlib
import logging
import platform
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
from tqdm import tqdm

import nsum
from nsum.arrays import Bools
from nsum.errors import NsumError
from nsum.sweep import folder, store
from nsum.sweep.audit import Inventory, check_code, choose_witnesses, representatives, take_inventory
from nsum.sweep.design import Design, choose_layout
from nsum.sweep.grid import merge
from nsum.sweep.metrics import METRICS, write_metrics
from nsum.sweep.placement import Cluster, usable_cores
from nsum.sweep.request import Request
from nsum.sweep.store import Chunks
from nsum.sweep.study import import_named, load_study
from nsum.sweep.tasks import Outcome, Task, Unit, make_tasks, run_task

log = logging.getLogger(__name__)

MOST_GRAPHS = 200_000_000
# Starting workers takes about half this long.
INLINE_SECONDS = 3


@dataclass(frozen=True)
class Scope:
    """The part of a store that the latest command asked for, and what it wants at the end."""

    cells: list[int]
    graphs: int
    report: bool
    figures: bool

    @classmethod
    def latest(cls, out: Path, design: Design) -> "Scope":
        """What `prepare` noted, or the whole store if the note is gone or is of another design."""
        with suppress(TypeError, ValueError):
            scope = cls(**folder.read_note(out, "scope"))
            if (
                min(scope.cells) >= 0
                and max(scope.cells) < len(design.grid)
                and scope.graphs <= design.graphs
            ):
                return scope
        return cls(list(range(len(design.grid))), design.graphs, True, False)

    def unfinished(self, done: Bools) -> list[int]:
        """The cells that lack any of the graphs asked for."""
        return np.array(self.cells)[~done[self.cells, : self.graphs].all(axis=1)].tolist()


def extend_design(request: Request, out: Path) -> tuple[Design | None, Design, Scope]:
    """The stored design, and that design grown to hold the request. Nothing is written."""
    folder.check_ours(out)
    stored = store.read_design(out)
    if stored is None:
        layout = choose_layout(
            load_study(request.study, request.folders), request.grid, request.shape, request.graphs
        )
        design = Design(
            request.study, request.folders, request.grid, request.graphs, layout, request.page, []
        )
        cells = list(range(len(request.grid)))
    else:
        try:
            if stored.study != request.study:
                raise NsumError(f"study is {stored.study} there but {request.study} now")
            grid, cells = merge(stored.grid, request.grid)
        except NsumError as error:
            raise NsumError(f"{out} holds another design: {error}. Use another out.") from None
        graphs = max(stored.graphs, request.graphs)
        design = replace(stored, grid=grid, graphs=graphs, folders=request.folders, page=request.page)
    if stored is None or (len(stored.grid), stored.graphs) != (len(design.grid), design.graphs):
        versions = {name: version(name) for name in ("numpy", "numba", "scipy", "zarr", "dask", "hydra-core")}
        versions = {"nsum": nsum.__version__, "python": platform.python_version(), **versions}
        entry = {"arguments": request.arguments, "config": request.config, "versions": versions}
        design = replace(design, history=[*design.history, entry])
    chunks, layout = Chunks.of(out, design), design.layout
    wanted = len({cell // layout.block for cell in cells}) * -(-request.graphs // layout.column)
    present = sum(1 for _ in (out / store.STORE / "estimates").glob("c/*/*/0"))
    store.check_room(chunks, wanted - present)
    if len(design.grid) * design.graphs > MOST_GRAPHS:
        raise NsumError(f"A store holds at most {MOST_GRAPHS:,} cells times graphs. Ask for fewer graphs.")
    return stored, design, Scope(cells, request.graphs, request.report, request.figures)


def prepare(request: Request, out: Path) -> tuple[Design, Scope, Inventory]:
    """Create or grow the store, if what it holds would still mean the same. The caller holds the folder."""
    stored, design, scope = extend_design(request, out)
    inventory = take_inventory(Chunks.of(out, design))
    if scope.unfinished(inventory.done):
        check_code(out, choose_witnesses(design, inventory), design)
    if inventory.damaged:
        log.warning("%d damaged chunks will be computed again.", len(inventory.damaged))
    store.remove_partial_files(out)
    if design != stored:
        store.write_design(out, design)
    store.label(out, design)
    folder.write_note(out, "scope", vars(scope))
    folder.clear_failures(out)
    return design, scope, inventory


def work(
    out: Path, design: Design, units: list[Unit], cluster: Cluster, inventory: Inventory, part: int = 0
) -> None:
    """Compute `units`. Cells that fail are noted, and do not stop the others."""
    seconds = sum(unit.seconds for unit in units)
    failures: dict[int, str] = {}
    with ExitStack() as stack:
        results: Iterable[tuple[Task, Outcome]]
        if cluster.mode == "local" and not cluster.workers and seconds < INLINE_SECONDS:
            results = (
                (task, run_task(task)) for task in make_tasks(design, Chunks.of(out, design), units, 1)
            )
        else:
            from nsum.sweep.workers import connect

            if cluster.mode != "scheduler":
                _compile(design, units)
            # Workers elsewhere may have other code than this process has.
            check = functools.partial(check_code, out.absolute(), choose_witnesses(design, inventory))
            workers = stack.enter_context(connect(cluster, out))
            count = cluster.workers or max(usable_cores(), cluster.jobs * cluster.cores)
            tasks = make_tasks(design, Chunks.of(out, design), units, count)
            results = workers.run(tasks, None if cluster.mode == "local" else check)
        form = "{percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left"
        bar = stack.enter_context(
            tqdm(total=seconds, bar_format=form, disable=None, smoothing=0, leave=False)
        )
        for task, outcome in results:
            if outcome.fatal:
                raise NsumError(f"{outcome.fatal} What is finished is saved: the same command resumes.")
            if outcome.failures:
                failures |= outcome.failures
                folder.write_note(out, f"failures-{part}", failures)
            bar.update(min(task.seconds, seconds - bar.n))


def _compile(design: Design, units: list[Unit]) -> None:
    """Run each option once here, or every worker would compile the same kernels at the same time."""
    study = design.load_study()
    cheapest_last = dict.fromkeys(unit.cells[0] for unit in units)
    for cell in representatives(design.grid, cheapest_last):
        # A cell that fails will do so again in its task, which reports it.
        with suppress(Exception), np.errstate(all="ignore"):
            study.compute([design.grid.cell(cell)], 0)


def finalise(out: Path, design: Design, scope: Scope, unchanged: Bools | None = None) -> Bools:
    """Write the metrics and the report, and return what they cover.

    `unchanged` is the inventory of a store that this run did not add to: outputs made from it are kept.
    """
    stamps = folder.read_note(out, "outputs") if unchanged is not None else None
    stamps = stamps if isinstance(stamps, dict) else {}
    if (
        unchanged is not None
        and (out / METRICS).exists()
        and stamps.get("metrics") == _stamp(out, design, unchanged)
    ):
        done = unchanged
    else:
        done = write_metrics(out, design)
        stamps = {"metrics": _stamp(out, design, done)}
        folder.write_note(out, "outputs", stamps)
    drawn = (out / "report.html").exists() and (not scope.figures or (out / "figures").exists())
    if scope.report and not (drawn and stamps.get("report") in (scope.figures, True)):
        write_report(out, design, scope.figures)
        folder.write_note(out, "outputs", stamps | {"report": scope.figures})
    elif drawn and "report" not in stamps:
        log.warning("%s is older than the metrics: `nsum report` redraws it.", out / "report.html")
    return done


def write_report(out: Path, design: Design, figures: bool) -> None:
    """Draw the page, from the metrics, with the `write(out, figures)` of the module that the design names."""
    import_named(design.page, design.folders).write(out, figures)


def _stamp(out: Path, design: Design, done: Bools) -> str:
    with (out / METRICS).open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256")
    digest.update(np.packbits(done).tobytes() + repr((nsum.__version__, design.to_attributes())).encode())
    return digest.hexdigest()
