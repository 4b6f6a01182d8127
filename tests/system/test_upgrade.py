"""The first release's deployment, on Postgres, opens whole."""

import psycopg
import pytest

from tests.fits import rows
from tests.harness import Server, command
from tests.service.storage.helpers import unpack_format

pytestmark = pytest.mark.system


def test_a_postgres_database_of_the_first_release_is_migrated(tmp_path, postgres):
    url, expected = postgres.new_database(), unpack_format(1, tmp_path / "old")
    restored = command("restore", tmp_path / "old", data_dir=tmp_path / "new", database_url=url)
    assert restored.returncode == 0, restored.stderr
    with psycopg.connect(url) as connection:  # a restore leaves the tables as that release made them
        assert connection.execute("SELECT version_num FROM alembic_version").fetchall() == [("0001",)]

    with Server(tmp_path / "new", database_url=url, api_key="full", query_key="query") as server:
        for alias, log_density in expected["log_density"].items():
            path, points = f"/models/{alias}/density", {"points": expected["points"]}
            assert server.http.post(path, json=points).json()["log_density"] == pytest.approx(log_density, abs=1e-8)
            model = server.http.get(f"/models/{alias}").json()
            assert model["holds_rows"] == (model["method"] in ("kde", "sme", "ame"))
            asked = server.http.post(path, json=points, headers={"Authorization": "Bearer query"})
            assert asked.status_code == (403 if model["holds_rows"] else 200)

            retrained = server.fit(abs(rows(1)), like=alias)
            assert retrained["options"] == model["options"]
            server.http.put(f"/aliases/{alias}", json={"model_id": retrained["id"]}).raise_for_status()
            assert server.http.post(f"/aliases/{alias}/rollback").json()["model_id"] == model["id"]
        assert len(server.http.get("/models?search=x1").json()["items"]) == 11
