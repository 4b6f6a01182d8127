"""How every picture looks, and how it becomes bytes."""

import io
import threading
from collections.abc import Callable
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

INK, QUIET, RULE = "#1b2430", "#5d6b7c", "#c9d2dd"
BLUE, ORANGE = "#1f5fa8", "#d9660f"
SHADES = ("#e1ecf8", "#bcd5f0", "#7fb0e2")  # from the widest region to the narrowest
SERIES = (BLUE, ORANGE, "#1b8a6b", "#9a55b5", "#c23a52", "#7a6a2e")

_SETTINGS: dict[str, Any] = {
    "text.parse_math": False,  # a column called "$a_1$" is text
    "svg.fonttype": "none",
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
_DPI = 180
_LONGEST_LABEL = 48
_drawing = threading.Lock()  # Matplotlib's settings are global, and its caches are not made for threads


def picture(draw: Callable[[Figure], None], format: str) -> bytes:
    with _drawing, matplotlib.style.context(["default", _SETTINGS]):
        figure = Figure(figsize=(7, 4.4), layout="constrained")
        draw(figure)
        figure.savefig(file := io.BytesIO(), format=format, dpi=_DPI, metadata={"Date": None})
    return file.getvalue()


def label(text: str, longest: int = _LONGEST_LABEL) -> str:
    """`text` on one short line, with no character that XML forbids."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def percent(share: float) -> str:
    return f"{100 * share:.0f}%" if share >= 0.095 else f"{100 * share:.2g}%"
