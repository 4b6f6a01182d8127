"""The ticks and the name along an axis, fitted to the room that there is."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axis import Axis, XAxis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, num2date
from matplotlib.ticker import Formatter, MaxNLocator

from densitas.arrays import Floats
from densitas.plots.frames import Frame, LevelFrame, NumberFrame
from densitas.plots.style import INK
from densitas.plots.words import label, number_texts, percent, text_width, value_text

TICK_POINTS = 8.5  # the size of a tick's text
CHARACTER_INCHES = 0.6 * TICK_POINTS / 72  # the width of an average one of its characters
_SLANTS = (40, 65, 90)  # degrees, for labels that do not fit side by side: the least at which they clear each other
_LINE_INCHES = 1.15 * TICK_POINTS / 72  # the height of a line of that text
_NAME_CHARACTERS_PER_INCH = 12  # in the larger type of an axis's name
_TICK_INCHES = 0.6  # between the ticks of a number, at least
_OVERHANG = 0.12  # inches by which a label may pass the end of its axis, without meeting the next panel's
_CLEARANCE = 0.06  # of the frame, that is kept free of ticks beside a point mass that is set aside
_FIRST_DAY, _LAST_DAY = -719_000, 2_932_000  # since 1970, between which Matplotlib knows the dates


class NumberFormatter(Formatter):
    """Writes all the ticks of an axis that Matplotlib places, such as a density's, in one notation."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return value_text(x)

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        """The labels of all the ticks together."""
        return number_texts(values)


def title(frame: Frame, inches: float) -> str:
    """The column's name, on up to two lines of that length, and what a reader must know of its scale."""
    width = max(int(inches * _NAME_CHARACTERS_PER_INCH), 8)
    name, remark = label(frame.name, width, lines=2), _remark(frame)
    if remark and text_width(f"{name} ({remark})") > width:
        return f"{label(frame.name, width)}\n({remark})"
    return f"{name} ({remark})" if remark else name


def _remark(frame: Frame) -> str:
    if isinstance(frame, LevelFrame):
        shown, left_out = len(frame.values), frame.levels_left_out
        return f"top {shown} of {shown + left_out:,}: {percent(frame.probabilities.sum())}" if left_out else ""
    if frame.origin:
        return f"less {value_text(frame.origin)}"
    return "log scale" if frame.scale == "log" else "wraps round" if frame.column.period else ""


def slant(frame: Frame, inches: float) -> int:
    """The degrees by which a horizontal axis of that length must slant its labels, or 0."""
    if not isinstance(frame, LevelFrame) or frame.order != "commonest" or _stride(frame, inches) == 1:
        return 0
    slot = inches / len(frame.labels)
    return next((angle for angle in _SLANTS if slot * math.sin(math.radians(angle)) > _LINE_INCHES), _SLANTS[-1])


def _stride(frame: LevelFrame, inches: float) -> int:
    """Every how many slots there is room for a label across the page."""
    return math.ceil((max(map(text_width, frame.labels)) + 1) * CHARACTER_INCHES * len(frame.labels) / inches)


def mark(axis: Axis, frame: Frame, inches: float, label_width: int) -> None:
    """Tick an axis that is `inches` long. A level's label is cut to `label_width` characters."""
    is_across = isinstance(axis, XAxis)
    if isinstance(frame, NumberFrame):
        places, labels = _number_ticks(frame, inches, is_across)
        axis.set_ticks(places, labels)
        return
    axis.set_tick_params(length=0, labelcolor=INK)
    if is_across and (angle := slant(frame, inches)):
        labels = [label(text, label_width) for text in frame.labels]
        axis.set_ticks(
            range(len(labels)), labels, rotation=angle, ha="right", va="center_baseline", rotation_mode="anchor"
        )
        return
    labels = frame.labels if is_across else [label(text, label_width) for text in frame.labels]
    stride = _stride(frame, inches) if is_across else math.ceil(_LINE_INCHES * len(labels) / inches)
    if stride > 1 and is_across and frame.order == "cycle" and not frame.is_hours:
        letters = max(int(inches / len(labels) / CHARACTER_INCHES) - 1, 1)
        labels, stride = [text[: min(letters, 3)] for text in labels], 1  # Mon, Mo or M
    if frame.order == "commonest":  # no level can be told from its neighbours, so the text shrinks instead
        axis.set_tick_params(labelsize=min(TICK_POINTS, TICK_POINTS * inches / len(labels) / _LINE_INCHES))
        stride = 1
    axis.set_ticks(range(0, len(labels), stride), [label(text) for text in labels[::stride]])


