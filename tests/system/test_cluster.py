import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.fits import QUICK, ask, quick_log_density, rows, start_endless
from tests.harness import Server, Worker, until

pytestmark = pytest.mark.system


def runs(worker, model_id):
    return sum(event["model_id"] == model_id for event in worker.events("fit started"))


def test_machines_may_all_start_at_once_on_a_new_database(tmp_path, cluster, s3):
    with ExitStack() as stack, ThreadPoolExecutor(3) as pool:
        servers = list(pool.map(stack.enter_context, [Server(tmp_path, **cluster) for _ in range(3)]))
        body, headers = {"data": rows().tolist(), **QUICK}, {"Idempotency-Key": "k", "Prefer": "wait=60"}
        answers = pool.map(lambda server: server.http.post("/models", json=body, headers=headers).json(), servers)
        [model_id] = {answer["id"] for answer in answers}
        for server in servers:
            assert ask(server, model_id).json()["log_density"] == pytest.approx([quick_log_density(rows())])
        assert servers[0].http.get("/models/%00").status_code == 404

        assert servers[0].http.delete(f"/models/{model_id}").status_code == 204
        assert ask(servers[0], model_id).status_code == 404
        until(lambda: all(ask(server, model_id).status_code == 404 for server in servers), 5)
        until(lambda: len(s3.store(cluster["storage_url"]).list().collect()) == 1, 5)  # the folder's marker
        assert list(tmp_path.iterdir()) == []


def test_a_change_of_expose_rows_reaches_another_servers_cache(tmp_path, cluster):
    keys, query = {"api_key": "full", "query_key": "query"}, {"Authorization": "Bearer query"}
    with Server(tmp_path, **keys, **cluster) as server, Server(tmp_path, fit_workers=0, **keys, **cluster) as other:
        path = "/models/" + server.fit(rows(), label="nul\0", **QUICK)["id"]
        for expose_rows, expected in [(True, 200), (False, 403)] * 2:
            server.http.patch(path, json={"expose_rows": expose_rows}).raise_for_status()
            until(lambda: other.http.get(f"{path}/metrics", headers=query).status_code == expected, 3)  # noqa: B023
        assert len(other.http.get("/models", params={"search": "NUL\0"}).json()["items"]) == 1


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_frozen_workers_fit_is_taken_over(tmp_path, cluster, figure, how):
    with Server(tmp_path, fit_workers=0, **cluster) as server, Worker(tmp_path, **cluster) as first:
        model_id = start_endless(server)
        with Worker(tmp_path, **cluster) as second:
            time.sleep(2)
            assert runs(second, model_id) == 0
            os.killpg(first.process.pid, how)
            start = time.monotonic()
            until(lambda: runs(second, model_id), 10)
            figure(f"taken over {time.monotonic() - start:.1f} s after {how.name}")
            if how == signal.SIGSTOP:  # thawed, it finds its lock gone and starts afresh
                os.killpg(first.process.pid, signal.SIGCONT)
                until(lambda: len(first.events("worker ready")) == 2)


def test_the_cluster_rides_out_a_postgres_crash(tmp_path, cluster, postgres):
    with Server(tmp_path, fit_workers=0, **cluster) as server, Worker(tmp_path, fit_workers=1, **cluster) as worker:
        ready = server.fit(rows(), **QUICK)["id"]
        answer = ask(server, ready).json()
        running, queued = start_endless(server), server.submit(rows(), **QUICK)
        postgres.crash()
        try:
            time.sleep(3)
            assert ask(server, ready).json() == answer
            assert server.http.get("/healthz").status_code == 200
            assert server.http.get("/readyz").status_code == 503
            assert server.http.post("/models", json={"data": rows().tolist()}).status_code == 503
            assert "densitas_database_up 0" in server.http.get("/metrics").text
        finally:
            postgres.start()
        until(lambda: runs(worker, running) == 2)
        assert server.http.post(f"/models/{running}/cancel").status_code == 200
        assert server.wait(queued)["status"] == "ready"
        server.fit(rows(), **QUICK)


def test_a_fit_waits_out_a_storage_outage(tmp_path, cluster, s3):
    with Server(tmp_path, fit_workers=1, **cluster) as server:
        running, queued = start_endless(server), server.submit(rows(), **QUICK)
        s3.stop()
        try:
            assert server.http.post("/models", json={"data": rows().tolist()}).status_code == 503
            assert server.http.post(f"/models/{running}/cancel").status_code == 200
            until(lambda: runs(server, queued))
            time.sleep(3)
        finally:
            s3.start()
        assert server.wait(queued)["status"] == "ready"


def test_a_worker_with_another_storage_is_turned_away(tmp_path, cluster):
    with Server(tmp_path, **cluster), pytest.raises(AssertionError, match="same DENSITAS_STORAGE_URL"):
        Worker(tmp_path, database_url=cluster["database_url"]).__enter__()
