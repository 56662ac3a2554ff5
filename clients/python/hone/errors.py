"""What the package raises when the daemon refuses, or cannot be reached."""

from hone.results import Job


class HoneError(Exception):
    """Its text is the daemon's message. `status` is the HTTP status, if there was a refusal."""

    def __init__(
        self,
        message: str,
        status: int | None = None,
        field: str | None = None,
        code: str | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.field = field
        self.code = code


class Unreachable(HoneError):
    """No daemon answered."""


class NotFound(HoneError):
    """There is no such job, or no winner to offer."""


class Unauthorized(HoneError):
    """The token is missing or wrong."""


class CompileError(HoneError):
    """A winner's source did not build here."""


class JobFailed(HoneError):
    """A job ended on a fault that was no candidate's. `job` has what it had found."""

    job: Job


class ReferenceFailed(HoneError):
    """The reference of a function raised an exception, crashed or hung."""
