"""The search for mixtures: from simple to rich, behind each warp and with each form of covariance."""

import itertools
from collections.abc import Sequence

import numpy as np

from densitas.estimators.mixture.runs import has_too_many_gaps
from densitas.numerics.em import Covariance
from densitas.selection.cross_validation import CrossValidator
from densitas.selection.estimator import Estimator, Result
from densitas.selection.rows import Rows
from densitas.selection.stacking import stack
from densitas.selection.warps import WarpKind

_SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256, 512)  # close while components are clusters, and then doubling
_SIZES_WITH_STATES = (1, 3, 4, 8, 16, 32, 64, 128, 256, 512)  # which split components, so no exact count is special
_MOST_PARAMETERS = 2_000_000  # in one run of EM, which bounds its time and memory
_FINALISTS = 7  # of the screening, that are tried on every fold
_FIRST_LOCAL_SIZE = 32  # under which a component's neighbours are most of the others anyway
_USEFUL_WEIGHT = 0.05  # that a track's last two sizes must earn, for it to go on though it is not the best
_IN_BETWEEN, _LEADING_TRACKS = (3, 6, 12), 2  # the sizes that only this many of the best tracks try
_STALLED_GAIN, _STALLED_SIZES = 0.001, 2  # the search ends once this many doublings together gain less, in nats a row
_QUICK_STACKING_STEPS = 24  # enough to see which tracks earn a weight

_FULL_ROWS_PER_COLUMN = 1.25  # under which a full covariance is all noise
_ROWS_PER_COMPONENT = 6  # at least, and half a row more for each column. Its prior makes so few enough
_LAST_SIZE_RATIO = 1.4  # over the last doubling, at which the largest possible size is worth a try too

_Track = tuple[WarpKind, Covariance]  # a family of mixtures, which the search follows from size to size


def most_components(rows: Rows) -> int:
    """The most that one run of EM may have."""
    return int(_MOST_PARAMETERS / (rows.n_numbers**2 + 4 * rows.source.schema.state_sizes.sum()))


def search_mixtures(
    cv: CrossValidator, template: Estimator, components: int | list[int] | None, covariance: Covariance | None
) -> list[Result]:
    """Try copies of `template`, with the given `components` and `covariance`, or else with those that pay."""
    warps = cv.warp_kinds(template.warp)
    tracks = list(itertools.product(warps, [covariance] if covariance else _forms(cv.rows)))
    if covariance is None and has_too_many_gaps(cv.rows, 1):  # correlations get one try, behind the surest warp
        tracks = [(warp, form) for warp, form in tracks if form == "diagonal" or (warp, form) == (warps[-1], "full")]
    if components is not None:
        sizes = np.unique(components).tolist()
        return [result for size in sizes for result in _try(cv, template, tracks, size, sizes)]
    if cv.screening is cv:
        return _climb(cv, template, tracks, covariance is None)
    screening = cv.within(0, 0.5).screening
    finalists = stack(_climb(screening, template, tracks, covariance is None), screening, most=_FINALISTS)[0]
    cv.progress(0.5, "the best mixtures, on every fold")
    return cv.evaluate([result.estimator for result in finalists])


def _forms(rows: Rows) -> list[Covariance]:
    if rows.n_numbers < 2:
        return ["full", "tied"] if rows.n_numbers else ["full"]
    return (
        ["full", "tied", "diagonal"]
        if rows.effective_size >= _FULL_ROWS_PER_COLUMN * rows.n_numbers
        else ["tied", "diagonal"]
    )


def _try(
    cv: CrossValidator, template: Estimator, tracks: Sequence[_Track], size: int, sizes: list[int]
) -> list[Result]:
    cv.progress(sizes.index(size) / len(sizes), f"mixtures of {size}")
    return cv.evaluate([template.replace(components=size, warp=warp, covariance=form) for warp, form in tracks])


def _climb(cv: CrossValidator, template: Estimator, first: Sequence[_Track], may_branch: bool) -> list[Result]:
    """Try ever more components on each track, a warp and a form of covariance, for as long as the track pays."""
    rows, sizes = cv.rows, _sizes(cv.rows)
    tracks: dict[_Track, list[Result]] = {track: [] for track in first}
    results: list[Result] = []
    scores = []
    for size in sizes:
        if may_branch and size == _FIRST_LOCAL_SIZE and rows.n_numbers > 1:
            tracks |= {(warp, "local"): list(past) for (warp, form), past in tracks.items() if form == "full"}
        if may_branch and size > 1 and has_too_many_gaps(rows, size):
            tracks = {track: past for track, past in tracks.items() if track[1] == "diagonal"}
        if not tracks:
            break
        tried = list(tracks)
        if size in _IN_BETWEEN:
            tried = sorted(tracks, key=lambda track: -tracks[track][-1].score)[:_LEADING_TRACKS]
        for track, result in zip(tried, _try(cv, template, tried, size, sizes), strict=True):
            results.append(result)
            tracks[track].append(result)
        if size == 1 or size in _IN_BETWEEN or all(result.rejection for result in results):
            continue
        weights, score = stack(results, cv, steps=_QUICK_STACKING_STEPS, most=len(results))
        scores.append(score)
        tracks = {
            (warp, form): track
            for (warp, form), track in tracks.items()
            if sum(weights.get(result, 0) for result in track[-2:]) > _USEFUL_WEIGHT
            or _is_rising(track, max(one.score for one in results if one.estimator.warp == warp), rows.effective_size)
        }
        least_gain = max(1 / rows.effective_size, _STALLED_GAIN)
        if len(scores) > _STALLED_SIZES and score - scores[-1 - _STALLED_SIZES] < least_gain:
            break
    return results


def _is_rising(track: Sequence[Result], best_of_warp: float, n_rows: float) -> bool:
    """Whether its last two sizes did better than all before, and by enough to catch up."""
    recent = max(result.score for result in track[-2:])
    gain = recent - max(result.score for result in track[:-2] or track[:1])
    return gain > 1 / n_rows and recent + gain >= best_of_warp


def _sizes(rows: Rows) -> list[int]:
    """The numbers of components to try, up to as many as the rows can bear."""
    most = min(rows.effective_size / (rows.n_numbers / 2 + _ROWS_PER_COMPONENT), most_components(rows), _SIZES[-1])
    sizes = [size for size in (_SIZES_WITH_STATES if rows.n_states else _SIZES) if size <= max(most, 2)]
    return [*sizes, int(most)] if most > _LAST_SIZE_RATIO * sizes[-1] else sizes
