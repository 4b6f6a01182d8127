"""The query-only key gets no answer from a sum over training rows, until the model's owner exposes them."""

import numpy as np
import pytest

from densitas.questions import QUESTIONS
from tests.core.tables.helpers import npy
from tests.service.http.helpers import answer, csv, detail

QUERY = {"Authorization": "Bearer query-secret"}
BANDWIDTH = 0.5
KDE = {"method": "kde", "params": {"bandwidth": BANDWIDTH}}


@pytest.fixture(scope="module")
def closed(guarded, rows):
    model = guarded.fit(rows, **KDE)
    assert (model["holds_rows"], model["expose_rows"]) == (True, False)
    return model["id"]


def test_every_way_to_ask_is_refused(guarded, guarded_kde, closed, rows):
    answer(guarded.http.put("/aliases/closed", json={"model_id": closed}))
    tensor = {"inputs": [{"name": "points", "shape": [1, 2], "datatype": "FP64", "data": [5, -2]}]}
    for name in (closed, "closed"):
        for method, path, request in [
            *((question.http_method, f"/models/{name}/{question.name}", {}) for question in QUESTIONS),
            ("POST", f"/models/{name}/density", {"content": npy(rows[:1])}),
            ("POST", f"/v2/models/{name}/infer", {"json": tensor}),
            ("POST", f"/models/{guarded_kde}/metrics", {"json": {"points": rows[:5].tolist(), "against": name}}),
        ]:
            assert "expose_rows" in detail(guarded.http.request(method, path, headers=QUERY, **request), 403)
    answer(guarded.http.post(f"/models/{closed}/density", json={"points": [5, -2]}))


def test_scores_give_back_rows_only_while_they_are_exposed(guarded, rows):
    """Far from the data, a KDE's score points at the nearest row."""
    path = f"/models/{guarded.fit(rows, **KDE)['id']}"
    far = rows.mean(axis=0) + 1e4 * np.array([[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0]])

    def scores():  # on new connections, so that both HTTP processes answer, and keep the model
        headers = QUERY | {"Connection": "close"}
        return [guarded.http.post(f"{path}/score", json={"points": far.tolist()}, headers=headers) for _ in range(8)]

    assert {response.status_code for response in scores()} == {403}
    assert answer(guarded.http.patch(path, json={"expose_rows": True}))["expose_rows"]
    assert answer(guarded.http.patch(path, json={"label": "still exposed"}))["expose_rows"]
    for response in scores():
        found = far + np.array(answer(response)["score"]) * BANDWIDTH**2
        assert np.abs(found[:, None] - rows).max(axis=2).min(axis=1).max() < 1e-2
    answer(guarded.http.patch(path, json={"expose_rows": False}))
    assert {response.status_code for response in scores()} == {403}


def test_a_warning_that_quotes_a_row_is_withheld(guarded, rows):
    table = csv(rows.round(3), header="2019,2020")
    model = guarded.http.post("/models?method=mixture&params.components=1", content=table).json()
    assert "2019" in model["warnings"][0]
    assert answer(guarded.http.get(f"/models/{model['id']}", headers=QUERY))["warnings"] == []
    assert not any(item["warnings"] for item in answer(guarded.http.get("/models?limit=1", headers=QUERY))["items"])


def test_a_retrained_model_is_closed_again_and_cannot_silently_shut_the_key_out(guarded, guarded_kde, rows):
    answer(guarded.http.put("/aliases/retrained", json={"model_id": guarded_kde}))
    model = guarded.fit(rows + 1, like="retrained")
    assert not model["expose_rows"]
    assert "expose_rows" in detail(guarded.http.put("/aliases/retrained", json={"model_id": model["id"]}), 409)
    answer(guarded.http.patch(f"/models/{model['id']}", json={"expose_rows": True}))
    answer(guarded.http.put("/aliases/retrained", json={"model_id": model["id"]}))