def _number_ticks(frame: NumberFrame, length: float, is_across: bool) -> tuple[list[float], list[str]]:
    """As many round values as clear each other, and the point masses that are set aside: their places and labels."""
    left, right = frame.limits
    inches = length * (frame.stop - frame.start) / (right - left)
    for count in range(int(np.clip(inches / _TICK_INCHES + 1, 2, 9)), 0, -1):
        places, labels = _round_places(frame, count)
        widest = (max(map(len, labels), default=0) + 1) * CHARACTER_INCHES if is_across else _LINE_INCHES
        if len(places) < 2 or np.diff(places).min() / (frame.stop - frame.start) * inches >= widest:
            break
    aside = [spike for spike in frame.marked if spike.is_aside]
    clearance = _CLEARANCE * (frame.stop - frame.start) + widest / inches * (frame.stop - frame.start) / 2
    ticks = [
        (place, text)
        for place, text in zip(places.tolist(), labels, strict=True)
        if all(abs(place - spike.place) > clearance for spike in aside)
        and not (is_across and (right - place) / (right - left) * length + _OVERHANG < len(text) * CHARACTER_INCHES / 2)
    ]
    ticks += [(spike.place, frame.text(spike.value)) for spike in aside]
    return [place for place, _ in ticks], [text for _, text in ticks]


def _round_places(frame: NumberFrame, count: int) -> tuple[Floats, list[str]]:
    """About `count` places of round values within the frame, and their labels."""
    start, stop, period, steps = frame.start, frame.stop, frame.column.period, frame.column.steps

    def within(places: Floats) -> Floats:
        slack = 1e-9 * (stop - start)
        return places[(places >= start - slack) & (places <= stop + slack)]

    if frame.scale == "time" and start > _FIRST_DAY and stop < _LAST_DAY:
        dates = AutoDateLocator(minticks=1, maxticks=count + 2)  # type: ignore[no-untyped-call]
        places = within(np.asarray(dates.tick_values(*num2date([start, stop]))))  # type: ignore[no-untyped-call]
        return places, _date_labels(places, dates)
    if frame.scale == "log" and stop - start > 1:
        powers = np.arange(math.floor(start), math.ceil(stop) + 1, dtype=np.float64)
        factors = [1, 2, 5] if 3 * (stop - start) <= count + 1 else [1, 3] if 2 * (stop - start) <= count + 1 else [1]
        stride = math.ceil((stop - start) / (count + 1))
        places = within(np.add.outer(powers[powers % stride == 0], np.log10(factors)).ravel())
        return places, number_texts(frame.values_at(places).tolist())

    ends = 10 ** np.array([start, stop]) if frame.scale == "log" else np.array([start, stop])
    if period is not None and stop - start > period.length / 2:
        turn = period.length / (8 if count >= 8 else 4 if count >= 3 else 2)
        values = period.start + turn * np.arange((start - period.start) // turn, (stop - period.start) // turn + 1)
    else:
        is_whole = steps is not None and steps.decimals == 0
        locator = MaxNLocator(count, steps=[1, 2, 5, 10], integer=is_whole, min_n_ticks=2)
        values = np.asarray(locator.tick_values(*ends))
    places = within(frame.on_scale(values) if frame.scale == "log" else values)
    values = 10**places if frame.scale == "log" else places if period is None else period.wrap(places)
    values = np.where(np.abs(values) < 1e-9 * np.ptp(ends), 0, values)  # what rounding left of 0
    return places, number_texts(values.tolist())


def _date_labels(places: Floats, dates: AutoDateLocator) -> list[str]:
    """Short labels, with what they share, such as the year, under the last."""
    if not len(places):
        return []
    formatter: Formatter = ConciseDateFormatter(dates)  # type: ignore[no-untyped-call]
    labels = formatter.format_ticks(places.tolist())
    if shared := formatter.get_offset():
        labels[-1] += f"\n{shared}"
    return labels
