import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from nsum.cli import program
from tests.conftest import ROOT

SHIPPED = {"nsum": "nsum", "conf": "nsum/conf", "experiments": "nsum/experiments", "slurm": "nsum/slurm"}


def test_the_wheel_holds_every_file_and_runs_a_sweep_from_an_empty_folder(tmp_path):
    source, site, empty = tmp_path / "source", tmp_path / "site", tmp_path / "empty"
    for folder in SHIPPED:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    files = {
        f"{target}/{file.relative_to(source / folder)}"
        for folder, target in SHIPPED.items()
        for file in (source / folder).rglob("*.*")
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert files <= set(wheel.namelist())
        wheel.extractall(site)
    empty.mkdir()
    code = f"import nsum.cli; assert nsum.__file__.startswith({str(site)!r}); nsum.cli.main()"
    arguments = ["run", "-m", "sweep", "network=er", "mu=15", "graphs=1"]
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments],
        cwd=empty,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Compiling") == 1
    assert (empty / "results" / "sweep" / "report.html").exists()


def test_compiled_code_is_kept_when_the_installation_and_home_cannot_be_written(tmp_path):
    """Root may write anywhere, so files stand where the folders would have to be."""
    shutil.copytree(ROOT / "nsum", tmp_path / "nsum", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("nsum/__pycache__", "home"):
        (tmp_path / name).touch()
    (tmp_path / "tmp").mkdir()
    environment = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp")}
    code = "import logging, nsum.simulate as s; logging.basicConfig(level=20); s.sample.power_of_two(5)"

    def compiles():
        done = subprocess.run(
            [sys.executable, "-Bc", code], cwd=tmp_path, env=environment, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return b"Compiling" in done.stderr

    assert [compiles(), compiles()] == [True, False]
    with (tmp_path / "nsum" / "simulate" / "sample.py").open("a") as source:
        source.write("# An edit.\n")
    assert compiles()


@pytest.mark.parametrize("command", sorted(program.commands))
def test_help_has_an_example_and_loads_no_scientific_library(command):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "nsum", command, "-h"], capture_output=True, text=True
    )
    assert "Example" in done.stdout
    assert f"  nsum {command} " in done.stdout.partition("Example")[2]
    assert not any(f" {name}\n" in done.stderr for name in ("numpy", "pandas", "hydra", "numba"))
