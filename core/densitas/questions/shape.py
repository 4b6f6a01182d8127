"""The shape of the density: its values on a grid, its peaks, and its picture."""

import math
import re
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field

from densitas import answers
from densitas.limits import DEFAULT_GRID_SIZE, Limits
from densitas.plots.layout import FEWEST_PIXELS, MOST_COLUMNS, MOST_PIXELS, PAIR_SAMPLES
from densitas.questions.base import PictureQuestion, Query, Question, check_length
from densitas.questions.cost import Work, view_seconds
from densitas.questions.options import Cell, NoOptions, Numbers, ViewOptions
from densitas.questions.writing import Figures, Table, floats, whole_rows

# What the answers take, in round figures. The code that gives them is not imported here, as that would load Numba.
_AXIS_SECONDS = 0.01  # to place one axis
_CDF_EVALUATIONS = 8000  # to tabulate one number's cdf
_LEVEL_EVALUATIONS = 10_000  # the samples whose densities set the levels of two columns' regions
_CLIMB_DERIVATIVES = 1700  # for each column up to a few: hundreds of samples climb, for more steps in more columns
_CLIMB_COLUMNS = 5
_CLIMB_EVALUATIONS = 2000  # along the paths between peaks
_CLIMB_SECONDS = 0.03  # the steps' own arithmetic
_FIGURE_SECONDS = 0.15  # for Matplotlib to lay out a figure and write its file
_PANEL_SECONDS = 0.035  # and to count and draw each further panel
_SURFACE_EVALUATIONS = 35_000  # two numbers' density across the page, and their regions' levels
_MOST_PANELS = 30  # in an overview
_USUAL_PIXELS = 1_000_000  # each takes about the time and memory of a number, while a heat map is resampled


class GridOptions(ViewOptions, frozen=True):
    """The options of `grid`."""

    size: int | None = Field(None, ge=2, description="The most points on a number's axis")
    mass: Numbers = Field([0.5, 0.9, 0.95], description="The probabilities whose enclosing levels are wanted")


class GridAnswer(BaseModel, defer_build=True):
    """The density at each point of a grid."""

    columns: list[str]
    axes: list[Figures | list[str]] = Field(
        description="One for each column: a category's levels, or ascending numbers whose steps need not be equal"
    )
    density: Figures | list[Figures] = Field(description="density[i][j] is at (axes[0][i], axes[1][j])")
    mass: list[float]
    levels: Figures = Field(description="The region where the density is at least levels[k] holds mass[k]")
    weights: list[Figures] = Field(
        description="For each axis, the width that each point stands for in a sum. Empty if the steps are too coarse"
    )


class DensityGrid(Question[GridOptions, answers.Grid]):
    """The density on a grid over one or two columns, with its highest-density levels.

    As CSV the answer has a line for each point of the grid, and no levels.
    """

    name = "grid"
    options = GridOptions
    http_method = "GET"
    answer = GridAnswer
    example_answer: ClassVar = {
        "columns": ["minutes"],
        "axes": [[4.9, 34.4, 63.9]],
        "density": [0.0001, 0.011, 0.0001],
        "mass": [0.95],
        "levels": [0.009],
        "weights": [[310.0, 85.3, 310.0]],
    }

    def ask(self, query: Query[GridOptions]) -> answers.Grid:
        return query.model.grid(query.options.size, query.options.mass, **query.view)

    def work(self, query: Query[GridOptions]) -> Work:
        lengths = _axis_lengths(query)
        points = math.prod(lengths)
        # One column's densities are read off its table.
        count = len(lengths) * _CDF_EVALUATIONS + (_LEVEL_EVALUATIONS + points if len(lengths) == 2 else 0)
        seconds = len(lengths) * (_AXIS_SECONDS + view_seconds(query.model))
        return Work(count * query.relative_cost, numbers=3 * points, seconds=seconds)

    def check(self, query: Query[GridOptions], limits: Limits) -> None:
        check_length("the number of grid points (size)", math.prod(_axis_lengths(query)), limits)

    def to_json(self, result: answers.Grid, query: Query[GridOptions]) -> dict[str, Any]:
        return dict(vars(result))

    def from_json(self, members: dict[str, Any]) -> answers.Grid:
        arrays = {name: floats(members[name]) for name in ("density", "mass", "levels")}
        axes, weights = [whole_rows([axis])[0] for axis in members["axes"]], list(map(floats, members["weights"]))
        return answers.Grid(members["columns"], axes, **arrays, weights=weights)

    def to_table(self, result: answers.Grid, query: Query[GridOptions]) -> Table:
        coordinates = [axis.ravel() for axis in np.meshgrid(*result.axes, indexing="ij")]
        return [*zip(result.columns, coordinates, strict=True), ("density", result.density.ravel())]


def _axis_lengths(query: Query[GridOptions]) -> list[int]:
    """The most points on each axis. Without `columns`, a grid covers the numbers, if there are any."""
    names = (query.columns if query.options.columns else query.number_columns or query.columns)[:2]
    levels = [query.model.description.by_name[name].levels for name in names]
    return [len(own) if own else query.options.size or DEFAULT_GRID_SIZE[len(names)] for own in levels]


