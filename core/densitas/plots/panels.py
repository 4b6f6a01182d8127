"""The numbers behind each panel of a picture. Nothing here draws.

A column by itself is read off its exact marginal. Pairs are counted from samples, since one draw serves every pair,
whatever the method. But a pair that fills the picture is exact, where it can be: see `exact_table` and `regions.py`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from densitas.arrays import Floats, Ints
from densitas.densities.heaped import BLUR_PER_IQR
from densitas.inference.grid import enclosing_levels, log_density_on
from densitas.inference.view import View
from densitas.plots.frames import Frame, LevelFrame, NumberFrame
from densitas.plots.framing import probabilities_of
from densitas.plots.regions import MASSES, Regions, Surface

_EVEN_NODES, _QUANTILE_NODES = 400, 200  # of a curve. Those at quantiles find any peak too narrow for the even ones
# A histogram of n rows has this times √n bins, within these limits. A heaped column's has fewer, to level the heaps.
_BINS_PER_ROOT, _FEWEST_BINS, _MOST_BINS, _MOST_HEAPED_BINS = 1.8, 10, 60, 24
_SAMPLE_BINS = 96  # along a number, into which samples are counted
_BLUR_BINS, _HEAPED_BLUR_BINS = 1.25, 2.5  # the blur that hides the counts' noise, and that which hides heaps too
_FEWEST_SAMPLES = 30  # from which a shape is drawn
_FAINTEST = 1e-4  # of the highest density: no region is drawn below it


@dataclass(frozen=True)
class Bars:
    """The probability of each level or whole number, and the share of the rows at it."""

    frame: Frame
    places: Floats
    probabilities: Floats
    row_shares: Floats | None


@dataclass(frozen=True)
class Curve:
    """A number's density on the page, apart from its point masses, and a histogram of the rows."""

    frame: NumberFrame
    places: Floats
    density: Floats
    histogram: tuple[Floats, Floats] | None  # heights and edges


@dataclass(frozen=True)
class Table:
    """The probability of each pair of levels, (x, y)."""

    x: LevelFrame
    y: LevelFrame
    probabilities: Floats


@dataclass(frozen=True)
class Violins:
    """The distribution of a number at each level of a category."""

    levels: LevelFrame
    number: NumberFrame
    is_upright: bool  # whether the number runs up the page
    edges: Floats
    shares: Floats  # (levels, bins): of each level's probability
    spike_shares: Floats  # (levels, marked point masses)
    quartiles: Floats  # (levels, 3): their places, or NaN for a level that is too rare


Panel = Bars | Curve | Table | Violins | Regions


def single(view: View, frame: Frame, samples: Floats, rows: Floats | None) -> Bars | Curve:
    """The panel of a view's one column."""
    rows = None if rows is None or np.isnan(rows).all() else rows[~np.isnan(rows)]
    if isinstance(frame, LevelFrame):
        places, probabilities = np.arange(len(frame.values), dtype=np.float64), frame.probabilities
    elif frame.bars is not None and frame.column.steps is not None:
        places = frame.on_scale(frame.bars)
        probabilities = probabilities_of(view, frame.bars, frame.column.steps.size / 2)
    else:
        return _curve(view, frame, samples, rows)
    if rows is None:
        return Bars(frame, places, probabilities, None)
    counts = np.bincount(_bin_numbers(frame.place(rows), _edges(frame)), minlength=len(places) + 1)
    return Bars(frame, places, probabilities, counts[:-1] / len(rows))


