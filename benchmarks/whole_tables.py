"""The default on tables with categories: beside a peer pipeline, and beside the best published figures."""

from functools import partial
from pathlib import Path

import numpy as np

import densitas
from benchmarks.harness import data_folder, report, timed
from benchmarks.peers import Pipeline
from benchmarks.public import arrays, mixed_tables
from densitas.fitting.pipeline import warm_up

# LearnPSDD, Prometheus and LearnSPN: the best in the tables of R. Geh's MSc dissertation (São Paulo).
PUBLISHED = {"nltcs": -5.99, "plants": -12.81, "dna": -82.52}


def mixed(data: Path) -> None:
    gains = []
    for name, train, test in mixed_tables(data):
        (model, ours), (peer, theirs) = timed(partial(densitas.fit, train)), timed(partial(Pipeline, train))
        likelihood, rival = model.log_density(test).mean(), peer.log_density(test).mean()
        detail = f"reported {model.metrics().log_likelihood:.2f}"
        report(f"{name}: test log-likelihood, beside the pipeline's", likelihood, at_least=rival, detail=detail)
        report(f"{name}: time over the pipeline's", ours / theirs, at_most=1, detail=f"{ours:.1f} s, {theirs:.1f} s")
        gains.append(likelihood - rival)
    report("mean gain over the pipeline, nats", np.mean(gains), at_least=0.6)


def binary(data: Path) -> None:
    shortfalls = []
    for name, train, test in arrays(data, "binary"):
        model, seconds = timed(partial(densitas.fit, train))
        likelihood = model.log_density(test).mean()
        report(f"{name}: test log-likelihood", likelihood, detail=f"published {PUBLISHED[name]}; {seconds:.1f} s")
        shortfalls.append(100 * (likelihood / PUBLISHED[name] - 1))
    report("mean shortfall from the best published, %", np.mean(shortfalls), at_most=2)


def main() -> None:
    if data := data_folder():
        warm_up()
        mixed(data)
        binary(data)


if __name__ == "__main__":
    main()
