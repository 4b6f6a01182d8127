"""How every picture looks, and how it becomes bytes."""

import io
import re
import threading
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from densitas.plots.layout import Layout

INK, QUIET = "#1b2430", "#5d6b7c"
BLUE, ORANGE = "#1f5fa8", "#d9660f"
ROWS = "#d3dae3"  # a histogram of training rows
SHADES = ("#e1ecf8", "#bcd5f0", "#7fb0e2")  # from the widest region to the narrowest
SERIES = (BLUE, ORANGE, "#1b8a6b", "#9a55b5", "#c23a52", "#7a6a2e")

_SETTINGS: dict[str, Any] = {
    "text.parse_math": False,  # a column called "$a_1$" is text
    "svg.fonttype": "none",  # text stays text, for the browser's fonts
    "font.sans-serif": ["DejaVu Sans"],
    "svg.hashsalt": "densitas",
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.labelsize": 10.5,
    "axes.edgecolor": QUIET,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 6),
    "grid.color": "#e8ecf1",
    "xtick.color": QUIET,
    "ytick.color": QUIET,
    "legend.frameon": False,
    "legend.handlelength": 1.3,
    "legend.columnspacing": 1.4,
    "legend.handletextpad": 0.5,
}
_DPI = 180  # of a PNG whose size is left to be chosen: sharp on a dense screen
_SCREEN_DPI = 96  # at which text has its usual size on a screen, and by which an SVG's pixels are measured
_MOST_CRAMPED = 0.6  # of its natural size. A picture may be laid out that tightly before its text is made smaller
_SVG_SIZE = re.compile(rb'width="[^"]*" height="[^"]*"')
_drawing = threading.Lock()  # Matplotlib's settings are global, and its caches are not made for threads


class Page:
    """A blank picture, of the size in pixels that the caller asked for, if any."""

    def __init__(self, pixels: tuple[int, int] | None) -> None:
        self._pixels, self._figure = pixels, Figure(dpi=_DPI)

    def figure(self, width: float = 7, height: float = 4.4, *, is_constrained: bool = True) -> Figure:
        """The figure for a picture that is best at that many inches. Its text grows and shrinks with its pixels."""
        figure = self._figure
        if self._pixels is not None:
            fitting = min(self._pixels[0] / width, self._pixels[1] / height)
            figure.set_dpi(max(fitting, min(_SCREEN_DPI, fitting / _MOST_CRAMPED)))
            width, height = ((side + 0.01) / figure.dpi for side in self._pixels)  # Agg rounds the pixels down
        figure.set_size_inches(width, height)
        figure.set_layout_engine("constrained" if is_constrained else None)
        return figure

    def saved(self, format: str) -> bytes:
        """The bytes of a PNG or an SVG file."""
        self._figure.savefig(file := io.BytesIO(), format=format, dpi=self._figure.dpi, metadata={"Date": None})
        if format == "svg" and self._pixels is not None:
            return _SVG_SIZE.sub(b'width="%d" height="%d"' % self._pixels, file.getvalue(), count=1)
        return file.getvalue()


def picture(draw: Callable[[Page], None], layout: Layout) -> bytes:
    """The file of what `draw` puts on a page."""
    with _drawing, matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        # An SVG's text is drawn by the browser, in its own fonts. Matplotlib's serve only to measure it.
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        draw(page := Page(layout.size))
        return page.saved(layout.format)
