import io
import socket
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import densitas
from densitas_service.client import AccessError, Client
from densitas_service.errors import ConflictError, NotFoundError, UnavailableError
from tests.harness import Server

TABLE = Path(__file__).parents[2] / "examples" / "deliveries.csv"
POINTS = np.array([[5, 25, 2], [5, 90, 2], [5, 25, -1], [np.nan, 25, 2]])
VIEW = {"columns": ["minutes"], "given": {"distance_km": np.float64(20)}}
FIXED = {"method": "kde", "params": {"bandwidth": 1.0}}


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture(scope="module")
def remote(client):
    return client.fit(TABLE, "mixture", {"components": np.array([1, 2])}, bounds={"weight_kg": (0, None)})


@pytest.fixture(scope="module")
def local(remote, tmp_path_factory):
    remote.save(path := tmp_path_factory.mktemp("client") / "model.joblib")
    return densitas.load(path)


QUESTIONS = {
    "columns": lambda model: model.columns,
    "log_density": lambda model: model.log_density(POINTS),
    "density": lambda model: model.density([40, 50], **VIEW),
    "score": lambda model: model.score(POINTS[:2]),
    "laplacian": lambda model: model.laplacian(POINTS[0]),
    "sample": lambda model: model.sample(5, seed=1, given=VIEW["given"]),
    "cdf": lambda model: model.cdf(np.array([40.0, 50.0]), **VIEW),
    "quantile": lambda model: model.quantile([0, 0.5], **VIEW),
    "outliers": lambda model: asdict(model.outliers(POINTS, 0.05)),
    "grid": lambda model: asdict(model.grid(16, [0.8], columns=["minutes", "distance_km"])),
    "modes": lambda model: [asdict(mode) for mode in model.modes()],
    "fit metrics": lambda model: model.metrics(),
    "point metrics": lambda model: model.metrics(POINTS[:2], np.array([0.01, 0.001])),
    "bare plot": lambda model: model.plot("svg", columns="minutes", show_rows=False),
    "plot": lambda model: model.plot("svg", **VIEW),
    "predict": lambda model: asdict(model.predict(POINTS, "minutes", [0, 0.5, 1])),
    "predict a level": lambda model: asdict(model.predict(POINTS[:2], "depot")),
    "impute": lambda model: asdict(model.impute([[5, None, 2, None]], seed=1)),
    "drift": lambda model: asdict(model.drift(TABLE)),
}


@pytest.mark.parametrize("question", QUESTIONS.values(), ids=QUESTIONS)
def test_a_remote_model_answers_as_a_local_one_does(remote, local, question):
    theirs, ours = question(remote), question(local)
    assert type(theirs) is type(ours)
    np.testing.assert_equal(theirs, ours)


FRAME = pd.read_csv(TABLE).iloc[[9, 3, 40]]
SHAPES = {
    "pandas": FRAME[["depot", "weight_kg", "minutes", "distance_km"]],
    "unnamed pandas": pd.DataFrame(POINTS),
    "mixed pandas": FRAME.assign(minutes=[20.5, "NA", 30], depot=[1, "rural", None]),
    "pandas row": FRAME[["weight_kg", "minutes", "distance_km"]].iloc[0],
    "named tuples": list(FRAME[["weight_kg", "minutes", "distance_km"]].itertuples(index=False)),
    "polars": pl.read_csv(TABLE),
    "records": FRAME.to_dict("records"),
    "columns": {name: FRAME[name].to_numpy() for name in FRAME},
    "lists": [[5, 25, None], [5, 25, 2]],
    "strided": np.asfortranarray(POINTS, dtype=np.float32)[::2],
    "masked": np.ma.masked_greater(POINTS[:2], 50),
    "file": str(TABLE),
}


@pytest.mark.parametrize("points", SHAPES.values(), ids=SHAPES)
def test_rows_are_read_as_the_library_reads_them(remote, local, points):
    np.testing.assert_equal(remote.log_density(points), local.log_density(points))


