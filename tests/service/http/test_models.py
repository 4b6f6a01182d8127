import uuid

import numpy as np
import pytest

import densitas
from tests.fits import QUICK
from tests.service.http.helpers import answer, csv, detail


def test_a_fit_is_accepted_with_its_location_and_what_was_read(server):
    data = {"a": [1.0, 2.5, None, 4.0], "b": [3.0, 1.0, 2.0, 8.0], "note": ["w", "x", "y", "z"]}
    response = server.http.post("/models", json={"data": data, **QUICK})
    model = response.json()
    assert response.status_code == 202
    assert response.headers["location"] == f"/models/{model['id']}"
    assert (model["rows"], model["rows_dropped"], model["method"]) == (3, 1, "kde")
    assert [(column["name"], column["max"]) for column in model["columns"]] == [("a", 4.0), ("b", 8.0)]
    assert [column["name"] for column in model["ignored_columns"]] == ["note"]


@pytest.mark.parametrize("prefer", ["wait=60", "respond-async, WAIT = 60", "wait=" + "9" * 400])
def test_prefer_wait_holds_the_answer_until_the_model_is_ready(server, rows, prefer):
    response = server.http.post("/models", json={"data": rows.tolist(), **QUICK}, headers={"Prefer": prefer})
    assert (response.status_code, response.json()["status"]) == (201, "ready")
    assert response.json()["progress"]["fraction"] == 1


def test_an_unfinished_fit_outlasts_a_wait_refuses_questions_and_can_be_cancelled(server, unfinished):
    path = f"/models/{unfinished}"
    for prefer in ("wait=0.05", "wait=soon", "wait=-1"):
        assert answer(server.http.get(path, headers={"Prefer": prefer}))["status"] in ("queued", "running")
    assert unfinished in detail(server.http.post(f"{path}/density", json={"points": [0] * 6}), 409)
    detail(server.http.get(f"{path}/artifact"), 409)
    detail(server.http.get(f"/v2{path}/ready"), 409)
    assert answer(server.http.post(f"{path}/cancel"))["status"] == "cancelled"
    assert "cancelled" in detail(server.http.get(f"{path}/metrics"), 409)


def test_a_retry_with_an_idempotency_key_gives_the_same_model_whatever_the_multipart_boundary(server, rows):
    def post(table):
        return server.http.post("/models?method=kde&params.bandwidth=1", files={"file": csv(table)}, headers=key)

    key = {"Idempotency-Key": str(uuid.uuid4())}
    assert post(rows).json()["id"] == post(rows).json()["id"]
    assert "Idempotency-Key" in detail(post(rows + 1), 422)
    key = {"Idempotency-Key": "k" * 256}
    assert "Idempotency-Key" in detail(post(rows), 422)


def test_a_whole_table_comes_through_the_queue_as_the_library_reads_it(server, rows):
    table = {
        "a": [None if row % 7 == 0 else value for row, value in enumerate(rows[:, 0].tolist())],
        "shop": [None if row % 11 == 0 else "ab"[int(value > -2)] for row, value in enumerate(rows[:, 1])],
        "visit": [f"v{row // 6}" for row in range(len(rows))],
    }
    options = {"method": "mixture", "params": {"components": 2, "covariance": "full"}, "cv": {"groups": "visit"}}
    path, local = f"/models/{server.fit(table, **options)['id']}", densitas.fit(table, **options)
    remote = answer(server.http.post(f"{path}/density", json={"points": table, "marginalize_missing": True}))
    assert remote["log_density"] == pytest.approx(local.log_density(table, marginalize_missing=True))
    held_out = answer(server.http.get(f"{path}/metrics"))["log_likelihood"]
    assert held_out == pytest.approx(local.metrics().log_likelihood)
    ungrouped = densitas.fit(table, **options | {"cv": {}, "kinds": {"visit": "ignore"}})
    assert held_out != pytest.approx(ungrouped.metrics().log_likelihood)


def test_pages_list_each_model_once_newest_first(server, rows):
    made = [server.submit(rows, **QUICK) for _ in range(3)]
    first = answer(server.http.get("/models", params={"limit": 2}))
    second = answer(server.http.get("/models", params={"limit": 1, "cursor": first["next_cursor"]}))
    assert [model["id"] for model in first["items"] + second["items"]] == made[::-1]
    assert "limit" in detail(server.http.get("/models?limit=0"), 422)


def test_an_alias_answers_for_its_model_moves_and_protects_it(server, rows, kde):
    other, alias = server.fit(rows + 1, names=["a", "b"], **QUICK)["id"], f"alias-{uuid.uuid4().hex[:8]}"
    for model_id in (kde.id, other):
        curl_d = {"Content-Type": "application/x-www-form-urlencoded"}
        answer(server.http.put(f"/aliases/{alias}", content=f'{{"model_id": "{model_id}"}}', headers=curl_d))
        assert answer(server.http.post(f"/models/{alias}/density", json={"points": [5, -2]}))["model_id"] == model_id
    assert answer(server.http.get(f"/aliases/{alias}")) in answer(server.http.get("/aliases"))["items"]
    assert alias in detail(server.http.delete(f"/models/{other}"), 409)

    assert server.http.delete(f"/aliases/{alias}").status_code == 204
    assert server.http.delete(f"/models/{other}").status_code == 204
    for name in (alias, other):
        detail(server.http.post(f"/models/{name}/density", json={"points": [5, -2]}), 404)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"data": [[1, 2], [3], [4, 5]]}, "row"),
        ({"data": [[1.0, 2.0]]}, "row"),
        ({"data": np.random.default_rng(0).normal(size=(2, 100)).tolist()}, "transpos"),
        ({"data": [1, 2, 3], "method": "forest"}, "method"),
        ({"data": [1, 2, 3], "metod": "kde"}, "did you mean method"),
        ({"data": [1, 2, 3], "bandwidth": 1}, "params.bandwidth"),
        ({"data": [1, 2, 3], "method": "sme", "params": {"lambda": 0}}, "params.lambda"),
        ({"method": "kde"}, "data: required"),
        ({}, "data: required"),
    ],
)
def test_an_unusable_fit_is_refused_at_once_with_its_cause(server, body, cause):
    assert cause in detail(server.http.post("/models", json=body), 422)


def test_unknown_paths_and_methods_are_problems_too(server):
    assert "/docs" in detail(server.http.get("/modles"), 404)
    detail(server.http.get("/models/%00"), 404)
    response = server.http.patch("/models")
    assert "GET, POST" in detail(response, 405)
    assert response.headers["allow"] == "GET, POST"
