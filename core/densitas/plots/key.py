"""A picture's key, which explains the kinds of mark that have been drawn, and no others."""

from typing import Any

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.legend_handler import HandlerTuple
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from densitas.plots import marks
from densitas.plots.regions import MASSES
from densitas.plots.style import BLUE, INK, ORANGE, QUIET, ROWS, SHADES

Key = dict[str, tuple[Artist, ...]]  # each entry's text, and the symbols that stand side by side before it


def key_of(figure: Figure) -> Key:
    """The entries for the marks on a figure's axes."""
    drawn = {artist.get_label() for axes in figure.axes for artist in axes.get_children()}
    key: Key = {}
    for kind, text, symbol in _symbols():
        if kind in drawn:
            key[text] = (*key.get(text, ()), symbol)
    return key


def draw_key(figure: Figure, key: Key, **placing: Any) -> None:
    """Add the key to the figure. `placing` is as for Matplotlib's `legend`."""
    symbols: list[Any] = list(key.values())  # Matplotlib takes tuples of artists, though its annotations do not say so
    figure.legend(symbols, list(key), handler_map={tuple: HandlerTuple(None)}, fontsize=9, **placing)


def _symbols() -> list[tuple[str, str, Artist]]:
    """Each kind of mark, with its text and its symbol, in the key's order."""

    def line(**style: Any) -> Line2D:
        return Line2D([], [], **style)

    return [
        (marks.CURVE, "model", line(color=BLUE, linewidth=1.6)),
        (marks.BARS, "model", Patch(color=SHADES[2])),
        (marks.HISTOGRAM, "rows", Patch(color=ROWS)),
        (marks.ROW_SHARES, "rows", line(color=QUIET, linewidth=1.2)),
        (marks.DOTS, "rows", line(color=INK, alpha=0.6, marker="o", markersize=2.5, linestyle="")),
        *(
            (marks.REGIONS, f"{mass:.0%} region", Patch(facecolor=shade, edgecolor=BLUE, linewidth=0.5))
            for mass, shade in zip(MASSES[::-1], SHADES[::-1], strict=True)
        ),
        (marks.QUARTILES, "median and quartiles", line(color=INK, marker="o", markersize=4.5, markerfacecolor="white")),
        (marks.BUBBLES, "area is probability", line(color=SHADES[2], marker="o", markersize=8, linestyle="")),
        (marks.POINT_MASS, "point mass", line(color=ORANGE, marker="o", markersize=4.5, linewidth=1)),
    ]
