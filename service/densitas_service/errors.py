"""What the service refuses, beyond the core's errors. Each message is fit to show to the caller."""

from densitas.errors import DensitasError


class NotFoundError(DensitasError):
    """No model or alias has this name."""


class ConflictError(DensitasError):
    """The model's state forbids this: it is not ready, it has already ended, or an alias points to it."""


class QueueFullError(DensitasError):
    """Too many fits are waiting."""


class UnavailableError(DensitasError):
    """The database or the storage cannot be reached, or is full. Trying again later may work."""


class DatabaseFullError(UnavailableError):
    """The database's disk has no room left."""

    def __init__(self) -> None:
        super().__init__("the database's disk is full; delete some models, or make room")


class StartupError(DensitasError):
    """The service, a backup or a restore cannot go ahead with these settings."""
