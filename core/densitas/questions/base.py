"""What the declaration of a question holds."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

import numpy as np
from pydantic import BaseModel

from densitas.arrays import Floats
from densitas.columns import Points
from densitas.errors import LimitError
from densitas.limits import Limits
from densitas.questions.cost import Work
from densitas.questions.options import view_keywords
from densitas.questions.writing import Table, beside

if TYPE_CHECKING:
    from densitas.model import Model

Options = TypeVar("Options", bound=BaseModel)
Result = TypeVar("Result")

EXAMPLE_POINTS = [[5.0, 22.0], [5.0, 60.0]]  # an ordinary delivery, and a very slow one


@dataclass(slots=True)
class Query(Generic[Options]):
    """One asking of a question.

    Attributes:
        model: The model that is asked.
        options: The question's options, validated.
        view: The keywords `columns` and `given` for the model's method. Empty if neither was sent.
        columns: The columns that the question is about, once `columns` and `given` have been applied.
        points: The rows, read for this model; or None, if the question takes none.
        others: For each option that names another model, that model with the same rows read for it.
        show_rows: Whether the caller may see training rows in a picture.
        relative_cost: What one evaluation of the marginal or conditional costs, in those of the whole model.
    """

    model: "Model"
    options: Options
    view: dict[str, Any]
    columns: list[str]
    points: Points | None = None
    others: dict[str, tuple["Model", Points]] = field(default_factory=dict)
    show_rows: bool = True
    relative_cost: float = 1.0

    @classmethod
    def of(cls, model: "Model", options: Options) -> "Query[Options]":
        """The query, still without its rows. Raises `InputError` if `columns` or `given` does not suit the model."""
        keywords = view_keywords(options)
        view = model.view(**keywords)
        return cls(model, options, keywords, view.columns, relative_cost=view.cost / model.cost)

    @property
    def number_columns(self) -> list[str]:
        """Those of `columns` that are not categories."""
        return [name for name in self.columns if self.model.description.by_name[name].levels is None]

    @property
    def n_points(self) -> int:
        """The number of rows that were sent."""
        return 0 if self.points is None else len(self.points.values)


class Question(ABC, Generic[Options, Result]):
    """A question, whose `Result` is what the method of `densitas.Model` returns.

    A subclass's docstring is shown to users: its first line is the route's summary and the subcommand's help.

    Attributes:
        name: The last word of the route, and the subcommand.
        options: The options' model. If the question takes rows, it extends `ReadOptions`.
        takes_rows: Whether the caller sends `points`.
        http_method: GET if the answer describes the model, and needs only options that fit in a URL.
        model_options: The options whose value names another model: an id or an alias, or for the command a file.
        answer: The members of the JSON answer, for the OpenAPI file. Answers are written straight from arrays.
        has_array: Whether `to_array` can give an array.
        example, example_answer: A request and its answer, for a model of `distance_km` and `minutes`.
        suffix: What is added to the name of a column of the answer, if it stands beside an input of that name.
        in_command: Whether the question is a subcommand.
        command_argument: The option that the command takes by position, and not as a flag.
        command_defaults: The defaults that differ in the command.
        flagged_by: The member of the answer that flags rows, by which the command's `--flagged` filters them.
    """

    name: ClassVar[str]
    options: type[Options]
    takes_rows: ClassVar[bool] = False
    http_method: ClassVar[Literal["GET", "POST"]] = "POST"
    model_options: ClassVar[tuple[str, ...]] = ()

    answer: ClassVar[type[BaseModel]]
    has_array: ClassVar[bool] = False
    example: ClassVar[Mapping[str, Any]] = {}
    example_answer: ClassVar[Mapping[str, Any]]
    suffix: ClassVar[str] = "_answer"

    in_command: ClassVar[bool] = True
    command_argument: ClassVar[str | None] = None
    command_defaults: ClassVar[Mapping[str, Any]] = {}
    flagged_by: ClassVar[str | None] = None

    @property
    def operation(self) -> str:
        """A name that no other question has, for when two share a route."""
        return self.name

    @abstractmethod
    def ask(self, query: Query[Options]) -> Result:
        """Ask the model."""

    @abstractmethod
    def work(self, query: Query[Options]) -> Work:
        """What answering will take, from which `cost.cost_of` estimates its time and memory."""

    def optional_columns(self, options: Options) -> Sequence[str]:
        """The model's columns that the rows may lack."""
        return ()

    def columns_to_read(self, query: Query[Options]) -> tuple[list[str] | None, Sequence[str]]:
        """The `columns` and `optional` arguments of `read_points`, as the model's own method would choose them."""
        if not query.view:
            return None, self.optional_columns(query.options)
        if query.view["columns"]:
            return query.columns, ()
        # With `given` alone, as with neither, the rows may hold just the numbers.
        return query.columns, [name for name in query.columns if name in query.model.description.category_names]

    def check(self, query: Query[Options], limits: Limits) -> None:
        """Raise `LimitError` if the options ask for too long an answer. The reader has limited the rows already."""

    def to_json(self, result: Result, query: Query[Options]) -> dict[str, Any]:
        """The members of `answer`, with arrays left as arrays."""
        raise NotImplementedError

    def from_json(self, members: dict[str, Any]) -> Result:
        """The result, from a JSON answer as it was parsed."""
        raise NotImplementedError

    def to_table(self, result: Result, query: Query[Options]) -> Table:
        """The answer as named columns, for CSV. A question that takes rows keeps their order."""
        raise NotImplementedError

    def to_table_with_input(self, result: Result, query: Query[Options]) -> Table:
        """`to_table`, after the rows' own columns if `with_input` asked for them."""
        table = self.to_table(result, query)
        sent = query.points.sent if query.points else None
        return table if sent is None else beside(sent, table, self.suffix)

    def to_array(self, result: Result) -> Floats | None:
        """The result, if it is one array of floats, for NumPy's format."""
        return result if self.has_array and isinstance(result, np.ndarray) and result.dtype == np.float64 else None


class PictureQuestion(Question[Options, bytes]):
    """A question whose answer is an image, in the `format` that its options name, and has no other form."""

    http_method = "GET"
    media_types: ClassVar[Mapping[str, str]] = {"png": "image/png", "svg": "image/svg+xml"}


def check_length(option: str, count: int, limits: Limits) -> None:
    """Raise `LimitError` if `option` asks for an answer of more rows than a query may have."""
    if count > limits.max_points:
        raise LimitError(
            f"{option}: {count:,} is over the limit of {limits.max_points:,}; "
            "ask in batches, or raise DENSITAS_MAX_POINTS"
        )
