"""Backups of running services, restored elsewhere."""

import sqlite3
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.fits import QUICK, ask, quick_log_density, rows, start_endless, status
from tests.harness import Server, command

pytestmark = pytest.mark.system


def churn(server, done):
    """Fit a model, move the alias to it, and delete the last one, again and again. Returns how often."""
    previous, rounds = None, 0
    while not done.is_set():
        model_id = server.fit(rows(1), **QUICK)["id"]
        server.http.put("/aliases/moving", json={"model_id": model_id}).raise_for_status()
        if previous:
            server.http.delete(f"/models/{previous}").raise_for_status()
        previous, rounds = model_id, rounds + 1
    return rounds


def assert_whole(server, kept, running):
    assert status(server, running) in ("queued", "running")
    server.http.post(f"/models/{running}/cancel")
    others = {model["id"] for model in server.http.get("/models").json()["items"]} - {*kept, running}
    assert all(server.wait(model_id)["status"] == "ready" for model_id in others)
    for name in [*kept, *others, "moving"]:
        expected = quick_log_density(rows(0 if name in kept else 1))
        assert ask(server, name).json()["log_density"] == pytest.approx([expected])
    server.fit(rows(), **QUICK)


@pytest.mark.parametrize("kind", ["embedded", "cluster"])
def test_a_busy_service_is_backed_up_whole_and_restored_to_a_folder_and_a_cluster(tmp_path, cluster, postgres, kind):
    live, backup, done = cluster if kind == "cluster" else {}, tmp_path / "backup", threading.Event()
    with Server(tmp_path / "live", **live) as server, ThreadPoolExecutor(1) as pool:
        kept, running = [server.fit(rows(), **QUICK)["id"] for _ in range(20)], start_endless(server)
        rounds = pool.submit(churn, server, done)
        result = command("backup", backup, data_dir=server.data_dir, **live)
        done.set()
        assert result.returncode == 0, result.stderr
        assert rounds.result() > 1
        assert [path for path in (backup, *backup.rglob("*")) if path.stat().st_mode & 0o077] == []

        # Into the live service's own bucket and prefix, which must not suffer from it.
        second = cluster | {"database_url": postgres.new_database()}
        result = command("restore", backup, data_dir=tmp_path / "second", **second)
        assert result.returncode == 0, result.stderr
        assert "in use" in command("restore", backup, data_dir=tmp_path / "second", **second).stderr
        for restored in (Server(tmp_path / "second", **second), Server(backup)):
            with restored:
                assert_whole(restored, kept, running)
                for model_id in kept:
                    assert restored.http.delete(f"/models/{model_id}").status_code == 204
        assert_whole(server, kept, running)


def test_a_drill_on_a_copy_of_the_database_spares_the_live_storage(tmp_path, s3):
    storage = {"storage_url": f"s3://models/{uuid.uuid4().hex}", **s3.settings}
    (tmp_path / "copy").mkdir()
    with Server(tmp_path / "live", fit_workers=1, **storage) as server:
        running, ends_later = start_endless(server), server.submit(rows(), **QUICK)
        with (
            closing(sqlite3.connect(tmp_path / "live/densitas.sqlite")) as live,
            closing(sqlite3.connect(tmp_path / "copy/densitas.sqlite")) as copy,
        ):
            live.backup(copy)
        server.http.post(f"/models/{running}/cancel")
        newer = server.fit(rows(), **QUICK)["id"]
        running, queued = start_endless(server), server.submit(rows(), **QUICK)

        for _ in range(2):
            with Server(tmp_path / "copy", **storage) as drill:
                assert drill.wait(ends_later)["status"] == "failed"
        server.http.post(f"/models/{running}/cancel")
        assert server.wait(queued)["status"] == "ready"
        for model_id in (ends_later, newer):
            assert server.http.get(f"/models/{model_id}/artifact").status_code == 200
