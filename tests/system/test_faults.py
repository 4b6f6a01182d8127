"""A fault fails one fit with its reason, or refuses one request, and harms nothing else."""

import io
import json
import os
import signal
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest

from densitas_service.jobs.worker import MAX_RESTARTS
from tests.fits import ENDLESS, QUICK, ask, files_of, rows, start_endless, status
from tests.harness import Server, until
from tests.system.parts import fill

pytestmark = pytest.mark.system


def fitters(server):
    """The supervisor's children that run at a lower priority than it."""
    found, supervisor = [], server.process.pid
    for pid in server.pids():
        with suppress(OSError):
            parent = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
            if parent == supervisor and os.getpriority(os.PRIO_PROCESS, pid) > os.getpriority(os.PRIO_PROCESS, parent):
                found.append(pid)
    return found


def assert_fails_alone(server, model_id, reason):
    model = server.wait(model_id)
    assert model["status"] == "failed"
    assert reason in model["error"]
    assert reason in ask(server, model_id).json()["detail"]
    until(lambda: files_of(server, model_id) == [])
    assert ask(server, server.fit(rows(), **QUICK)["id"]).status_code == 200


def test_a_fit_past_its_time(tmp_path):
    with Server(tmp_path, max_fit_seconds=2) as server:
        assert_fails_alone(server, server.submit(**ENDLESS), "DENSITAS_MAX_FIT_SECONDS")


def test_a_fit_past_its_memory(tmp_path):
    with Server(tmp_path, max_fit_bytes=400 * 2**20) as server:
        hungry = server.submit(rows(n=8000, d=3), method="ame", params={"s": 1, "lambda": 0.1, "centres": 8000})
        assert_fails_alone(server, hungry, "out of memory")


def test_a_fitter_is_kept_after_a_small_fit_and_replaced_after_a_large_one(tmp_path):
    with Server(tmp_path, fit_workers=1) as server:
        server.fit(rows(), **QUICK)
        [fitter] = fitters(server)
        server.fit(rows(), **QUICK)
        assert fitters(server) == [fitter]
        large = io.BytesIO()
        np.save(large, rows(n=1_000_000, d=10))
        options = {"method": "mixture", "params": '{"components": 1}'}
        model = server.http.post("/models", content=large.getvalue(), params=options).json()
        assert server.wait(model["id"])["status"] == "ready"
        until(lambda: fitter not in server.pids(), 5)


def test_a_fit_that_the_kernel_keeps_killing(tmp_path):
    with Server(tmp_path, fit_workers=1) as server:
        model_id = start_endless(server)
        while status(server, model_id) == "running":
            for pid in fitters(server):
                assert Path(f"/proc/{pid}/oom_score_adj").read_text() == "1000\n"
                os.kill(pid, signal.SIGKILL)
            time.sleep(0.5)
        assert_fails_alone(server, model_id, "want of memory")


def test_a_fit_that_dbos_gives_up(tmp_path):
    with Server(tmp_path) as server:
        model_id = start_endless(server)
        server.kill()
        with closing(sqlite3.connect(tmp_path / "densitas.sqlite")) as database, database:
            database.execute("UPDATE workflow_status SET recovery_attempts = ?", [MAX_RESTARTS + 1])
        server.start()
        assert_fails_alone(server, model_id, "interrupted")


def test_a_cancel_kills_the_fit_within_a_second(tmp_path, figure):
    with Server(tmp_path, fit_workers=1) as server:
        model_id = start_endless(server)
        [fitter] = fitters(server)
        start = time.monotonic()
        server.http.post(f"/models/{model_id}/cancel")
        until(lambda: fitter not in server.pids(), 1, interval=0.005)
        figure(f"the fit's process was gone {time.monotonic() - start:.2f} s after the cancel")


def test_a_full_disk_refuses_new_fits_and_loses_no_accepted_one(small_disk):
    with Server(small_disk, fit_workers=1) as server:
        ready = server.fit(rows(), **QUICK)["id"]
        start_endless(server)
        queued = [server.submit(rows(seed), **QUICK) for seed in range(3)]
        server.stop()
        server.settings["max_fit_seconds"] = 3  # so that the queue moves on while the disk is full
        server.start()
        fill(small_disk)
        refusal = server.http.post("/models", json={"data": rows().tolist(), **QUICK})
        assert refusal.status_code == 503
        assert "full" in refusal.json()["detail"]
        time.sleep(8)
        assert ask(server, ready).status_code == 200
        (small_disk / "filler").unlink()
        assert [server.wait(model_id)["status"] for model_id in queued] == ["ready"] * 3
        server.fit(rows(), **QUICK)


def test_a_corrupt_artifact_gives_an_error_and_can_be_restored(tmp_path):
    with Server(tmp_path) as server:
        model_id = server.fit(rows(), **QUICK)["id"]
        [path] = tmp_path.glob("models/*/*.joblib")
        whole = path.read_bytes()
        path.write_bytes(whole[:2000] + bytes([whole[2000] ^ 1]) + whole[2001:])
        for response in (ask(server, model_id), server.http.get(f"/models/{model_id}/artifact")):
            assert response.is_error
            assert response.status_code != 500
            assert "damaged" in response.json()["detail"]
        path.write_bytes(whole)
        assert ask(server, model_id).status_code == 200


def test_sigterm_finishes_the_requests_in_hand_and_leaves_no_orphan(tmp_path):
    with Server(tmp_path, workers=2) as server, ThreadPoolExecutor(1) as pool:
        ready = server.fit(rows(), **QUICK)["id"]
        waiting = pool.submit(server.wait, start_endless(server))
        body = json.dumps({"points": [[0, 0]]})
        head = f"POST /models/{ready}/density HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        address = ("127.0.0.1", int(server.settings["port"]))
        with socket.create_connection(address) as slow:
            slow.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body[:5]}".encode())
            time.sleep(0.5)
            server.process.terminate()
            assert waiting.result(10)["status"] == "running"
            time.sleep(1)
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(address)
            slow.sendall(body[5:].encode())
            assert slow.recv(4096).startswith(b"HTTP/1.1 200")
        assert server.process.wait(10) == 0
        assert server.pids() == []
