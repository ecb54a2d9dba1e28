"""Two nodes on loopback."""

import json
import os
import subprocess
import sys

import pytest
from helpers import QUIET, build_command, find_worker, list_surviving_processes, wait_until

from crackbench.benchmark.cluster import find_free_port, get_coordinator
from crackbench.errors import UserError
from crackbench.launcher import get_rank_info
from crackbench.storage.run_directory import RunDirectory


def test_killed_worker_under_torchrun_fails_only_its_run(labelled, tmp_path):
    arguments = ("benchmark", f"dataset={labelled}", "methods=unet,crackdiff-fast", "unet.train.samples=40000")
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1"]
    launcher.append(f"--master-port={find_free_port()}")
    line, environment = build_command(*arguments, *QUIET, f"out={tmp_path}")[1:], os.environ | {"MARK": str(tmp_path)}
    nodes = [subprocess.Popen([*launcher, f"--node-rank={node}", *line], env=environment) for node in (0, 1)]
    try:
        wait_until((tmp_path / "unet-seed0/progress.json").exists, nodes[0])
        find_worker(tmp_path, RANK="1").kill()
        assert [node.wait(240) for node in nodes] == [1, 1]
    finally:
        for node in nodes:
            node.terminate()
    done, failed = json.loads((tmp_path / "results.json").read_text())["rows"]
    assert (failed["method"], failed["status"], list_surviving_processes(tmp_path)) == ("unet", "failed", [])
    assert (done["world_size"], done["train_samples"], done["metrics"]["images"]) == (2, 16, 5)


def build_slurm_variables(rank, port):
    return {
        **{"SLURM_STEP_NUM_TASKS": "2", "SLURM_NTASKS": "2", "SLURM_STEP_NUM_NODES": "2", "SLURM_NTASKS_PER_NODE": "1"},
        **{"SLURM_PROCID": str(rank), "SLURM_NODEID": str(rank), "SLURM_LOCALID": "0", "SLURM_JOB_ID": "7"},
        **{"SLURM_NODELIST": "127.0.0.1", "MASTER_PORT": str(port)},
    }


def test_srun_ranks_count_each_test_image_once(labelled, tmp_path):
    line, port = (
        build_command("train", f"dataset={labelled}", "method=unet", *QUIET, f"out={tmp_path}"),
        find_free_port(),
    )
    tasks = [subprocess.Popen(line, env=os.environ | build_slurm_variables(rank, port)) for rank in (0, 1)]
    try:
        assert [task.wait(240) for task in tasks] == [0, 0]
    finally:
        for task in tasks:
            task.terminate()
    run = RunDirectory(tmp_path)
    assert run.read_result().world_size == 2
    assert run.read_counts()[1]["true"].tolist() == [
        sample.crack_pixels for sample in run.read_manifest().split("test")
    ]


def test_batch_script_has_no_rank_and_uneven_tasks_are_refused(monkeypatch):
    for key, value in build_slurm_variables(0, "1").items():
        monkeypatch.setenv(key, value)
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "3")
    with pytest.raises(UserError, match="ntasks-per-node"):
        get_rank_info()
    monkeypatch.delenv("SLURM_STEP_NUM_TASKS")
    assert get_rank_info() is None


def test_srun_without_ntasks_per_node_prints_one_message(monkeypatch, cli):
    for key, value in (build_slurm_variables(0, 1) | {"SLURM_STEP_NUM_NODES": "1"}).items():
        monkeypatch.setenv(key, value)
    monkeypatch.delenv("SLURM_NTASKS_PER_NODE")
    get_coordinator.cache_clear()
    status, _, error = cli("benchmark")
    assert (status, error.count("\n"), "--nodes=1 --ntasks-per-node=2" in error) == (1, 1, True)
    monkeypatch.setenv("SLURM_PROCID", "1")
    with pytest.raises(SystemExit, match="1"):
        cli("benchmark")


# Rank 1 waits for longer than rank 0's timeout, and then exits without a message.
SLOW_LEADER = """
import datetime, os, time
from crackbench.benchmark import cluster
cluster.LEADER_TIMEOUT = datetime.timedelta(seconds=2)
coordinator = cluster.get_coordinator()
is_leader = coordinator.rank_info.rank == 0
time.sleep(3 * is_leader)
print(coordinator.share_job(["job"] if is_leader else None)[0], flush=True)
coordinator.exchange_messages() if is_leader else os._exit(0)
"""


def test_follower_outwaits_a_slow_leader_and_its_death_is_reported():
    variables = {"TORCHELASTIC_RUN_ID": "test", "WORLD_SIZE": "2", "LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "1"}
    variables |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(find_free_port())}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    ranks = [
        subprocess.Popen([sys.executable, "-c", SLOW_LEADER], env=os.environ | variables | {"RANK": rank}, **options)
        for rank in "01"
    ]
    try:
        leader_output, follower_output = (process.communicate(timeout=120)[0] for process in ranks)
    finally:
        for process in ranks:
            process.kill()
    assert "['job']" in follower_output and "lost its connection to another rank" in leader_output
