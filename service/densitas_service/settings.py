"""The service's settings. Each comes from a flag, or from the `DENSITAS_*` variable of the same name."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from densitas.errors import InputError
from densitas.limits import Limits
from densitas.machine import cpu_count, memory_bytes

Key = Annotated[SecretStr, Field(min_length=1)]


def is_loopback(host: str) -> bool:
    """Whether `host`, a name or an address with no port, can only mean this machine."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Settings(BaseSettings, Limits):
    """Also a `Limits`, so it goes wherever the core asks for one."""

    model_config = SettingsConfigDict(env_prefix="DENSITAS_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    workers: PositiveInt = Field(default_factory=lambda: min(max(cpu_count() // 2, 1), 8))
    fit_workers: int = Field(default_factory=lambda: min(max(cpu_count() // 2, 2), 4), ge=0)

    data_dir: Path = Path("densitas-data")
    database_url: SecretStr | None = None
    storage_url: str | None = None

    api_key: Key | None = None
    query_key: Key | None = None

    max_queued_fits: PositiveInt = 1_000
    max_query_seconds: PositiveFloat = 600.0
    max_fit_seconds: PositiveFloat = 3_600.0
    max_fit_bytes: PositiveInt = Field(default_factory=lambda: memory_bytes() * 3 // 4)
    cache_bytes: PositiveInt = Field(default_factory=lambda: min(memory_bytes() // 8, 2**30))
    drain_seconds: NonNegativeFloat = 20.0

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["auto", "json", "text"] = "auto"

    @classmethod
    def read(cls, **flags: Any) -> Self:
        """The settings from the environment, under those `flags` that are not None. Raises `InputError`."""
        try:
            return cls(**{name: value for name, value in flags.items() if value is not None})
        except ValidationError as error:
            raise InputError(f"bad setting: {InputError.from_validation(error)}") from None

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.query_key is not None and self.query_key == self.api_key:
            raise ValueError("DENSITAS_QUERY_KEY must differ from DENSITAS_API_KEY")
        return self
