"""Textual's command palette, as a list of choices that narrows as you type."""

import math
from collections.abc import Callable, Iterable
from itertools import islice
from typing import ClassVar, NamedTuple

from textual.binding import BindingType
from textual.command import CommandInput, CommandPalette, Hit, Hits, Provider, SearchIcon
from textual.containers import Vertical
from textual.content import Content, Span
from textual.fuzzy import FuzzySearch

from muster.cockpit import ink
from muster.cockpit.modals.dialog import framed
from muster.cockpit.text import line, spread

_MOST = 60
_WIDEST = 72
_MOST_WAYS = 2000  # Textual's search tries every way to place the letters


class Choice(NamedTuple):
    text: Content
    note: str
    chosen: Callable[[], object]


def holding(choices: Iterable[Choice], query: str) -> list[Choice]:
    """Those that hold every word; any that start with the query come first."""
    query = query.casefold()
    texts = ((one.text.plain.casefold(), one) for one in choices)
    found = [(text, one) for text, one in texts if all(word in text for word in query.split())]
    return [one for _, one in sorted(found, key=lambda pair: not pair[0].startswith(query))]


def resembling(choices: Iterable[Choice], query: str) -> list[Choice]:
    """Those that hold only its letters, in order; the best first."""
    search, words = FuzzySearch(), query.casefold().split()
    found = []
    for one in choices:
        text = one.text.plain.casefold()
        if not all(word in text for word in words):
            score, offsets = _match(search, "".join(words), text)
            if score:
                lit = one.text.add_spans([Span(at, at + 1, ink.HEADING) for at in offsets])
                found.append((score, one._replace(text=lit)))
    return [one for _, one in sorted(found, key=lambda pair: -pair[0])]


def narrowed(choices: list[Choice], query: str) -> list[Choice]:
    return holding(choices, query) + resembling(choices, query)


def places(letters: str, text: str) -> list[int]:
    """Where each letter first comes after the one before; nothing unless they all do."""
    found, at = [], -1
    for letter in letters:
        if (at := text.find(letter, at + 1)) < 0:
            return []
        found.append(at)
    return found


def _match(search: FuzzySearch, letters: str, text: str) -> tuple[float, Iterable[int]]:
    if not (first := places(letters, text)):
        return 0, ()
    if math.prod(map(text.count, letters)) > _MOST_WAYS:
        return len(first) / (1 + first[-1] - first[0]), first
    return search.match(letters, text)


class Picker(CommandPalette):
    BINDINGS: ClassVar[list[BindingType]] = [("tab", "cursor_down")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (34, "-tall")]  # noqa: RUF012

    def __init__(
        self, title: str, placeholder: str, offer: Callable[[str], Iterable[Choice]]
    ) -> None:
        """`offer` gives the choices for what has been typed, the best first."""

        class Offered(Provider):
            async def search(self, query: str) -> Hits:
                room = min(_WIDEST, self.app.size.width) - 5
                for rank, one in enumerate(islice(offer(query), _MOST)):
                    shown = spread(one.text, line((one.note, ink.MUTED)), room)
                    yield Hit(-rank, shown, one.chosen, one.text.plain)

            def discover(self) -> Hits:
                return self.search("")

        super().__init__([Offered], placeholder=placeholder)
        self._title = title

    def on_mount(self) -> None:
        hints = (("enter", "choose"), ("↑↓", "move"), ("esc", "cancel"))
        framed(self.query_one(Vertical), self._title, *hints)
        self.query_one(SearchIcon).icon = "›"
        self.query_one(CommandInput).cursor_blink = False
