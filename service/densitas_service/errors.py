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


class StartupError(DensitasError):
    """The service cannot start with these settings."""
