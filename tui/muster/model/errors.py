"""Errors that a user can act on. Each has a stable code and an exit status."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_FEW = 7  # values that a message may list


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


@contextmanager
def naming(field: str) -> Iterator[None]:
    """Puts the field in front of whatever is refused inside."""
    try:
        yield
    except MusterError as error:
        error.message = f"{field}: {error.message}"
        error.args = (error.message,)
        raise


def nearest(wrong: str, valid: Iterable[str]) -> str | None:
    """The name that was cut short or mistyped, if one is near."""
    from difflib import get_close_matches

    typed, names = wrong.lower().lstrip("-"), {name.lower().lstrip("-"): name for name in valid}
    begun = [name for name in names if len(typed) > 2 and name.startswith(typed)]
    swapped = [name for name in names if sorted(name) == sorted(typed)]
    cutoff = 0 if begun or swapped else 0.7 if len(typed) > 3 else 0.6
    found = get_close_matches(typed, begun or swapped or names, 1, cutoff)
    return names[found[0]] if found else None


def point_to(help_: str, meant: str | None) -> str:
    """The end of a message about an unknown command or key."""
    return f"did you mean '{meant}'? See {help_}" if meant else f"see {help_}"


def suggest(wrong: str, valid: Iterable[str], help_: str) -> str:
    """The end of a message about an unknown value: the nearest, else a few, else the help."""
    names = list(valid)
    if meant := nearest(wrong, names):
        return f"did you mean '{meant}'?"
    if len(names) > _FEW:
        return f"see {help_}"
    return f"expected one of {', '.join(names)}" if names else "none is defined"


def describe(error: OSError | MusterError) -> str:
    if isinstance(error, MusterError):
        return error.message
    cause = error.strerror or str(error)
    name = str(error.filename or "").partition("/.muster-")[0]  # a temporary file's folder
    return f"{name}: {cause}" if name else cause


class NotATime(ValueError):
    """Its text is the cause."""
