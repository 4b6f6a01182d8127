"""Laying a density's panels out on the page, with their names, their key and their notes."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter, FuncFormatter

from densitas.plots import marks, ticks
from densitas.plots.frames import Frame, LevelFrame, NumberFrame
from densitas.plots.key import draw_key, key_of
from densitas.plots.marks import Inches
from densitas.plots.panels import Bars, Curve, Panel, Table, Violins
from densitas.plots.scene import Scene
from densitas.plots.style import QUIET, Page
from densitas.plots.ticks import CHARACTER_INCHES, TICK_POINTS
from densitas.plots.words import label, text_width, value_text

# Lengths are in inches. Pictures of many panels are placed by hand: a layout engine would take longer than the rest.
_LEVEL_HEIGHT = 0.24  # of a line in a list of levels
_PAIR_HEIGHT = 5.4  # of a picture of two columns
_PAIR_MARGINS = 1.9  # of that height, that the key, the labels and the notes take
_ROOMY_LEVEL, _TIGHT_LEVEL = 0.55, 0.3  # the height of one level in it, if there are few, and at least
_CORNER_WIDTH = 6.2  # of all of a corner plot's panels, unless each would then be too small
_CORNER_PANEL, _CORNER_GAP = 1.5, 0.1  # the least side of one, and the gap between two
_OVERVIEW_WIDTH = 11
_OVERVIEW_ACROSS, _OVERVIEW_ROW = 4, 1.95  # the single columns in one row of an overview, and its height
_PAIRS_ACROSS, _PAIRS_ROW = 3, 3.0  # the same of its pairs
_NAME_ROOM, _TICK_ROOM, _KEY_ROOM = 0.42, 0.3, 0.45  # for an axis's name, its ticks' labels, and a key of one line
_KEY_LINE, _KEY_SYMBOL = 0.2, 0.55  # the height of a key's entry, and its width apart from its text
_EDGE = 0.15  # left clear around the picture
_SMALL_LABEL = 16  # characters of a level's label beside a small panel
_LABEL_SHARE = 0.35  # of a picture's width, that the labels of one large panel may take
_NOTE_LINES = 3  # on which a note may run, before it is cut
_MEASURES = {"linear": "density", "log": "density per power of ten", "time": "density per day"}


def draw(page: Page, scene: Scene) -> None:
    """Draw the scene in its own arrangement."""
    {"single": _single, "pair": _pair, "corner": _corner, "overview": _overview}[scene.arrangement](page, scene)


def _fill(axes: Axes, panel: Panel, inches: Inches) -> None:
    axes.tick_params(labelsize=TICK_POINTS)
    if isinstance(panel, Bars):
        marks.bars(axes, panel, inches, is_upright=True)
    elif isinstance(panel, Curve):
        marks.curve(axes, panel, inches)
    elif isinstance(panel, Table):
        marks.table(axes, panel, inches)
    elif isinstance(panel, Violins):
        marks.violins(axes, panel, inches)
    else:
        marks.regions(axes, panel, inches)


def _percentages() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{value_text(100 * share)}%")


def _is_list(frame: Frame) -> bool:
    """Whether its slots are levels with no order of their own."""
    return isinstance(frame, LevelFrame) and frame.order == "commonest"


def _label_room(frame: Frame, most: int) -> float:
    """The width of a frame's longest label, if none may have more than `most` characters."""
    if isinstance(frame, LevelFrame):
        return CHARACTER_INCHES * min(max(map(text_width, frame.labels)), most)
    is_long = frame.scale != "linear" or any(spike.is_aside for spike in frame.marked)
    return CHARACTER_INCHES * (9 if is_long or max(abs(frame.start), abs(frame.stop)) >= 1e4 else 5)


def _foot_room(frame: Frame, inches: float, most: int) -> float:
    """The height of the labels under a horizontal axis of that length."""
    if angle := ticks.slant(frame, inches):
        return _TICK_ROOM * 2 / 3 + _label_room(frame, most) * math.sin(math.radians(angle))
    return _TICK_ROOM * (1.5 if isinstance(frame, NumberFrame) and frame.scale == "time" else 1)