def _curve(view: View, frame: NumberFrame, samples: Floats, rows: Floats | None) -> Curve:
    sampled = np.sort(frame.spread(samples))
    quantiles = sampled[~np.isnan(sampled)][:: len(samples) // _QUANTILE_NODES]
    places = np.union1d(np.linspace(frame.start, frame.stop, _EVEN_NODES), quantiles)
    histogram = None if rows is None else _histogram(frame, rows)
    if frame.is_comb:
        return Curve(frame, *_levelled(view, frame, quantiles), histogram)
    values = frame.beside_spikes(places)
    density = np.exp(view.log_density(values[:, None])) * frame.stretch(places)
    lower, upper = frame.column.limits if frame.column.period is None else (-np.inf, np.inf)
    half_step = 0 if frame.column.steps is None else frame.column.steps.size / 2
    density[(values < lower - half_step) | (values > upper + half_step)] = 0
    return Curve(frame, places, density, histogram)


def _levelled(view: View, frame: NumberFrame, quantiles: Floats) -> tuple[Floats, Floats]:
    """Places, and the density there of a column that has heaps: the cdf's own probabilities, blurred."""
    edges = np.linspace(frame.start, frame.stop, _EVEN_NODES + 1)
    values, period = frame.values_at(edges), frame.column.period
    if period is None:
        cdf = view.cdf(values)
    else:
        cdf = view.cdf(period.wrap(values)) + (values - period.start) // period.length
    for spike in frame.spikes:
        cdf -= spike.probability * (values >= spike.value) * (not spike.is_heap)
    blur = _HEAPED_BLUR_BINS / _SAMPLE_BINS * _EVEN_NODES
    if len(quantiles) > 1:  # a narrow peak beside a long tail must keep its shape
        blur = min(blur, BLUR_PER_IQR * np.ptp(np.quantile(quantiles, [0.25, 0.75])) / (edges[1] - edges[0]))
    return _centres(edges), gaussian_filter(np.diff(cdf).clip(0) / np.diff(edges), blur)


def _histogram(frame: NumberFrame, rows: Floats) -> tuple[Floats, Floats]:
    places = frame.spread(rows)
    most = _MOST_HEAPED_BINS if frame.is_comb else _MOST_BINS
    count = int(np.clip(_BINS_PER_ROOT * np.sqrt((~np.isnan(places)).sum()), _FEWEST_BINS, most))
    edges = np.linspace(frame.start, frame.stop, count + 1)
    return np.bincount(_bin_numbers(places, edges), minlength=count + 1)[:-1] / (len(rows) * np.diff(edges)), edges


def _edges(frame: Frame) -> Floats:
    """Of the bins into which a column is counted: one for each level or bar, if it has those."""
    if isinstance(frame, LevelFrame):
        return np.arange(-0.5, len(frame.values), dtype=np.float64)
    return np.linspace(frame.start, frame.stop, 1 + (_SAMPLE_BINS if frame.bars is None else len(frame.bars)))


def _bin_numbers(places: Floats, edges: Floats) -> Ints:
    """Which of the equal bins each place is in; or one past the last, if it is in none."""
    count = len(edges) - 1
    position = (places - edges[0]) / (edges[-1] - edges[0]) * count
    return np.where((position >= 0) & (position <= count), np.minimum(position, count - 1), count).astype(np.int64)


@dataclass(frozen=True)
class Counted:
    """A column's samples, sorted into bins."""

    frame: Frame
    samples: Floats
    edges: Floats
    bins: Ints
    blur: float  # in bins

    @classmethod
    def of(cls, frame: Frame, samples: Floats) -> "Counted":
        """Samples at a point mass or beyond the frame get the bin one past the last."""
        edges = _edges(frame)
        if isinstance(frame, LevelFrame) or frame.bars is not None:
            return cls(frame, samples, edges, _bin_numbers(frame.place(samples), edges), 0.0)
        blur = _HEAPED_BLUR_BINS if frame.is_comb else _BLUR_BINS
        return cls(frame, samples, edges, _bin_numbers(frame.spread(samples), edges), blur)


def pair(x: Counted, y: Counted, rows: Floats | None) -> Table | Violins | Regions:
    """The panel of two columns. `rows` are drawn if both are numbers."""
    shape = len(x.edges), len(y.edges)
    tally = np.bincount(x.bins * shape[1] + y.bins, minlength=shape[0] * shape[1]).reshape(shape)
    counts = tally[:-1, :-1].astype(np.float64)  # without the samples that are in no bin
    if isinstance(x.frame, NumberFrame) and isinstance(y.frame, NumberFrame):
        return _counted_regions(x, y, counts, rows)
    blurred = gaussian_filter(counts, (x.blur, y.blur))
    if isinstance(x.frame, LevelFrame) and isinstance(y.frame, LevelFrame):
        return Table(x.frame, y.frame, blurred / len(x.bins))
    return _violins(x, y, blurred, True) if isinstance(x.frame, LevelFrame) else _violins(y, x, blurred.T, False)


def _counted_regions(x: Counted, y: Counted, counts: Floats, rows: Floats | None) -> Regions:
    """The regions of the samples that are at no point mass."""
    assert isinstance(x.frame, NumberFrame) and isinstance(y.frame, NumberFrame)
    is_rest = ~x.frame.is_spike(x.samples) & ~y.frame.is_spike(y.samples)
    if is_rest.sum() < _FEWEST_SAMPLES or not counts.any() or min(counts.shape) < 2:
        return Regions(x.frame, y.frame, [], np.empty(0), rows)
    blur = np.array([x.blur, y.blur]) * is_rest.mean() ** (-1 / 6)  # fewer samples need more, as in Scott's rule
    density = gaussian_filter(counts, blur) / (len(x.bins) * np.diff(x.edges)[0] * np.diff(y.edges)[0])
    faintest = _FAINTEST * density.max()
    heights = np.log(np.maximum(np.pad(density, (0, 1)), _FAINTEST * faintest))  # padded for the samples in no bin
    levels = enclosing_levels(heights[x.bins[is_rest], y.bins[is_rest]], MASSES)
    surface = Surface(_centres(x.edges), _centres(y.edges), heights[:-1, :-1])
    return Regions(x.frame, y.frame, [surface], np.maximum(levels, np.log(faintest)), rows)


def exact_table(view: View, x: LevelFrame, y: LevelFrame) -> Table:
    """For a view of those two columns. Dividing by the marginal densities takes out the widths of a number's cells."""
    log_ratios = log_density_on(view, [x.values, y.values])
    with np.errstate(invalid="ignore"):  # outside the bounds
        log_ratios -= np.add.outer(*(log_density_on(view.marginal([one.name]), [one.values]) for one in (x, y)))
    return Table(x, y, np.nan_to_num(np.exp(log_ratios)) * np.outer(x.probabilities, y.probabilities))


def _centres(edges: Floats) -> Floats:
    """With the first and the last at the very ends, so that contours reach the frame."""
    return np.asarray(np.r_[edges[0], edges[1:-2] + np.diff(edges[1:-1]) / 2, edges[-1]])


def _violins(levels: Counted, number: Counted, counts: Floats, is_upright: bool) -> Violins:
    """From the `counts` of the samples, (levels, bins)."""
    frame = number.frame
    assert isinstance(levels.frame, LevelFrame) and isinstance(frame, NumberFrame)
    shares, spike_shares = np.zeros(counts.shape), np.zeros((len(counts), len(frame.marked)))
    quartiles = np.full((len(counts), 3), np.nan)
    for level in range(len(counts)):
        values = number.samples[levels.bins == level]
        if len(values) < _FEWEST_SAMPLES:
            continue
        # A rare level has few samples, whose noise takes more blur: as much as Silverman's rule gives.
        spread = np.sqrt(np.cov(np.arange(counts.shape[1]), aweights=counts[level] + 1e-9, ddof=0))
        shares[level] = gaussian_filter(counts[level], 0.5 * spread * len(values) ** -0.2 * bool(number.blur))
        shares[level] /= len(values)
        spike_shares[level] = [spike.holds(frame.unrolled(values)).mean() for spike in frame.marked]
        if frame.column.period is None:
            found = np.quantile(values, [0.25, 0.5, 0.75], method="inverted_cdf")
            beyond = np.nan_to_num(frame.on_scale(found), nan=frame.start)
            quartiles[level] = np.where(np.isnan(frame.place(found)), beyond, frame.place(found))
    return Violins(levels.frame, frame, is_upright, number.edges, shares, spike_shares, quartiles)
