"""The model file: a joblib dump of plain dicts, lists, numbers and arrays, with a format version and a checksum."""

import dataclasses
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import joblib
import numpy as np

from densitas.densities.expansion import Expansion
from densitas.densities.kde import KernelDensity
from densitas.densities.mixture import Mixture
from densitas.densities.stack import Stack
from densitas.densities.tilt import Tilt
from densitas.densities.warp import Warp
from densitas.densities.warped import Warped
from densitas.errors import ModelFileError
from densitas.inference.outliers import Calibration

FORMAT_VERSION = 1
File = str | os.PathLike[str] | IO[bytes]

# These names, and the names of each kind's fields, are part of the format.
_KINDS: dict[str, type] = {
    "kde": KernelDensity,
    "mixture": Mixture,
    "tilt": Tilt,
    "expansion": Expansion,
    "stack": Stack,
    "warped": Warped,
    "warp": Warp,
    "calibration": Calibration,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}


def to_plain(value: Any) -> Any:
    if type(value) in _NAMES:
        fields = {field.name: to_plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return {"kind": _NAMES[type(value)], **fields}
    if isinstance(value, tuple):
        return [to_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _from_plain(value: Any) -> Any:
    if isinstance(value, dict):
        return _KINDS[value["kind"]](**{name: _from_plain(item) for name, item in value.items() if name != "kind"})
    return tuple(map(_from_plain, value)) if isinstance(value, list) else value


def leaves(plain: Any) -> Iterator[Any]:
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
    """A path is replaced atomically, so that a failed save leaves the old model."""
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
        draft.replace(path)


def read(file: File) -> dict[str, Any]:
    if isinstance(file, str | os.PathLike):
        with Path(file).open("rb") as stream:
            return read(stream)
    try:
        content = joblib.load(file)
        version, plain = content["format_version"], content["model"]
        intact = content["format"] == "densitas" and content["sha256"] == _checksum(plain)
    except Exception as error:  # a damaged pickle can raise anything
        raise ModelFileError("the file is damaged, or is not a densitas model") from error
    if version != FORMAT_VERSION:
        raise ModelFileError(
            f"the model has format version {version}, and this release reads {FORMAT_VERSION}; upgrade"
        )
    if not intact:
        raise ModelFileError("the model file is damaged: its checksum does not match; fetch or fit it again")
    return {name: _from_plain(part) for name, part in plain.items()}
