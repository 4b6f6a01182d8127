"""The shape of the density: its values on a grid, its peaks, and its picture."""

import math
import re
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field

from densitas import answers
from densitas.limits import Limits
from densitas.questions.base import PictureQuestion, Query, Question, check_length
from densitas.questions.cost import Work
from densitas.questions.options import Cell, NoOptions, Numbers, ViewOptions
from densitas.questions.writing import Figures, Table, floats, whole_rows

_USUAL_GRID_SIZE = 128  # points along an axis, when the caller leaves it to the model
_GRID_SECONDS = 0.02  # to place the axes
_LEVEL_EVALUATIONS = 20_000  # the samples whose densities set a grid's levels
_CLIMB_EVALUATIONS = 50_000  # about a thousand samples climb to the peaks, for some fifty steps each
_CLIMB_SECONDS = 0.1  # the steps' own arithmetic, and the merging of peaks
_FIGURE_SECONDS = 0.1  # for Matplotlib to lay out a figure and write its file
_PANEL_SECONDS = 0.02  # and to draw each panel of a corner plot
_PLOT_EVALUATIONS = 30_000  # a picture's grid, and the samples behind its levels
_MOST_PLOTTED_COLUMNS = 8
_CORNER_SAMPLES = 300_000  # the rows drawn for a corner plot, whose regions are smoothed from them


class GridOptions(ViewOptions, frozen=True):
    """The options of `grid`."""

    size: int | None = Field(None, ge=2, description="The number of points along each axis")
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
    weights: list[Figures] = Field(description="For each axis, the width that each point stands for in a sum")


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
        points = _grid_points(query)
        return Work(evaluations=_LEVEL_EVALUATIONS + points, numbers=3 * points, seconds=_GRID_SECONDS)

    def check(self, query: Query[GridOptions], limits: Limits) -> None:
        check_length("the number of grid points (size)", _grid_points(query), limits)

    def to_json(self, result: answers.Grid, query: Query[GridOptions]) -> dict[str, Any]:
        return dict(vars(result))

    def from_json(self, members: dict[str, Any]) -> answers.Grid:
        arrays = {name: floats(members[name]) for name in ("density", "mass", "levels")}
        axes, weights = [whole_rows([axis])[0] for axis in members["axes"]], list(map(floats, members["weights"]))
        return answers.Grid(members["columns"], axes, **arrays, weights=weights)

    def to_table(self, result: answers.Grid, query: Query[GridOptions]) -> Table:
        coordinates = [axis.ravel() for axis in np.meshgrid(*result.axes, indexing="ij")]
        return [*zip(result.columns, coordinates, strict=True), ("density", result.density.ravel())]


def _grid_points(query: Query[GridOptions]) -> int:
    return math.prod(query.options.size or _USUAL_GRID_SIZE for _ in query.columns[:2])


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
        return Work(evaluations=_CLIMB_EVALUATIONS, seconds=_CLIMB_SECONDS)

    def to_json(self, result: list[answers.Mode], query: Query[NoOptions]) -> dict[str, Any]:
        return {"columns": query.model.description.number_names, "modes": [vars(mode) for mode in result]}

    def from_json(self, members: dict[str, Any]) -> list[answers.Mode]:
        return [
            answers.Mode(
                whole_rows([mode["point"]])[0],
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
    return re.split("[x×,]", text) if isinstance(text, str) else value


Ends = Annotated[list[Cell | None], Field(min_length=2, max_length=2), BeforeValidator(_ends)]
Sides = Annotated[list[int], Field(min_length=2, max_length=2), BeforeValidator(_sides)]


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


class Plot(PictureQuestion[PlotOptions]):
    """A picture of the density, or of the cross-validation's results.

    With the query-only key, the training rows are left out of the picture.
    """

    name = "plot"
    options = PlotOptions

    def ask(self, query: Query[PlotOptions]) -> bytes:
        choices = query.options.model_dump(include={"format", "kind", "range", "log", "size"})
        return query.model.plot(**choices, show_rows=query.show_rows, **query.view)

    def work(self, query: Query[PlotOptions]) -> Work:
        if query.options.kind == "cv":
            return Work(seconds=_FIGURE_SECONDS)
        shown = min(len(query.columns), _MOST_PLOTTED_COLUMNS)
        if shown <= 2:
            return Work(evaluations=_PLOT_EVALUATIONS, numbers=_PLOT_EVALUATIONS, seconds=_FIGURE_SECONDS)
        seconds = _FIGURE_SECONDS + shown * (shown + 1) / 2 * _PANEL_SECONDS
        return Work(evaluations=_PLOT_EVALUATIONS, numbers=_CORNER_SAMPLES * shown, seconds=seconds)
