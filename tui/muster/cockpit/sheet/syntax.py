"""Code in colour, lexed only as far as it is looked at, with what cannot be seen spelled out."""

import os
import re
from collections.abc import Iterator
from functools import cache, cached_property

from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.text import line
from muster.model.diff import lines_of

_LONGEST_LEXED, _LONGEST_SHOWN = 1000, 20_000
_RUN = 1500  # lines that a lexer is given at once, as some read all before they yield
_REACH = 200  # lines that it reads to get to the one that is wanted
_INKS = {
    token.Comment.Preproc: ink.KEYWORD,
    token.Comment: ink.MUTED,
    token.Keyword.Type: ink.CODE,
    token.Keyword.Constant: ink.WARN,
    token.Keyword: ink.KEYWORD,
    token.Operator.Word: ink.KEYWORD,
    token.String: ink.CODE,
    token.Number: ink.WARN,
    token.Name.Function: ink.ACCENT,
    token.Name.Class: ink.ACCENT,
    token.Name.Tag: ink.ACCENT,
    token.Name.Decorator: ink.WARN,
    token.Name.Builtin: ink.SOFT,
    token.Generic.Heading: ink.HEADING,
    token.Generic.Subheading: ink.HEADING,
}
# These could hide code from its reader, or steer the terminal.
_UNSEEN = re.compile(
    "([\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]+)"
)
_DEFINITION = re.compile(r"\s*(?:async def|def|class|func|fn|function|pub|impl|export) \w")
Parts = list[tuple[str, str]]


def lexer_for(path: str) -> Lexer | None:
    name, suffix = os.path.splitext(os.path.basename(path))
    return _lexer(f"any{suffix}" if suffix else name)


@cache
def _lexer(name: str) -> Lexer | None:
    kind = find_lexer_class_for_filename(name)
    return kind() if kind else None


@cache
def _ink_of(kind: tuple[str, ...]) -> str:
    return next((style for family, style in _INKS.items() if kind[: len(family)] == family), "")


def _escaped(text: str) -> str:
    return text.encode("unicode_escape").decode()


def spelled_out(document: str) -> str:
    plain = document.removeprefix("\ufeff").replace("\r\n", "\n")
    return _UNSEEN.sub(lambda found: _escaped(found[0]), plain)


def _shown(parts: Parts, tab: str) -> Content:
    shown: Parts = []
    for text, style in parts:
        for odd, some in enumerate(_UNSEEN.split(text.replace("\t", tab))):
            shown.append((_escaped(some), f"reverse {ink.WARN}") if odd % 2 else (some, style))
    return line(*shown)


class Source:
    """One side of a file."""

    def __init__(self, path: str, text: str | None) -> None:
        self._path, self._text = path, text or ""
        self._lexed: dict[int, Parts] = {}
        self._run: Iterator[int] = iter(())
        self._reached = range(0)  # the lines that the run has yet to lex

    @cached_property
    def lines(self) -> list[str]:
        return lines_of(self._text)

    def line(self, number: int, text: str, tab: str = "    ") -> Content:
        if cut := text[_LONGEST_SHOWN:]:
            more = (f" … and {len(cut):,} more characters", ink.WARN)
            return _shown([(text[:_LONGEST_SHOWN], ""), more], tab)
        if number not in self._lexed and number <= len(self.lines):
            self._lex_up_to(number)
        parts = self._lexed.get(number, [])
        lexed = "".join(some for some, _ in parts)
        whole = [*parts, (text[len(lexed) :], "")] if text.startswith(lexed) else [(text, "")]
        return _shown(whole, tab)

    def _lex_up_to(self, number: int) -> None:
        if (lexer := lexer_for(self._path)) is None:
            return
        if number not in self._reached[:_REACH]:
            start = self._start_for(number)
            self._run, self._reached = self._lex(lexer, start), range(start, start + _RUN)
        next((done for done in self._run if done >= number), None)
        self._reached = range(number + 1, self._reached.stop)

    def _start_for(self, number: int) -> int:
        """Far into a file, a place that is seldom inside a string or a comment."""
        if number <= _REACH:
            return 1
        lines, earlier = self.lines, range(number, number - _REACH + 1, -1)
        definitions = (at for at in earlier if _DEFINITION.match(lines[at - 1]))
        margins = (at for at in earlier if lines[at - 1][:1].strip() and not lines[at - 2].strip())
        return next(definitions, 0) or next(margins, number)

    def _lex(self, lexer: Lexer, number: int) -> Iterator[int]:
        """Yields the number of each line as it is finished."""
        some = (one.removesuffix("\r") for one in self.lines[number - 1 : number - 1 + _RUN])
        text = "".join(f"{one if len(one) <= _LONGEST_LEXED else ''}\n" for one in some)
        parts: Parts = []
        for _, kind, value in lexer.get_tokens_unprocessed(text):
            *ended, rest = value.split("\n")
            for end in ended:
                self._lexed.setdefault(number, [*parts, (end, _ink_of(kind))])
                yield number
                number, parts = number + 1, []
            parts.append((rest, _ink_of(kind)))
