"""From a terminal's bytes to events. What was not meant as a command never becomes a key."""

import re
from collections.abc import Callable, Iterator

from rich.cells import get_character_cell_size
from textual import constants
from textual.events import Key, Paste
from textual.message import Message

# Seconds to wait for the rest of each.
_PHRASE_WAIT = 0.05
_DOUBTFUL_WAIT = 0.5  # it begins like a reply, but Alt with [ ] O P X ^ or _ begins so too
_REPLY_WAIT = 3.0
_PASTE_WAIT = 10.0
_TYPED_AT_ONCE = 4  # bytes; longer reads extend a wait, so that typing cannot do so for ever

_PASTE_START, _PASTE_END = b"\x1b[200~", b"\x1b[201~"
_PART_CHARACTER = rb"(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})\Z"
_STRING = rb"\x1b(?:\][^\x03\x07\x1b]*+|[PX^_][^\x03\x1b]*+)"  # OSC, or DCS, SOS, PM or APC
_UNFINISHED = re.compile(
    rb"""(?: \x1b{1,2} (?: \[ (?!\d+\$) [ -?]*+ | \[\[ | O[\d;]* )? | \x1b\[M.{0,2} | %b\x1b? ) \Z
    | (?: \x1b | [^\x00-\x1f\x7f]* ) %b"""
    % (_STRING, _PART_CHARACTER),
    re.VERBOSE | re.DOTALL,
)
_TOKEN = re.compile(
    rb"""\x1b\[200~ (?P<paste>.*?) (?: \x1b\[201~ | \Z )
    | \x1b\[M.{0,3}  # a mouse report of the oldest kind
    | (?!..\Z) %b (?: \x07 | \x1b\\ | \x1b\Z )?
    | (?P<escape> \x1b (?= \x1b (?: \[ (?!20[01]~) [\d;]* [A-DFHZ~] | O[A-Z] ) ) )?
      (?P<sequence> \x1b (?!.\Z) (?: \[ (?: \d+\$ | \[[A-E] | [ -?]*[@-~]? ) | O[\d;]*[@-~]? ) )
    | \x1b (?P<escaped> [^\x1b\x80-\xff] | [\xc2-\xf4][\x80-\xbf]+ )
    | (?P<text> [^\x00-\x1f\x7f]+ )
    | (?P<control> . )"""
    % _STRING,
    re.VERBOSE | re.DOTALL,
)
_NEVER_TYPED = re.compile(
    rb"\x1b(?:\[[<=>?]?\d+[;$cntu~]|\[\?\d|[\[O][A-D]\Z|\]\d+;|P\d*[!$+>][|a-z~]|_G\w=)"
    rb"|\x1b[]PX^_][^\x1b]+\x1b\\"
)
_MODIFIED_KEY = re.compile(
    r"\x1b\[(?P<code>\d{1,7})(?::(?P<shifted>\d{0,7}))?(?::\d*)?"
    r"(?:;(?P<modifiers>\d{0,3})(?::[12])?(?:;(?P<text>\d{1,7}(?::\d{1,7})*))?)?"  # :3 is a release
    r"(?P<final>[u~A-DFHPQS])"
)
_XTERM_KEY = re.compile(r"\x1b\[27;(\d+);(\d+)~")
_MODIFIERS = ("shift", "alt", "ctrl", "super", "hyper", "meta")  # the bits above are the locks
_KEYPAD = dict(enumerate("0123456789./*-+\r=,", 57399))
_FUNCTION_KEYS = range(57344, 63744)
_LOCKS_AND_MODIFIERS = (*range(57358, 57361), *range(57441, 57455))


class EscapedKey(Key):
    """ESC and then a key: Alt with that key, or Esc typed ahead. Only the app can tell."""

    def __init__(self, plain: Key, *, apart: bool) -> None:
        name = "ctrl+h" if plain.character == "\b" else plain.key.removeprefix("alt+")
        super().__init__(f"alt+{name}", None)
        self.plain = plain
        self.apart = apart  # the two came in separate reads, as Alt with a key hardly ever does


EscapedKey.handler_name = Key.handler_name  # Textual names a subclass's handler after the subclass


