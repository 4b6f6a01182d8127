"""What the service refuses, beyond the core's errors. Each message is fit to show to the caller."""

from densitas.errors import DensitasError, InputError


class NotFoundError(DensitasError):
    """No model or alias has this name."""


class ConflictError(DensitasError):
    """The model's state forbids this: it is not ready, it has already ended, or an alias points to it."""


class ColumnsError(InputError):
    """A table was read, but its columns cannot be used as they are. `names` are all of them, to choose from."""

    def __init__(self, message: str, names: list[str]) -> None:
        super().__init__(message)
        self.names = names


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
