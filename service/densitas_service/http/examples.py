"""The examples in the OpenAPI file. All are about one small model, which `FIT` makes."""

from typing import Any

ID = "3f2b8c1d9e7a4b5c8d6e0f1a2b3c4d5e"
_COLUMNS = ["distance_km", "minutes"]
_ROWS = [
    [2.1, 14.2], [3.4, 19.5], [4.2, 18.1], [5.0, 24.9], [6.3, 23.4], [7.7, 31.0],
    [9.5, 30.2], [14.8, 41.3], [16.5, 49.2], [19.2, 46.8], [23.7, 54.8], [24.0, 50.6],
]  # fmt: skip
CSV = "distance_km,minutes\n" + "".join(f"{km},{minutes}\n" for km, minutes in _ROWS)

FIT = {
    "data": _ROWS,
    "names": _COLUMNS,
    "method": "kde",
    "params": {"bandwidth": 3.0},
}
READY = {
    "id": ID,
    "status": "ready",
    "progress": {"fraction": 1.0, "stage": "ready"},
    "method": "kde",
    "params": {"bandwidth": 3.0},
    "rows": 12,
    "rows_dropped": 0,
    "columns": [
        {"name": "distance_km", "mean": 11.37, "min": 2.1, "max": 24.0, "kind": "number"},
        {"name": "minutes", "mean": 33.67, "min": 14.2, "max": 54.8, "kind": "number"},
    ],
    "ignored_columns": [],
    "bounds": {},
    "point_masses": [],
    "warnings": [],
    "error": None,
    "created_at": "2026-05-04T09:30:00Z",
    "finished_at": "2026-05-04T09:30:01Z",
}
QUEUED = READY | {"status": "queued", "progress": {"fraction": 0.0, "stage": "queued"}, "finished_at": None}
ALIAS = {"name": "deliveries", "model_id": ID, "updated_at": "2026-05-04T09:31:00Z"}

_POINTS = [[5.0, 22.0], [5.0, 60.0]]
QUESTIONS: dict[str, dict[str, Any]] = {
    "density": {"points": _POINTS},
    "score": {"points": _POINTS},
    "outliers": {"points": _POINTS, "rate": 0.1},
    "point_metrics": {"points": _POINTS},
    "sample": {"n": 2, "seed": 0},
    "cdf": {"points": [20, 30], "given": {"distance_km": 5}},
    "quantile": {"probabilities": [0.5, 0.95], "columns": ["minutes"]},
    "infer": {
        "inputs": [{"name": "points", "shape": [2, 2], "datatype": "FP64", "data": [5.0, 22.0, 5.0, 60.0]}],
        "outputs": [{"name": "log_density"}],
    },
}

_LOG_DENSITY = [-5.42, -17.81]
_ANSWERS: dict[str, dict[str, Any]] = {
    "density": {"log_density": _LOG_DENSITY, "density": [0.0044, 1.8e-08]},
    "score": {"columns": _COLUMNS, "score": [[0.0, 0.0], [1.28, -1.2]], "laplacian": [-0.12, -0.2]},
    "outliers": {
        "outlier_score": [5.42, 17.81],
        "p_value": [0.92, 0.001],
        "is_outlier": [False, True],
        "strange_columns": [[], ["minutes"]],
    },
    "fit_metrics": {
        "cv": None,
        "log_likelihood": -7.3,
        "score_objective": -0.02,
        "log_partition": None,
        "log_partition_se": None,
        "fit_seconds": 0.01,
    },
    "point_metrics": {"rows": 2, "log_likelihood": -11.6, "score_objective": 0.61},
    "sample": {"columns": _COLUMNS, "samples": [[21.3, 52.9], [4.4, 27.2]]},
    "cdf": {"cdf": [0.36, 0.84]},
    "quantile": {"quantiles": [30.6, 55.1]},
    "grid": {
        "columns": ["minutes"],
        "axes": [[4.9, 34.4, 63.9]],
        "density": [0.0001, 0.011, 0.0001],
        "mass": [0.95],
        "levels": [0.009],
    },
    "modes": {
        "columns": _COLUMNS,
        "modes": [{"point": [4.9, 21.9], "log_density": -5.42, "density": 0.0044, "mass": 0.58}],
    },
}
ANSWERS = {name: {"model_id": ID, **answer} for name, answer in _ANSWERS.items()}

INFERRED = {
    "model_name": "deliveries",
    "parameters": {"model_id": ID},
    "outputs": [{"name": "log_density", "shape": [2], "datatype": "FP64", "data": _LOG_DENSITY}],
}
