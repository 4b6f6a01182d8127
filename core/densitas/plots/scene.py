"""What a picture of a density shows: which columns, in which panels, and with what notes. Nothing here draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
from scipy.special import entr

from densitas.arrays import Floats, Ints
from densitas.columns import Description
from densitas.errors import InputError
from densitas.inference.view import View
from densitas.plots import panels
from densitas.plots.frames import Frame, LevelFrame, NumberFrame
from densitas.plots.framing import frame_of
from densitas.plots.layout import MOST_COLUMNS, PAIR_SAMPLES, Layout
from densitas.plots.panels import Counted, Panel
from densitas.plots.regions import Regions, exact_regions, has_surface
from densitas.plots.words import label, percent, value_text
from densitas.reports import PointMass

Arrangement = Literal["single", "pair", "corner", "overview"]

# The most columns in a corner plot, which has a panel for every pair. A category's labels need larger panels.
_CORNER_NUMBERS, _CORNER_MIXED = 8, 6
_OVERVIEW_PAIRS = 6  # two rows of panels
# The levels of a category for which a panel has room.
_MOST_LEVELS: dict[Arrangement, int] = {"single": 40, "pair": 20, "corner": 8, "overview": 8}
_FRAME_SAMPLES = 20_000  # enough to place a frame's ends
_CORNER_ROWS = 1000  # dots in a small panel: more would blot it
_RELATION_BINS = 8  # of equal probability, into which a number is cut to measure how it depends on another column
_RELATED = 0.02  # nats of mutual information, under which a pair shows nothing
# A pair says nothing new if it shares this much of both columns' entropies, as a code and its name do; or this much of
# one's, as a town and its country do.
_DOUBLE, _DERIVED = 0.65, 0.85
_WELL_SHOWN = 0.6  # of a category's probability, that the levels in a small panel must hold for it to be paired
_NOTED_BLANKS = 0.1  # the share of a column's cells that must be blank to set its rows visibly apart from the model
_NOTED = 0.01  # the share beyond a frame that earns a note


@dataclass(frozen=True)
class Scene:
    """A picture's panels. They are keyed by their columns' places in `frames`: (x, y), or (x, x) for one column."""

    arrangement: Arrangement
    frames: list[Frame]
    panels: dict[tuple[int, int], Panel]
    notes: list[str]
    is_heatmap: bool = False


def scene_of(
    whole: View, description: Description, masses: Sequence[PointMass], rows: Floats | None, layout: Layout
) -> Scene:
    """The scene of a view. `rows` are training rows to show too, in all of the model's columns."""
    is_heatmap, arrangement = layout.kind == "heatmap", _arrangement(whole)
    if is_heatmap and arrangement != "pair":
        raise InputError(f"a heat map shows two columns, not {len(whole.columns)}; choose them with columns or given")
    view = whole.marginal(whole.columns[:MOST_COLUMNS])
    marginals = [view.marginal([name]).thinned() for name in view.columns]
    rng = np.random.default_rng(0)
    few = view.sample(_FRAME_SAMPLES, rng).T.copy()
    frames = [
        frame_of(marginal, description.by_name[name], few[j], masses, layout, _MOST_LEVELS[arrangement])
        for j, (name, marginal) in enumerate(zip(view.columns, marginals, strict=True))
    ]
    rows = None if rows is None or is_heatmap else rows[:, [description.names.index(name) for name in view.columns]]

    shown: dict[tuple[int, int], Panel] = {}
    if arrangement != "pair":
        for j, (marginal, frame) in enumerate(zip(marginals, frames, strict=True)):
            shown[j, j] = panels.single(marginal, frame, few[j], None if rows is None else rows[:, j])
    pairs = _related_pairs(frames, few) if arrangement == "overview" else list(combinations(range(len(frames)), 2))
    if arrangement != "corner":  # long labels read best down the side
        pairs = [(j, i) if _label_length(frames[i]) > _label_length(frames[j]) else (i, j) for i, j in pairs]
    if arrangement == "pair" and (exact := _exact_pair(view, frames[pairs[0][0]], frames[pairs[0][1]], rows)):
        shown[pairs[0]] = exact
    elif pairs:
        samples = np.hstack([few, view.sample(PAIR_SAMPLES - _FRAME_SAMPLES, rng).T])
        counted = {j: Counted.of(frames[j], samples[j]) for j in set().union(*pairs)}
        for i, j in pairs:
            shown[i, j] = panels.pair(counted[i], counted[j], None if rows is None else rows[:_CORNER_ROWS, [i, j]])

    notes = _notes(whole, description, frames, few)
    if unscaled := [label(frame.name) for frame in frames if frame.name in (layout.log or ()) and not _is_log(frame)]:
        notes.append(f"too few values for a log scale: {', '.join(unscaled)}")
    if rows is not None and (arrangement != "pair" or isinstance(shown[pairs[0]], Regions)):
        dots = [len(panel.rows) for panel in shown.values() if isinstance(panel, Regions) and panel.rows is not None]
        notes += _row_notes(description, view.columns, min(dots, default=len(rows)))
    is_sampled = any(isinstance(panel, Regions) and not panel.is_exact for panel in shown.values())
    if is_sampled and not is_heatmap and any(isinstance(frame, NumberFrame) and frame.marked for frame in frames):
        notes.append("regions leave the point masses out")
    return Scene(arrangement, frames, shown, notes, is_heatmap)


