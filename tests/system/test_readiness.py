"""What a server says of itself is true, and a full disk can be emptied through it."""

import os
import time
from pathlib import Path

import psycopg
import pytest

from densitas_service.registry import Registry
from densitas_service.settings import Settings
from densitas_service.storage.setup import prepare
from tests.fits import QUICK, ask, files_of, rows, start_endless
from tests.harness import Server, Worker, until
from tests.system.parts import fill

pytestmark = pytest.mark.system

BODY = {"data": rows().tolist(), **QUICK}
LATEST_QUERY = (
    "SELECT max(query_start) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
)


@pytest.mark.parametrize("restart", [False, True])
def test_a_full_disk_is_reported_and_can_be_emptied(small_disk, restart):
    with Server(small_disk) as server:
        models = [server.fit(rows(seed), **QUICK)["id"] for seed in range(40)]
        server.http.put("/aliases/live", json={"model_id": models[0]}).raise_for_status()
        running = start_endless(server)
        assert server.unready() == ""
        fill(small_disk)
        if restart:
            server.stop()
            server.start()
            fill(small_disk)
        assert "full" in server.unready()
        assert ask(server, "live").status_code == 200
        assert server.http.delete("/aliases/live").status_code == 204
        assert server.http.post(f"/models/{running}/cancel").status_code == 200
        for model_id in models:
            assert server.http.post("/models", json=BODY).status_code == 503
            fill(small_disk)  # another program takes whatever is freed
            assert server.http.delete(f"/models/{model_id}").status_code == 204
            assert files_of(server, model_id) == []
        (small_disk / "filler").unlink()
        assert server.unready() == ""
        server.fit(rows(), **QUICK)


def test_a_disk_that_fills_while_no_process_is_connected_is_still_read_and_emptied(small_disk):
    with Server(small_disk) as server:
        models = [server.fit(rows(seed), **QUICK)["id"] for seed in range(8)]
    settings = Settings(data_dir=small_disk)
    prepare(settings)
    for model_id in models:
        assert not list(small_disk.glob("*-shm"))  # as between a start's set-up and its first request
        fill(small_disk)
        registry = Registry(settings)
        assert registry.loader.model(model_id).id == model_id
        fill(small_disk)
        registry.delete(model_id)
        assert files_of(server, model_id) == []
        registry.stores.engine.dispose()


def test_a_full_storage_folder_is_reported(tmp_path, small_disk):
    with Server(tmp_path, storage_url=small_disk.as_uri()) as server:
        model_id = server.fit(rows(), **QUICK)["id"]
        fill(small_disk)
        assert "storage's disk is full" in server.unready()
        assert server.http.delete(f"/models/{model_id}").status_code == 204
        (small_disk / "filler").unlink()
        assert server.unready() == ""


def test_a_full_postgres_is_reported_and_takes_deletes(tmp_path, small_disk, postgres):
    url = postgres.new_database(small_disk)
    try:
        with Server(tmp_path, database_url=url) as server:
            model_id = server.fit(rows(), **QUICK)["id"]
            fill(small_disk)
            until(lambda: server.http.post("/models", json=BODY).status_code == 503, interval=0)
            assert "full" in server.unready()
            assert server.http.delete(f"/models/{model_id}").status_code == 204
            (small_disk / "filler").unlink()
            server.fit(rows(), **QUICK)
            assert server.unready() == ""
    finally:
        address, _, name = url.rpartition("/")
        with psycopg.connect(address, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
            connection.execute(f"DROP TABLESPACE {name}")


def test_a_cluster_is_ready_only_with_a_worker_and_a_storage_that_takes_writes(tmp_path, cluster, proxy):
    with Server(tmp_path, fit_workers=0, **cluster | proxy.settings) as server:
        until(lambda: "no worker" in server.unready(), 10, interval=0.2)
        with Worker(tmp_path, **cluster):
            assert server.unready() == ""
            proxy.refuses = lambda method, path: method == "PUT"
            assert server.http.post("/models", json=BODY).status_code == 503
            assert "storage" in server.unready()
            proxy.refuses = lambda method, path: False
            assert server.unready() == ""
        until(lambda: "no worker" in server.unready(), 10)


@pytest.mark.parametrize("kind", [Server, Worker])
def test_a_mistyped_database_is_refused_and_not_created(tmp_path, cluster, kind):
    typo = cluster["database_url"] + "x"
    with pytest.raises(AssertionError, match="does not exist"), kind(tmp_path, **cluster | {"database_url": typo}):
        pass
    with pytest.raises(psycopg.OperationalError, match="does not exist"):
        psycopg.connect(typo)


def test_an_idle_server_uses_under_a_hundredth_of_a_core(tmp_path, figure):
    def processor_seconds():
        stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in server.pids())
        return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")

    with Server(tmp_path, workers=1, fit_workers=2) as server:
        server.fit(rows(), **QUICK)
        time.sleep(3)
        before = processor_seconds()
        time.sleep(20)
        share = (processor_seconds() - before) / 20
        figure(f"idle: {share:.2%} of a core")
        assert share < 0.01


def test_an_idle_cluster_leaves_the_database_in_peace_yet_hears_of_each_change(tmp_path, cluster):
    with (
        Server(tmp_path, fit_workers=0, **cluster) as server,
        Server(tmp_path, **cluster) as other,
        psycopg.connect(cluster["database_url"], autocommit=True) as watcher,
    ):
        for _ in range(5):  # each wait is shorter than the polls that make up for a lost notice
            time.sleep(1.5)
            model = server.http.post("/models", json=BODY, headers={"Prefer": "wait=2"}).json()
            assert ask(other, model["id"]).status_code == 200
            server.http.delete(f"/models/{model['id']}")
            until(lambda: ask(other, model["id"]).status_code == 404, 2)  # noqa: B023

        time.sleep(2)
        busy, latest = 0, None
        for _ in range(250):
            time.sleep(0.02)
            before, latest = latest, watcher.execute(LATEST_QUERY).fetchone()
            busy += before != latest
        assert busy < 50
