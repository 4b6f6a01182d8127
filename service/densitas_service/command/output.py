"""Where the command's output goes."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from densitas.questions.writing import dump_json


def write(output: Path | None, chunks: Iterable[bytes]) -> None:
    """Write to the file `output`, or to standard output if there is none."""
    with output.open("wb") if output else nullcontext(sys.stdout.buffer) as file:
        file.writelines(chunks)
        file.flush()


def write_json(output: Path | None, members: Mapping[str, Any]) -> None:
    """Write `members` as one line of JSON."""
    write(output, [dump_json(members), b"\n"])


def printable(text: str) -> str:
    """`text` with nothing in it that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)
