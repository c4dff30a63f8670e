"""A plan as its file states it: nothing is filled in or checked against a board."""

from typing import NamedTuple

from muster.model.errors import UsageError

MOST_TASKS = 200
_SHOWN = 8


class Stated(NamedTuple):
    value: str
    line: int  # 0 if it came from the command line


class Entry(NamedTuple):
    title: str
    line: int
    fields: dict[str, Stated]
    body: str


class Plan(NamedTuple):
    name: str  # of its file, for messages
    source: str
    params: dict[str, str | None]  # each with its default, if it has one
    fields: dict[str, Stated]  # the header's, which hold for all of it
    goal: Entry | None
    steps: list[Entry]


class Faults:
    """All that is wrong with a plan, so that one try shows it all."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._found: set[tuple[int, str]] = set()

    def add(self, line: int, cause: str) -> None:
        self._found.add((line, cause))

    def error(self) -> UsageError:
        said = [f"{self.name}:{line}: {why}" if line else why for line, why in sorted(self._found)]
        more = [f"And {len(said) - _SHOWN} more"] if said[_SHOWN:] else []
        *first, last = said[:_SHOWN] + more
        ended = (one if one.endswith(("?", ".")) else f"{one}." for one in first)
        return UsageError("bad_plan", " ".join(["nothing was added.", *ended, last]))

    def check(self) -> None:
        if self._found:
            raise self.error()
