"""Once a fit has its 202 it ends ready, whatever is killed and when."""

import os
import random
import signal
import time
from contextlib import ExitStack, suppress

import httpx
import pytest

from tests.fits import ask, quick_log_density, rows
from tests.harness import Server, Worker, until

pytestmark = pytest.mark.system

FITS, KILLS = 100, 25
# Long enough for kills to land in it. The grid is in effect one bandwidth, so the right answer is known.
SEARCH = {"method": "kde", "params": {"bandwidth": [0.5 + index * 1e-12 for index in range(30)]}}


def data(index):
    return rows(index, n=2000, d=3)


def post(server, index):
    """As a careful client would: again with the same key, until it is accepted."""

    def accepted():
        with suppress(httpx.TransportError):
            body = {"data": data(index).tolist(), **SEARCH}
            response = server.http.post("/models", json=body, headers={"Idempotency-Key": str(index)})
            assert response.status_code in (202, 503), response.text
            return response.json().get("id")

    return until(accepted)


def kill_something(group, rng):
    """The whole group, its supervisor alone, or some of its children."""
    children = [pid for pid in group.pids() if pid != group.process.pid]
    kind = rng.choice(["all", "supervisor", "children", "children"])
    if kind == "children" and children:
        for pid in rng.sample(children, rng.randint(1, len(children))):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return
    group.kill() if kind == "all" else group.stop(signal.SIGKILL)
    until(lambda: not group.pids(), 10)
    group.start()


def fit_through_kills(server, groups, figure):
    rng, ids = random.Random(0), []
    for kill in range(KILLS):
        ids += [post(server, index) for index in range(kill * FITS // KILLS, (kill + 1) * FITS // KILLS)]
        time.sleep(rng.uniform(0, 0.3))
        kill_something(rng.choice(groups), rng)
    assert [post(server, index) for index in range(FITS)] == ids

    statuses = [server.wait(model_id)["status"] for model_id in ids]
    repeats = (
        sum(len(group.events("fit started")) + len(group.events("a fit's process died")) for group in groups) - FITS
    )
    figure(f"{statuses.count('ready')} of {FITS} fits ready across {KILLS} kills, which caused {repeats} reruns")
    assert statuses == ["ready"] * FITS
    assert repeats > 0
    assert len(server.http.get("/models", params={"limit": 2 * FITS}).json()["items"]) == FITS
    for index, model_id in enumerate(ids):
        answer = ask(server, model_id, d=3).json()["log_density"]
        assert answer == pytest.approx([quick_log_density(data(index))], abs=1e-7)


def test_embedded(tmp_path, figure):
    with Server(tmp_path) as server:
        fit_through_kills(server, [server], figure)
        server.kill()
        server.start()
        assert [path.suffix for path in tmp_path.glob("models/*/*.*")] == [".joblib"] * FITS


def test_cluster(tmp_path, cluster, figure):
    with ExitStack() as stack:
        server = stack.enter_context(Server(tmp_path, fit_workers=0, **cluster))
        workers = [stack.enter_context(Worker(tmp_path, **cluster)) for _ in range(2)]
        fit_through_kills(server, [server, *workers], figure)
