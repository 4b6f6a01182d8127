import json
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.core.tables.helpers import npy
from tests.service.http.helpers import answer, detail

POINTS = [[5.0, -2.0], [4.0, -1.0], [30.0, -2.0]]
CSV = {"Accept": "text/csv"}
NPY = {"Accept": "application/x-npy"}


@pytest.fixture
def post(server, kde):
    def post(question, **body):
        found = answer(server.http.post(f"{kde.path}/{question}", json=body))
        assert found["model_id"] == kde.id
        return found

    return post


@pytest.mark.parametrize(
    ("points", "view"),
    [(POINTS, {}), (POINTS[0], {}), ([4.0, 5.0, 6.0], {"columns": ["a"]}), ([4.0, 5.0], {"given": {"b": -2}})],
)
def test_density_agrees_with_the_library(post, kde, points, view):
    found = post("density", points=points, **view)
    assert_array_equal(found["log_density"], kde.local.log_density(points, **view))
    assert_allclose(found["density"], np.exp(found["log_density"]))


def test_score_outliers_and_metrics_agree_with_the_library(server, post, kde):
    score, outliers = post("score", points=POINTS), post("outliers", points=POINTS, rate=0.05)
    assert_array_equal(score["score"], kde.local.score(POINTS))
    assert_array_equal(score["laplacian"], kde.local.laplacian(POINTS))
    assert_array_equal(outliers["p_value"], kde.local.outliers(POINTS).p_value)
    assert (outliers["is_outlier"], outliers["strange_columns"]) == ([False, False, True], [[], [], ["a"]])
    truth = [0.2, 0.02, 0.001]
    metrics = post("metrics", points=POINTS, true_density=truth)
    assert metrics == {"model_id": kde.id, **kde.local.metrics(POINTS, truth).model_dump()}
    assert answer(server.http.get(f"{kde.path}/metrics"))["log_likelihood"] == kde.local.metrics().log_likelihood


def test_samples_follow_their_seed_and_the_cdf_inverts_quantiles(server, post, kde):
    drawn = post("sample", n=5, seed=3, given={"a": 5})
    assert drawn["columns"] == ["b"]
    assert_array_equal(drawn["samples"], kde.local.sample(5, 3, given={"a": 5}))
    assert np.shape(answer(server.http.post(f"{kde.path}/sample"))["samples"]) == (1, 2)
    quantiles = post("quantile", probabilities=[0.1, 0.9], columns=["b"])["quantiles"]
    assert_allclose(post("cdf", points=quantiles, columns=["b"])["cdf"], [0.1, 0.9])


def test_grid_and_modes_agree_with_the_library(server, kde):
    grid = answer(server.http.get(f"{kde.path}/grid?size=9&mass=0.5&mass=0.8&given=b:-2"))
    expected = kde.local.grid(9, [0.5, 0.8], given={"b": -2})
    assert_array_equal(grid["axes"], expected.axes)
    assert_array_equal(grid["density"], expected.density)
    assert_array_equal(grid["levels"], expected.levels)
    modes = answer(server.http.get(f"{kde.path}/modes"))["modes"]
    assert_array_equal([mode["point"] for mode in modes], [mode.point for mode in kde.local.modes()])


def test_a_plot_is_an_image_in_which_no_script_can_run(server, kde):
    png, svg = (server.http.get(f"{kde.path}/plot?columns=a{more}") for more in ("", "&format=svg"))
    assert (png.headers["content-type"], png.content[:4]) == ("image/png", b"\x89PNG")
    assert (svg.headers["content-type"], "<svg" in svg.text) == ("image/svg+xml", True)
    file = server.http.get(f"{kde.path}/plot?columns=a", headers={"Accept": "application/octet-stream"})
    assert (file.headers["content-type"], file.content) == ("application/octet-stream", png.content)
    assert svg.headers["content-security-policy"].startswith("default-src 'none'")


def test_null_stands_for_what_json_cannot_say(server, rows):
    def density(data, points, **options):
        path = f"/models/{server.fit(data, method='kde', **options)['id']}/density"
        return answer(server.http.post(path, json={"points": points}))

    bounded = density(rows[:, 0], [-1, None, 5], bounds={"x0": [0, None]})
    assert (bounded["log_density"][:2], bounded["density"][:2]) == ([None, None], [0, None])
    assert bounded["density"][2] > 0
    tiny = np.random.default_rng(0).normal(size=(20, 8)) * 1e-50
    spike = density(tiny, tiny[0].tolist(), params={"bandwidth": 1e-50})
    assert spike["log_density"][0] > 710
    assert spike["density"] == [None]


