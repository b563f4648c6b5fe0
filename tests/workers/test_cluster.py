"""A real scheduler and real workers on 127.0.0.1, which share no files with the study."""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

import evoyard
from support import WINE, cli, quick, stored_trace, wait_until, write

pytestmark = pytest.mark.skipif(WINE, reason="Dask waits for the coarse clock of real Windows")
DASK = [sys.executable, "-m", "dask"]
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def cluster(folder, *environments):
    quiet = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    card = folder / "scheduler.json"
    processes = [
        subprocess.Popen(
            [*DASK, "scheduler", *LOCAL, "--port", "0", "--scheduler-file", card], **quiet
        )
    ]
    try:
        wait_until(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        for extra in environments:
            command = [
                *DASK,
                "worker",
                address,
                *LOCAL,
                "--nthreads",
                "1",
                "--no-nanny",
                "--local-directory",
                folder,
            ]
            processes.append(subprocess.Popen(command, env=os.environ | extra, **quiet))
        from distributed import Client

        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(len(environments), timeout=60)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_results_even_when_a_worker_dies(tmp_path_factory):
    write("maze.txt", "S...\n.#..\nS..G")
    write(
        "mine.py",
        "from evoyard.testing.partners import Climb\nclass Mine(Climb):\n    name = 'mine'",
    )
    write("bowl.py", "def f(x):\n    return float(x @ x)")
    task = {"name": "navigation", "map": "maze.txt"}
    plan = {"seeds": 6, "vary": {"optimizer": ["mine", "sga"]}}
    config = quick(30, task=task, plugins=["mine.py"], study=plan)
    function = quick(task={"name": "function", "function": "bowl:f"})
    evoyard.study(config, out="local")

    def finished():  # Not by `rglob`, which trips over a draft folder that is being renamed.
        return len(list(Path("remote").glob("runs/*/seed-*/result.json")))

    def kill_one():
        wait_until(finished)
        Path("maze.txt").unlink()
        workers[0].kill()
        unfinished.append(12 - finished())

    with cluster(tmp_path_factory.mktemp("cluster"), {}, {}) as (client, workers):
        assert (
            evoyard.run(function, client=client).policy_sha256
            == evoyard.run(function).policy_sha256
        )
        unfinished, killer = [], threading.Thread(target=kill_one)
        killer.start()
        study = evoyard.study(config, out="remote", client=client.scheduler.address)
        killer.join()
    assert unfinished[0] > 0
    assert [len(variant.runs) for variant in study.variants] == [6, 6]
    for file in Path("local").rglob("result.json"):
        assert stored_trace(file.parent) == stored_trace(
            "remote" / file.parent.relative_to("local")
        )
    assert Path("local/summary.json").read_text() == Path("remote/summary.json").read_text()


def test_another_version_or_a_missing_module_is_reported_before_the_start(
    tmp_path_factory, monkeypatch
):
    elsewhere = tmp_path_factory.mktemp("cluster")
    write(
        elsewhere / "deap-0.1.dist-info/METADATA",  # `python -m` looks there first.
        "Metadata-Version: 2.1\nName: deap\nVersion: 0.1\n",
    )
    monkeypatch.syspath_prepend(
        write("lib/only_here.py", "def f(x):\n    return 0.0").parent.absolute()
    )
    with (
        cluster(elsewhere, {}) as (client, _),
        pytest.raises(evoyard.EvoyardError) as raised,
    ):
        evoyard.study(
            quick(task={"name": "function", "function": "only_here:f"}), out="study", client=client
        )
    assert "deap is 0.1 there" in str(raised.value)
    assert "module only_here is missing there" in str(raised.value)
    assert not Path("study").exists()


def test_an_unreachable_scheduler_is_a_clear_error():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert (
            f"No Dask scheduler answered at {address}"
            in cli("study", "forage-pso", "--scheduler", address, code=1, timeout=60).stderr
        )
