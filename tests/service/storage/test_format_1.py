import json
import shutil
import sqlite3
from contextlib import closing
from io import BytesIO
from pathlib import Path

import pytest

import densitas
from tests.fits import ask, quick_log_density, rows
from tests.harness import Server

FIXTURE = Path(__file__).with_name("format_1")


def test_the_first_releases_models_answer_as_they_did_and_its_queued_fit_runs(tmp_path):
    shutil.copytree(FIXTURE / "models", tmp_path / "models")
    with closing(sqlite3.connect(tmp_path / "densitas.sqlite")) as database:
        database.executescript((FIXTURE / "database.sql").read_text())
    expected = json.loads((FIXTURE / "answers.json").read_text())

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
