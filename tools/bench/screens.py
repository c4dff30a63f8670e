"""The three full-screen programs: how each is opened, and how its screen is read."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pyte

from bench import terminal
from bench.boards import TITLE_MARK, Task
from bench.figures import verify
from bench.lab import MUSTER, Command, Lab
from bench.terminal import Terminal

THE_SAME = 1.25  # a time counts as the same as another within this ratio
_TITLE = re.compile(rf"{TITLE_MARK}(\d+)")


class Program(NamedTuple):
    command: Command
    folder: Path
    mark: str  # a frame is whole when it holds as many of these as it ever will
    rest: tuple[str, ...] = ()  # and all of these, which prove that the whole board was read


def cockpit(project: Path, tasks: list[Task]) -> Program:
    """With the idle team: the header, the last agent's pane and the footer must be there too."""
    return Program(
        [MUSTER], project, TITLE_MARK, (f"Done {_done(tasks)} ", "Stats", "eng-3", "help")
    )


def backlog_board(lab: Lab, project: Path, tasks: list[Task]) -> Program:
    return Program([lab.backlog, "board"], project, TITLE_MARK, (f"Done ({_done(tasks)})",))


def bare_app(lab: Lab) -> Program:
    script = Path(__file__).with_name("bare_app.py")
    return Program([sys.executable, "-P", script], lab.scratch, "Nothing else")


def _done(tasks: list[Task]) -> int:
    return sum(task.status == "done" for task in tasks)


@contextmanager
def showing(lab: Lab, program: Program) -> Iterator[tuple[Terminal, float]]:
    """The program with its first whole frame drawn, and how many milliseconds that took."""

    def look(screen: pyte.Screen) -> tuple[int, bool]:
        text = terminal.text(screen)
        return text.count(program.mark), all(one in text for one in program.rest)

    with terminal.opened(lab, program.command, program.folder) as term:
        (marks, whole), at = term.replay(term.record(until=program.mark, quiet=0.3), look)
        verify(marks and whole, f"the first frame lacks one of {program.rest}")
        yield term, (at - term.started) * 1000


def selected(screen: pyte.Screen) -> int | None:
    """The task under the cursor: after a bar in Muster, and in reverse video in Backlog.md."""
    for y, line in enumerate(terminal.text(screen).splitlines()):
        for title in _TITLE.finditer(line):
            if line[title.start() - 1] == "▌" or screen.buffer[y][title.start()].reverse:
                return int(title[1])
    return None


def repaint(term: Terminal, key: bytes, until: str = "") -> tuple[float, int]:
    """Milliseconds until the key's last change to the text, and all the bytes that were sent."""
    term.drain()
    before = terminal.text(term.screen)
    pressed = term.press(key)
    chunks = term.record(quiet=0.5 if until else 0.15)
    after, at = term.replay(chunks, terminal.text)
    verify(after != before and until in after, f"{key!r} did not show {until or 'anything'}")
    return (at - pressed) * 1000, sum(len(chunk.data) for chunk in chunks)


def move_cursor(term: Terminal, key: bytes) -> tuple[float, int]:
    """Milliseconds until the cursor shows on another task, and all the bytes that were sent."""
    term.drain()
    before = selected(term.screen)
    pressed = term.press(key)
    chunks = term.record()
    after, at = term.replay(chunks, selected)
    verify(before and after and before != after, "the cursor did not move")
    return (at - pressed) * 1000, sum(len(chunk.data) for chunk in chunks)
