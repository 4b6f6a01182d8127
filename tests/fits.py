"""Fits of known weight, and what tests of the service ask of them."""

import numpy as np

from tests.harness import until

QUICK = {"method": "kde", "params": {"bandwidth": 0.5}}
# Takes minutes, so that it is still running whenever a test acts on it.
ENDLESS = {
    "data": np.random.default_rng(0).normal(size=(1000, 10)),
    "method": "sme",
    "params": {"s": np.geomspace(0.01, 1, 2000).tolist(), "lambda": [0.001, 0.01], "base": {"variance": 100}},
    "cv": {"folds": 20},
}


def rows(seed=0, n=50, d=2):
    return np.random.default_rng(seed).normal(size=(n, d))


def quick_log_density(data):
    """What a QUICK model of `data` must answer at the origin."""
    return np.log(np.mean(np.prod(np.exp(-2 * data**2) / np.sqrt(np.pi / 2), axis=1)))


def ask(server, name, d=2):
    """The response to a query at the origin."""
    return server.http.post(f"/models/{name}/density", json={"points": [[0.0] * d]})


def status(server, model_id):
    return server.http.get(f"/models/{model_id}").json()["status"]


def start_endless(server):
    """Submit ENDLESS, and return its id once a fitter has reported on it."""
    model_id = server.submit(**ENDLESS)
    until(lambda: server.http.get(f"/models/{model_id}").json()["progress"]["stage"] not in ("queued", "starting"))
    return model_id


def files_of(server, model_id):
    return sorted(server.data_dir.glob(f"models/*/{model_id}.*"))
