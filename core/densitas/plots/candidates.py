"""Drawing a cross-validation: a surface over s and λ, curves over one parameter, or a ranking of the candidates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from densitas.arrays import Floats
from densitas.plots.style import INK, QUIET, SERIES, Page
from densitas.plots.ticks import CHARACTER_INCHES, TICK_POINTS
from densitas.plots.words import describe, label, percent, ranked
from densitas.reports import Candidate, CrossValidationTable

_CRITERIA = {
    "log_likelihood": "held-out log-likelihood (higher is better)",
    "score_objective": "held-out score objective (lower is better)",
}
_SCALES = ("bandwidth", "components", "s", "lambda")  # the parameters that can be an axis
_MOST_RANKED = 18  # candidates: a line each, on one screen
_NAME_SHARE = 0.6  # of the width, that their names may take: any more would leave none for their scores
_CHOICE: dict[str, Any] = {  # the ring around the chosen candidate
    "marker": "o",
    "markersize": 11,
    "markerfacecolor": "none",
    "markeredgewidth": 1.8,
    "linestyle": "",
}


def draw(page: Page, table: CrossValidationTable, final: float | None) -> None:
    """Draw the search in the form that suits it. `final` is the held-out log-likelihood of the model itself."""
    scored = [one for one in table.candidates if one.score is not None]
    varied = [name for name in _SCALES if len({one.params.get(name) for one in scored}) > 1]
    comparable = len({one.method for one in scored}) == 1 and all(
        isinstance(one.params.get(name), int | float) for one in scored for name in varied
    )
    if comparable and varied == ["s", "lambda"]:
        _surface(page.figure(), table, scored)
    elif comparable and len(varied) == 1 and len(series := _series(scored, varied[0])) <= len(SERIES):
        _curves(page.figure(), table, series, varied[0])
    else:
        _ranking(page, table, final)


def _series(scored: Sequence[Candidate], name: str) -> dict[str, list[Candidate]]:
    """The candidates that differ in `name` alone, under the words for their other parameters."""
    series: dict[str, list[Candidate]] = {}
    for one in sorted(scored, key=lambda one: one.params[name]):
        series.setdefault(describe(one.method, {**one.params, name: None}), []).append(one)
    return series


def _gaps(table: CrossValidationTable, scored: Sequence[Candidate]) -> Floats:
    """How far each candidate falls short of the best."""
    scores = np.array([one.score for one in scored], dtype=np.float64)
    return np.asarray(scores.max() - scores if table.criterion == "log_likelihood" else scores - scores.min())


def _surface(figure: Figure, table: CrossValidationTable, scored: Sequence[Candidate]) -> None:
    """Coloured by the logarithm of the gap to the best, which shows both the fine detail and the hopeless corners."""
    widths, penalties = (sorted({one.params[name] for one in scored}) for name in ("s", "lambda"))
    gaps = np.full((len(penalties), len(widths)), np.nan)
    for gap, one in zip(_gaps(table, scored), scored, strict=True):
        cell = penalties.index(one.params["lambda"]), widths.index(one.params["s"])
        gaps[cell] = np.fmin(gaps[cell], gap)
    axes = figure.subplots()
    widest = float(np.clip(np.nanmax(gaps), 0.01, 100))
    norm = SymLogNorm(1e-3, linscale=0.5, vmin=0, vmax=widest)
    cells = axes.imshow(gaps, cmap="viridis_r", norm=norm, origin="lower", aspect="auto", interpolation="none")
    bar = figure.colorbar(cells, format="{x:g}", extend="max" if np.nanmax(gaps) > widest else "neither")
    bar.set_label(f"{_CRITERIA[table.criterion].partition(' (')[0]}: gap to the best")
    bar.ax.invert_yaxis()
    for axis, name, values in ((axes.xaxis, "s", widths), (axes.yaxis, "λ", penalties)):
        places = range(0, len(values), len(values) // 11 + 1)
        axis.set_ticks(places, [f"{values[place]:.2g}" for place in places])
        axis.set_label_text(name)
    choice = table.choice
    place = widths.index(choice.params["s"]), penalties.index(choice.params["lambda"])
    axes.plot(*place, color=INK, **_CHOICE)
    blanks = "; blank cells gave no model" if np.isnan(gaps).any() else ""
    axes.set_title(f"chosen: {describe(choice.method, choice.params)}{blanks}", loc="left", size=9, color=QUIET)


def _curves(figure: Figure, table: CrossValidationTable, series: dict[str, list[Candidate]], name: str) -> None:
    """A line for each series of candidates, along the one parameter that varies."""
    axes = figure.subplots()
    for colour, (words, line) in zip(SERIES, series.items(), strict=False):
        x, y = [one.params[name] for one in line], np.array([one.score for one in line])
        axes.plot(x, y, color=colour, marker="o", markersize=3.5, linewidth=1.4, label=words)
    axes.plot(table.choice.params[name], table.choice.score or 0, color=INK, label="chosen", **_CHOICE)
    # A hopeless candidate can lie so far off that it would flatten all the rest.
    scored = [one for line in series.values() for one in line]
    gaps, scores = _gaps(table, scored), np.array([one.score for one in scored])
    near = scores[gaps <= max(5 * np.median(gaps), 1)]
    low, high = near.min(), near.max()
    margin = 0.07 * (high - low) or 0.01
    axes.set(xscale="log", xlabel=name, ylabel=_CRITERIA[table.criterion], ylim=(low - margin, high + margin))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if np.ptp(np.log10(axes.get_xlim())) < 4 else (1,)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=2, fontsize=TICK_POINTS)


def _ranking(page: Page, table: CrossValidationTable, final: float | None) -> None:
    """The leading candidates, each on its own line, with its score and its weight in the model."""
    shown = ranked(table, _MOST_RANKED)
    figure = page.figure(8.6, 1.2 + 0.26 * len(shown))
    scores, weights = figure.subplots(1, 2, sharey=True, width_ratios=(3, 1))
    methods = sorted({one.method for one in shown})
    places, colours = range(len(shown)), [SERIES[methods.index(one.method) % len(SERIES)] for one in shown]
    scores.scatter(np.array([one.score for one in shown]), places, c=colours, s=34)
    width = int(_NAME_SHARE * figure.get_figwidth() / CHARACTER_INCHES)
    names = [label(describe(one.method, one.params), width) for one in shown]
    scores.set_yticks(places, names, size=TICK_POINTS, color=INK)
    scores.set(xlabel=_CRITERIA[table.criterion], ylim=(len(shown) - 0.4, -0.6))
    scores.set_title(f"{len(shown)} of {len(table.candidates)} candidates", loc="left", size=9, color=QUIET)
    scores.locator_params(axis="x", nbins=5)
    scores.grid()
    if final is not None and table.criterion == "log_likelihood":
        scores.axvline(final, color=INK, linewidth=1, linestyle=(0, (4, 2)), label="the final model")
        scores.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0.1, fontsize=9)
    bars = weights.barh(places, [one.weight for one in shown], color=colours, height=0.6)
    weights.bar_label(bars, [percent(one.weight) if one.weight else "" for one in shown], padding=3, size=TICK_POINTS)
    weights.set(xlabel="weight", xticks=[], xlim=(0, 1.45 * max(one.weight for one in shown) or 1))
    weights.spines.bottom.set_visible(False)
    for axes in (scores, weights):
        axes.tick_params(left=False)
        axes.xaxis.label.set_size(9.5)
