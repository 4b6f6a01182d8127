"""The exception tree. Each message names the cause and says what to do."""

from pydantic import ValidationError


class DensitasError(Exception):
    """The base of every error that densitas raises on purpose."""


class InputError(DensitasError, ValueError):
    """The data, an option or a question cannot be used."""

    @classmethod
    def from_validation(cls, error: ValidationError, within: tuple[str, ...] = ()) -> "InputError":
        """Restate pydantic's first few complaints, each under the name of its option, which is `within` others."""
        complaints = []
        for item in error.errors(include_input=False)[:3]:
            place = ".".join(map(str, (*within, *item["loc"])))
            unknown = item["type"] == "extra_forbidden"
            message = "unknown option; check its spelling" if unknown else item["msg"].removeprefix("Value error, ")
            complaints.append(f"{place}: {message}" if place else message)
        return cls("; ".join(complaints))


class LimitError(InputError):
    """The input is past a limit, or needs more memory than the machine allows."""


class FitError(DensitasError):
    """The input was acceptable, but no trustworthy model came of it."""


class ModelFileError(DensitasError):
    """A model file is damaged, or is not one that this release can open."""
