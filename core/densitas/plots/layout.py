"""What a caller may choose about a picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from densitas.columns import Description
from densitas.errors import InputError


@dataclass(frozen=True)
class Layout:
    """The arguments of `Model.plot` that say how to draw."""

    format: str

    @classmethod
    def checked(
        cls,
        format: str,
        kind: str,
        ranges: Mapping[str, tuple[Any, Any]] | None,
        log: Sequence[str] | str | None,
        size: tuple[int, int] | None,
        description: Description,
    ) -> Self:
        """From the caller's arguments. Raises `InputError`."""
        if format not in ("png", "svg"):
            raise InputError(f"format: must be png or svg, not {format!r}")
        if kind not in ("density", "cv"):
            raise InputError(f"kind: must be density or cv, not {kind!r}")
        return cls(format)
