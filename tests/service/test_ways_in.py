"""The library, the client, the command and plain HTTP read the same awkward files alike, from end to end."""

import io

import numpy as np
import pytest

import densitas
from densitas_service.client import Client

METHOD, PARAMS = "mixture", {"components": 1, "covariance": "full", "warp": "linear", "tries": 1}
ROWS = [
    "00:36:26;35.58K;<1;143.9#;２３．９８;-9.99;=low",
    "1:32.251;1.2M;2.5;8.9*;21.5;4.5;#high",
    "5:47;3B;3.25;7.5;20.25;5.25;=low",
    "6:10;950;4.5;6.5;22.5;6.75;#high  ",
]
NAMES = ["lap", "volume", "lead", "rain", "temp", "depth", "-site"]
TABLE = "\n".join([";".join(NAMES), *ROWS * 3])
FILE = f"North\n{TABLE}\n\nSouth\n{TABLE}\n".encode()
RANGES = [(92.251, 2186), (950, 3e9), (0.5, 4.5), (6.5, 143.9), (20.25, 23.98), (-9.99, 6.75), (None, None)]


@pytest.fixture(scope="module")
def local():
    return densitas.fit(FILE, METHOD, PARAMS)


@pytest.fixture(scope="module")
def remote(server):
    with Client(server.url) as client:
        yield client.fit(FILE, METHOD, PARAMS)


@pytest.fixture
def ways(local, remote, server, run, tmp_path):
    """For each way in, a function from a query's bytes to its log-densities."""
    local.save(saved := tmp_path / "model.joblib")

    def by_command(query):
        (path := tmp_path / "query").write_bytes(query)
        code, out, _ = run("density", saved, path)
        if code:
            raise densitas.InputError(code)
        return np.genfromtxt(io.BytesIO(out), delimiter=",", names=True, ndmin=1)["log_density"]

    def by_http(query):
        answer = server.http.post(f"/models/{remote.id}/density", content=query)
        if answer.status_code == 422:
            raise densitas.InputError(answer.text)
        return answer.json()["log_density"]

    return [local.log_density, remote.log_density, by_command, by_http]


def test_each_way_fits_the_same_cells(local, remote, run, tmp_path):
    assert [(column.min, column.max) for column in local.description.columns] == RANGES
    assert (local.columns, local.description.rows) == (NAMES, 24)
    for told in ("read as one", "flagged", "limit", "-9.99"):
        assert told in " ".join(local.description.warnings)
    remote.save(tmp_path / "remote.joblib")
    (tmp_path / "table.csv").write_bytes(FILE)
    flags = [f"-p{name}={value}" for name, value in PARAMS.items()]
    assert run("fit", tmp_path / "table.csv", "--method", METHOD, *flags, "-o", tmp_path / "command.joblib")[0] == 0
    for way in ("remote", "command"):
        assert densitas.load(tmp_path / f"{way}.joblib").description == local.description


def test_each_way_answers_every_row(local, ways):
    query = f"label;{';'.join(NAMES)}\nlow;{ROWS[0]}\nhigh;{ROWS[1]}\naverage;{ROWS[2]}\n".encode()
    for way in ways:
        np.testing.assert_allclose(way(query), local.log_density(FILE)[:3], rtol=1e-9)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (b"", "the file is empty"),
        (f"{TABLE}\naverage;1".encode(), "line 14"),
        (b"[[1,1,1,1,1,Infinity]]", "not finite"),
    ],
)
def test_each_way_refuses_with_the_cause(ways, query, message):
    for way in ways:
        with pytest.raises(densitas.InputError, match=message):
            way(query)


def test_a_models_samples_and_imputed_rows_are_queries(local, remote, server, ways):
    def ask(question, accept, **body):
        answer = server.http.post(f"/models/{remote.id}/{question}", json=body, headers={"Accept": accept})
        return answer.raise_for_status()

    blanks = [[None] * 7, [100, None, 2, None, 21, 5, "=LOW"]]
    for question, key, body in (("sample", "samples", {"n": 9, "seed": 0}), ("impute", "rows", {"points": blanks})):
        expected = local.log_density(ask(question, "application/json", **body).json()[key])
        assert np.isfinite(expected).all()
        for way in ways:
            np.testing.assert_allclose(way(ask(question, "text/csv", **body).content), expected, rtol=1e-9)
    assert np.isfinite(remote.log_density(local.sample(5, seed=0))).all()
