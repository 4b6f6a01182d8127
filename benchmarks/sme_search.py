"""The whole SME search over HTTP, from POST to ready, against one dense solve of one of its 500 systems.

The dense time is the Cholesky factorisation and solve alone, on every core; forming the matrix is not counted. The
larger system takes 3.2 GB. The memory figure needs Linux.
"""

import re
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import scipy.linalg

from benchmarks.harness import best_seconds, report
from tests.harness import Server

LAMBDAS = np.geomspace(1e-3, 1, 10)


def widths(columns: int) -> np.ndarray:
    """Around 1/(2d), at which the kernel is 1/e between two typical rows."""
    return np.geomspace(0.1, 10, 10) / (2 * columns)


def dense_system(rows: np.ndarray, s: float, lambda_: float) -> np.ndarray:
    """G + nλI, where G's block (a, b) is K_ab·(2s·I − 4s²·uuᵀ) and u = X_a − X_b."""
    n, d = rows.shape
    system = np.empty((n, d, n, d))
    for a, row in enumerate(rows):
        u = row - rows
        blocks = 2 * s * np.eye(d)[:, None, :] - 4 * s**2 * u.T[:, :, None] * u
        system[a] = blocks * np.exp(-s * (u**2).sum(axis=1))[:, None]
    system = system.reshape(n * d, n * d)
    system[np.diag_indices(n * d)] += n * lambda_
    return system


def dense_seconds(rows: np.ndarray) -> float:
    system = dense_system(rows, float(np.median(widths(rows.shape[1]))), float(np.median(LAMBDAS)))
    start = time.perf_counter()
    factor = scipy.linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)  # .T spares LAPACK a copy
    scipy.linalg.cho_solve(factor, rows.ravel(), check_finite=False)
    return time.perf_counter() - start


def search(server: Server, rows: np.ndarray, peaks: list[float]) -> None:
    """Run the search, and add to `peaks` the peak memory of each of the service's processes, in GB."""
    params = {"s": widths(rows.shape[1]).tolist(), "lambda": LAMBDAS.tolist(), "base": {"mean": 0, "variance": 100}}
    path = "/models/" + server.submit(rows, method="sme", params=params, cv={"criterion": "score_objective"})
    while not (model := server.http.get(path, headers={"Prefer": "wait=0.2"}).json())["finished_at"]:
        for pid in server.pids():
            with suppress(OSError):
                found = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
                peaks += [int(kilobytes) / 1e6 for kilobytes in found]
    if model["status"] != "ready" or len(server.http.get(f"{path}/metrics").json()["cv"]["candidates"]) != 100:
        raise RuntimeError(f"the search did not try its 100 candidates: {model['error']}")


def main() -> None:
    for shape, most_solves, repeats in (((500, 10), 4, 3), ((1_000, 20), 1, 1)):
        rows, peaks = np.random.default_rng(0).normal(size=shape), []
        with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
            ours = best_seconds(lambda: search(server, rows, peaks), repeats)  # noqa: B023
        dense = min(dense_seconds(rows) for _ in range(repeats))
        name = f"SME search at {shape[0]:,} × {shape[1]}"
        report(f"{name}, in dense solves", ours / dense, at_most=most_solves, detail=f"{ours:.2f} s, {dense:.2f} s")
    report(f"{name}, peak GB of the largest process", max(peaks), at_most=1)


if __name__ == "__main__":
    main()
