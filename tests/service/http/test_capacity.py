"""Overload is arranged here by holding work back, around the real layers, so that no test depends on timing."""

import asyncio
import sys
import threading

import httpx
import numpy as np
import pytest
from fastapi import Request

from densitas_service.http import bodies
from densitas_service.http.app import create_app
from densitas_service.settings import Settings
from tests.harness import Server
from tests.service.http.helpers import answer, detail

MEGABYTE = b"0" * 2**20


@pytest.fixture
def held():
    """An app whose /work does not end until `release` is set, and whose /now does."""
    interval = sys.getswitchinterval()
    app = create_app(Settings(), registry=None)
    app.state.release = threading.Event()
    app.state.order = []
    app.state.capacity = capacity = app.state.context.capacity

    @app.post("/steps")
    async def steps(request: Request):
        await capacity.step(request, 1.0, app.state.release.wait)
        app.state.order.append("first")
        await capacity.run(request, 1.0, app.state.order.append, "second")

    @app.post("/{when}")
    async def work(request: Request, when: str, seconds: float = 1.0):
        await bodies.receive_body(request)
        return await capacity.run(request, seconds, app.state.release.wait if when == "work" else bool)

    app.state.client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
    yield app.state
    app.state.release.set()
    sys.setswitchinterval(interval)


async def started(held, count, path, **request):
    count_before = held.capacity.open_requests
    tasks = [asyncio.create_task(held.client.post(path, **request)) for _ in range(count)]
    while held.capacity.open_requests + sum(task.done() for task in tasks) < count_before + count:
        await asyncio.sleep(0.001)
    return tasks


def test_a_full_lane_sheds_its_own_work_and_holds_up_no_other(held):
    async def overload():
        tasks = await started(held, held.capacity.lanes[-1].free_places, "/work?seconds=100")
        shed = await held.client.post("/work?seconds=100")
        assert "busy" in detail(shed, 503)
        assert shed.headers["retry-after"] == "1"
        for seconds in (0, 0.01, 1):
            answer(await held.client.post(f"/now?seconds={seconds}"))
        held.release.set()
        assert {response.status_code for response in await asyncio.gather(*tasks)} == {200}
        answer(await held.client.post("/work?seconds=100"))

    asyncio.run(overload())


def test_a_request_that_has_begun_is_finished_before_those_in_line(held):
    async def overload():
        places = held.capacity.lanes[1].free_places
        tasks = await started(held, places, "/steps")
        held.release.set()
        assert {response.status_code for response in await asyncio.gather(*tasks)} == {200}
        assert held.capacity.lanes[1].free_places == places
        assert "second" in held.order[:3]  # the lane has two threads

    asyncio.run(overload())


def test_large_bodies_share_a_budget_but_for_the_largest_and_small_ones_need_none(held):
    async def overload():
        held.capacity.budget = 5 * 2**20
        tasks = await started(held, 1, "/work", content=10 * MEGABYTE)
        answer(await held.client.post("/now", content=MEGABYTE))
        tasks += await started(held, 1, "/work", content=MEGABYTE)
        detail(await held.client.post("/now?seconds=0", content=MEGABYTE), 503)
        answer(await held.client.post("/now?seconds=0", content=b"[1, 2]"))
        held.release.set()
        assert [response.status_code for response in await asyncio.gather(*tasks)] == [200, 200]
        assert not held.capacity.held

    asyncio.run(overload())


def test_a_request_that_the_machine_could_never_hold_is_past_a_limit(held):
    held.capacity.most_bytes = 2**20
    assert "memory" in detail(asyncio.run(held.client.post("/now", content=MEGABYTE)), 413)


def test_probes_are_answered_while_other_requests_are_shed(held):
    held.capacity.open_requests = 10**6
    detail(asyncio.run(held.client.post("/now")), 503)
    answer(asyncio.run(held.client.get("/healthz")))


def test_an_upload_that_stalls_is_ended_and_gives_back_its_memory(held, monkeypatch):
    async def stalling():
        yield MEGABYTE
        await asyncio.Event().wait()

    monkeypatch.setattr(bodies, "STALL_SECONDS", 0.01)
    detail(asyncio.run(held.client.post("/now", content=stalling())), 408)
    assert not held.capacity.held


def test_a_question_that_would_run_too_long_is_refused_at_once(tmp_path):
    rows = np.random.default_rng(0).normal(size=(3000, 3))
    with Server(tmp_path, max_query_seconds=0.01) as server:
        path = f"/models/{server.fit(rows, method='kde', params={'bandwidth': 1})['id']}/score"
        answer(server.http.post(path, json={"points": rows[:5].tolist()}))
        assert "DENSITAS_MAX_QUERY_SECONDS" in detail(server.http.post(path, json={"points": rows.tolist()}), 413)
