"""A data folder of format 2.

It holds a model of a mixed table and its retrained successor, behind an alias that was rolled back once; an exposed
kde that was posted with an idempotency key; a failed, a cancelled and a queued fit; and files that are due to go.
"""

import pytest

from tests.fits import ask, files_of, quick_log_density, rows
from tests.harness import Server
from tests.service.storage.helpers import unpack_format


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format_2")
    recorded = unpack_format(2, folder)
    with Server(folder, api_key="full", query_key="query") as server:
        yield server, recorded


def as_recorded(now, then):
    """`now` without the members that later releases have added."""
    if isinstance(then, dict):
        return {name: as_recorded(now[name], member) for name, member in then.items()} if then else now
    if isinstance(then, list):
        return [as_recorded(*pair) for pair in zip(now, then, strict=True)]
    return now


def test_its_models_and_aliases_read_as_they_did(opened):
    server, recorded = opened
    for route, key in (("models", "id"), ("aliases", "name")):
        for then in recorded[route]:
            assert as_recorded(server.http.get(f"/{route}/{then[key]}").json(), then) == then
    found = server.http.get("/models", params={"search": "ZÜRICH fare week"}).json()["items"]
    assert [model["label"] for model in found] == ["Rides, week 2", "Rides, week 1"]


def test_its_models_answer_as_they_did_even_to_the_query_key(opened):
    server, recorded = opened
    for then in recorded["answers"]:
        path, points = f"/models/{then['model_id']}/density", {"points": then["points"]}
        answer = server.http.post(path, json=points, headers={"Authorization": "Bearer query"})
        assert answer.json()["log_density"] == pytest.approx(then["log_density"], abs=1e-6)


def test_a_retry_gets_the_model_that_its_key_made(opened):
    server, recorded = opened
    retry = server.http.post("/models", json=recorded["keyed_request"], headers={"Idempotency-Key": "once"})
    assert retry.json()["id"] == server.http.get("/aliases/kde").json()["model_id"]


def test_its_queued_fit_runs_and_its_leftovers_go(opened):
    server, recorded = opened
    assert server.wait(recorded["queued"])["status"] == "ready"
    assert ask(server, recorded["queued"]).json()["log_density"] == pytest.approx([quick_log_density(rows())])
    assert files_of(server, recorded["deleted"]) == []
    for model in recorded["models"]:
        assert [path.suffix for path in files_of(server, model["id"])] == [".joblib"] * (model["status"] == "ready")
