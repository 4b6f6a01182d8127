"""Drawing a cross-validation: a surface over s and λ, curves over one parameter, or a ranking of the candidates."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from densitas.plots.style import INK, QUIET, SERIES, percent
from densitas.plots.words import describe, ranked
from densitas.reports import Candidate, CrossValidationTable

_CRITERIA = {
    "log_likelihood": "held-out log-likelihood (higher is better)",
    "score_objective": "held-out score objective (lower is better)",
}
_SCALES = ("bandwidth", "components", "s", "lambda")
_METHODS = ("mixture", "kde", "sme", "ame", "auto")
_MOST_RANKED = 18
_CHOICE = {"marker": "o", "markersize": 11, "markerfacecolor": "none", "markeredgewidth": 1.8, "linestyle": ""}


def draw(figure: Figure, table: CrossValidationTable) -> None:
    scored = [one for one in table.candidates if one.score is not None]
    varied = [name for name in _SCALES if len({one.params.get(name) for one in scored}) > 1]
    comparable = len({one.method for one in scored}) == 1 and all(
        isinstance(one.params.get(name), int | float) for one in scored for name in varied
    )
    if comparable and varied == ["s", "lambda"]:
        _surface(figure, table, scored)
    elif comparable and len(varied) == 1 and len(series := _series(scored, varied[0])) <= len(SERIES):
        _curves(figure, table, series, varied[0])
    else:
        _ranking(figure, table)


def _series(scored: Sequence[Candidate], name: str) -> dict[str, list[Candidate]]:
    """The candidates that differ in `name` alone, under the words for their other parameters."""
    series: dict[str, list[Candidate]] = {}
    for one in sorted(scored, key=lambda one: one.params[name]):
        series.setdefault(describe(one.method, {**one.params, name: None}), []).append(one)
    return series


def _worthwhile(table: CrossValidationTable, scored: Sequence[Candidate]) -> tuple[float, float]:
    """The range of scores to show. A hopeless candidate can lie so far off that it would flatten all the rest."""
    sign = 1 if table.criterion == "log_likelihood" else -1
    merits = sign * np.array([one.score for one in scored], dtype=np.float64)
    best = merits.max()
    worst = max(merits.min(), best - 4 * (best - np.quantile(merits, 0.6, method="lower")))
    low, high = sorted((sign * min(worst, best - 1e-6), sign * best))
    return float(low), float(high)


def _surface(figure: Figure, table: CrossValidationTable, scored: Sequence[Candidate]) -> None:
    widths, penalties = (sorted({one.params[name] for one in scored}) for name in ("s", "lambda"))
    higher = table.criterion == "log_likelihood"
    scores = np.full((len(penalties), len(widths)), np.nan)
    for one in sorted(scored, key=lambda one: one.score or 0, reverse=not higher):  # a cell keeps its best
        scores[penalties.index(one.params["lambda"]), widths.index(one.params["s"])] = one.score
    axes = figure.subplots()
    low, high = _worthwhile(table, scored)
    colours = "viridis" if higher else "viridis_r"
    cells = axes.imshow(scores, cmap=colours, vmin=low, vmax=high, origin="lower", aspect="auto", interpolation="none")
    figure.colorbar(cells, label=_CRITERIA[table.criterion], extend="min" if higher else "max").outline.set_linewidth(0)
    for axis, name, values in ((axes.xaxis, "s", widths), (axes.yaxis, "λ", penalties)):
        places = range(0, len(values), len(values) // 11 + 1)
        axis.set_ticks(places, [f"{values[place]:.2g}" for place in places])
        axis.set_label_text(name)
    choice = table.choice
    place = widths.index(choice.params["s"]), penalties.index(choice.params["lambda"])
    axes.plot(*place, color=INK, **_CHOICE)
    blanks = "; blank cells gave no model" if np.isnan(scores).any() else ""
    axes.set_title(f"chosen: {describe(choice.method, choice.params)}{blanks}", loc="left", size=9, color=QUIET)


def _curves(figure: Figure, table: CrossValidationTable, series: dict[str, list[Candidate]], name: str) -> None:
    axes = figure.subplots()
    for colour, (words, line) in zip(SERIES, series.items(), strict=False):
        x, y = [one.params[name] for one in line], np.array([one.score for one in line])
        axes.plot(x, y, color=colour, marker="o", markersize=3.5, linewidth=1.4, label=words)
    axes.plot(table.choice.params[name], table.choice.score or 0, color=INK, label="chosen", **_CHOICE)
    low, high = _worthwhile(table, [one for line in series.values() for one in line])
    margin = 0.07 * (high - low)
    axes.set(xscale="log", xlabel=name, ylabel=_CRITERIA[table.criterion], ylim=(low - margin, high + margin))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if np.ptp(np.log10(axes.get_xlim())) < 4 else (1,)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.grid(axis="y")
    axes.legend()


def _ranking(figure: Figure, table: CrossValidationTable) -> None:
    shown = ranked(table, _MOST_RANKED)
    figure.set_size_inches(8, 1.2 + 0.26 * len(shown))
    scores, weights = figure.subplots(1, 2, sharey=True, width_ratios=(3, 1))
    places, colours = range(len(shown)), [SERIES[_METHODS.index(one.method)] for one in shown]
    scores.scatter(np.array([one.score for one in shown]), places, c=colours, s=34)
    scores.set_yticks(places, [describe(one.method, one.params) for one in shown], size=8.5, color=INK)
    scores.set(xlabel=_CRITERIA[table.criterion], ylim=(len(shown) - 0.4, -0.6))
    scores.set_title(f"{len(shown)} of {len(table.candidates)} candidates", loc="left", size=9, color=QUIET)
    scores.locator_params(axis="x", nbins=5)
    scores.grid()
    bars = weights.barh(places, [one.weight for one in shown], color=colours, height=0.6)
    weights.bar_label(bars, [percent(one.weight) if one.weight else "" for one in shown], padding=3, size=8.5)
    weights.set(xlabel="weight", xticks=[], xlim=(0, 1.45 * max(one.weight for one in shown) or 1))
    weights.spines.bottom.set_visible(False)
    for axes in (scores, weights):
        axes.tick_params(left=False)
        axes.xaxis.label.set_size(9.5)
