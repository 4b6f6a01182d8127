"""A process that stops at the worst moment, holding the database's locks, delays the others by seconds."""

import os
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg
import pytest

from tests.fits import QUICK, rows
from tests.harness import Server, Worker, until

pytestmark = pytest.mark.system

BODY = {"data": rows().tolist(), **QUICK}


@contextmanager
def freezing_at(counter, group, cluster, waiters=1):
    """Hold a counter's lock until `group` waits for it, freeze the group, and then let it have the lock."""
    with psycopg.connect(cluster["database_url"]) as holder:
        holder.execute("UPDATE counters SET value = value WHERE name = %s", [counter])
        yield
        until(lambda: holder.execute("SELECT count(*) FROM pg_locks WHERE NOT granted").fetchone()[0] >= waiters)
        os.killpg(group.process.pid, signal.SIGSTOP)


@pytest.mark.parametrize("posts", [1, 6])
def test_a_server_frozen_inside_posts_does_not_block_the_others(tmp_path, cluster, figure, posts):
    with (
        ThreadPoolExecutor(posts) as pool,
        Server(tmp_path, fit_workers=0, **cluster) as frozen,
        Server(tmp_path, **cluster) as other,
    ):
        with freezing_at("accepted", frozen, cluster, posts):
            calls = [pool.submit(frozen.http.post, "/models", json=BODY) for _ in range(posts)]
        start = time.monotonic()
        accepted = until(lambda: other.http.post("/models", json=BODY, timeout=20).json().get("id"), 20)
        figure(f"a fit was accepted {time.monotonic() - start:.1f} s after a server froze in {posts} POSTs")
        assert other.wait(accepted)["status"] == "ready"

        os.killpg(frozen.process.pid, signal.SIGCONT)
        statuses = [call.result().status_code for call in calls]  # those that were still in line may go through
        assert {503} <= set(statuses) <= {202, 503}
        assert len(other.http.get("/models").json()["items"]) == 1 + statuses.count(202)
        frozen.fit(rows(), **QUICK)


def test_a_worker_frozen_as_it_ends_a_fit_does_not_block_the_others(tmp_path, cluster, s3, figure):
    with Server(tmp_path, fit_workers=0, **cluster) as server, Worker(tmp_path, **cluster) as frozen:
        with freezing_at("ready", frozen, cluster):
            model_id = server.submit(rows(), **QUICK)
        with Worker(tmp_path, **cluster):
            until(lambda: server.http.get(f"/models/{model_id}").json()["status"] == "ready", 20)
            server.fit(rows(), **QUICK)
            os.killpg(frozen.process.pid, signal.SIGCONT)
            until(lambda: len(s3.store(cluster["storage_url"]).list().collect()) == 3, 20)  # with the folder's marker
            assert server.http.get(f"/models/{model_id}/artifact").status_code == 200


def test_a_frozen_worker_on_sqlite_is_reported_and_replaced(tmp_path):
    with Server(tmp_path) as server:
        server.fit(rows(), **QUICK)
        [worker] = [event["pid"] for event in server.events("worker ready")]

        def frozen_in_a_write():
            os.kill(worker, signal.SIGCONT)
            time.sleep(0.001)
            os.kill(worker, signal.SIGSTOP)
            time.sleep(0.02)
            with closing(sqlite3.connect(tmp_path / "densitas.sqlite", timeout=0.1)) as database:
                try:
                    database.execute("BEGIN IMMEDIATE")
                except sqlite3.OperationalError:
                    return True
            server.submit(rows(), **QUICK)

        until(frozen_in_a_write, interval=0)
        until(lambda: "no worker" in server.unready(), 9, interval=0.2)
        server.fit(rows(), **QUICK)
        until(lambda: not server.unready(), 10)
