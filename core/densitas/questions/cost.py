"""Estimates of a question's time and memory, by which a service places it, or refuses it before it starts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from densitas.model import Model
    from densitas.questions.base import Query

FIRST_USE_SECONDS = 0.001
"""The least to charge a question whose first asking may build or compile something, so that it never counts as tiny."""

_BYTES_PER_NUMBER = 40  # in an array, in a working copy, and as text
_SECONDS_PER_NUMBER = 2e-8  # to copy it, and to write it as text
_SECONDS_PER_KERNEL = 1e-8  # to lay out a KDE's rows, which any question may be the first to need
_VIEW_SECONDS = 0.002  # to make the marginal or conditional of a small density
_VIEW_SECONDS_PER_KERNEL = 1e-7  # and to weigh each row of a KDE anew
_NORMALISING_SECONDS = 0.2  # a density with a partition function has to find it anew for each view


@dataclass(slots=True)
class Work:
    """What an answer takes, in terms that hold for any model.

    Attributes:
        evaluations: The number of points at which the log-density is computed.
        derivatives: The number of points at which its gradient and Laplacian are.
        numbers: The number of values in the answer, and in any array as large that is made on the way.
        seconds: The time that depends on none of these.
    """

    evaluations: float = 0
    derivatives: float = 0
    numbers: int = 0
    seconds: float = 0.0


@dataclass(slots=True)
class Cost:
    """Roughly how long an answer takes, and the most memory that it and its rows hold."""

    seconds: float
    bytes: int


def cost_of(work: Work, query: "Query[Any]") -> Cost:
    """The cost of doing `work` on the query's model, and on each other model that the query names."""
    seconds = work.seconds + _model_seconds(work, query.model) + (_VIEW_SECONDS if query.view else 0)
    numbers = work.numbers + (query.points.values.size if query.points else 0)
    for model, points in query.others.values():
        seconds += _model_seconds(work, model)
        numbers += work.numbers + points.values.size
    return Cost(seconds + numbers * _SECONDS_PER_NUMBER, numbers * _BYTES_PER_NUMBER)


def view_seconds(model: "Model") -> float:
    """Roughly how long `model` takes to make a marginal or a conditional."""
    needs_normalising = model.metrics().log_partition is not None
    return (_NORMALISING_SECONDS if needs_normalising else _VIEW_SECONDS) + model.kernels * _VIEW_SECONDS_PER_KERNEL


def _model_seconds(work: Work, model: "Model") -> float:
    nanoseconds = work.evaluations * model.cost + work.derivatives * model.derivatives_cost
    return nanoseconds * 1e-9 + model.kernels * _SECONDS_PER_KERNEL
