"""What must hold of every declaration, so that a new one is checked with no new test."""

import csv
import json
import subprocess
import sys
from dataclasses import asdict, is_dataclass
from pathlib import Path

import numpy as np
import pytest

import densitas
from densitas import questions
from densitas.columns import read_points
from densitas.questions import QUESTIONS, PictureQuestion, Query
from densitas.questions.cost import cost_of, view_seconds
from densitas.questions.options import ViewOptions
from densitas.questions.writing import csv_chunks, dump_json

TABLE = Path(__file__).parents[3] / "examples" / "deliveries.csv"
WITH_FIGURES = [question for question in QUESTIONS if not isinstance(question, PictureQuestion)]


@pytest.fixture(scope="module")
def model():
    options = {"columns": ["distance_km", "minutes"], "bounds": {"minutes": [0, None]}}
    return densitas.fit(TABLE, "mixture", {"components": [1, 2]}, **options)


def query_of(question, model, points=None, **options):
    query = Query.of(model, question.options(**options))
    if question.takes_rows:
        columns, optional = question.columns_to_read(query)
        query.points = read_points(points, model.description, columns, optional=optional)
    return query


def plain(result):
    if isinstance(result, list):
        return [plain(item) for item in result]
    return asdict(result) if is_dataclass(result) else result


@pytest.mark.parametrize("question", WITH_FIGURES, ids=lambda question: question.operation)
def test_an_answer_fits_its_schema_comes_back_from_json_and_is_a_table(question, model):
    query = query_of(question, model, **question.example)
    result = question.ask(query)
    members = json.loads(dump_json(question.to_json(result, query)))
    assert question.answer.model_validate(members).model_dump(mode="json", exclude_unset=True) == members
    np.testing.assert_equal(plain(question.from_json(members)), plain(result))
    assert (question.to_array(result) is not None) == question.has_array
    header, *rows = csv.reader(b"".join(csv_chunks(question.to_table(result, query))).decode().splitlines())
    assert rows and {len(row) for row in rows} == {len(header)}


@pytest.mark.parametrize("question", [q for q in QUESTIONS if q.takes_rows], ids=lambda question: question.operation)
def test_more_rows_cost_more_time_and_memory(question, model):
    def cost(n):
        points = np.ones(n) if question is questions.CDF else np.ones((n, 2))
        query = query_of(question, model, **{**question.example, "points": points})
        return cost_of(question.work(query), query)

    few, many = cost(1), cost(100_000)
    assert 0 < few.seconds < many.seconds and many.bytes >= 8 * 100_000 > few.bytes


def test_json_keeps_a_point_out_of_bounds_apart_from_a_missing_one(model):
    query = query_of(questions.DENSITY, model, [[5, -1], [5, None]])
    members = json.loads(dump_json(questions.DENSITY.to_json(questions.DENSITY.ask(query), query)))
    np.testing.assert_equal(questions.DENSITY.from_json(members), [-np.inf, np.nan])


def test_samples_with_levels_have_no_array_form():
    assert questions.SAMPLE.to_array(np.array([[1.0, "cash"]], dtype=object)) is None


def test_given_values_keep_their_type():
    given = {"a": 1, "b": 1.0, "c": True, "d": "1", "e": "2024-01-05T10:30:00"}
    assert repr(ViewOptions(given=given).given) == repr(given)


def test_the_declarations_import_nothing_heavy():
    script = "import sys, densitas.questions; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numba", "scipy", "matplotlib", "pyarrow"} & set(loaded)


def test_blanks_cost_more_and_a_category_with_many_levels_most():
    rng = np.random.default_rng(0)
    table = {"x": rng.normal(size=600), "y": rng.normal(size=600), "zone": [f"z{n % 60}" for n in range(600)]}
    mixed = densitas.fit(table, "mixture", {"components": 1})

    def seconds(question, blank, **options):
        query = query_of(question, mixed, table | dict.fromkeys(blank, [None] * 600), **options)
        return cost_of(question.work(query), query).seconds

    for question, options in ((questions.PREDICT, {"column": "x"}), (questions.DENSITY, {"marginalize_missing": True})):
        assert (
            seconds(question, [], **options)
            < seconds(question, ["y"], **options)
            < seconds(question, ["zone"], **options)
        )
    assert seconds(questions.IMPUTE, []) < seconds(questions.IMPUTE, ["y"]) < seconds(questions.IMPUTE, ["y", "zone"])


def test_a_tilt_is_charged_for_its_marginals_as_a_member_of_auto_too():
    rows = np.random.default_rng(0).normal(size=(60, 2))
    tilt = {"method": "sme", "weight": 1, "s": 0.5, "lambda": 0.1, "base": "gaussian", "warp": "linear"}
    stacked = densitas.fit(rows, "auto", {"members": [tilt]}, cv={"folds": 2})
    query = query_of(questions.DENSITY, stacked, [[0.0, None]], marginalize_missing=True)
    assert cost_of(questions.DENSITY.work(query), query).seconds >= view_seconds(stacked) > 0.05


def test_a_wide_marginal_of_a_tilt_is_charged_for_its_integrals():
    rows = np.random.default_rng(0).normal(size=(60, 4))
    tilt, points = densitas.fit(rows, "ame", {"s": 0.2, "lambda": 1, "base": "gaussian"}), np.zeros((10_000, 4))
    whole, part = (
        query_of(questions.DENSITY, tilt, points),
        query_of(questions.DENSITY, tilt, points, columns=["x0", "x1", "x3"]),
    )
    assert questions.DENSITY.work(part).evaluations > 10 * questions.DENSITY.work(whole).evaluations
