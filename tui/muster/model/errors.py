"""Errors that a user can act on. Each has a stable code and an exit status."""

from collections.abc import Iterable


class MusterError(Exception):
    """Refused or failed. The message names the cause and the way out."""

    exit_status = 1

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class Forceable(MusterError):
    """A move that `--force` would allow."""

    def __init__(self, cause: str) -> None:
        super().__init__("wrong_step", f"{cause} (or --force)")
        self.cause = cause


class UsageError(MusterError):
    exit_status = 2


class NothingToDo(MusterError):
    exit_status = 3


def suggest(wrong: str, valid: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest valid one, else all of them."""
    from difflib import get_close_matches

    names = list(valid)
    nearest = get_close_matches(wrong.lower(), names, n=1)
    if nearest:
        return f"did you mean '{nearest[0]}'?"
    return f"expected one of {', '.join(names)}" if names else "none is defined"


def describe(error: OSError | MusterError) -> str:
    if isinstance(error, MusterError):
        return error.message
    cause = error.strerror or str(error)
    name = str(error.filename or "").partition("/.muster-")[0]  # a temporary file's folder
    return f"{name}: {cause}" if name else cause


class NotATime(ValueError):
    """Its text is the cause."""
