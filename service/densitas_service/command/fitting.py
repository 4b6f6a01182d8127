"""The subcommands that make a model file, and say what is in one."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

import densitas
from densitas.options import Criterion
from densitas.reports import all_warnings
from densitas.tables import ReadOptions
from densitas_service.command.arguments import (
    STDIN,
    ModelFile,
    Rows,
    assignments,
    check_output,
    intervals,
    limits,
    listed,
    literal,
    number,
    source,
)
from densitas_service.command.flags import with_read_options
from densitas_service.command.output import write_json
from densitas_service.command.report import candidate_lines, model_lines
from densitas_service.progress import progress_bar


@with_read_options
def fit(
    rows: Rows = STDIN,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write")],
    method: Annotated[str | None, Option("--method", "-m", help="auto (the default), mixture, kde, sme or ame")] = None,
    params: Annotated[
        list[str] | None, Option("--param", "-p", metavar="NAME=VALUE", help="Fix a parameter, or list a grid: s=1,2")
    ] = None,
    columns: Annotated[list[str] | None, Option("--columns", "-c", metavar="A,B", help="The columns to model")] = None,
    kinds: Annotated[
        list[str] | None, Option(metavar="COLUMN=KIND", help="number, category or ignore, in place of the guess")
    ] = None,
    weights: Annotated[str | None, Option(metavar="COLUMN", help="The column of the rows' weights")] = None,
    bounds: Annotated[list[str] | None, Option(metavar="COLUMN=LO:HI", help="A column's range: price=0:")] = None,
    periods: Annotated[
        list[str] | None, Option(metavar="COLUMN=LO:HI", help="A column that wraps round: bearing=0:360")
    ] = None,
    transform: Annotated[Literal["auto", "none"] | None, Option(help="none fits the data exactly as it is")] = None,
    folds: Annotated[int | None, Option(help="The number of cross-validation folds")] = None,
    groups: Annotated[str | None, Option(metavar="COLUMN", help="Rows with one value here share a fold")] = None,
    criterion: Annotated[Criterion | None, Option(help="What cross-validation judges by")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same model; 0 by default")] = None,
    like: Annotated[Path | None, Option(metavar="MODEL", help="Take this model's options as the defaults")] = None,
    label: Annotated[str | None, Option(help="Your own name for the model; the file's by default")] = None,
    tags: Annotated[list[str] | None, Option("--tag", metavar="NAME=VALUE", help="A note to keep with it")] = None,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Print neither progress nor the summary")] = False,
    reading: ReadOptions,
) -> None:
    """Fit a density to a table, and save the model."""
    check_output(output, rows)
    fixed = assignments("--param", params, "NAME=VALUE, such as bandwidth=0.3")
    cv = {"folds": folds, "criterion": criterion, "groups": groups}
    options: dict[str, Any] = {
        "params": {name: literal(text) for name, text in fixed.items()},
        "columns": listed(columns),
        "kinds": assignments("--kinds", kinds, "COLUMN=KIND, such as zip=category"),
        "weights": weights,
        "bounds": _numeric_intervals("--bounds", bounds),
        "periods": _numeric_intervals("--periods", periods),
        "transform": transform,
        "cv": {name: value for name, value in cv.items() if value is not None},
        "seed": seed,
        "tags": assignments("--tag", tags, "NAME=VALUE, such as team=pricing"),
        **reading.model_dump(),
    }
    given = {name: value for name, value in options.items() if value not in (None, {})}  # the rest may be `like`'s
    data = source(rows)
    with progress_bar(not quiet) as progress:
        model = densitas.fit(data, method, like=like, label=label, progress=progress, limits=limits(), **given)
    model.save(output)
    if not quiet:
        print(*model_lines(model), sep="\n", file=sys.stderr)


def show(
    model_file: ModelFile,
    format: Annotated[Literal["text", "json"], Option("--format", "-f", help="json holds every candidate")] = "text",
) -> None:
    """What was read, what was chosen, and how the candidates compare."""
    model = densitas.load(model_file)
    if format == "json":
        read, chosen = model.description.model_dump(exclude={"source"}), model.summary.model_dump()
        warnings = all_warnings(model.description, model.summary)
        own = {"label": model.label, "tags": model.tags, "options": model.options.model_dump()}
        write_json(None, {**own, **read, **chosen, "warnings": warnings, "metrics": model.metrics().model_dump()})
    else:
        print(*model_lines(model), *candidate_lines(model), sep="\n")


def _numeric_intervals(flag: str, texts: list[str] | None) -> dict[str, list[float | None]]:
    pairs = intervals(flag, texts)
    return {name: [None if end is None else number(flag, end) for end in pair] for name, pair in pairs.items()}
