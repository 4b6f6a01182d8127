"""The base measure q₀: the caller's Gaussian, or a stack of mixtures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from densitas.densities.mixture import Mixture
from densitas.fitting.estimators import mixture
from densitas.fitting.stacking import stack
from densitas.fitting.study import Study, Trial
from densitas.fitting.training import Frame, Training
from densitas.fitting.warps import WarpKind
from densitas.options import GaussianBase


@dataclass(frozen=True)
class Base:
    """A base measure: how to make it from any rows, and what it is on each fold of the study."""

    warp: WarpKind
    build: Callable[[Frame], Mixture]
    on_folds: Sequence[Mixture] = ()


def gaussian_base(rows: Training, given: GaussianBase) -> Base:
    measure = Mixture.round(np.full((1, rows.dimension), given.mean), np.sqrt([given.variance]))
    return Base(rows.plain_warp, lambda _: measure)


def fitted_base(study: Study, trials: Sequence[Trial]) -> Base:
    """The stack of the mixtures behind whichever warp does best, with the background for its tails."""
    warps = dict.fromkeys(trial.recipe.warp for trial in trials if trial.note is None)
    stacks = {warp: stack([trial for trial in trials if trial.recipe.warp == warp], study, steps=60) for warp in warps}
    warp = max(stacks, key=lambda kind: stacks[kind][1])
    blend = stacks[warp][0]

    def join(frame: Frame, parts: Sequence[object]) -> Mixture:
        return cast(Mixture, frame.with_background(Mixture.join(cast(list[Mixture], parts), list(blend.values()))))

    def build(frame: Frame) -> Mixture:
        """A rich mixture grows with the rows, when the study saw only a subsample of them."""
        ratio, parts = len(frame.rows) / len(study.rows), []
        for trial, weight in blend.items():
            richer = mixture.grown(trial, ratio, frame.rows) if trial.recipe.params["components"] > 12 else []
            parts.append((richer[0] if richer else trial.recipe).build(frame, weight / 2))
        return join(frame, parts)

    return Base(warp, build, study.on_folds(warp, lambda frame, k: join(frame, [t.latents()[k] for t in blend])))
