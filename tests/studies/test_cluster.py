"""A real scheduler and two workers on loopback, started as the manual says. Each has its own folder and package."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import dask
import distributed
import psutil
import pytest

from nablaframe import record_folder
from nablaframe.cli import main
from nablaframe.evidence import verify
from nablaframe.training.trainer import train
from nablaframe.zoo import load_task

ROOT = Path(__file__).parents[2]
COUNTING = ROOT / "tests/training/counting.py"
SCHEDULER, WORKER, MEASURE = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/cluster.md").read_text(), re.S)[
    0
].splitlines()

QUIET = {  # An idle Dask process otherwise polls away a few percent of a core.
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "10s",
    "DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING_INTERVAL": "1s",
    "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "10s",
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
}


def until(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.1)
    pytest.fail("It never happened.")


class Cluster:
    def __init__(self, root):
        self.root, self.processes, self.address = root, [], ""
        self.home = shutil.copytree(ROOT / "nablaframe", root / "client/nablaframe").parent
        shutil.copy(Path(__file__).with_name("errands.py"), root)

    def start(self, line, folder):
        """`python -m` puts the folder first on the path, so that its own copy of the package is the one in use."""
        if not (self.root / folder).exists():
            shutil.copytree(self.home / "nablaframe", self.root / folder / "nablaframe")
        words = shlex.split(line.replace("tcp://127.0.0.1:8786", self.address))
        environment = (
            os.environ | QUIET | {"PYTHONPATH": str(self.root), "DASK_TEMPORARY_DIRECTORY": str(self.root / folder)}
        )
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each of a dozen processes compiles Dask afresh.
        with (self.root / f"{folder}.log").open("w") as log:
            self.processes.append(
                subprocess.Popen(
                    [sys.executable, "-m", *words], cwd=self.root / folder, env=environment, stdout=log, stderr=log
                )
            )
        return self.processes[-1]

    def log(self, folder):
        return (self.root / f"{folder}.log").read_text()

    def worker(self, folder):
        process = self.start(WORKER, folder)
        until(lambda: "Registered to" in self.log(folder) or process.poll() is not None)
        assert process.poll() is None, self.log(folder)
        return process

    def client(self, step):
        return self.start(shlex.join(["errands", self.address, str(self.root), step]), "client")

    def starts(self, seed):
        """The process ids of the worker and of the job, each time that it began."""
        path = self.root / f"started-{seed}"
        return [tuple(map(int, line.split())) for line in path.read_text().splitlines()] if path.exists() else []


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    (cluster.home / "evidence/bars").mkdir(parents=True)
    shutil.copy(ROOT / "evidence/bars/selection.json", cluster.home / "evidence/bars")
    shutil.copy(COUNTING, cluster.home / "evidence")
    try:
        cluster.start(SCHEDULER.replace("8786", "0"), "scheduler")
        cluster.address = until(lambda: re.search(r"Scheduler at: +(tcp://\S+)\n", cluster.log("scheduler")))[1]
        cluster.worker("one")
        cluster.worker("two")
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()


def test_a_script_records_on_a_worker_what_it_records_here(cluster):
    def git(*words):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *identity, *words], cwd=cluster.home, text=True).strip()

    git("init", "-q")
    git("add", "nablaframe/studies")
    git("commit", "-qm", "Start")
    assert cluster.start(MEASURE, "client").wait() == 0, cluster.log("client")
    assert "Ran 1 jobs" in cluster.log("client") and verify(cluster.home).ok
    there, here = (
        json.loads((root / "evidence/results/window.json.provenance").read_text()) for root in (cluster.home, ROOT)
    )
    assert all(there[key] == here[key] for key in ("files", "origin", "script", "command", "directory"))
    assert there["sources"].keys() == here["sources"].keys()
    assert (there["commit"], there["dirty"]) == (git("rev-parse", "HEAD"), False)


def test_failed_jobs_bring_back_their_reason_and_nothing_else(cluster):
    record_folder("pair", {"dropped.txt": b"sent"}, report=cluster.home)
    assert cluster.client("mishaps").wait() == 1
    for reason in "job: it broke.", "ZeroDivisionError", "exit status 9":
        assert reason in cluster.log("client")
    assert not (cluster.home / "evidence/half").exists()
    assert {path.name: path.read_text() for path in (cluster.home / "evidence/pair").glob("*.txt")} == {
        "kept.txt": "sent"
    }


def test_killing_a_worker_and_then_the_client_loses_no_finished_run(cluster, tmp_path):
    def ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    runs, client = cluster.home / "evidence/runs/counting", cluster.client("runs")
    until(lambda: cluster.starts(0) and cluster.starts(1))
    (worker, job), (other, _) = cluster.starts(1)[0], cluster.starts(0)[0]
    assert worker != other
    (cluster.root / "go-0").touch()
    until(lambda: "Done: seed 0" in cluster.log("client"))
    next(process for process in cluster.processes if process.pid == worker).kill()
    until(lambda: ended(job) and len(cluster.starts(1)) == 2)
    client.kill()
    client.wait()
    (cluster.root / "go-1").touch()
    until(lambda: ended(cluster.starts(1)[1][1]))
    assert (runs / "seed-0").exists() and not (runs / "seed-1").exists()
    assert cluster.client("runs").wait() == 0, cluster.log("client")
    assert (len(cluster.starts(0)), len(cluster.starts(1))) == (1, 2)
    for seed in range(2):
        train(load_task(str(COUNTING)), seed, tmp_path / str(seed), 30)
        for name in "run.json", "model.safetensors":
            assert (runs / f"seed-{seed}" / name).read_bytes() == (tmp_path / str(seed) / name).read_bytes()
    assert not (cluster.home / "runs").exists()
    with distributed.Client(cluster.address, set_as_default=False) as observer:
        assert not observer.list_datasets()


def test_a_worker_with_other_code_is_refused_however_late_it_joins(cluster):
    for process in cluster.processes[1:]:
        process.kill()
        process.wait()
    shutil.copytree(cluster.home / "nablaframe", cluster.root / "three/nablaframe")
    with (cluster.root / "three/nablaframe/zoo/two_hop.py").open("a") as file:
        file.write("FACTS = 5\n")
    shutil.rmtree(cluster.home / "evidence/runs", ignore_errors=True)
    client = cluster.client("runs")
    until(lambda: "Queued: seed 1" in cluster.log("client"))
    cluster.worker("three")
    assert client.wait() == 1 and "code differs in zoo/two_hop.py." in cluster.log("client")
    assert cluster.client("runs").wait() == 1 and "code differs in zoo/two_hop.py." in cluster.log("client")
    assert "Queued" not in cluster.log("client") and not (cluster.home / "evidence/runs").exists()


def test_losing_the_scheduler_ends_the_client_with_a_message(cluster):
    for process in cluster.processes[1:]:
        process.kill()
        process.wait()
    client = cluster.client("mishaps")
    until(lambda: "Queued: die" in cluster.log("client"))
    cluster.processes[0].kill()
    assert client.wait() == 1 and "What has finished is recorded" in cluster.log("client")
    assert "Traceback" not in cluster.log("client")


@pytest.mark.parametrize("address", ["", "127.0.0.1", "ftp://127.0.0.1:{port}", "tcp://127.0.0.1:{port}"])
def test_an_address_with_no_scheduler_gets_a_message(address, capsys):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        closed.bind(("127.0.0.1", 0))
        assert main(["measure", "windows", "--scheduler", address.format(port=closed.getsockname()[1])]) == 1
    assert "Give the address that `dask scheduler` prints" in capsys.readouterr().err
