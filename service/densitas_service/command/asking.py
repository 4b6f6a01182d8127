"""The subcommands that ask a question of a model file."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from typer import Argument, Option

import densitas
from densitas.columns import Points, read_points
from densitas.errors import InputError
from densitas.tables import ReadOptions
from densitas_service.command.arguments import (
    STDIN,
    Columns,
    Format,
    Given,
    ModelFile,
    Output,
    Rows,
    check_output,
    limits,
    listed,
    number,
    question,
    source,
    with_read_options,
)
from densitas_service.command.output import Cells, destination, write


@with_read_options
def density(
    model_file: ModelFile,
    rows: Rows = STDIN,
    *,
    columns: Columns = None,
    given: Given = None,
    output: Output = None,
    format: Format = None,
    reading: ReadOptions,
) -> None:
    """The log-density and the density at each row."""
    asked = question(columns, given)
    model, points = _load(model_file, rows, output, reading, **asked)
    log_density = model.log_density(points, **asked)
    with np.errstate(over="ignore"):
        write(output, format, {"log_density": log_density, "density": np.exp(log_density)})


@with_read_options
def score(
    model_file: ModelFile, rows: Rows = STDIN, *, output: Output = None, format: Format = None, reading: ReadOptions
) -> None:
    """The gradient and the Laplacian of the log-density at each row."""
    model, points = _load(model_file, rows, output, reading)
    gradient, laplacian = model.derivatives(points)
    table = [*zip((f"score_{name}" for name in model.columns), gradient.T, strict=True), ("laplacian", laplacian)]
    write(output, format, {"score": gradient, "laplacian": laplacian}, table)


@with_read_options
def outliers(
    model_file: ModelFile,
    rows: Rows = STDIN,
    *,
    rate: Annotated[float, Option(help="The share of ordinary rows that may be flagged")] = 0.01,
    flagged: Annotated[bool, Option("--flagged", help="List only the flagged rows")] = False,
    output: Output = None,
    format: Format = None,
    reading: ReadOptions,
) -> None:
    """How strange each row is, and which columns make it so."""
    model, points = _load(model_file, rows, output, reading)
    found = model.outliers(points, rate)
    kept = np.flatnonzero(found.is_outlier) if flagged else np.arange(len(found.is_outlier))
    blamed = [found.strange_columns[row] for row in kept.tolist()]
    figures: dict[str, Cells] = {
        "row": kept + 1,
        "outlier_score": found.outlier_score[kept],
        "p_value": found.p_value[kept],
        "is_outlier": found.is_outlier[kept],
    }
    table = [*figures.items(), ("strange_columns", ["|".join(names) for names in blamed])]
    write(output, format, {**figures, "strange_columns": blamed}, table)


def sample(
    model_file: ModelFile,
    n: Annotated[int, Option("--n", "-n", help="The number of rows")] = 10,
    seed: Annotated[int | None, Option(help="The same seed gives the same rows")] = None,
    columns: Columns = None,
    given: Given = None,
    output: Output = None,
    format: Format = None,
) -> None:
    """Draw new rows from the density."""
    check_output(output, model_file)
    asked, model = question(columns, given), densitas.load(model_file)
    names, samples = model.view(**asked).columns, model.sample(n, seed, **asked)
    write(output, format, {"samples": samples, "columns": names}, list(zip(names, samples.T, strict=True)))


@with_read_options
def cdf(
    model_file: ModelFile,
    rows: Rows = STDIN,
    *,
    columns: Columns = None,
    given: Given = None,
    output: Output = None,
    format: Format = None,
    reading: ReadOptions,
) -> None:
    """The probability of a value no greater than each row's, in one column."""
    asked = question(columns, given)
    model, points = _load(model_file, rows, output, reading, **asked)
    write(output, format, {"cdf": model.cdf(points, **asked)})


def quantile(
    model_file: ModelFile,
    probabilities: Annotated[list[str], Argument(metavar="PROBABILITY...", help="Such as 0.5 0.95")],
    columns: Columns = None,
    given: Given = None,
    output: Output = None,
    format: Format = None,
) -> None:
    """The quantiles of one column."""
    check_output(output, model_file)
    levels = np.array([number("PROBABILITY", text) for text in listed(probabilities) or []])
    values = densitas.load(model_file).quantile(levels, **question(columns, given))
    write(output, format, {"quantiles": values}, [("probability", levels), ("quantile", values)])


def modes(model_file: ModelFile, output: Output = None, format: Format = None) -> None:
    """The peaks of the density, highest first."""
    check_output(output, model_file)
    model = densitas.load(model_file)
    peaks = model.modes()
    cells = np.array([[*peak.point, peak.log_density, peak.density, peak.mass] for peak in peaks])
    table = list(zip([*model.columns, "log_density", "density", "mass"], cells.T, strict=True))
    write(output, format, {"modes": [asdict(peak) for peak in peaks], "columns": model.columns}, table)


def plot(
    model_file: ModelFile,
    kind: Annotated[Literal["density", "cv"], Option(help="The density, or the candidates' comparison")] = "density",
    columns: Columns = None,
    given: Given = None,
    rows: Annotated[bool, Option("--rows/--no-rows", help="Show the training rows")] = True,
    output: Output = None,
    format: Annotated[Literal["png", "svg"] | None, Option("--format", "-f", help="By the output's name")] = None,
) -> None:
    """Draw a curve, contours or a corner plot."""
    check_output(output, model_file)
    if output is None and sys.stdout.isatty():
        raise InputError("name a file for the picture, such as -o density.png")
    suffix: Any = output.suffix[1:].lower() if output else ""  # the model refuses one that is no format
    model = densitas.load(model_file)
    picture = model.plot(format or suffix or "png", kind=kind, show_rows=rows, **question(columns, given))
    with destination(output) as file:
        file.write(picture)


def _load(
    model_file: Path, rows: Path, output: Path | None, reading: ReadOptions, **asked: Any
) -> tuple["densitas.Model", Points]:
    check_output(output, model_file, rows)
    model, data = densitas.load(model_file), source(rows)  # in this order, so that it starts up while a pipe fills
    return model, read_points(data, model.description, model.view(**asked).columns, reading, limits())
