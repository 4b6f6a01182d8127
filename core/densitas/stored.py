"""Objects that a model file can hold."""

from typing import Any, ClassVar


class Stored:
    """A frozen dataclass of arrays, numbers, tuples and other `Stored` objects, which a model file holds by name.

    Declare one as `class Toy(Stored, kind="toy")`. Its kind and the names of its fields are part of the file format.
    """

    kinds: ClassVar[dict[str, type["Stored"]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if kind is not None:
            cls.kind, Stored.kinds[kind] = kind, cls
