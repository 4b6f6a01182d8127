from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pytest

import densitas
from tests.harness import Server


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    """A server with both keys, small limits and two HTTP processes."""
    settings = {
        "api_key": "full-secret",
        "query_key": "query-secret",
        "max_body_bytes": 100_000,
        "max_rows": 500,
        "max_points": 100,
        "workers": 2,
    }
    with Server(tmp_path_factory.mktemp("guarded"), **settings) as running:
        yield running


@pytest.fixture(scope="session")
def rows():
    rows = np.random.default_rng(0).normal(size=(120, 2)) @ [[1.0, 0.6], [0.0, 0.8]] + [5.0, -2.0]
    rows.flags.writeable = False
    return rows


@pytest.fixture(scope="session")
def kde(server, rows):
    """A ready model of `rows`, with columns a and b; `local` is the same model in this process."""
    model_id = server.fit(rows, names=["a", "b"], method="kde", params={"bandwidth": 0.5})["id"]
    local = densitas.load(BytesIO(server.http.get(f"/models/{model_id}/artifact").content))
    return SimpleNamespace(id=model_id, path=f"/models/{model_id}", local=local)


@pytest.fixture(scope="session")
def guarded_kde(guarded, rows):
    """A model that the query-only key may ask."""
    return guarded.fit(rows, names=["a", "b"], method="kde", params={"bandwidth": 0.5}, expose_rows=True)["id"]


@pytest.fixture
def unfinished(server):
    """A fit that would take minutes."""
    rows = np.random.default_rng(0).normal(size=(1_000, 6))
    grid = {"s": np.geomspace(0.01, 1, 200).tolist(), "lambda": np.geomspace(1e-5, 1, 20).tolist()}
    model_id = server.submit(rows, method="sme", params=grid)
    yield model_id
    server.http.delete(f"/models/{model_id}")


@pytest.fixture(scope="session")
def rides(server):
    """A ready model of a mixed table, whose ids are left out; `local` is the same model in this process."""
    rng = np.random.default_rng(0)
    km = rng.gamma(4, 1.2, 200).round(2)
    table = {
        "ride_id": [f"R{number:04}" for number in range(200)],
        "km": km.tolist(),
        "fare": (3 + 2 * km + rng.normal(size=200)).round(2).tolist(),
        "payment": np.where(km + rng.normal(size=200) > 5, "=card", "cash").tolist(),
        "night": (rng.random(200) < 0.3).tolist(),
    }
    fit = {"data": table, "method": "mixture", "params": {"components": 2}, "bounds": {"fare": [0, None]}}
    model_id = server.http.post("/models", json=fit, headers={"Prefer": "wait=120"}).json()["id"]
    local = densitas.load(BytesIO(server.http.get(f"/models/{model_id}/artifact").content))
    return SimpleNamespace(id=model_id, path=f"/models/{model_id}", local=local, table=table)
