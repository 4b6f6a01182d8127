"""Loaded models, bounded in bytes."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from densitas.model import Model

_OVERHEAD = 64 * 2**10  # a model's Python objects, which `nbytes` leaves out


class Loaded(NamedTuple):
    """A model that can be asked, and whether its owner lets its answers show the training rows."""

    id: str
    model: "Model"
    expose_rows: bool


class ModelCache:
    """Drops the least recently used first. The newest stays even if it alone is over the budget."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._lock = threading.Lock()
        self._models: OrderedDict[str, tuple[Loaded, int]] = OrderedDict()
        self._aliases: dict[str, str] = {}
        self._bytes = 0

    def get(self, name: str) -> Loaded | None:
        """The model that an id or an alias names, if it is held."""
        with self._lock:
            model_id = self._aliases.get(name, name)
            if (entry := self._models.get(model_id)) is None:
                return None
            self._models.move_to_end(model_id)
            return entry[0]

    def put(self, name: str, loaded: Loaded) -> None:
        """Hold a model. `name` is its id, or an alias that points to it."""
        with self._lock:
            if name != loaded.id:
                self._aliases[name] = loaded.id
            if loaded.id in self._models:
                self._drop(loaded.id)
            size = loaded.model.nbytes + _OVERHEAD
            self._models[loaded.id] = loaded, size
            self._bytes += size
            while self._bytes > self._budget and len(self._models) > 1:
                self._drop(next(iter(self._models)))

    def ids(self) -> set[str]:
        """The ids of the models that are held."""
        with self._lock:
            return set(self._models)

    def update(self, exposures: Mapping[str, bool]) -> None:
        """Keep only these models, each with this `expose_rows`, and forget where every alias points."""
        with self._lock:
            self._aliases.clear()
            for model_id, (loaded, size) in list(self._models.items()):
                if model_id in exposures:
                    self._models[model_id] = loaded._replace(expose_rows=exposures[model_id]), size
                else:
                    self._drop(model_id)

    def _drop(self, model_id: str) -> None:
        self._bytes -= self._models.pop(model_id)[1]
