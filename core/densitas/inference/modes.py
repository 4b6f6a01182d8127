"""The peaks of a density of numbers, found by climbing from its own samples."""

from dataclasses import replace

import numpy as np

from densitas.answers import Mode
from densitas.arrays import Floats, Ints
from densitas.inference.climbing import Summits, Terrain
from densitas.inference.levelling import heaps_among_masses, is_comb, levelled
from densitas.inference.view import View

MIN_MASS = 0.01  # a peak that less of the probability climbs to is left out
# A peak is a ripple on a higher one unless the density between them dips by a share of its height. A slight peak is
# more likely to be noise, so that share is MIN_MASS over the peak's mass, kept within these limits.
MIN_DIPS = (0.1, 0.5)

# Half of the probability is measured to 1.6% by the most climbers, and to 3% by the fewest. A costly density gets as
# many as can be scored once in that time.
_MOST_CLIMBERS, _FEWEST_CLIMBERS, _SWEEP_NANOSECONDS = 1000, 256, 2.5e6
# First every climber goes roughly to its top, and then one for each peak of any note goes exactly there. Each stage has
# the nats that a step must promise; the share of the usual dip under which peaks merge, which is less while their
# heights are rough; and the mass that a peak needs to be kept.
_STAGES = ((1e-2, 0.5, MIN_MASS / 4), (1e-14, 1.0, MIN_MASS))
_MOST_ROUNDS = 20  # of sliding and then hopping. Two or three are usual
_SAME_PLACE = 0.1  # of a peak's width, within which climbers have reached the same one
_NEIGHBOURS = 5  # the higher peaks to which a path is tried from each
_LOOKS_PER_WIDTH = 1.5  # along a path. A dip between two peaks is about as wide as they are
# Where to look for a dip, from a peak to a higher one. The middle is first, as it rules out most paths; and the ends
# are looked at closely, as either peak may be a narrow one.
_ALONG = np.r_[np.array([7, 3, 11, 1, 5, 9, 13, 2, 4, 6, 8, 10, 12]) / 14, 0.03, 0.01, 0.002, 0.97, 0.99, 0.998]


def modes(view: View) -> list[Mode]:
    """The peaks, highest first. If none has `MIN_MASS`, as for a KDE in many columns, the highest stands alone.

    They are those of the view with its heaps levelled. Each is then given as the nearest values that its columns can
    hold, with the view's own density there.
    """
    count = int(np.clip(_SWEEP_NANOSECONDS / view.cost, _FEWEST_CLIMBERS, _MOST_CLIMBERS))
    points, mass = view.sample(count, np.random.default_rng(0)), np.full(count, 1 / count)
    terrain = _terrain(view, points)
    if (sketch := terrain.view.thinned()).density.kernels < terrain.view.density.kernels:
        # Most of the way is quicker on fewer kernels, and climbers that meet there go on as one.
        peaks, mass = _peaks(replace(terrain, view=sketch), points, mass, _STAGES[0][0])
        points = peaks.points
    for tolerance, dip_share, least_mass in _STAGES:
        peaks, mass = _peaks(terrain, points, mass, tolerance)
        mass = _merge_ripples(terrain, peaks, mass, dip_share).round(12)
        kept = np.flatnonzero(mass >= least_mass) if mass.max() >= least_mass else np.array([0])
        points, mass = peaks.points[kept], mass[kept]

    points, first, same = np.unique(_rounded(view, points), axis=0, return_index=True, return_inverse=True)
    heights, mass = view.log_density(points), np.bincount(same, mass).round(12)
    with np.errstate(over="ignore"):
        found = [Mode(x, float(h), float(np.exp(h)), float(m)) for x, h, m in zip(points, heights, mass, strict=True)]
    return [found[rank] for rank in np.lexsort((first, -heights))]


def _terrain(view: View, samples: Floats) -> Terrain:
    """What is climbed: the density with its heaps levelled, which one column's cdf does more truly than a blur can."""
    if len(view.columns) == 1 and is_comb(view):
        return Terrain.of(levelled(view), samples, (np.empty(0),))
    heaps = tuple(
        heaps_among_masses(view.marginal([view.columns[j]]))
        if column.has_number and len(column.masses)
        else np.empty(0)
        for j, column in view.numbers.items()
    )
    return Terrain.of(view.smoothed, samples, heaps)