class Mode(BaseModel, defer_build=True):
    """A peak of the density."""

    point: list[float]
    log_density: float
    density: float | None = Field(description="Null if too large for a float")
    mass: float = Field(description="The share of the probability that climbs to this peak")


class ModesAnswer(BaseModel, defer_build=True):
    """The peaks, each with a value for each of `columns`."""

    columns: list[str]
    modes: list[Mode] = Field(description="Highest first")


class Modes(Question[NoOptions, list[answers.Mode]]):
    """The peaks of the density, highest first.

    They are those of the numeric columns, with any categories summed out.
    """

    name = "modes"
    options = NoOptions
    http_method = "GET"
    answer = ModesAnswer
    example_answer: ClassVar = {
        "columns": ["distance_km", "minutes"],
        "modes": [{"point": [4.9, 21.9], "log_density": -5.42, "density": 0.0044, "mass": 0.58}],
    }

    def ask(self, query: Query[NoOptions]) -> list[answers.Mode]:
        return query.model.modes()

    def work(self, query: Query[NoOptions]) -> Work:
        derivatives = _CLIMB_DERIVATIVES * min(len(query.number_columns), _CLIMB_COLUMNS)
        return Work(_CLIMB_EVALUATIONS, derivatives, seconds=_CLIMB_SECONDS)

    def to_json(self, result: list[answers.Mode], query: Query[NoOptions]) -> dict[str, Any]:
        return {"columns": query.model.description.number_names, "modes": [vars(mode) for mode in result]}

    def from_json(self, members: dict[str, Any]) -> list[answers.Mode]:
        return [
            answers.Mode(
                floats(mode["point"]),
                mode["log_density"],
                math.inf if mode["density"] is None else mode["density"],
                mode["mass"],
            )
            for mode in members["modes"]
        ]

    def to_table(self, result: list[answers.Mode], query: Query[NoOptions]) -> Table:
        rows = [[*mode.point, mode.log_density, mode.density, mode.mass] for mode in result]
        names = [*query.model.description.number_names, "log_density", "density", "mass"]
        return [(name, [row[index] for row in rows]) for index, name in enumerate(names)]


def _ends(value: Any) -> Any:
    """Text such as `0,50` or `,50` as a lower and an upper end."""
    return [end.strip() or None for end in value.split(",")] if isinstance(value, str) else value


def _sides(value: Any) -> Any:
    """Text such as `800x500`, alone or as the one item of a list, as a width and a height."""
    text = value[0] if isinstance(value, list) and len(value) == 1 else value
    sides = re.split("[x×,]", text) if isinstance(text, str) else text
    if not isinstance(sides, list | tuple) or len(sides) != 2:
        raise ValueError("must be a width and a height in pixels, such as 800x500")
    return sides


Ends = Annotated[list[Cell | None], Field(min_length=2, max_length=2), BeforeValidator(_ends)]
Sides = Annotated[
    list[Annotated[int, Field(ge=FEWEST_PIXELS, le=MOST_PIXELS)]],
    Field(min_length=2, max_length=2),
    BeforeValidator(_sides),
]


class PlotOptions(ViewOptions, frozen=True):
    """The options of `plot`."""

    format: Literal["png", "svg"] = "png"
    kind: Literal["density", "heatmap", "cv"] = Field(
        "density", description="The density; that of two columns as a heat map; or the cross-validation's results"
    )
    range: dict[str, Ends] | None = Field(
        None, description="The lower and upper end to show of a column, such as 0,50. An empty end is chosen"
    )
    log: list[str] | None = Field(
        None, description="The columns to draw on a logarithmic axis. By default, those that span several powers of ten"
    )
    size: Sides | None = Field(None, description="The width and the height in pixels, such as 800x500")
    show_rows: bool = Field(True, description="Draw some training rows under the density")


class Plot(PictureQuestion[PlotOptions]):
    """A picture of the density, or of the cross-validation's results.

    With the query-only key, the training rows are left out of the picture.
    """

    name = "plot"
    options = PlotOptions

    def ask(self, query: Query[PlotOptions]) -> bytes:
        choices = query.options.model_dump(include={"format", "kind", "range", "log", "size"})
        return query.model.plot(**choices, show_rows=query.options.show_rows and query.show_rows, **query.view)

    def work(self, query: Query[PlotOptions]) -> Work:
        pixels = math.prod(query.options.size) if query.options.size else _USUAL_PIXELS
        if query.options.kind == "cv":
            return Work(numbers=pixels, seconds=_FIGURE_SECONDS)
        shown, numbers = min(len(query.columns), MOST_COLUMNS), len(query.number_columns)
        seconds = _FIGURE_SECONDS + (shown if len(query.model.columns) > 1 else 0) * view_seconds(query.model)
        if shown <= 2:
            count = _SURFACE_EVALUATIONS if numbers == 2 else _CDF_EVALUATIONS
            return Work(count * query.relative_cost, numbers=pixels + PAIR_SAMPLES, seconds=seconds)
        seconds += min(shown * (shown + 1) / 2, _MOST_PANELS) * _PANEL_SECONDS
        # Each number's cdf is tabulated from its own marginal, which is cheaper by about the number of them.
        count = _CDF_EVALUATIONS * bool(numbers)
        return Work(count * query.relative_cost, numbers=pixels + PAIR_SAMPLES * shown, seconds=seconds)
