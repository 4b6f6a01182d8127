import os
import signal
import socket
import subprocess
import sys

import pytest

from densitas_service.errors import StartupError
from densitas_service.server import work
from densitas_service.server.api import bind
from densitas_service.settings import Settings
from tests.fits import QUICK, ask, quick_log_density, rows, start_endless, status
from tests.harness import Server, environment, until


@pytest.mark.system
def test_a_killed_server_leaves_no_orphan_and_loses_nothing_and_ctrl_c_stops_the_next(tmp_path):
    with Server(tmp_path, "--workers", 2, fit_workers=1) as server:
        ready = server.fit(rows(), **QUICK)["id"]
        answer = ask(server, ready).json()
        running, queued = start_endless(server), server.submit(rows(1), **QUICK)
        server.stop(signal.SIGKILL)
        until(lambda: not server.pids(), 10)

        server.start()
        assert ask(server, ready).json() == answer
        assert status(server, running) in ("running", "queued")
        server.http.post(f"/models/{running}/cancel")
        assert server.wait(queued)["status"] == "ready"
        assert ask(server, queued).json()["log_density"] == pytest.approx([quick_log_density(rows(1))])

        start_endless(server)
        os.killpg(server.process.pid, signal.SIGINT)
        assert server.process.wait(15) == 0
        assert server.pids() == []
        assert all(line.startswith("{") and '"level":"error"' not in line for line in server.log().splitlines())


@pytest.mark.system
def test_what_is_written_in_an_open_folder_is_closed_to_other_users(tmp_path):
    data, storage = tmp_path / "data", tmp_path / "storage"
    data.mkdir(0o755)
    with Server(data, under=["sh", "-c", 'umask 002; exec "$@"', "sh"], storage_url=storage.as_uri()) as server:
        server.fit(rows(), **QUICK)
        files = [path for path in (*data.iterdir(), *storage.rglob("*")) if path.suffix in (".sqlite", ".joblib")]
        assert [path.stat().st_mode & 0o047 for path in files] == [0o040] * 2  # the group may still read them
        assert storage.stat().st_mode & 0o777 == 0o770


def test_a_port_in_use_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(StartupError, match="another --port"):
        bind(*taken.getsockname())


def test_a_lone_worker_needs_postgres(tmp_path):
    with pytest.raises(StartupError, match="DENSITAS_DATABASE_URL"):
        work(Settings(data_dir=tmp_path))


def test_native_thread_pools_follow_the_cpu_quota():
    program = """
from densitas_service.server import _follow_cpu_quota
_follow_cpu_quota()
import pyarrow, scipy.linalg, threadpoolctl
print({pyarrow.cpu_count()} | {pool["num_threads"] for pool in threadpoolctl.threadpool_info()})
"""
    variables = environment(LOKY_MAX_CPU_COUNT=1)  # joblib takes it as it does a container's quota
    variables.pop("OMP_NUM_THREADS", None)
    assert subprocess.check_output([sys.executable, "-c", program], env=variables, text=True) == "{1}\n"
