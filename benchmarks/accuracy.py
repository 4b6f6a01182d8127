"""How good the default density is: on public tables, the Marron–Wand densities and the thesis's two Gaussians."""

import json
from functools import partial
from pathlib import Path

import numpy as np
from KDEpy import FFTKDE
from scipy.stats import norm, sem

import densitas
from benchmarks.distributions import two_gaussians
from benchmarks.harness import data_folder, report, timed
from benchmarks.peers import best_mixture
from benchmarks.public import arrays

RNADE = -0.90  # Uria, Murray and Larochelle 2014, Table 3


def splits(data: Path) -> None:
    """`benchmarks.flows` has the flows' figures on the same rows."""
    for name, train, test in arrays(data, "splits"):
        (model, ours), (peer, theirs) = timed(partial(densitas.fit, train)), timed(partial(best_mixture, train))
        likelihood, detail = model.log_density(test).mean(), f"reported {model.metrics().log_likelihood:.2f}"
        report(
            f"{name}: test log-likelihood, beside the mixture's", likelihood, at_least=peer.score(test), detail=detail
        )
        report(f"{name}: time over the mixture's sweep", ours / theirs, detail=f"{ours:.1f} s, {theirs:.1f} s")


def parkinsons(data: Path) -> None:
    table = np.loadtxt(data / "tables" / "parkinsons.csv", delimiter=",", skiprows=1)
    table = (table - table.mean(0)) / table.std(0)
    folds = np.array_split(np.random.default_rng(0).permutation(len(table)), 10)
    scores = [densitas.fit(np.delete(table, fold, axis=0)).log_density(table[fold]).mean() for fold in folds]
    report("Parkinsons, 10 folds: log-likelihood", np.mean(scores), at_least=RNADE, detail=f"± {sem(scores):.2f}")


def marron_wand(data: Path, repeats: int = 5) -> None:
    grid, ratios = np.linspace(-8, 8, 2**14), []
    for case in json.loads((data / "marron_wand.json").read_text()):
        weights, means, sds = (np.array(case[key]) for key in ("weights", "means", "sds"))
        truth = norm.pdf(grid[:, None], means, sds) @ weights
        ours = theirs = 0.0
        for repeat in range(repeats):
            rng = np.random.default_rng([case["id"], repeat])
            chosen = rng.choice(len(weights), 1000, p=weights / weights.sum())
            x = rng.normal(means[chosen], sds[chosen])
            ours += ((densitas.fit(x).density(grid) - truth) ** 2).sum()
            theirs += ((FFTKDE(bw="ISJ").fit(x).evaluate(grid) - truth) ** 2).sum()
        ratios.append(ours / theirs)
    detail = f"from {min(ratios):.2f} to {max(ratios):.2f}"
    report("Marron–Wand: squared error over KDEpy's ISJ", np.exp(np.log(ratios).mean()), at_most=0.5, detail=detail)


def thesis_gaussians() -> None:
    truth = two_gaussians(20)
    for method in ("auto", "sme", "ame"):
        divergences = []
        for seed in range(3):
            rng = np.random.default_rng(seed)
            model, fresh = densitas.fit(truth.sample(500, rng), method), truth.sample(10_000, rng)
            divergences.append((truth.log_density(fresh) - model.log_density(fresh)).mean())
        report(f"two Gaussians, 500 × 20, {method}: worst KL of 3", max(divergences), at_most=0.2)


def main() -> None:
    thesis_gaussians()
    if data := data_folder():
        splits(data)
        marron_wand(data)
        parkinsons(data)


if __name__ == "__main__":
    main()
