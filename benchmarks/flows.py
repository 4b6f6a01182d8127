"""The test log-likelihood of well-trained spline flows on the numeric splits. It needs the `flows` extra."""

import copy
import math
import multiprocessing
import time

import numpy as np
import torch
import zuko
from scipy.special import logsumexp

from benchmarks.harness import data_folder, report
from benchmarks.public import arrays

SEEDS, BATCH, LEARNING_RATE, ROWS_PER_SECOND, SECONDS = range(3), 256, 3e-3, 50, (25, 150)


def log_density(flow: zuko.flows.Flow, x: torch.Tensor) -> torch.Tensor:
    """Behind 2·asinh(x/2), which brings heavy tails within the splines' range."""
    return flow().log_prob(2 * torch.asinh(x / 2)) - 0.5 * torch.log1p((x / 2) ** 2).sum(1)


def train_and_test(train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
    """Train on one core for a time that grows with the rows, and keep the best epoch on a tenth of them."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    rows = torch.tensor(train, dtype=torch.float32)[torch.randperm(len(train))]
    held_out, rows = rows[: len(rows) // 10], rows[len(rows) // 10 :]
    flow = zuko.flows.NSF(train.shape[1], transforms=5, hidden_features=(96, 96), activation=torch.nn.GELU, bins=8)
    optimiser = torch.optim.AdamW(flow.parameters(), LEARNING_RATE, weight_decay=0.05)
    budget, start, best = np.clip(len(train) / ROWS_PER_SECOND, *SECONDS), time.process_time(), (-math.inf, flow)
    while (done := (time.process_time() - start) / budget) < 1:
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 + math.cos(math.pi * done)) / 2
        for batch in rows[torch.randperm(len(rows))].split(BATCH):
            optimiser.zero_grad()
            (-log_density(flow, batch).mean()).backward()
            torch.nn.utils.clip_grad_norm_(flow.parameters(), 5.0)
            optimiser.step()
        with torch.no_grad():
            if (score := log_density(flow, held_out).mean().item()) > best[0]:
                best = score, copy.deepcopy(flow)
    with torch.no_grad():
        return log_density(best[1], torch.tensor(test, dtype=torch.float32)).numpy()


def main() -> None:
    if not (data := data_folder()):
        return
    with multiprocessing.get_context("spawn").Pool() as pool:
        runs = {
            name: [pool.apply_async(train_and_test, (train, test, seed)) for seed in SEEDS]
            for name, train, test in arrays(data, "splits")
        }
        for name, pending in runs.items():
            each = np.array([run.get() for run in pending])
            report(f"{name}: one flow, on average", each.mean())
            report(f"{name}: the average of three flows", (logsumexp(each, axis=0) - math.log(len(each))).mean())


if __name__ == "__main__":
    main()
