"""The parsing of one request: first its options, and then its rows, whose columns may depend on the options."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeVar

from densitas.columns import Dataset, Description, Points, read_dataset, read_points
from densitas.limits import Limits
from densitas.retraining import Plan
from densitas.tables import ReadOptions, Upload, can_unfold
from densitas.tables.formats import read_table
from densitas.tables.names import distinct_names
from densitas.tables.table import Reading
from densitas_service.http.content import Body, decompressed

Options_co = TypeVar("Options_co", covariant=True)


class Decoder(Protocol[Options_co]):
    """How one route's bodies are laid out. It must be small to pickle."""

    def read(self, body: Body, limits: Limits, columns: Sequence[str]) -> tuple[Options_co, Any]:
        """The options, and any rows in a form that the reader of tables takes. `columns` are the model's."""

    def text_bytes(self, body: Body) -> int:
        """How much of the body has to be parsed, as against being an array already."""


class Parser:
    """Keeps a request's rows between the two steps, so that they never have to leave a child unfinished."""

    __slots__ = ("_limits", "_options", "_rows")

    def decode(self, decoder: Decoder[Any], body: Body, limits: Limits, columns: Sequence[str]) -> Any:
        """Start on a request, and return its options."""
        self._limits, self._rows = limits, None
        body = decompressed(body, limits) if body.is_compressed else body
        self._options, self._rows = decoder.read(body, limits, columns)
        return self._options

    @property
    def rows_can_unfold(self) -> bool:
        """Whether the rows are a file that may be far larger than it looks."""
        return isinstance(self._rows, Upload) and can_unfold(self._rows.content)

    def points(self, description: Description, columns: Sequence[str] | None, optional: Sequence[str] = ()) -> Points:
        """The rows, as a query of the model that has this `description`. The arguments are `read_points`'s."""
        layout = self._options if isinstance(self._options, ReadOptions) else None
        return read_points(self._rows, description, columns, layout, self._limits, optional=optional)

    def dataset(self, whole_table: bool, plan: Plan | None = None) -> Dataset:
        """The rows, as the data of a fit: the `whole_table`, or only the numeric columns of its complete rows.

        A `plan` has the options to use in place of the request's own, and an earlier model's kinds (`like`).
        """
        options, kinds = plan or (self._options, None)
        return read_dataset(
            self._rows, options, self._limits, whole_table=whole_table, groups=options.cv.groups, usual_kinds=kinds
        )

    def names(self, options: ReadOptions) -> list[str]:
        """The names of the table's columns, whatever their cells hold."""
        table = read_table(self._rows, Reading(options, self._limits))
        return distinct_names(table.names or [""] * len(table.columns))
