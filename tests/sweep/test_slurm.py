"""Against a real SLURM. `.ci/slurm` starts one."""

import os
import shutil
import socket
import ssl
import subprocess
import sys

import psutil
import pytest

import nsum
from nsum.resources import packaged
from tests.conftest import need
from tests.sweep.running import (
    MEDIUM,
    assert_same_results,
    gated,
    listening,
    stalled_workers,
    started,
    wait_for,
)

pytestmark = pytest.mark.xdist_group("slurm")

AWKWARD = """it's "a" $(touch injected) 100%j `touch injected`"""


def slurm(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout.strip()


@pytest.fixture
def cluster():
    """Only the tests' own cluster is used, never one that the machine happens to belong to."""
    ours = "nsum-slurm" in os.environ.get("SLURM_CONF", "") and shutil.which("sbatch")
    need(
        ours, "no test SLURM: as root, install slurm-wlm and munge and `export SLURM_CONF=$(.ci/slurm start)`"
    )
    yield
    slurm("scancel", "--partition=test")
    drain()


def drain():
    wait_for(lambda: not slurm("squeue", "-h"), seconds=240, every=0.2)


def test_a_dry_run_prints_the_scripts_and_changes_nothing(nsum_command, tmp_path):
    settings = ["cluster.partition=long", "cluster.account=a b", "cluster.setup=[module load python]"]
    for mode, expected in (("slurm", "--array=0-3"), ("jobqueue", "--tls-key")):
        text = nsum_command("run", "-m", "sweep", f"cluster={mode}", "cluster.dry_run=true", *settings).stdout
        assert all(
            part in text for part in (expected, "--partition=long", "'--account=a b'", "\nmodule load python")
        )
    assert not any(tmp_path.iterdir())


def test_submitting_with_an_awkward_path_equals_a_local_run(cluster, nsum_command, unbroken, tmp_path):
    settings = ["cluster=slurm", "cluster.jobs=2", "cluster.cores=1", "cluster.setup=[touch was-set-up]"]
    assert "Submitted reduce job" in nsum_command("run", *MEDIUM, *settings, f"out={AWKWARD}").stdout
    drain()
    assert {path.name for path in tmp_path.iterdir()} == {AWKWARD, "was-set-up"}
    assert len(list((tmp_path / AWKWARD / "logs").iterdir())) == 3
    assert_same_results(tmp_path / AWKWARD, unbroken)


def test_the_scripts_work_with_plain_sbatch(cluster, nsum_command, unbroken, tmp_path):
    nsum_command("prepare", "-m", *MEDIUM, "out=out")
    options = {"cwd": tmp_path, "env": os.environ | {"NSUM_PYTHON": sys.executable}}
    job = slurm("sbatch", "--parsable", "--array=1-2", packaged("slurm") / "part.sbatch", "out", **options)
    slurm("sbatch", f"--dependency=afterany:{job}", packaged("slurm") / "reduce.sbatch", "out", **options)
    drain()
    assert_same_results(tmp_path / "out", unbroken)


def test_a_cancelled_entry_is_completed_by_resubmitting(cluster, nsum_command, unbroken, tmp_path):
    arguments = ["run", *MEDIUM, "cluster=slurm", "cluster.jobs=2", "out=out"]
    job, reduce_job = nsum_command(*arguments, "cluster.options=['--hold']").stdout.split()[3::4]
    assert "already queued" in nsum_command("run", *MEDIUM, "out=out", status=1).stderr
    assert len(nsum.status(tmp_path / "out").jobs) == 2
    slurm("scancel", f"{job}_1")
    slurm("scontrol", "release", f"{job}_0", reduce_job)
    drain()
    assert 0 < nsum.status(tmp_path / "out").missing < 30 * 2400
    assert "still incomplete" in next((tmp_path / "out" / "logs").glob("reduce*")).read_text()
    nsum_command(*arguments)
    drain()
    assert_same_results(tmp_path / "out", unbroken)


def test_a_job_warned_of_its_time_limit_stops_and_is_requeued(cluster, nsum_command, unbroken, tmp_path):
    arguments = ["run", *gated(tmp_path), "out=out"]
    job = nsum_command(*arguments, "cluster=slurm", "cluster.jobs=1").stdout.split()[3]
    stalled_workers(tmp_path)
    slurm("scancel", "--batch", "--signal=USR1", job)
    wait_for(
        lambda: "Restarts=1" in (shown := slurm("scontrol", "show", "job", job)) and "PENDING" in shown,
        every=0.2,
    )
    assert "PENDING" in slurm("squeue", "-h", "-o", "%T", "--name=nsum-reduce")
    (tmp_path / "gate").unlink()
    # SLURM would hold a requeued job for two minutes, and refuses it within the same second.
    slurm("scontrol", "update", f"JobId={job}", "StartTime=now+3")
    drain()
    assert_same_results(tmp_path / "out", unbroken)


def test_jobqueue_uses_tls_and_equals_a_local_run(cluster, unbroken, tmp_path):
    settings = [
        "cluster=jobqueue",
        "cluster.jobs=2",
        "cluster.cores=1",
        "cluster.interface=lo",
        f"out={AWKWARD}",
    ]
    with started("run", *gated(tmp_path), *settings, cwd=tmp_path) as process:
        worker = psutil.Process(stalled_workers(tmp_path)[0])
        scheduler = next(word for word in worker.parent().cmdline() if "://" in word)
        assert scheduler.startswith("tls://127.0.0.1:")
        # Whatever interface is chosen, the status pages stay on loopback, and the rest demands our keys.
        addresses = listening([psutil.Process(process.pid), worker, worker.parent()])
        assert {address.ip for address in addresses} == {"127.0.0.1"}
        port = int(scheduler.rpartition(":")[2])
        with (
            socket.create_connection(("127.0.0.1", port)) as plain,
            pytest.raises(ssl.SSLCertVerificationError),
        ):
            ssl.create_default_context().wrap_socket(plain, server_hostname="localhost")
        (tmp_path / "gate").unlink()
        assert process.wait(120) == 0, process.stderr.read()
    assert_same_results(tmp_path / AWKWARD, unbroken)
    assert not (tmp_path / "injected").exists()
