"""Builds on a real Ray cluster of two nodes, both on loopback."""

import contextlib
import socket
import subprocess
import sys
import time

import psutil
import pytest
from ray.cluster_utils import Cluster

from explorer.dataset.folder import DataSetFolder
from explorer.models.recognition.recognizer import BUILT_IN
from tests.test_build import contents


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # Ray's switch for keeping to loopback.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    # Even with usage reports off, this server asks cloud metadata addresses where it runs. Builds do not need it.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *arguments, **options: None)
    node = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 100_000_000, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    cluster.add_node(**node)
    yield cluster
    cluster.shutdown()


def kill_a_busy_worker(cluster):
    for node in cluster.list_all_nodes():
        for worker in psutil.Process(node.all_processes["raylet"][0].process.pid).children():
            with contextlib.suppress(psutil.NoSuchProcess):
                if "ray::_on_a_node" in "".join(worker.cmdline()):
                    worker.kill()
                    return True
    return False


def test_a_cluster_that_loses_a_worker_makes_the_same_data_set(cluster, built, recipe_file, tmp_path):
    folder, killed = DataSetFolder(tmp_path / "on-ray"), False
    options = ["--recipe", recipe_file, "--recognizer", BUILT_IN, "--ray", cluster.address]
    with subprocess.Popen([sys.executable, "-m", "explorer", "build", folder.path, *options]) as build:
        while build.poll() is None and not killed:
            killed = any(folder.work.glob("candidates/*.npz")) and kill_a_busy_worker(cluster)
            time.sleep(0.02)
    assert killed and build.returncode == 0 and contents(folder) == contents(built)


def test_a_cluster_that_is_not_there_is_refused_and_nothing_is_written(run, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        silent = f"127.0.0.1:{closed.getsockname()[1]}"
        for address, cause in ((silent, "No Ray cluster answers"), ("127.0.0.1", "HOST:PORT"), ("[", "HOST:PORT")):
            status, _, error = run("build", tmp_path / "out", "--ray", address, "--recognizer", BUILT_IN)
            assert status == 1 and cause in error
    assert not (tmp_path / "out").exists()
