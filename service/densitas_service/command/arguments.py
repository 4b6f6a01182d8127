"""The arguments that subcommands share, and how their text becomes the library's options."""

import csv
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ValidationError
from typer import Argument, Option

from densitas.errors import InputError
from densitas.limits import Limits
from densitas.questions.options import split_entry
from densitas.tables import Upload

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file from `densitas fit` or the service")]
Rows = Annotated[Path, Argument(metavar="FILE", show_default=False, help="A table, or - for standard input")]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to standard output")]
Format = Annotated[Literal["csv", "json"] | None, Option("--format", "-f", help="csv, unless the output is a .json")]

STDIN = Path("-")


def listed(flags: list[str] | None) -> list[str] | None:
    """The items of a flag that may be repeated, or hold several with commas. Quotes protect a comma, as in CSV."""
    return [item for row in csv.reader(flags, skipinitialspace=True) for item in row] if flags else None


def assignments(flag: str, texts: list[str] | None, form: str, columns: Sequence[str] = ()) -> dict[str, str]:
    """Each NAME=VALUE of a repeated flag. A model's `columns` tell an = in a name from one in a value."""
    entries = [split_entry(text, "=", columns) or ("", "") for text in texts or []]
    if not all(name and value for name, value in entries):
        raise InputError(f"{flag} takes {form}")
    return dict(entries)


def number(flag: str, text: str) -> float:
    """`text` as a number, or else an error that names the `flag`."""
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{flag}: {text!r} is not a number") from None


def intervals(flag: str, texts: list[str] | None, columns: Sequence[str] = ()) -> dict[str, list[str | None]]:
    """Each COLUMN=LOWER:UPPER of a repeated flag, with None for an open end. A comma may part them, as times need."""
    form = "COLUMN=LOWER:UPPER, such as price=0: or share=0:1; or LOWER,UPPER, if they are times of day"
    entries = assignments(flag, texts, form, columns)
    ends = {name: text.split("," if "," in text else ":") for name, text in entries.items()}
    if any(len(pair) != 2 for pair in ends.values()):
        raise InputError(f"{flag} takes {form}")
    return {name: [end or None for end in pair] for name, pair in ends.items()}


def literal(text: str) -> Any:
    """A JSON value, a list of them without its brackets, or else the text itself."""
    try:
        values = json.loads(f"[{text}]")
    except (ValueError, RecursionError):
        return text
    return values[0] if len(values) == 1 else values


def limits() -> Limits:
    """The limits on input, from the same variables as the service's."""
    variables = {name: os.environ.get(f"DENSITAS_{name.upper()}") for name in Limits.model_fields}
    try:
        return Limits.model_validate({name: text for name, text in variables.items() if text})
    except ValidationError as error:
        raise InputError(f"bad setting: {InputError.from_validation(error)}") from None


def source(rows: Path) -> Path | Upload:
    """What to hand the reader: a file's path, or the bytes of a pipe."""
    enough = limits().max_body_bytes + 1  # for the reader to refuse
    if rows != STDIN:
        if rows.is_file():
            return rows
        with rows.open("rb") as pipe:
            return Upload(pipe.read(enough))
    if sys.stdin.isatty():
        raise InputError("no rows to read: name a file, or pipe one in")
    return Upload(sys.stdin.buffer.read(enough))


def check_output(output: Path | None, *inputs: Path) -> None:
    """Refuse, before any work is done, an output that cannot be written or that would destroy an input."""
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"cannot write {output}: name a file in a folder that exists")
    if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is also an input; choose another name for the output")