class KeyStream:
    def __init__(self, look_up: Callable[[str], Message | None]) -> None:
        """`look_up` gives the meaning of one character or one whole sequence, if it has any."""
        self.deadline: float | None = None  # when to call `expire`, if nothing more has come
        self._look_up = look_up
        self._held = b""
        self._held_since = 0.0
        self._apart = False  # the first byte held was the last of its read
        self._given_up = b""

    def feed(self, data: bytes, now: float) -> list[Message]:
        # A reply that was cut just after its ESC may yet be known by its remainder.
        recent = now - self._held_since < _REPLY_WAIT
        if recent and len(data) > 1 and _NEVER_TYPED.match(self._given_up + data):
            data = self._given_up + data
        self._given_up = b""
        length = len(self._held) + len(data)
        events = list(self._take(data, final=False))
        if len(self._held) < length or len(data) == length or len(data) > _TYPED_AT_ONCE:
            self._held_since = now
        if not self._held.startswith(b"\x1b") or self._held == b"\x1b\x1b":
            self._held_since = now
        self.deadline = self._held_since + _patience(self._held) if self._held else None
        return events

    def expire(self) -> list[Message]:
        self._given_up = self._held if self._held[:1] == b"\x1b" and len(self._held) <= 2 else b""
        self.deadline = None
        return list(self._take(b"", final=True))

    def _take(self, data: bytes, *, final: bool) -> Iterator[Message]:
        ends_of_reads = (len(self._held) - 1, 0 if self._apart else -1)
        data, at = self._held + data, 0
        while token := _TOKEN.match(data, at) if final or not _unfinished(data, at) else None:
            yield from filter(None, self._events(token, apart=at in ends_of_reads))
            at = token.end()
        self._held, self._apart = data[at:], at in ends_of_reads and at < len(data)

    def _events(self, token: re.Match[bytes], *, apart: bool) -> list[Message | None]:
        kind = token.lastgroup
        text = token[kind].decode(errors="ignore") if kind else ""
        if kind == "paste":
            return [Paste(text.replace("\0", ""))]
        if kind == "text":
            return self._typed(text)
        event = self._sequence(text) if kind == "sequence" else self._look_up(text)
        if kind != "escaped" and not token["escape"]:
            return [event]
        return [EscapedKey(event, apart=apart) if isinstance(event, Key) else None]

    def _typed(self, text: str) -> list[Message | None]:
        """Commands are ASCII, and may be typed ahead of anything but an input method's phrase."""
        start = next((at for at, one in enumerate(text) if not one.isascii()), len(text))
        if _has_wide(text):  # a search may still be opened for it, as that changes nothing
            start = 1 if text[0] in ":/" else 0
        return [*map(self._look_up, text[:start]), self._phrase(text[start:])]

    def _phrase(self, text: str) -> Message | None:
        return Paste(text) if len(text) > 1 else self._look_up(text)

    def _sequence(self, sequence: str) -> Message | None:
        if xterm := _XTERM_KEY.fullmatch(sequence):
            sequence = f"\x1b[{xterm[2]};{xterm[1]}u"
        if not (parts := _MODIFIED_KEY.fullmatch(sequence)):
            return self._look_up(sequence)
        code, bits = int(parts["code"]), max(int(parts["modifiers"] or 1) - 1, 0)
        held = {name for bit, name in enumerate(_MODIFIERS) if bits >> bit & 1}
        if parts["final"] != "u" or (code in _FUNCTION_KEYS and code not in _KEYPAD):
            lone_modifier = code in _LOCKS_AND_MODIFIERS
            key = None if lone_modifier else self._look_up(f"\x1b[{code}{parts['final']}")
        else:
            text = "".join(map(_character, (parts["text"] or "").split(":")))
            character = _KEYPAD.get(code) or _character(parts["code"])
            if held <= {"shift"} and not text and character.isprintable():
                text = _character(parts["shifted"]) or (character.upper() if held else character)
            if text and (held <= {"shift"} or not text.isascii()) and text > "\x1f":
                return self._phrase(text)
            key = self._look_up(character)
        if isinstance(key, Key) and held:
            return Key("+".join((*sorted(held), key.key)), None)
        return key


def _character(digits: str | None) -> str:
    code = int(digits or 0)
    return chr(code) if 0 < code < 0xD800 or 0xE000 <= code < 0x110000 else ""


def _has_wide(text: str) -> bool:
    return not text.isascii() and 2 in map(get_character_cell_size, text)


def _unfinished(data: bytes, at: int) -> bool:
    if data.startswith(_PASTE_START, at):
        return data.find(_PASTE_END, at) < 0
    if _UNFINISHED.match(data, at):
        return True
    token = _TOKEN.match(data, at)
    text = token["text"] if token and token.end() == len(data) else None
    return bool(text) and _has_wide(data[at:].decode(errors="ignore"))


def _patience(held: bytes) -> float:
    if not held.strip(b"\x1b"):
        return constants.ESCAPE_DELAY
    if held.startswith(_PASTE_START):
        return _PASTE_WAIT
    if held.startswith(b"\x1b"):
        begun = held.startswith(b"\x1b[") and len(held) > 2
        return _REPLY_WAIT if begun or _NEVER_TYPED.match(held) else _DOUBTFUL_WAIT
    return _DOUBTFUL_WAIT if re.search(_PART_CHARACTER, held) else _PHRASE_WAIT