def test_weights_and_names_travel_with_the_rows(client):
    rng = np.random.default_rng(0)
    rows, options = rng.normal(size=20_000), {"weights": rng.random(20_000), "names": ["größe, 2020"], **FIXED}
    model = client.fit(rows, **options)
    assert model.columns == ["größe, 2020"]
    assert model.log_density([0.5]) == pytest.approx(densitas.fit(rows, **options).log_density([0.5]))


def test_a_series_keeps_its_name(client):
    assert client.fit(FRAME["minutes"], **FIXED).columns == ["minutes"]


def test_a_file_fitted_with_no_options_is_labelled_with_its_name(client, tmp_path):
    (path := tmp_path / "März.csv").write_text("x\n1.5\n2.25\n4\n3.1\n0.7\n2.9\n")
    model = client.fit(path, wait=False)
    assert model.label == "März.csv"
    model.delete()


def test_a_model_reached_by_an_alias_follows_it(client):
    first, second = client.fit([0.0, 1.0], **FIXED), client.fit([10.0, 11.0], **FIXED)
    live = client.set_alias("client-test", first)
    assert live.quantile([0.5]) == pytest.approx([0.5])
    client.set_alias("client-test", second)
    assert live.quantile([0.5]) == pytest.approx([10.5]) and client.aliases()["client-test"] == second.name
    with pytest.raises(ConflictError, match="client-test"):
        second.delete()
    client.delete_alias("client-test")
    second.delete()
    listed = [model.id for model in client.models()]
    assert first.name in listed and second.name not in listed


def test_waiting_ends_with_the_model_a_timeout_or_the_reason(client):
    assert client.fit(TABLE, wait=False, **FIXED).wait().info().status == "ready"
    slow = client.fit(np.random.default_rng(0).normal(size=(50_000, 10)), wait=False)
    with pytest.raises(TimeoutError, match=slow.name):
        slow.wait(timeout=0)
    slow.cancel()
    with pytest.raises(densitas.FitError, match="cancelled"):
        slow.wait()


def test_a_refusal_raises_the_services_message(client, remote):
    with pytest.raises(densitas.InputError, match="no column 'speed'"):
        remote.sample(columns=["speed"])
    with pytest.raises(densitas.InputError, match="row"):
        client.fit([[1, 2], [3]], **FIXED)
    with pytest.raises(densitas.LimitError):
        remote.sample(10**9)
    with pytest.raises(NotFoundError):
        client.model("absent?limit=1").info()


def test_a_model_can_be_saved_to_an_open_file(remote, local):
    remote.save(file := io.BytesIO())
    assert densitas.load(io.BytesIO(file.getvalue())).summary == local.summary


def test_a_local_model_or_a_bare_host_is_refused_with_the_cause(client, remote, local):
    with pytest.raises(densitas.InputError, match="against must be a model on the service"):
        remote.metrics(POINTS, against=local)
    with pytest.raises(densitas.InputError, match="like must be a model on the service"):
        client.fit(TABLE, like=local)
    with pytest.raises(densitas.InputError, match="http://"):
        Client("localhost:8000")


def test_an_absent_service_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with Client(f"http://{address}", retries=1) as client, pytest.raises(UnavailableError, match=address):
            client.aliases()


@pytest.mark.system
def test_the_key_is_sent(tmp_path, monkeypatch):
    with Server(tmp_path, api_key="the-right-key") as server:
        with Client(server.url, "another") as client, pytest.raises(AccessError):
            client.aliases()
        monkeypatch.setenv("DENSITAS_API_KEY", "the-right-key")
        with Client(server.url) as client:
            assert client.fit([0.0, 1.0], **FIXED).info().rows == 2


def test_dates_travel_as_dates(client):
    days = np.array(["2024-01-01", "2024-03-01"], dtype="datetime64[ns]")
    model = client.fit({"day": days}, "kde", {"bandwidth": 86_400.0}, columns=["day"])
    for points in (days, list(days), pd.DataFrame({"day": days}), [{"day": pd.Timestamp(day)} for day in days]):
        assert model.cdf(points) == pytest.approx([0.25, 0.75])
