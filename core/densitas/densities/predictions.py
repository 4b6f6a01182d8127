"""The distributions of some of a batch's unobserved cells, each given the observed cells of its row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from densitas.arrays import Bools, Floats
from densitas.densities.distributions import AveragedDistributions, Distributions


class Predictions(NamedTuple):
    """By a column's place in the batch: its distribution in each of the rows that want it, in their order."""

    numbers: dict[int, Distributions]
    states: dict[int, Floats]  # (those rows, states): the probabilities
    log_evidence: Floats  # (n,): the log-density of each row's observed cells


def averaged(parts: Sequence[Predictions], wanted: Bools, shares: Floats, log_evidence: Floats) -> Predictions:
    """The predictions of an average of densities. `shares`, (parts, n), are theirs of each row's evidence."""
    numbers: dict[int, Distributions] = {
        j: AveragedDistributions([part.numbers[j] for part in parts], shares[:, wanted[:, j]]) for j in parts[0].numbers
    }
    states = {
        j: np.einsum("pn,pns->ns", shares[:, wanted[:, j]], [part.states[j] for part in parts]) for j in parts[0].states
    }
    return Predictions(numbers, states, log_evidence)


def only_column(x: Floats, column: int) -> Bools:
    """The mask that wants one column of every row of `x`."""
    wanted = np.zeros(x.shape, bool)
    wanted[:, column] = True
    return wanted
