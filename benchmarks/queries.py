"""The default model's log-density on real tables, beside that of scikit-learn's best mixture."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import densitas
from benchmarks.harness import best_seconds, data_folder, report
from benchmarks.peers import best_mixture
from benchmarks.public import arrays, mixed_tables

POINTS = 20_000


def tables(data: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """The numeric columns of each table that has at most 10 of them, and at least 5,000 training rows."""
    numeric = [*arrays(data, "splits"), *arrays(data, "regression")]
    numeric += [
        (name, *(part.select_dtypes("number").to_numpy() for part in parts)) for name, *parts in mixed_tables(data)
    ]
    numeric += [(name, train[:, :2], test[:, :2]) for name, train, test in numeric if name == "magic"]
    return (table for table in numeric if table[1].shape[1] <= 10 and len(table[1]) >= 5000)


def main() -> None:
    if not (data := data_folder()):
        return
    ratios = []
    for name, train, test in tables(data):
        model, peer, points = densitas.fit(train), best_mixture(train), np.resize(test, (POINTS, test.shape[1]))
        ours, theirs = (best_seconds(partial(ask, points), 5) for ask in (model.log_density, peer.score_samples))
        ratios.append(theirs / ours)
        detail = f"{1e6 * ours / POINTS:.2f} µs a row, {1e6 * theirs / POINTS:.2f} µs for {peer.n_components} Gaussians"
        report(f"{name}, {train.shape[1]} columns: speed over the mixture's", ratios[-1], at_least=1, detail=detail)
        # The derivatives come from the careful sum, with logarithms and no expanded squares.
        error = np.abs(model.log_density(test) - model.view().derivatives(test).value).max()
        report(f"{name}: largest difference from the careful sum, nats", error, at_most=1e-4)
    report("geometric mean of the speeds", np.exp(np.log(ratios).mean()), at_least=1)


if __name__ == "__main__":
    main()