def _single(page: Page, scene: Scene) -> None:
    """One column. A list of levels runs down the page, and anything else across it."""
    (frame,), panel = scene.frames, scene.panels[0, 0]
    assert isinstance(panel, Bars | Curve)
    is_list = _is_list(frame)
    figure = page.figure(7, max(1.2 + _LEVEL_HEIGHT * len(panel.places), 2.4) if is_list else 4.4)
    axes, (width, height) = figure.subplots(), figure.get_size_inches()
    if isinstance(panel, Bars) and is_list:
        most = int(_LABEL_SHARE * width / CHARACTER_INCHES)
        marks.bars(axes, panel, (width - _label_room(frame, most) - _EDGE, height - 1), is_upright=False)
        axes.tick_params(labelsize=TICK_POINTS)
        ticks.mark(axes.yaxis, frame, height - 1, most)
        axes.set_title(ticks.title(frame, width / 2), loc="left", size=10.5)
        measure: Axis = axes.xaxis
    else:
        _fill(axes, panel, (width - 0.8, height - 1))
        ticks.mark(axes.xaxis, frame, width - 0.8, _SMALL_LABEL)
        axes.set_xlabel(ticks.title(frame, width - 1))
        measure = axes.yaxis
    if isinstance(panel, Curve):
        measure.set_label_text(_MEASURES[panel.frame.scale])
        measure.set_major_formatter(ticks.NumberFormatter())
    else:
        measure.set_label_text("probability")
        measure.set_major_formatter(_percentages())
    _caption(figure, scene)


def _pair(page: Page, scene: Scene) -> None:
    """Two columns, in one large panel."""
    (((i, j), panel),) = scene.panels.items()
    x, y = scene.frames[i], scene.frames[j]
    height = _PAIR_HEIGHT
    if isinstance(y, LevelFrame):
        least, most_height = (_PAIR_MARGINS + room * len(y.values) for room in (_TIGHT_LEVEL, _ROOMY_LEVEL))
        height = min(max(height, least), most_height)
    is_crowded = ticks.slant(x, 5) > 0
    figure = page.figure(8.5 if is_crowded else 7, height + is_crowded)
    axes, (width, height) = figure.subplots(), figure.get_size_inches()
    most = int(_LABEL_SHARE * min(width, 1.2 * height) / CHARACTER_INCHES)
    across = max(width - _label_room(y, most) - _NAME_ROOM - _EDGE - scene.is_heatmap, 1)
    inches = across, max(height - _foot_room(x, across, most) - _NAME_ROOM - _KEY_ROOM, 0.5)
    if scene.is_heatmap and not isinstance(panel, Bars | Curve):
        axes.tick_params(labelsize=TICK_POINTS)
        cells, meaning = marks.heatmap(axes, panel, inches)
        text: Formatter = _percentages() if isinstance(panel, Table) else ticks.NumberFormatter()
        bar = figure.colorbar(cells, label=meaning, format=text, aspect=30)
        bar.ax.tick_params(labelsize=TICK_POINTS)
    else:
        _fill(axes, panel, inches)
    _name_axes(axes, x, y, inches, most)
    _caption(figure, scene)


def _name_axes(axes: Axes, x: Frame | None, y: Frame | None, inches: Inches, most: int, size: float = 10.5) -> None:
    for axis, frame, length in ((axes.xaxis, x, inches[0]), (axes.yaxis, y, inches[1])):
        if frame is None:
            axis.set_ticks([])
        else:
            ticks.mark(axis, frame, length, most)
            axis.set_label_text(ticks.title(frame, length * 10.5 / size), size=size)


def _add_axes(figure: Figure, left: float, top: float, inches: Inches) -> Axes:
    """Axes whose top left corner is that far from the figure's."""
    width, height = figure.get_size_inches()
    return figure.add_axes((left / width, 1 - (top + inches[1]) / height, inches[0] / width, inches[1] / height))


def _corner(page: Page, scene: Scene) -> None:
    """Each column on the diagonal, and each pair below it."""
    frames, count = scene.frames, len(scene.frames)
    side = max(_CORNER_WIDTH / count, _CORNER_PANEL)
    left = _NAME_ROOM + _EDGE + max(_label_room(frame, _SMALL_LABEL) for frame in frames[1:])
    if ticks.slant(frames[0], side):
        left = max(left, _label_room(frames[0], _SMALL_LABEL))
    bottom = _NAME_ROOM + max(_foot_room(frame, side - _CORNER_GAP, _SMALL_LABEL) for frame in frames)
    figure = page.figure(left + count * side + _EDGE, bottom + count * side + _EDGE, is_constrained=False)
    width, height = figure.get_size_inches()
    across, down = (width - left - _EDGE) / count, (height - bottom - _EDGE) / count
    inches = across - _CORNER_GAP, down - _CORNER_GAP
    for (i, j), panel in scene.panels.items():
        axes = _add_axes(figure, left + i * across, _EDGE + j * down + _CORNER_GAP, inches)
        _fill(axes, panel, inches)
        axes.spines.left.set_visible(i != j)
        x, y = frames[i] if j == count - 1 else None, frames[j] if i == 0 < j else None
        _name_axes(axes, x, y, inches, _SMALL_LABEL, size=9)
        # The names line up, whatever their ticks' lengths.
        axes.xaxis.set_label_coords(0.5, (_NAME_ROOM - bottom) / inches[1])
        axes.yaxis.set_label_coords((_NAME_ROOM - left) / inches[0], 0.5)
    # The key and the notes go in the empty corner.
    draw_key(figure, key := key_of(figure), loc="upper right")
    under_key = 1 - _EDGE / width, 1 - _KEY_LINE * (1 + len(key)) / height
    figure.text(*under_key, _wrapped(scene.notes, width / 3), ha="right", va="top", size=TICK_POINTS, color=QUIET)


