"""A subcommand for each question that `densitas.questions` declares, which asks it of a model file."""

import sys
from collections.abc import Callable, Iterator
from inspect import Parameter, getdoc
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from typer import Option

import densitas
from densitas.arrays import Ints
from densitas.columns import read_points
from densitas.errors import InputError
from densitas.questions import QUESTIONS, PictureQuestion, Query, Question
from densitas.questions.options import known_names
from densitas.questions.writing import Cells, csv_chunks
from densitas.tables import ReadOptions
from densitas_service.command.arguments import STDIN, Format, ModelFile, Output, Rows, check_output, limits, source
from densitas_service.command.flags import argument, flag, parameter, read_flags, set_parameters
from densitas_service.command.output import write, write_json

Flagged = Annotated[bool, Option("--flagged", help="List only the flagged rows")]
ShowRows = Annotated[bool, Option("--rows/--no-rows", help="Show the training rows")]
PictureFormat = Annotated[Literal["png", "svg"] | None, Option("--format", "-f", help="By the output's name")]


def subcommand(question: Question[Any, Any]) -> Callable[..., None]:
    """The function from which Typer makes the subcommand for `question`."""

    def run(**values: Any) -> None:
        if isinstance(question, PictureQuestion):
            _draw(question, values)
        else:
            _answer(question, values)

    run.__name__, run.__doc__ = question.name, (getdoc(question) or "").partition("\n")[0]
    set_parameters(run, list(_parameters(question)))
    return run


def _parameters(question: Question[Any, Any]) -> Iterator[Parameter]:
    """In the order of `--help`: the arguments, the question's own flags, the output's, and last the reader's."""
    fields = question.options.model_fields
    yield parameter("model_file", ModelFile)
    if question.takes_rows:
        yield parameter("rows", Rows, STDIN)
    for name, field in fields.items():
        if name == question.command_argument:
            yield argument(name, field)
        elif name not in ReadOptions.model_fields and name not in ("format", "show_rows"):
            yield flag(name, field, question.command_defaults.get(name))
    if question.flagged_by:
        yield parameter("flagged", Flagged, False)
    is_picture = isinstance(question, PictureQuestion)
    if is_picture:
        yield parameter("show_rows", ShowRows, True)
    yield parameter("output", Output, None)
    yield parameter("format", PictureFormat if is_picture else Format, None)
    yield from (flag(name, field) for name, field in fields.items() if name in ReadOptions.model_fields)


def _query(question: Question[Any, Any], values: dict[str, Any]) -> Query[Any]:
    """Open the models and read the rows that the arguments name."""
    others = {option: Path(values[option]) for option in question.model_options if values[option]}
    rows = [values["rows"]] if question.takes_rows else []
    check_output(values["output"], values["model_file"], *others.values(), *rows)
    model = densitas.load(values["model_file"])  # before the rows, so that it starts up while a pipe fills
    query = Query.of(model, read_flags(question.options, values, known_names(model.description)))
    if question.takes_rows:
        data, (columns, optional) = source(values["rows"]), question.columns_to_read(query)
        query.points = read_points(data, model.description, columns, query.options, limits(), optional=optional)
        for option, path in others.items():
            other = densitas.load(path)
            query.others[option] = other, read_points(data, other.description, None, query.options, limits())
    return query


def _answer(question: Question[Any, Any], values: dict[str, Any]) -> None:
    """Ask, and write the answer as CSV or JSON."""
    output = values["output"]
    is_json = (values["format"] or _suffix(output)) == "json"
    if is_json and values.get("with_input"):
        raise InputError("--with-input writes CSV; leave it out, or choose --format csv")
    query = _query(question, values)
    result = question.ask(query)
    members, kept = question.to_json(result, query), None
    if question.flagged_by:
        members = {"row": np.arange(1, query.n_points + 1), **members}
        kept = np.flatnonzero(members[question.flagged_by]) if values["flagged"] else None
    if is_json:
        write_json(output, {name: _only(kept, cells) for name, cells in members.items()})
    else:
        table = question.to_table_with_input(result, query)
        write(output, csv_chunks([(name, _only(kept, cells)) for name, cells in table]))


def _draw(question: PictureQuestion[Any], values: dict[str, Any]) -> None:
    """Ask, and write the picture in the format that the output's name suggests."""
    output = values["output"]
    if output is None and sys.stdout.isatty():
        raise InputError("name a file for the picture, such as -o density.png")
    chosen = values["format"] or _suffix(output) or None
    if chosen and chosen not in question.media_types:
        raise InputError(f"format: must be {' or '.join(question.media_types)}, not {chosen!r}")
    write(output, [question.ask(_query(question, values | {"format": chosen}))])


def _suffix(output: Path | None) -> str:
    return output.suffix[1:].lower() if output else ""


def _only(rows: Ints | None, cells: Cells) -> Cells:
    """The cells of these `rows`, or of all of them if None."""
    if rows is None:
        return cells
    return [cells[row] for row in rows.tolist()] if isinstance(cells, list) else cells.take(rows)


SUBCOMMANDS = {question.name: subcommand(question) for question in QUESTIONS if question.in_command}
