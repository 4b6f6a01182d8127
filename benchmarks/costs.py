"""Each question's declared time beside its real processor time, on numeric and mixed models of every kind."""

import copy
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import densitas
from benchmarks.harness import data_folder, report
from densitas import questions
from densitas.columns import read_points
from densitas.questions import Query, Question
from densitas.questions.cost import cost_of
from densitas.questions.writing import dump_json

ROWS = 1000  # in a query: enough to dwarf its fixed costs
BLANK_SHARE = 0.2


def queries(model: densitas.Model) -> Iterator[tuple[str, Question[Any, Any], Any, dict[str, Any]]]:
    """Each query's name, its question, its rows and its options."""
    description, rows = model.description, model.sample(ROWS, seed=0)
    number, blanked = description.number_names[-1], rows.copy()
    blanked[np.random.default_rng(0).random(rows.shape) < BLANK_SHARE] = None
    others = {name: cells for name, cells in zip(model.columns, rows.T, strict=True) if name != number}
    yield "density", questions.DENSITY, rows, {}
    yield "density with blanks", questions.DENSITY, blanked, {"marginalize_missing": True}
    yield "score", questions.SCORE, rows, {}
    yield "predict a number", questions.PREDICT, others, {"column": number}
    yield "predict with blanks", questions.PREDICT, blanked, {"column": number}
    for name in description.category_names[:1]:
        yield "predict a category", questions.PREDICT, rows, {"column": name}
    yield "impute", questions.IMPUTE, blanked[: ROWS // 4], {}
    yield "outliers", questions.OUTLIERS, rows, {}
    yield "outliers with blanks", questions.OUTLIERS, blanked[: ROWS // 4], {}
    yield "drift", questions.DRIFT, rows, {}
    yield "drift with blanks", questions.DRIFT, blanked, {}
    yield "sample", questions.SAMPLE, None, {"n": 20 * ROWS}
    yield "cdf", questions.CDF, rows[:, model.columns.index(number)], {"columns": [number]}
    yield "quantile", questions.QUANTILE, None, {"columns": description.number_names[:1], "probabilities": [0.1, 0.9]}


def measure(fitted: densitas.Model) -> Iterator[tuple[str, float, float]]:
    """Each query's name, and its declared and real seconds."""
    for name, question, rows, options in queries(fitted):
        model = copy.deepcopy(fitted)  # which has no marginal cached
        model.log_density(fitted.sample(1, seed=0))
        query = Query.of(model, question.options(**options))
        if question.takes_rows:
            columns, optional = question.columns_to_read(query)
            query.points = read_points(rows, model.description, columns, optional=optional)
        started = time.process_time()
        dump_json(question.to_json(question.ask(query), query))
        yield name, cost_of(question.work(query), query).seconds, time.process_time() - started


def main() -> None:
    """Report each ratio, and the furthest from 1."""
    if not (data := data_folder()):
        return
    numbers, factors = np.load(data / "regression" / "power-plant.npz")["train"], []
    fits = {
        "numeric": (numbers,),
        "mixed": (data / "tables" / "taxis.csv",),
        "kde": (numbers[:2000], "kde"),
        "compact kde": (numbers[:2000], "kde", {"kernel": "epanechnikov"}),
        "sme": (numbers[:300, :3], "sme"),
        "ame": (numbers[:1000], "ame"),
        "a strong tilt": (numbers[:1000], "ame", {"base": "gaussian"}),
    }
    for kind, arguments in fits.items():
        model = densitas.fit(*arguments)
        list(measure(model))  # so that compiled code is loaded
        for name, declared, real in measure(model):
            report(f"{kind}, {name}: declared over real", declared / real, detail=f"{real:.4f} s")
            factors.append(max(declared / real, real / declared))
    report("the furthest that a declared time is from the real one, as a factor", max(factors), at_most=3)


if __name__ == "__main__":
    main()