def _overview(page: Page, scene: Scene) -> None:
    """Each column by itself, and under them the pairs that are most closely related."""
    frames, pairs = scene.frames, [(i, j) for i, j in scene.panels if i != j]
    single_rows, pair_rows = math.ceil(len(frames) / _OVERVIEW_ACROSS), math.ceil(len(pairs) / _PAIRS_ACROSS)
    fixed = 2 * _KEY_ROOM + _TICK_ROOM * bool(pairs)
    rows_height = single_rows * _OVERVIEW_ROW + pair_rows * _PAIRS_ROW
    figure = page.figure(_OVERVIEW_WIDTH, fixed + rows_height, is_constrained=False)
    width, height = figure.get_size_inches()
    squeeze = (height - fixed) / rows_height

    across, down = (width - _EDGE) / _OVERVIEW_ACROSS, squeeze * _OVERVIEW_ROW
    inches = across - 2 * _EDGE, max(down - _NAME_ROOM - _TICK_ROOM, 0.2)
    for j, frame in enumerate(frames):
        row, column = divmod(j, _OVERVIEW_ACROSS)
        axes = _add_axes(figure, 1.5 * _EDGE + column * across, _KEY_ROOM + row * down + _NAME_ROOM, inches)
        axes.set_title(ticks.title(frame, inches[0] * 1.1), loc="left", size=9.5, pad=4, y=1)
        axes.set_yticks([])
        panel = scene.panels[j, j]
        if isinstance(panel, Bars) and _is_list(frame):
            marks.bars(axes, panel, inches, is_upright=False, names_inside=True)
            axes.set(xticks=[], ylim=(max(len(panel.places), 5) - 0.4, -0.6))  # few bars are no thicker than five
            axes.spines.bottom.set_visible(False)
        else:
            _fill(axes, panel, inches)
            ticks.mark(axes.xaxis, frame, inches[0], _SMALL_LABEL)
        axes.spines.left.set_visible(False)

    top = _KEY_ROOM + single_rows * down + _TICK_ROOM
    if pairs:
        figure.text(1.5 * _EDGE / width, 1 - top / height, "The most closely related pairs", size=10.5, weight="bold")
    across, down = (width - _EDGE) / _PAIRS_ACROSS, squeeze * _PAIRS_ROW
    for rank, (i, j) in enumerate(pairs):
        row, column = divmod(rank, _PAIRS_ACROSS)
        left = _NAME_ROOM + _EDGE + _label_room(frames[j], _SMALL_LABEL)
        length = max(across - left - _EDGE, 0.3)
        inches = length, max(down - _foot_room(frames[i], length, _SMALL_LABEL) - _NAME_ROOM - _EDGE, 0.3)
        axes = _add_axes(figure, _EDGE + column * across + left, top + row * down + _EDGE, inches)
        _fill(axes, scene.panels[i, j], inches)
        _name_axes(axes, frames[i], frames[j], inches, _SMALL_LABEL, size=9)
    _caption(figure, scene)


def _caption(figure: Figure, scene: Scene) -> None:
    """The key above the panels, and the notes below them."""
    width, is_constrained = figure.get_size_inches()[0], figure.get_layout_engine() is not None
    if key := key_of(figure):
        lines = math.ceil(sum(_KEY_SYMBOL + CHARACTER_INCHES * len(text) for text in key) / width)
        place = "outside upper right" if is_constrained else "upper right"
        draw_key(figure, key, loc=place, ncols=math.ceil(len(key) / lines))
    if scene.notes:
        notes = _wrapped(["; ".join(scene.notes)], width - 2 * _EDGE)
        figure.supxlabel(notes, x=0.99, ha="right", fontsize=TICK_POINTS, color=QUIET)


def _wrapped(notes: Sequence[str], inches: float) -> str:
    width = int(inches / CHARACTER_INCHES)
    return "\n".join(label(note, width, _NOTE_LINES) for note in notes)
