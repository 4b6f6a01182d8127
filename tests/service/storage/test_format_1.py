from io import BytesIO

import pytest

import densitas
from tests.fits import ask, quick_log_density, rows
from tests.harness import Server
from tests.service.storage.helpers import unpack_format


def test_the_first_releases_models_answer_as_they_did_and_its_queued_fit_runs(tmp_path):
    expected = unpack_format(1, tmp_path)
    with Server(tmp_path) as server:
        for alias, log_density in expected["log_density"].items():
            answer = server.http.post(f"/models/{alias}/density", json={"points": expected["points"]})
            assert answer.json()["log_density"] == pytest.approx(log_density, abs=1e-8)
            assert server.http.get(f"/models/{alias}/metrics").json()["fit_seconds"] > 0
            model = server.http.get(f"/models/{alias}").json()
            stored = densitas.load(BytesIO(server.http.get(f"/models/{alias}/artifact").content))
            assert (model["holds_rows"], model["expose_rows"], model["label"]) == (stored.holds_rows, False, None)
            assert [move["model_id"] for move in server.http.get(f"/aliases/{alias}").json()["history"]] == [
                model["id"]
            ]
        assert len(server.http.get("/models?search=X1").json()["items"]) == 6
        newest = server.http.get("/models").json()["items"][0]["id"]
        assert server.wait(newest)["status"] == "ready"
        assert ask(server, newest).json()["log_density"] == pytest.approx([quick_log_density(rows())])
