"""`python -m benchmarks [NAME ...]` runs all the benchmarks, or the named ones, and prints Markdown."""

import compileall
import os
import pkgutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Cost, Row


def main() -> None:
    """Print each row as soon as it is measured."""
    for threads in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[threads] = "1"
    # An installation has its bytecode, and without it every start would parse the source again.
    compileall.compile_dir(Path(__file__).parents[1] / "nsum", quiet=1)
    found = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    for name in sys.argv[1:] or [name for name in found if name != "__main__"]:
        module = import_module(f"benchmarks.{name}")
        if hasattr(module, "rows"):
            print(f"\n### {name}\n")
            print("| what | input | wall | CPU | MB | against | its time | speed ratio | target |")
            print("|---|---|--:|--:|--:|---|--:|--:|---|")
            with tempfile.TemporaryDirectory() as scratch:
                for row in module.rows(Path(scratch)):
                    print(_line(row), flush=True)


def _line(row: Row) -> str:
    cells = [row.feature.replace("`", ""), row.size, _time(row.ours, "wall"), _time(row.ours, "cpu")]
    cells += [f"{row.ours.memory:,.0f}".replace("nan", ""), row.against]
    if row.baseline and row.ratio:
        cells += [f"{_time(row.baseline, row.clock)} {row.clock.replace('cpu', 'CPU')}", _number(row.ratio)]
        cells += [
            f"{row.target:.3g} {'met' if row.ratio >= row.target else '**missed**'}" if row.target else ""
        ]
    return f"| {' | '.join(cells + [''] * (9 - len(cells)))} |"


def _time(cost: Cost, clock: str) -> str:
    seconds = getattr(cost, clock)
    unit, size = next(
        pair for pair in (("h", 3600), ("s", 1), ("ms", 1e-3), ("µs", 0)) if abs(seconds) >= pair[1]
    )
    return f"{_number(seconds / (size or 1e-6))} {unit}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


if __name__ == "__main__":
    main()
