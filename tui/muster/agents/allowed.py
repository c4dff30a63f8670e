"""The shell commands that an agent may run unasked.

This is no shell parser. It knows a few forms that can hide no second command, and takes all else
for something that a person must read.
"""

from __future__ import annotations

import re
import shlex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

# Each may be followed by more arguments.
LOOKING = (
    *("ls", "pwd", "cd", "echo", "true", "git branch --show-current"),
    *(
        f"git {verb}"
        for verb in ("status", "diff", "log", "show", "blame", "ls-files", "rev-parse")
    ),
)
# With a file's name, these could read what the tool's own rules keep from the model.
FILTERS = ("cat", "head", "tail", "wc")
UNSAFE_GIT_OPTIONS = ("--output", "--no-index", "--ext-diff", "--contents")
QUOTING_ADVICE = (
    "The shell would act on that text. Put it in single quotes, or give `-` in its place and "
    "follow the command with a here-document: <<'EOF'"
)

_LONGEST = 200_000
_UNKNOWN = "\0"  # in a word, for what the shell will put there
_VARIABLE = r"\$(?:\w+|\{\w+\}|(?![({\[]))"
_HERE = r"""<<-? ?(?P<quote>['"]?)(?P<end>\w+)(?P=quote)"""
_PIECES = (
    ("blank", r"[ \t]+|\\\n|2>&1(?![^\s;|&])|[12]?> ?/dev/null(?![^\s;|&])"),
    ("joint", r"&&|\|\||[;|\n]"),
    ("here", rf"{_HERE}(?=[ \t\n;|&])(?P<rest>[^\n<'\"\\]*)\n"),
    ("cat", rf'"\$\(cat {_HERE}\n'),
    ("text", r"""'[^']*'|"(?:[^"\\$`]|\\.)*+"|\\.|(?!#)[\w@%+=:,./~^#-]+"""),
    ("varies", rf'"(?:[^"\\$`]|\\.|{_VARIABLE})*+"|\$\w+|[*?]'),
)


def prefixes(allow: Sequence[str]) -> list[str]:
    """For a tool that matches each simple command by how it starts."""
    parts = [[shlex.join(words) for words in _starts(entry)] or [entry] for entry in allow]
    return list(dict.fromkeys(["muster", *LOOKING, *(one for part in parts for one in part)]))


def covers(command: str, allow: Sequence[str]) -> bool:
    if command.strip() in (entry.strip() for entry in allow):
        return True
    starts = [words for entry in allow for words in _starts(entry)]
    commands = simple_commands(command) or []
    moves = any(words[0] == "cd" for words in commands)
    return bool(commands) and all(_is_allowed(words, starts, moves) for words in commands)


def is_misquoted_verb(command: str) -> bool:
    """A `muster` command whose text the shell would run. Its writer can mend that unaided."""
    return bool(re.match(r"\s*muster\s", command)) and simple_commands(command) is None


def _starts(entry: str) -> list[list[str]]:
    """Empty for an entry whose words are not all known, which is allowed only as it is written."""
    commands = simple_commands(entry) or []
    return [] if any(_UNKNOWN in word for words in commands for word in words) else commands


def _is_allowed(words: list[str], starts: list[list[str]], moves: bool) -> bool:
    if any(words[: len(start)] == start for start in starts):
        return True
    if words[0] in FILTERS:
        return all(re.fullmatch(r"-[a-z]?\d*|\+?\d+", word) for word in words[1:])
    if words[0] == "git" and any(map(_is_unsafe_for_git, words)):
        return False
    if moves and words[:2] == ["git", "diff"] and sum(w[:1] != "-" for w in words[2:]) > 1:
        return False  # outside a repository, these are any two files
    return any(words[: len(one)] == one for one in map(str.split, ("muster", *LOOKING)))


def _is_unsafe_for_git(word: str) -> bool:
    """Git takes the start of an option for the option, and compares any two files outside it."""
    option = word.partition("=")[0]
    unsafe = len(option) > 3 and any(one.startswith(option) for one in UNSAFE_GIT_OPTIONS)
    outside = word.startswith(("/", "~", "-O")) or ".." in word.split("/")
    return unsafe or outside or _UNKNOWN in word


def simple_commands(command: str) -> list[list[str]] | None:
    """The words of each simple command. None if it holds anything else."""
    if len(command) > _LONGEST or _UNKNOWN in command:
        return None
    commands: list[list[str]] = [[]]
    at, in_word = 0, False
    while at < len(command):
        tried = ((kind, re.compile(piece, re.S).match(command, at)) for kind, piece in _PIECES)
        kind, found = next((pair for pair in tried if pair[1]), ("", None))
        if found is None or (kind == "varies" and commands[-1][:1] not in (["muster"], ["ls"])):
            return None
        at, text = found.end(), found[0]
        if kind in ("here", "cat"):
            if (after := _after_document(command, found, closed=kind == "cat")) is None:
                return None
            at = after
        if kind == "here":  # what follows on its line is read first
            command, at = f"{found['rest']}\n{command[at:]}", 0
        elif kind == "joint":
            commands.append([])
        elif text == "\\\n" and in_word:
            return None  # it joins two halves of a word
        elif kind != "blank":
            word = _unquoted(text) if kind == "text" else _UNKNOWN
            commands[-1].append(commands[-1].pop() + word if in_word else word)
        in_word = kind in ("text", "varies", "cat")
    return [words for words in commands if words]


def _unquoted(text: str) -> str:
    if text[0] == '"':
        return re.sub(r'\\([$`"\\])|\\\n', r"\1", text[1:-1])
    return text[1:-1] if text[0] == "'" else text.removeprefix("\\")


def _after_document(command: str, opening: re.Match[str], *, closed: bool) -> int | None:
    """Where a here-document ends, with the `)"` around it if it is `closed`."""
    indent = r"\t*" if "<<-" in opening[0] else ""
    last = re.compile(rf"^{indent}{opening['end']}(.*)$\n?", re.M)
    # Inside `$(`, bash also ends it at a line that goes on to the bracket.
    ends = (one for one in last.finditer(command, opening.end()) if not one[1] or ")" in one[1])
    end = next(ends, None)
    if end is None or end[1]:
        return None
    if not opening["quote"] and re.search(r"[`\\]|\$[({\[]", command[opening.end() : end.start()]):
        return None
    tail = re.compile(r'\s*\)"' if closed else "").match(command, end.end())
    return tail.end() if tail else None