def _arrangement(view: View) -> Arrangement:
    count = len(view.columns)
    if count <= 2:
        return "single" if count == 1 else "pair"
    return "corner" if count <= (_CORNER_NUMBERS if len(view.numbers) == count else _CORNER_MIXED) else "overview"


def _is_log(frame: Frame) -> bool:
    return isinstance(frame, NumberFrame) and frame.scale == "log"


def _exact_pair(view: View, x: Frame, y: Frame, rows: Floats | None) -> Panel | None:
    """The exact panel of two numbers or of two sets of levels, if they have one."""
    if isinstance(x, NumberFrame) and isinstance(y, NumberFrame):
        return exact_regions(view, x, y, rows) if has_surface(view, x) and has_surface(view, y) else None
    if isinstance(x, LevelFrame) and isinstance(y, LevelFrame):
        return panels.exact_table(view.marginal([x.name, y.name]), x, y)
    return None


def _label_length(frame: Frame) -> int:
    """Of a category's longest level. Numbers and hours count as 0, since they read as well across the page."""
    if isinstance(frame, NumberFrame) or frame.order == "number" or frame.is_hours:
        return 0
    return max(map(len, frame.labels))


def _related_pairs(frames: Sequence[Frame], samples: Floats) -> list[tuple[int, int]]:
    """The pairs with the most mutual information. No column is in two, and none is paired with its own double."""
    codes = [_coarse_codes(frame, values) for frame, values in zip(frames, samples, strict=True)]
    entropies = [_entropy(column) for column in codes]
    strengths, doubles = {}, set()
    for i, j in combinations(range(len(codes)), 2):
        shared = entropies[i] + entropies[j] - _entropy(codes[i] * (codes[j].max() + 1) + codes[j])
        if shared > _DOUBLE * max(entropies[i], entropies[j]):
            doubles.add((i, j))
        elif shared < _DERIVED * min(entropies[i], entropies[j]):
            strengths[i, j] = shared
    chosen: list[tuple[int, int]] = []
    used: set[int] = set()
    for pair in sorted(strengths, key=strengths.__getitem__, reverse=True):
        if strengths[pair] > _RELATED and used.isdisjoint(pair):
            chosen.append(pair)
            used.update(pair, *(double for double in doubles if set(double) & set(pair)))
    return chosen[:_OVERVIEW_PAIRS]


def _entropy(codes: Ints) -> float:
    return float(entr(np.bincount(codes) / len(codes)).sum())


def _coarse_codes(frame: Frame, values: Floats) -> Ints:
    """A few codes for a column's values; but only one if its panel could show too little of it."""
    if isinstance(frame, NumberFrame):
        return np.searchsorted(np.quantile(values, np.arange(1, _RELATION_BINS) / _RELATION_BINS), values)
    if frame.probabilities.sum() < _WELL_SHOWN:
        return np.zeros(len(values), np.int64)
    return np.nan_to_num(frame.place(values), nan=len(frame.values)).astype(np.int64)


def _notes(view: View, description: Description, frames: Sequence[Frame], samples: Floats) -> list[str]:
    notes = []
    if view.given:
        notes.append("given " + ", ".join(_held(name, value, description) for name, value in view.given.items()))
    if len(frames) < len(view.columns):
        notes.append(f"the first {len(frames)} of {len(view.columns):,} columns")
    beyond = max(
        (
            np.isnan(frame.place(values)).mean()
            for frame, values in zip(frames, samples, strict=True)
            if isinstance(frame, NumberFrame) or frame.order == "number"
        ),
        default=0.0,
    )
    if beyond >= _NOTED:
        notes.append(f"{'up to ' * (len(frames) > 1)}{percent(beyond)} lies beyond the frame")
    if any(isinstance(frame, NumberFrame) and frame.is_comb for frame in frames):
        notes.append("much-repeated values are smoothed")
    return notes


def _row_notes(description: Description, names: Sequence[str], count: int) -> list[str]:
    """Why the rows that are drawn may differ from the model."""
    notes = [f"a sample of the {description.rows:,} rows is drawn"] if count < description.rows else []
    blanks = {name: share for name in names if (share := description.by_name[name].missing) >= _NOTED_BLANKS}
    if blanks:
        worst = sorted(blanks, key=blanks.__getitem__, reverse=True)[:3]
        listed = ", ".join(f"{label(name, 24)} {percent(blanks[name])}" for name in worst)
        notes.append(f"the model allows for blank cells ({listed})")
    return notes


def _held(name: str, value: float, description: Description) -> str:
    about = description.by_name[name]
    text = value_text(value, about.kind == "time") if about.levels is None else about.levels[int(value)]
    return f"{label(name)} = {label(text)}"
