import asyncio
import sys
from types import SimpleNamespace

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from densitas_service.http.app import create_app
from densitas_service.settings import Settings
from tests.harness import until
from tests.service.http.helpers import answer, detail


def test_a_request_keeps_its_callers_id_unless_that_is_unfit_for_a_log(server):
    def echoed(sent):
        return server.http.get("/healthz", headers={"X-Request-Id": sent}).headers["x-request-id"]

    assert echoed("trace-17") == "trace-17"
    assert len({echoed('a "b"'), echoed('a "b"'), 'a "b"'}) == 3


def test_the_log_has_each_request_but_no_key_and_no_value(guarded, guarded_kde):
    path = f"/models/{guarded_kde}/density"
    answer(guarded.http.post(f"{path}?given=b:-1.234567", json=[7.654321], headers={"X-Request-Id": "good"}))
    refused = guarded.http.post(path, json=[["private", 1]], headers={"X-Request-Id": "bad"})
    assert "private" in detail(refused, 422)
    guarded.http.get(
        "/full-secret?key=full-secret", headers={"Authorization": "Bearer near-secret", "X-Request-Id": "z"}
    )

    def logged():
        entries = {entry["request_id"]: entry for entry in guarded.events("request")}
        return entries if {"good", "bad", "z"} <= entries.keys() else None

    expected = {"method": "POST", "route": "/models/{id}/density", "status": 200, "model_id": guarded_kde}
    assert expected.items() <= until(logged)["good"].items()
    for private in ("secret", "private", "1.234567", "7.654321"):
        assert private not in guarded.log()


def test_metrics_count_the_requests_of_every_process(guarded):
    def counts():
        families = text_string_to_metric_families(guarded.http.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.labels.get("route") == "/v2"]
        names = ("densitas_http_requests_total", "densitas_http_request_duration_seconds_count")
        return [sum(sample.value for sample in samples if sample.name == name) for name in names]

    def served_by_both():
        for _ in range(5):
            answer(guarded.http.get("/v2", headers={"Connection": "close", "X-Request-Id": "counted"}))
            sent.append(1)
        return len({entry["pid"] for entry in guarded.events("request") if entry["request_id"] == "counted"}) == 2

    [before, _], sent = counts(), []
    until(served_by_both)
    assert until(lambda: counts() == [before + len(sent)] * 2, seconds=10)
    assert "densitas_models{" in guarded.http.get("/metrics").text


@pytest.mark.parametrize("path", ["/models/any", "/models/any/modes"], ids=["through FastAPI", "by the shortcut"])
def test_a_bug_is_a_problem_that_shows_nothing_of_its_cause(caplog, monkeypatch, path):
    def broken(name):
        raise RuntimeError("a private value")

    monkeypatch.setattr(sys, "setswitchinterval", lambda seconds: None)  # the app would set this process's
    app = create_app(Settings(), SimpleNamespace(get=broken, cached=broken))

    async def get():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return await client.get(f"http://localhost{path}")

    response = asyncio.run(get())
    assert "private" not in detail(response, 500)
    [failure] = [record for record in caplog.records if record.exc_info]
    assert (failure.request_id, failure.exc_info[0]) == (response.headers["x-request-id"], RuntimeError)
