"""The models and aliases of one deployment. Synchronous and thread-safe; knows nothing of HTTP."""

from typing import TYPE_CHECKING

from densitas.options import FitOptions
from densitas.tables import Dataset
from densitas_service.records import Alias, Page, Record, Status
from densitas_service.settings import Settings

if TYPE_CHECKING:
    from densitas.model import Model


class Registry:
    """A `name` is a model's id or an alias. Any method but `cached` may raise `UnavailableError`."""

    def __init__(self, settings: Settings) -> None:
        raise NotImplementedError

    def submit(
        self, dataset: Dataset, options: FitOptions, idempotency_key: str | None = None, fingerprint: str = ""
    ) -> Record:
        """Store checked data and queue its fit. A known key gives its model, or InputError for another fingerprint."""
        raise NotImplementedError

    def get(self, name: str) -> Record:
        raise NotImplementedError

    def page(self, limit: int = 100, cursor: str | None = None, status: Status | None = None) -> Page:
        raise NotImplementedError

    def cancel(self, name: str) -> Record:
        """Stop a fit. Repeating it is harmless; ConflictError if the model is ready or has failed."""
        raise NotImplementedError

    def delete(self, name: str) -> None:
        """Remove a model, stopping its fit. ConflictError while an alias points to it."""
        raise NotImplementedError

    def set_alias(self, name: str, model_id: str) -> Alias:
        """InputError for a bad name; NotFoundError or ConflictError unless the model is ready."""
        raise NotImplementedError

    def alias(self, name: str) -> Alias:
        raise NotImplementedError

    def aliases(self) -> list[Alias]:
        raise NotImplementedError

    def delete_alias(self, name: str) -> None:
        raise NotImplementedError

    def cached(self, name: str) -> "tuple[str, Model] | None":
        """The id and the model if this process holds them. No I/O, so it is safe on an event loop."""
        raise NotImplementedError

    def model(self, name: str) -> "tuple[str, Model]":
        """NotFoundError; ConflictError unless it is ready; ModelFileError if its artifact is damaged."""
        raise NotImplementedError

    def artifact(self, name: str) -> bytes:
        raise NotImplementedError

    def ready(self) -> bool:
        """Whether fits are accepted now."""
        raise NotImplementedError