def test_a_large_batch_comes_back_whole_as_json_and_as_npy(server, post, kde):
    points = np.random.default_rng(1).normal(size=(40_000, 2))
    assert_array_equal(post("score", points=points.tolist())["score"], kde.local.score(points))
    binary = server.http.post(f"{kde.path}/density", content=npy(points), headers=NPY)
    assert (binary.headers["content-type"], binary.headers["densitas-model-id"]) == (NPY["Accept"], kde.id)
    assert_array_equal(np.load(BytesIO(binary.content)), kde.local.log_density(points))


@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        ("*/*", "application/json"),
        ("application/json;q=0.5, application/x-npy", "application/x-npy"),
        ("application/x-npy;q=0.2, application/json", "application/json"),
        ("application/x-npy; q=0", "application/json"),
        ("Text/CSV", "text/csv; charset=utf-8"),
        ("application/x-npy;q=0.4, text/csv;q=0.5", "text/csv; charset=utf-8"),
        ("text/csv;q=0.5, application/json", "application/json"),
    ],
)
def test_accept_chooses_the_format(server, kde, accept, expected):
    response = server.http.post(f"{kde.path}/sample", json={"n": 2}, headers={"Accept": accept})
    assert response.headers["content-type"] == expected


def test_an_answer_with_no_array_form_comes_in_the_next_best_format(server, kde):
    def media_type(accept):
        return server.http.post(f"{kde.path}/score", json=POINTS, headers={"Accept": accept}).headers["content-type"]

    assert media_type("application/x-npy") == "application/json"
    assert media_type("application/x-npy, text/csv;q=0.5").startswith("text/csv")


def test_every_answer_that_is_a_table_comes_as_csv(server, kde, rows):
    def table(question, body=None, path=kde.path):
        response = server.http.request("POST" if body else "GET", f"{path}/{question}", json=body, headers=CSV)
        assert response.headers["content-type"] == "text/csv; charset=utf-8", response.text
        assert path.endswith(response.headers["densitas-model-id"])
        return pd.read_csv(BytesIO(response.content))

    model, points = kde.local, {"points": POINTS}
    assert_array_equal(table("density", points)["log_density"], model.log_density(POINTS))
    assert_array_equal(table("score", points)[["score_a", "score_b"]], model.score(POINTS))
    assert table("outliers", points).iloc[2][["row", "is_outlier", "strange_columns"]].tolist() == [3, True, "a"]
    assert_array_equal(table("sample", {"n": 20_000, "seed": 1})[["a", "b"]], model.sample(20_000, 1))
    assert_array_equal(table("cdf", {"points": [4, 5], "columns": ["a"]})["cdf"], model.cdf([4, 5], columns="a"))
    quantiles = table("quantile", {"probabilities": [0, 0.5], "columns": ["a"]})
    assert_array_equal(quantiles["quantile"], model.quantile([0, 0.5], columns="a"))
    assert_array_equal(table("modes")[["a", "b"]], [mode.point for mode in model.modes()])
    grid = table("grid?size=7")
    assert_allclose(grid["density"], model.density(grid[["a", "b"]]))
    assert table("metrics", points)["log_likelihood"].tolist() == [model.metrics(POINTS).log_likelihood]
    searched = server.fit(rows, method="kde", params={"bandwidth": [0.3, 0.6]})["id"]
    candidates = table("metrics", path=f"/models/{searched}")
    assert sorted(json.loads(params)["bandwidth"] for params in candidates["params"]) == [0.3, 0.6]


@pytest.mark.parametrize(
    ("question", "body", "cause"),
    [
        ("density", {"points": [[1, 2, 3]]}, "column"),
        ("density", {"points": [[1, "many"]]}, "many"),
        ("density", {"points": [1], "columns": ["c"]}, "'c'"),
        ("density", {"points": [1], "given": {"a": "high"}}, "'a'"),
        ("density", {"points": [1], "given": {"a": [1]}}, "given.a"),
        ("score", {"points": POINTS, "columns": ["a"]}, "columns: unknown option"),
        ("outliers", {"points": POINTS, "rate": 2}, "rate"),
        ("metrics", {"points": POINTS, "true_density": [1]}, "true_density"),
        ("sample", {"n": -1}, "n:"),
        ("cdf", {"points": POINTS}, "column"),
        ("quantile", {"probabilities": [2], "columns": ["a"]}, "probabilities"),
        ("quantile", {}, "probabilities"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(server, kde, question, body, cause):
    assert cause in detail(server.http.post(f"{kde.path}/{question}", json=body), 422)
