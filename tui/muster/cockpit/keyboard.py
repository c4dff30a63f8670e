"""Taking keys strictly in turn, so that a burst over a slow link acts as if typed slowly.

Textual hands a key to the focused widget and goes on to the next at once. A key that opens a
dialog would then be overtaken by the letters meant for it, and those would act as commands.
"""

import asyncio
import re
from contextlib import suppress
from time import monotonic

from textual import events
from textual.app import App
from textual.command import CommandPalette
from textual.message_pump import MessagePump
from textual.widgets import Input

from muster.cockpit.key_stream import EscapedKey
from muster.model.text import printable

_LONGEST_PASTE = 100_000
_MOST_ROUNDS = 10
PAUSE = 0.8  # seconds without a key, after which a sentence is over
_NOT_WORDS = ("escape", "ctrl+c", "up", "down")
_SPELLING_OUT = frozenset([*"aeiouAEIOU,", "space"])
# Readline's keys, as the keys that do the same in Textual's text boxes.
_EDITING = {
    **dict.fromkeys(("alt+enter", "ctrl+enter", "ctrl+j"), "shift+enter"),
    **dict.fromkeys(("alt+backspace", "alt+ctrl+h", "ctrl+backspace"), "ctrl+w"),
    **dict.fromkeys(("alt+b", "alt+left"), "ctrl+left"),
    **dict.fromkeys(("alt+f", "alt+right"), "ctrl+right"),
    "alt+d": "alt+delete",
    "ctrl+h": "backspace",
    "ctrl+underscore": "ctrl+z",
    "ctrl+b": "left",
    "ctrl+f": "right",
    "ctrl+n": "down",
    "ctrl+p": "up",
    "ctrl+c": "escape",
}


def key_name(key: events.Key) -> str:
    """As cockpit.yml writes it."""
    named = key.key == "space" or re.search(r"\b(ctrl|alt|meta|super|hyper)\+", key.key)
    return key.character if key.character and key.is_printable and not named else key.key


class KeysInTurn(App[None], inherit_bindings=False):
    typed: asyncio.Queue[events.Key | events.Paste]
    _deaf_until = 0.0
    _words_until = 0.0
    _answer_until = 0.0

    def on_load(self) -> None:
        self.typed = asyncio.Queue()

    def on_ready(self) -> None:
        self.run_worker(self._take_in_turn())

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.typed.put_nowait(event)
        elif not isinstance(event, events.AppFocus | events.AppBlur):  # these would repaint all
            await super().on_event(event)

    def drop_typed_ahead(self) -> None:
        """Ignore the keys that have already arrived, since they were meant for something else."""
        self._deaf_until = monotonic()

    def drop_words(self) -> None:
        """The same, and the rest of what is being typed for a box that has not opened."""
        self.drop_typed_ahead()
        self._words_until = monotonic() + PAUSE

    def _is_dropped(self, event: events.Key | events.Paste) -> bool:
        name = key_name(event) if isinstance(event, events.Key) else ""
        # As in "yes" or "no, wait", whose first letter has answered a question.
        after_answer = event.time < self._answer_until and not self.in_text_box
        spelled_out = after_answer and name in _SPELLING_OUT
        in_words = (spelled_out or event.time < self._words_until) and name not in _NOT_WORDS
        goes_on = in_words and name != "enter"
        self._words_until = max(self._words_until, event.time + PAUSE) if goes_on else 0
        self._answer_until = event.time + PAUSE if name.lower() in ("y", "n") else 0
        if goes_on and event.time >= self._deaf_until:
            self.say_words_are_dropped()
        return in_words or event.time < self._deaf_until

    @property
    def in_text_box(self) -> bool:
        return bool(self.focused and self.focused.check_consume_key("a", "a"))

    async def command(self, key: str, typed_at: float, *, after_escape: bool) -> bool:
        """A key outside any text box. False hands it on to the screen."""
        raise NotImplementedError

    async def before_key(self) -> None:
        """Wait here for whatever the last key set going."""

    def refuse_paste(self, limit: int) -> None:
        raise NotImplementedError

    def say_words_are_dropped(self) -> None:
        raise NotImplementedError

    async def _take_in_turn(self) -> None:
        while True:
            event = await self.typed.get()
            if not self._is_dropped(event):
                await self.before_key()
                if isinstance(event, events.Paste):
                    await self._paste(event.text)
                else:
                    await self._take(event, event.time)
                await self.caught_up()
            self.typed.task_done()

    async def _paste(self, text: str) -> None:
        """Outside a text box a paste does nothing: its letters must not act as keys."""
        if self.in_text_box and len(text) > _LONGEST_PASTE:
            self.refuse_paste(_LONGEST_PASTE)
        elif self.in_text_box:
            text = printable(re.sub(r"\r\n?", "\n", text))
            one_line = isinstance(self.focused, Input)
            await super().on_event(
                events.Paste(re.sub(r"[\n\t]+", " ", text) if one_line else text)
            )

    async def _take(self, key: events.Key, typed_at: float, *, after_escape: bool = False) -> None:
        typing = self.in_text_box
        if isinstance(key, EscapedKey) and not (typing and (not key.apart or key.key in _EDITING)):
            await self._take(events.Key("escape", None), typed_at)
            await self.caught_up()
            await self._take(key.plain, typed_at, after_escape=True)
        elif typing and len(name := key_name(key)) > 1 and name != "space":
            await self._searches_done()
            await super().on_event(events.Key(_EDITING.get(name, name), None))
        elif typing or not await self.command(key_name(key), typed_at, after_escape=after_escape):
            await super().on_event(key)

    async def _searches_done(self) -> None:
        """Enter must choose from the matches for all that was typed."""
        while isinstance(screen := self.screen, CommandPalette) and any(
            worker.node is screen and not worker.is_finished for worker in self.workers
        ):
            await asyncio.sleep(0.002)

    async def caught_up(self) -> None:
        """Until the last key, and every message that came of it, has been handled."""
        for _ in range(_MOST_ROUNDS):
            screen = self.screen
            for node in (screen.focused or screen).ancestors_with_self:
                await _drained(node)
            busy = [
                node for node in screen.walk_children(with_self=True) if node.message_queue_size
            ]
            if screen is self.screen and not (busy or self.message_queue_size):
                return
            for node in busy:
                await _drained(node)


async def _drained(node: MessagePump) -> None:
    reached = asyncio.get_running_loop().create_future()
    # A lambda, as Textual reads each callback's signature, and a builtin's takes long to read.
    if not node.call_later(lambda: None if reached.done() else reached.set_result(None)):
        return
    if isinstance(node, App):  # which has no task of its own
        await reached
        return
    with suppress(AssertionError):  # it has no task: it has yet to start, or is gone
        await asyncio.wait([reached, node.task], return_when=asyncio.FIRST_COMPLETED)
