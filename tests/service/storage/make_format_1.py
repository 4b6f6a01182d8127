"""Writes format_1/: a deployment as the first release stored it, with a model of each method and an unfinished fit.

    python -m tests.service.storage.make_format_1

Once format 1 has been released, never run this again: later releases must open these files as they are.
"""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import get_args

import numpy as np

from densitas.columns import read_dataset
from densitas.options import FitOptions, Method
from densitas_service.registry import Registry
from densitas_service.settings import Settings
from tests.fits import QUICK, rows
from tests.harness import Server

FIXTURE = Path(__file__).with_name("format_1")
POINTS = [[0.5, 1.0], [-1.0, 3.0]]


def main():
    data = np.c_[rows(d=1), np.exp(rows(1, d=1))]
    with tempfile.TemporaryDirectory() as folder:
        answers = {}
        with Server(folder) as server:
            for method in get_args(Method):
                model = server.fit(data, method=method, bounds={"x1": [0, None]})
                server.http.put(f"/aliases/{method}", json={"model_id": model["id"]}).raise_for_status()
                answer = server.http.post(f"/models/{method}/density", json={"points": POINTS})
                answers[method] = answer.json()["log_density"]
            server.stop()
        options = FitOptions.parse(QUICK)
        Registry(Settings(data_dir=folder)).submit(read_dataset(rows(), options), options)

        shutil.rmtree(FIXTURE, ignore_errors=True)
        shutil.copytree(Path(folder, "models"), FIXTURE / "models")
        with closing(sqlite3.connect(Path(folder, "densitas.sqlite"))) as database:
            (FIXTURE / "database.sql").write_text("\n".join(database.iterdump()) + "\n")
        (FIXTURE / "answers.json").write_text(json.dumps({"points": POINTS, "log_density": answers}, indent=1) + "\n")


if __name__ == "__main__":
    main()
