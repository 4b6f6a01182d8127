"""Every method, question and way in, at each size. It has no peer: it is for finding the slowest cell.

python -m benchmarks.matrix [--tables numeric mixed FILE] [--rows 100 10000] [--columns 1 2 10 50] [--methods auto kde]
                            [--ways library http] [--points 1 10000]
"""

import argparse
import itertools
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

import densitas
from benchmarks.distributions import curved_table, mixed_table
from benchmarks.harness import best_seconds, timed
from densitas_service.client import Client
from tests.harness import COMMAND, Server

WAYS = ("library", "http", "client", "command")
MOST_SECONDS, TRIAL_ROWS = 10, 40  # a batch is not run if so many of its rows show that it would take longer
BLANK_SHARE = 0.1  # of the cells, for impute
Runs = dict[str, Callable[[], object]]


def python_runs(model: densitas.Model, x: pd.DataFrame, blanked: pd.DataFrame, number: str) -> Runs:
    """The library and the client share their methods."""
    first = {"columns": [number]}
    runs = {
        "density": partial(model.log_density, x),
        "score": partial(model.score, x),
        "predict": partial(model.predict, x, number),
        "impute": partial(model.impute, blanked),
        "outliers": partial(model.outliers, x),
        "drift": partial(model.drift, x),
        "sample": partial(model.sample, len(x)),
        "cdf": partial(model.cdf, x[[number]], **first),
        "quantile": partial(model.quantile, np.linspace(0.01, 0.99, len(x)), **first),
    }
    whole = {"grid": partial(model.grid, **first), "modes": model.modes, "plot": model.plot}
    return runs | (whole if len(x) == 1 else {})


def http_runs(server: Server, model_id: str, x: pd.DataFrame, blanked: pd.DataFrame, number: str) -> Runs:
    points, first = {"points": x.to_numpy(object).tolist()}, {"columns": [number]}
    bodies = dict.fromkeys(("density", "score", "outliers", "drift"), points) | {
        "predict": points | {"column": number},
        "impute": {"points": blanked.to_numpy(object).tolist()},
        "sample": {"n": len(x)},
        "cdf": {"points": x[number].tolist(), **first},
        "quantile": {"probabilities": np.linspace(0.01, 0.99, len(x)).tolist(), **first},
    }

    def post(question: str, content: bytes) -> None:
        server.http.post(f"/models/{model_id}/{question}", content=content, timeout=None).raise_for_status()

    return {question: partial(post, question, orjson.dumps(body)) for question, body in bodies.items()}


def command_runs(path: Path, x: pd.DataFrame, blanked: pd.DataFrame, number: str) -> Runs:
    points, blanks = path.with_name("points.csv"), path.with_name("blanks.csv")
    x.to_csv(points, index=False)
    blanked.to_csv(blanks, index=False)
    flags = {question: [points] for question in ("density", "score", "outliers", "drift")}
    flags |= {"predict": [points, "--column", number], "impute": [blanks], "sample": ["-n", str(len(x))]}
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return {question: partial(run, [COMMAND, question, path, *rest]) for question, rest in flags.items()}


def slow_questions(model: densitas.Model, x: pd.DataFrame, blanked: pd.DataFrame, number: str) -> dict[str, str]:
    """The questions that would take too long on these rows, each with its time on a few of them."""
    if len(x) <= TRIAL_ROWS:
        return {}
    few, more = (python_runs(model, x[:n], blanked[:n], number) for n in (TRIAL_ROWS // 2, TRIAL_ROWS))
    each = {
        name: (best_seconds(more[name], 2, 1) - best_seconds(run, 2, 1)) / (TRIAL_ROWS // 2)
        for name, run in few.items()
    }
    return {name: f"[{1e3 * s:.1f} a row]" for name, s in each.items() if s * len(x) > MOST_SECONDS}


def milliseconds(name: str, run: Callable[[], object]) -> str:
    """The best of a few runs. A model remembers its modes, so they get one."""
    return f"{1e3 * best_seconds(run, 1 if name == 'modes' else 3, budget=0.3):,.1f}"


def time_cell(server: Server, path: Path, table: pd.DataFrame, method: str, arguments: argparse.Namespace) -> None:
    with Client(server.url) as client:
        remote, seconds = timed(partial(client.fit, table, method, progress=False))
        print(f"  {method}: fitted in {seconds:.2f} s", flush=True)
        remote.save(path)
        model = densitas.load(path)
        number = model.description.number_names[0]
        for count in arguments.points:
            x = pd.DataFrame(model.sample(count, seed=1), columns=model.columns).infer_objects()
            blanked = x.mask(np.random.default_rng(0).random(x.shape) < BLANK_SHARE)
            too_slow = slow_questions(model, x, blanked, number)
            for way in arguments.ways:
                runs = {
                    "library": partial(python_runs, model),
                    "client": partial(python_runs, remote),
                    "http": partial(http_runs, server, remote.id),
                    "command": partial(command_runs, path),
                }[way](x, blanked, number)
                times = (f"{name} {too_slow.get(name) or milliseconds(name, run)}" for name, run in runs.items())
                print(f"    {count:>7,} by {way:<8} ms:", ", ".join(times), flush=True)
        remote.delete()


def tables(arguments: argparse.Namespace) -> Iterator[tuple[str, pd.DataFrame]]:
    generators = {"numeric": lambda n, d: pd.DataFrame(curved_table(n, d)).add_prefix("x"), "mixed": mixed_table}
    for name in arguments.tables:
        if name not in generators:
            yield name, pd.read_csv(name)
            continue
        for n, d in itertools.product(arguments.rows, arguments.columns):
            yield name, generators[name](n, d)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", default=["numeric", "mixed"], help="generated ones, or CSV files")
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 10_000, 1_000_000])
    parser.add_argument("--columns", type=int, nargs="+", default=[1, 2, 10, 50])
    parser.add_argument("--methods", nargs="+", default=["auto", "mixture", "kde", "sme", "ame"])
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--points", type=int, nargs="+", default=[1, 100_000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "data")) as server:
        for name, table in tables(arguments):
            print(f"{name}, {len(table):,} × {table.shape[1]}", flush=True)
            for method in arguments.methods:
                time_cell(server, Path(folder, "model.joblib"), table, method, arguments)


if __name__ == "__main__":
    main()