def _peaks(terrain: Terrain, starts: Floats, mass: Floats, tolerance: float) -> tuple[Summits, Floats]:
    """The distinct places that `starts` climb to, highest first, and the mass that reached each."""
    for _ in range(_MOST_ROUNDS):
        summits = terrain.climb(starts, tolerance)
        distinct, mass = _distinct(terrain, summits, mass)
        peaks = Summits(*(part[distinct] for part in summits))
        starts = terrain.hop(peaks.points, peaks.heights)
        if np.array_equal(starts, peaks.points):
            break
    return peaks, mass


def _distinct(terrain: Terrain, summits: Summits, mass: Floats) -> tuple[Ints, Floats]:
    """One climber for each place that was reached, highest first, and the mass of all those there."""
    points, at_masses = summits.points, terrain.at_masses(summits.points)
    left, leaders, masses = np.argsort(-summits.heights, kind="stable"), [], []
    while len(left):
        offsets = terrain.offsets(points[left[0]], points[left]) / terrain.scale
        together = offsets**2 @ summits.curvatures[left[0]] < _SAME_PLACE**2
        together &= ~((at_masses[left] | at_masses[left[0]]) & (offsets != 0)).any(axis=1)
        together[0] = True
        leaders.append(left[0])
        masses.append(mass[left[together]].sum())
        left = left[~together]
    return np.array(leaders), np.array(masses)


def _merge_ripples(terrain: Terrain, summits: Summits, mass: Floats, dip_share: float) -> Floats:
    """The mass of each peak (highest first), once every ripple has given its own to the peak that it lies on.

    Straight paths join each peak to its nearest higher ones. Taken from the highest pass down, a path merges two
    groups when the lower group's summit stands too little above the pass (Chazal, Guibas, Oudot and Skraba 2013).
    """
    (peaks, heights, curvatures), paths = summits, []
    for lower in range(1, len(peaks)):
        distances = np.linalg.norm(terrain.offsets(peaks[lower], peaks[:lower]) / terrain.scale, axis=1)
        paths += [(lower, higher) for higher in np.argsort(distances)[:_NEIGHBOURS]]
    starts, ends = np.array(paths, dtype=np.int64).reshape(-1, 2).T
    passes, spans = heights[starts], terrain.offsets(peaks[starts], peaks[ends])
    # Each path's length, in widths of the narrower of its peaks. A point mass has no width.
    lengths = np.sqrt(((spans / terrain.scale) ** 2 * np.maximum(curvatures[starts], curvatures[ends])).sum(axis=1))
    at_masses = terrain.at_masses(peaks)
    lengths[((at_masses[starts] | at_masses[ends]) & (spans != 0)).any(axis=1)] = np.inf
    deepest = heights[starts] + np.log1p(-dip_share * MIN_DIPS[1])  # a path that dips below this can merge nothing
    for looks, share in enumerate(_ALONG):
        is_open = (passes > deepest) & (looks < _LOOKS_PER_WIDTH * lengths)
        along = peaks[starts[is_open]] + share * spans[is_open]
        passes[is_open] = np.minimum(passes[is_open], terrain.view.log_density(along))

    owners, mass = np.arange(len(peaks)), mass.copy()
    for pass_height, one, other in sorted(zip(passes, starts, ends, strict=True), reverse=True):
        higher, lower = sorted((owners[one], owners[other]))
        dip = -np.expm1(pass_height - heights[lower])
        if higher != lower and dip < dip_share * np.clip(MIN_MASS / mass[lower], *MIN_DIPS):
            owners[owners == lower] = higher
            mass[higher], mass[lower] = mass[higher] + mass[lower], 0
    return mass


def _rounded(view: View, points: Floats) -> Floats:
    """The nearest values that the columns can hold."""
    return view.schema.decode(view.schema.encode(points)[0])
