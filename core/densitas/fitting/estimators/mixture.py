"""Student-t mixtures, tried from simple to rich behind each warp, and averaged over random starts."""

import itertools
import math
from collections.abc import Sequence
from typing import get_args

import numpy as np

from densitas.densities.mixture import Mixture
from densitas.fitting.stacking import stack
from densitas.fitting.study import Recipe, Study, Trial, can_search
from densitas.fitting.training import Frame, Training
from densitas.fitting.warps import WarpKind
from densitas.numerics.parallel import parallel_map
from densitas.options import Covariance, FitOptions

_LADDER = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256, 512)
# Restarts and components are shared among a model's mixtures by their weights.
_RESTARTS, _COMPONENTS = 24, 3000
_FINALISTS = 7
_MOST_ROWS = 180_000  # in one run of EM; each restart draws its own
_MOST_PARAMETERS = 2_000_000  # in one run of EM
_FORMS: tuple[Covariance, ...] = get_args(Covariance)


def recipe(warp: WarpKind, components: int, covariance: Covariance, dof: float | None) -> Recipe:
    def build(frame: Frame, share: float) -> Mixture:
        rows = frame.rows

        def fit(restart: int) -> Mixture:
            chosen, weights = rows.draw(_MOST_ROWS if components > 1 else 6 * _MOST_ROWS, restart, components)
            z = frame.z if len(chosen) == len(rows) else frame.z[chosen]
            rng = rows.rng(components, restart, *f"{warp} {covariance}".encode())
            return Mixture.fit(
                z, np.ones(len(z)) if weights is None else weights, components, rng, covariance, dof, rows.resolutions
            )

        wanted = share * min(_RESTARTS * min(1, math.sqrt(3000 / len(rows)) + 0.15), _COMPONENTS / components)
        restarts = 1 if components == 1 else max(1, round(wanted))
        return Mixture.join(parallel_map(fit, range(restarts)), [1] * restarts)

    params = {"components": components, "covariance": covariance} | ({} if dof is None else {"dof": dof})
    return Recipe("mixture", params, warp, build)


def fixed(rows: Training, options: FitOptions) -> Recipe | None:
    """A given size still leaves the warp and the form to choose, unless the rows are too few for that."""
    params = options.params
    if not isinstance(params.components, int):
        return None
    if can_search(rows, options) and (rows.transforms or params.covariance is None):
        return None
    return recipe(rows.plain_warp, params.components, params.covariance or "diagonal", params.dof)


def search(study: Study) -> list[Trial]:
    if study.scout is study or study.options.params.components is not None:
        return _climb(study)
    scout = study.within(0, 0.5).scout
    finalists = stack(_climb(scout), scout, most=_FINALISTS)[0]
    study.progress(0.5, "the best mixtures, on every fold")
    return study.run([trial.recipe for trial in finalists])


def _climb(study: Study) -> list[Trial]:
    """Climb the ladder of sizes on each track, a warp and a form of covariance, for as long as the track pays."""
    params, rows = study.options.params, study.rows
    forms = (params.covariance,) if params.covariance else _FORMS if rows.dimension > 1 else _FORMS[:2]
    if params.covariance is None and rows.size < 1.25 * rows.dimension:
        forms = _FORMS[1:]
    warps = study.warp_kinds
    tracks: dict[tuple[WarpKind, Covariance], list[Trial]] = {key: [] for key in itertools.product(warps, forms)}
    sizes = _sizes(rows) if params.components is None else np.unique(params.components).tolist()
    trials: list[Trial] = []
    merits = []
    for rung, size in enumerate(sizes):
        study.progress(rung / len(sizes), f"mixtures of {size}")
        latest = study.run([recipe(warp, size, form, params.dof) for warp, form in tracks])
        trials += latest
        for track, trial in zip(tracks.values(), latest, strict=True):
            track.append(trial)
        if params.components is not None or rung == 0 or all(trial.note for trial in trials):
            continue
        blend, merit = stack(trials, study, steps=24, most=len(trials))
        merits.append(merit)
        rivals = {warp: max(t.merit for t in trials if t.recipe.warp == warp) for warp in warps}
        tracks = {
            (warp, form): track
            for (warp, form), track in tracks.items()
            if sum(blend.get(trial, 0) for trial in track[-2:]) > 0.05 or _is_rising(track, rivals[warp], rows.size)
        }
        stalled = len(merits) > 3 and merits[-1] - merits[-4] < max(1 / rows.size, 0.001)
        if not tracks or stalled:
            break
    return trials


def _is_rising(track: Sequence[Trial], best_of_warp: float, size: float) -> bool:
    """Whether its last two sizes did better than all before, and by enough to catch up."""
    recent = max(trial.merit for trial in track[-2:])
    gain = recent - max(trial.merit for trial in track[:-2] or track[:1])
    return gain > 1 / size and recent + gain >= best_of_warp


def _sizes(rows: Training) -> list[int]:
    most = min(rows.size / (0.5 * rows.dimension + 6), _MOST_PARAMETERS / rows.dimension**2, _LADDER[-1])
    sizes = [size for size in _LADDER if size <= max(most, 2)]
    return [*sizes, int(most)] if most > 1.4 * sizes[-1] else sizes


def grown(trial: Trial, ratio: float, rows: Training) -> list[Recipe]:
    """The richer mixtures that `ratio` times as many rows might bear."""
    params = trial.recipe.params
    size = round(params["components"] * min(ratio, 25) ** 0.45)
    size = min(size, _COMPONENTS // 2)
    size = min(size, _MOST_PARAMETERS // rows.dimension**2)
    return (
        [recipe(trial.recipe.warp, size, params["covariance"], params.get("dof"))]
        if size > params["components"]
        else []
    )
