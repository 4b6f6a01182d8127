"""Every method, question and way in, at each size. It has no peer: it is for finding the slowest cell.

python -m benchmarks.matrix [--rows 100 10000] [--columns 1 2 10 50] [--methods auto kde] [--ways library http]
"""

import argparse
import itertools
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import orjson

import densitas
from benchmarks.distributions import curved_table
from benchmarks.harness import best_seconds
from densitas_service.client import Client
from tests.harness import COMMAND, Server

POINTS = (1, 100_000)
WAYS = ("library", "http", "client", "command")
MOST_SECONDS = 60  # a batch that the model's own estimate puts above this is skipped
FIRST = {"columns": ["x0"]}
Runs = dict[str, Callable[[], object]]


def python_runs(model: object, x: np.ndarray) -> Runs:
    """The library and the client share their methods."""
    levels = np.linspace(0.01, 0.99, len(x))
    runs = {
        "density": partial(model.log_density, x),
        "score": partial(model.score, x),
        "outliers": partial(model.outliers, x),
        "sample": partial(model.sample, len(x)),
        "cdf": partial(model.cdf, x[:, 0], **FIRST),
        "quantile": partial(model.quantile, levels, **FIRST),
    }
    whole = {"grid": partial(model.grid, **FIRST), "modes": model.modes, "plot": model.plot}
    return runs | (whole if len(x) == 1 else {})


def http_runs(server: Server, model_id: str, x: np.ndarray) -> Runs:
    bodies = {question: {"points": x} for question in ("density", "score", "outliers")} | {
        "sample": {"n": len(x)},
        "cdf": {"points": x[:, 0].copy(), **FIRST},
        "quantile": {"probabilities": np.linspace(0.01, 0.99, len(x)), **FIRST},
    }

    def post(question: str, content: bytes) -> None:
        server.http.post(f"/models/{model_id}/{question}", content=content, timeout=None).raise_for_status()

    return {q: partial(post, q, orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)) for q, body in bodies.items()}


def command_runs(path: Path, x: np.ndarray) -> Runs:
    points = path.with_name("points.csv")
    np.savetxt(points, x, delimiter=",", header=",".join(f"x{j}" for j in range(x.shape[1])), comments="")
    flags = {question: [points] for question in ("density", "score", "outliers")} | {"sample": ["-n", str(len(x))]}
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return {question: partial(run, [COMMAND, question, path, *rest]) for question, rest in flags.items()}


def time_cell(server: Server, path: Path, n: int, d: int, method: str, ways: list[str]) -> None:
    with Client(server.url) as client:
        start = time.perf_counter()
        remote = client.fit(curved_table(n, d), method, progress=False)
        print(f"{method}, {n:,} × {d}: fitted in {time.perf_counter() - start:.2f} s", flush=True)
        remote.save(path)
        model = densitas.load(path)
        for count, way in itertools.product(POINTS, ways):
            if count * model.derivatives_cost * 1e-9 > MOST_SECONDS:
                continue
            x = curved_table(count, d, seed=1)
            runs = {
                "library": partial(python_runs, model),
                "client": partial(python_runs, remote),
                "http": partial(http_runs, server, remote.name),
                "command": partial(command_runs, path),
            }[way](x)
            times = (f"{name} {1e3 * best_seconds(run, 3, budget=0.3):.3g}" for name, run in runs.items())
            print(f"  {count:>7,} by {way:<8} ms:", ", ".join(times), flush=True)
        remote.delete()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 10_000, 1_000_000])
    parser.add_argument("--columns", type=int, nargs="+", default=[1, 2, 10, 50])
    parser.add_argument("--methods", nargs="+", default=["auto", "mixture", "kde", "sme", "ame"])
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "data")) as server:
        for n, d, method in itertools.product(arguments.rows, arguments.columns, arguments.methods):
            time_cell(server, Path(folder, "model.joblib"), n, d, method, arguments.ways)


if __name__ == "__main__":
    main()
