"""The model file: a joblib dump of plain dicts, lists, numbers and arrays, with a format version and a checksum."""

import dataclasses
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import joblib
import numpy as np

from densitas import format_1
from densitas.errors import ModelFileError
from densitas.stored import Stored

FORMAT_VERSION = 2
File = str | os.PathLike[str] | IO[bytes]


def to_plain(value: Any) -> Any:
    """A `Stored` object as nested dicts and lists, which name no class."""
    if isinstance(value, Stored) and dataclasses.is_dataclass(value):
        fields = {field.name: to_plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return {"kind": value.kind, **fields}
    if isinstance(value, tuple):
        return [to_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _from_plain(value: Any) -> Any:
    if isinstance(value, dict):
        if value["kind"] not in Stored.kinds:
            raise ModelFileError(
                f"the model holds a {value['kind']!r}; import the module that defines it, and load again"
            )
        fields = {name: _from_plain(item) for name, item in value.items() if name != "kind"}
        return Stored.kinds[value["kind"]](**fields)
    return tuple(map(_from_plain, value)) if isinstance(value, list) else value


def leaves(plain: Any) -> Iterator[Any]:
    """Every key, number, string and array in nested dicts and lists, in order."""
    if isinstance(plain, dict | list):
        for item in plain.items() if isinstance(plain, dict) else enumerate(plain):
            yield item[0]
            yield from leaves(item[1])
    else:
        yield plain


def _checksum(plain: Any) -> str:
    digest = hashlib.sha256()
    for leaf in leaves(plain):
        if isinstance(leaf, np.ndarray):
            digest.update(f"{leaf.dtype.str}{leaf.shape}".encode())
            digest.update(np.ascontiguousarray(leaf).data)
        else:
            digest.update(ascii(leaf).encode())
    return digest.hexdigest()


def write(parts: dict[str, Any], file: File) -> None:
    """A path is replaced atomically, so that a failed save leaves the old model. It keeps its permissions."""
    plain = {name: to_plain(part) for name, part in parts.items()}
    content = {"format": "densitas", "format_version": FORMAT_VERSION, "sha256": _checksum(plain), "model": plain}
    if not isinstance(file, str | os.PathLike):
        joblib.dump(content, file)
        return
    path = Path(file).resolve()
    with TemporaryDirectory(dir=path.parent, prefix=".densitas-") as folder:
        draft = Path(folder, "model")
        with draft.open("wb") as stream:
            joblib.dump(content, stream)
            stream.flush()
            os.fsync(stream.fileno())
        if path.is_file():
            shutil.copymode(path, draft)
        draft.replace(path)


def read(file: File) -> dict[str, Any]:
    """The parts of a model of this format or any earlier one, as this format has them."""
    if isinstance(file, str | os.PathLike):
        with Path(file).open("rb") as stream:
            return read(stream)
    try:
        content = joblib.load(file)
        version, plain = content["format_version"], content["model"]
        intact = content["format"] == "densitas" and content["sha256"] == _checksum(plain)
    except Exception as error:  # a damaged pickle can raise anything
        raise ModelFileError("the file is damaged, or is not a densitas model") from error
    if version not in range(1, FORMAT_VERSION + 1):
        raise ModelFileError(
            f"the model has format version {version}, and this release reads up to {FORMAT_VERSION}; upgrade"
        )
    if not intact:
        raise ModelFileError("the model file is damaged: its checksum does not match; fetch or fit it again")
    parts = {name: _from_plain(part) for name, part in plain.items()}
    return format_1.upgrade(parts) if version == 1 else parts
