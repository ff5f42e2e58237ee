"""Where the default sweep's CPU time goes, and a floor for each part: work that it cannot avoid."""

import cProfile
import importlib
import pstats
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import nsum
from benchmarks.harness import Cost, Row, time_call, time_nsum, time_process
from benchmarks.plain_sweep import typical_surveys

# One random number for each tie that er and sf reveal. For each sbm respondent, one to be chosen, one for
# each of their two counts, and their half of the ties with the 5% of nodes who are also respondents.
RANDOM_NUMBERS = 2 * 10 * 50_000 * (15 + 50 + 150) + 900 * 50_000 * (3 * 3 + (15 + 50 + 150) * 0.05 / 2)
DISTINCT_SURVEYS, STORED_BYTES = 330_000, 3630 * 1000 * 18 * 4


def rows(scratch: Path) -> Iterator[Row]:
    """The parts are timed in one process. What the real run costs beyond them is start-up and scheduling."""
    nsum.run("sweep", graphs=1, mu=15, rho=0.05, out=scratch / "warm")
    whole = time_nsum("run", "-m", "sweep", "out=whole", cwd=scratch)
    parts = _profile(scratch / "profiled")
    parts["starting and scheduling"] = whole.cpu - sum(parts.values())
    for (name, seconds), (floor, cost) in zip(parts.items(), _floors(scratch), strict=True):
        yield Row(name, f"{seconds / whole.cpu:.0%} of the sweep", Cost(seconds, seconds), floor, cost)


def _profile(out: Path) -> dict[str, float]:
    working, profiler = importlib.import_module("nsum.sweep.working"), cProfile.Profile(time.process_time)
    usual, working.INLINE_SECONDS = working.INLINE_SECONDS, np.inf  # type: ignore[attr-defined]
    try:
        profiler.runcall(nsum.run, "sweep", out=out)
    finally:
        working.INLINE_SECONDS = usual  # type: ignore[attr-defined]
    functions = pstats.Stats(profiler).get_stats_profile().func_profiles
    return {
        "drawing": functions["_survey"].cumtime,
        "estimating": functions["estimate_replacing"].cumtime,
        "storing": functions["_run_unit"].cumtime - functions["_compute"].cumtime,
        "reducing and reporting": functions["finalise"].cumtime,
    }


def _floors(scratch: Path) -> Iterator[tuple[str, Cost]]:
    rng, block = np.random.Generator(np.random.SFC64(0)), np.empty(100_000)
    uniform = time_call(lambda: rng.random(out=block), 50)
    yield "NumPy drawing as many uniform numbers", uniform.times(RANDOM_NUMBERS / block.size)
    y, d = typical_surveys(100)
    sorting = time_call(lambda: [np.sort(column) for column in (y, d, y / d)], 50)
    yield "NumPy sorting each survey once", sorting.times(DISTINCT_SURVEYS / len(y))
    raw, content = scratch / "raw", bytes(STORED_BYTES)
    yield "writing the bytes", time_call(lambda: raw.write_bytes(content), 1, memory=False)
    yield "summing the stored numbers", time_call(lambda: np.fromfile(raw, "f4").sum(), 1, memory=False)
    imports = [sys.executable, "-c", "import distributed, numba, pandas, zarr"]
    yield "three processes importing the libraries", time_process(imports, scratch, 3).times(3)
