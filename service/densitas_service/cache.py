"""Loaded models, bounded in bytes."""

import threading
from collections import OrderedDict
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from densitas.model import Model

_OVERHEAD = 64 * 2**10  # a model's Python objects, which `nbytes` leaves out


class ModelCache:
    """Drops the least recently used first. The newest stays even if it alone is over the budget."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._lock = threading.Lock()
        self._models: OrderedDict[str, tuple[Model, int]] = OrderedDict()
        self._aliases: dict[str, str] = {}
        self._bytes = 0

    def get(self, name: str) -> "tuple[str, Model] | None":
        """The id and the model that an id or an alias names, if it is held."""
        with self._lock:
            model_id = self._aliases.get(name, name)
            if (entry := self._models.get(model_id)) is None:
                return None
            self._models.move_to_end(model_id)
            return model_id, entry[0]

    def put(self, name: str, model_id: str, model: "Model") -> None:
        """Hold a model. `name` is its id, or an alias that points to it."""
        with self._lock:
            if name != model_id:
                self._aliases[name] = model_id
            if model_id not in self._models:
                size = model.nbytes + _OVERHEAD
                self._models[model_id] = model, size
                self._bytes += size
            while self._bytes > self._budget and len(self._models) > 1:
                self._drop(next(iter(self._models)))

    def ids(self) -> set[str]:
        """The ids of the models that are held."""
        with self._lock:
            return set(self._models)

    def forget(self, model_ids: set[str]) -> None:
        """Forget these models, and where every alias points."""
        with self._lock:
            self._aliases.clear()
            for model_id in model_ids & self._models.keys():
                self._drop(model_id)

    def _drop(self, model_id: str) -> None:
        self._bytes -= self._models.pop(model_id)[1]
