"""The examples in the OpenAPI file. These and the questions' own are about one small model, which `FIT` makes."""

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
    "label": "deliveries.csv",
    "tags": {"team": "dispatch"},
    "status": "ready",
    "progress": {"fraction": 1.0, "stage": "ready"},
    "method": "kde",
    "params": {"bandwidth": 3.0},
    "options": {"names": _COLUMNS, "method": "kde", "params": {"bandwidth": 3.0}},
    "holds_rows": True,
    "expose_rows": False,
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
UPDATE = {"label": "deliveries.csv", "tags": {"team": "dispatch"}}
_TARGET = {"model_id": ID, "updated_at": "2026-05-04T09:31:00Z"}
ALIAS = {"name": "deliveries", **_TARGET, "previous_model_id": None, "history": [{**_TARGET, "rollback": False}]}

INFER = {
    "inputs": [{"name": "points", "shape": [2, 2], "datatype": "FP64", "data": [5.0, 22.0, 5.0, 60.0]}],
    "outputs": [{"name": "log_density"}],
}
INFERRED = {
    "model_name": "deliveries",
    "parameters": {"model_id": ID},
    "outputs": [{"name": "log_density", "shape": [2], "datatype": "FP64", "data": [-5.42, -17.81]}],
}
