import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from tests.fits import QUICK, ask, quick_log_density, rows
from tests.harness import Server, until

pytestmark = pytest.mark.system


def move_an_alias_under_load(servers, figure):
    """Each move is to a new model, and the old one is deleted straight after."""
    first, done, truth = servers[0], threading.Event(), {}

    def move(seed):
        model_id = first.fit(rows(seed), **QUICK)["id"]
        truth[model_id] = quick_log_density(rows(seed))
        first.http.put("/aliases/live", json={"model_id": model_id}).raise_for_status()
        with httpx.Client(base_url=first.url, trust_env=False, verify=False) as new:  # it may reach another process
            assert new.post("/models/live/density", json={"points": [[0, 0]]}).json()["model_id"] == model_id
        return model_id

    def query(server):
        answers, deadline = [], time.monotonic() + 120
        while not done.is_set() and time.monotonic() < deadline:
            answers.append(ask(server, "live"))
        return answers

    old = move(0)
    with ThreadPoolExecutor(4) as pool:
        load = [pool.submit(query, servers[index % len(servers)]) for index in range(4)]
        try:
            for seed in range(1, 31):
                new = move(seed)
                assert first.http.delete(f"/models/{old}").status_code == 204
                old = new
        finally:
            done.set()
    responses = [response for future in load for response in future.result()]
    failures = [response.text for response in responses if response.status_code != 200]
    figure(f"{len(failures)} of {len(responses)} queries failed across 30 moves of their alias")
    assert failures == []
    for answer in map(httpx.Response.json, responses):
        assert answer["log_density"] == pytest.approx([truth[answer["model_id"]]])
    until(lambda: all(ask(server, "live").json()["model_id"] == old for server in servers), 5)


def test_an_alias_moves_with_no_failed_request(tmp_path, figure):
    with Server(tmp_path, workers=2) as server:
        move_an_alias_under_load([server], figure)


def test_an_alias_moves_with_no_failed_request_on_a_cluster(tmp_path, cluster, figure):
    with ExitStack() as stack:
        move_an_alias_under_load([stack.enter_context(Server(tmp_path, **cluster)) for _ in range(2)], figure)


def footprint(server):
    """The megabytes (shared pages counted once), open files and threads of all the server's processes."""
    time.sleep(1)
    megabytes = files = threads = 0
    for pid in server.pids():
        with suppress(OSError):
            megabytes += int(re.search(r"Pss_Anon: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) / 1024
            files += len(list(Path(f"/proc/{pid}/fd").iterdir()))
            threads += len(list(Path(f"/proc/{pid}/task").iterdir()))
    return megabytes, files, threads


def test_memory_stays_flat_over_fits_queries_and_deletes(tmp_path, figure):
    data, points = rows(n=5000, d=5).tolist(), rows(1, n=200, d=5).tolist()  # 200 kB a model
    with Server(tmp_path) as server:

        def soak(cycles):
            for _ in range(cycles):
                model_id = server.fit(data, **QUICK)["id"]
                for question in ("density", "score", "outliers"):
                    server.http.post(f"/models/{model_id}/{question}", json={"points": points}).raise_for_status()
                server.http.delete(f"/models/{model_id}").raise_for_status()
            return footprint(server)

        before, after = soak(100), soak(300)
        figure(f"memory was {before[0]:.0f} MB after 100 cycles, and {after[0]:.0f} MB after 300 more")
        assert after[0] - before[0] < 15  # keeping every model would add 60
        assert after[1] - before[1] < 10
        assert after[2] - before[2] < 10
        assert list(tmp_path.glob("models/*/*.*")) == []
