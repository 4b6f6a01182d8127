"""What the query-only key may not ask, because the answer would give back training rows."""

from typing import TYPE_CHECKING, Any

from fastapi import Request

from densitas.questions import Question
from densitas_service.http.access import has_full_access, require_full_access

if TYPE_CHECKING:
    from densitas.model import Model

_REVEALING = {
    "sample": "sample this model, whose samples lie beside its training rows",
    "modes": "list this model's modes, which can be its training rows",
}


def guard_rows(request: Request, question: Question[Any, Any], model: "Model", view: dict[str, Any]) -> None:
    """Refuse, with 403, a question that would show the query-only key the rows that `model` holds."""
    if not model.holds_rows or has_full_access(request):
        return
    if action := _REVEALING.get(question.name):
        require_full_access(request, action)
    # Far from the data, a KDE's conditional is the one kernel of the nearest row.
    if not all(_is_within_data(model, name, value) for name, value in (view.get("given") or {}).items()):
        require_full_access(request, "condition this model beyond its data, where the answer is a training row")


def _is_within_data(model: "Model", name: str, value: Any) -> bool:
    column = model.description.columns[model.columns.index(model.description.resolve(name))]
    try:
        return column.min <= float(value) <= column.max
    except (TypeError, ValueError, OverflowError):  # a level or a date, which this cannot judge
        return False
