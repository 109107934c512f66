"""Errors that a user can act on. Each message says what was wrong and what to do next."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol


class _Invalid(Protocol):
    """Pydantic's and FastAPI's validation errors."""

    def errors(self) -> Sequence[Mapping[str, Any]]: ...


class FacesrError(Exception):
    """Base of every expected failure. The command line prints it as one line."""


class InputError(FacesrError):
    """An input cannot be read, or is past a stated limit."""


class LimitError(InputError):
    """A request is larger than the server takes."""


class UnreachableError(InputError):
    """A camera does not answer now, and may later."""


class NothingReadError(InputError):
    """Every input of a job failed."""

    def __init__(self, causes: list[str]) -> None:
        super().__init__("; ".join(causes))
        self.causes = causes


class OutputError(FacesrError):
    """A result cannot be written, or would replace an earlier one."""


class ModelError(FacesrError):
    """A model is unknown or cannot be loaded."""


class UnavailableError(FacesrError):
    """A part of the service is down or stopping. The same request may succeed later."""


class BusyError(FacesrError):
    """The service is at its capacity. The same request may succeed later."""


class StalledError(FacesrError):
    """The other side stopped sending or reading, or a deadline passed."""


class AccessError(FacesrError):
    """The API token is missing or wrong."""


class NotFoundError(FacesrError):
    """There is no such job or file, for this token."""


class ConflictError(FacesrError):
    """A job is not in the state that the request needs."""


class SettingsError(FacesrError):
    """A setting is unknown or out of range."""

    @classmethod
    def from_validation(cls, error: _Invalid, origin: str) -> SettingsError:
        faults = (
            f"{'.'.join(map(str, e['loc']))}: {e['msg'].removeprefix('Value error, ')}".removeprefix(": ")
            for e in error.errors()
        )
        return cls(f"{origin}: {'; '.join(faults)}")
