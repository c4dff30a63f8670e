"""How an open cockpit answers a key, and a file that someone else edits."""

import itertools
import random
import string
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from bench import boards, screens, terminal, worker
from bench.figures import Figure, Row, sampling, verify
from bench.lab import Lab, wait_for, wait_until_calm
from bench.terminal import Terminal

METHOD = """\
A cursor move is `j` or `k` among the cards on screen; moves that scroll are counted apart. A file
edit changes a title on screen and is saved by rename. "The same" time on a larger board is taken to
mean within a quarter; for an edit, both boards are open at once and take turns. The dialogs are the
form for a new task, a comment, the palette and the help, each over the full board; the target is
for the largest."""

_BASE_SIZE, _LARGE_SIZE = 1_000, 10_000
_EDITS_A_REPEAT = 4  # one edit's time depends on where it falls in the watcher's step
_DIALOGS = {b"n": "New task", b"c": "alt+enter", b":": "Palette", b"?": "Keys: board"}


class Responses(NamedTuple):
    paint: Figure
    sent: Figure
    scroll_sent: Figure
    edit: Figure


def measure(lab: Lab) -> Iterator[Row]:
    base = None
    for size in lab.sizes:
        tasks = boards.generate(size)
        task = _on_screen(tasks)
        ours, theirs = (
            Responses(Figure("ms"), Figure("bytes"), Figure("bytes"), Figure("ms"))
            for _ in range(2)
        )
        opening, dialogs = Figure("ms"), Figure("kB")
        project = lab.muster_project("response", tasks)
        with sampling(*ours, opening, dialogs), worker.running(lab, project, worker.IDLE_TEAM):
            path = boards.muster_path(project, task)
            _drive(lab, screens.cockpit(project, tasks), path, task, ours, size)
            with sampling(opening, dialogs):
                _open_dialogs(lab, screens.cockpit(project, tasks), opening, dialogs)
        project = lab.backlog_project("response", tasks)
        with sampling(*theirs):
            program = screens.backlog_board(lab, project, tasks)
            path = boards.backlog_path(project, task)
            _drive(lab, program, path, task, theirs, size)

        peer = "Backlog.md"
        yield Row("sent for a cursor move", size, ours.sent, None, peer, theirs.sent, most=400)
        if size >= _BASE_SIZE:
            yield Row("sent for a scroll", size, ours.scroll_sent, None, peer, theirs.scroll_sent)
        yield Row("sent for a dialog", size, dialogs, most=25, of_worst=True)
        yield Row("key to dialog", size, opening)
        target = 1 if size in (_BASE_SIZE, _LARGE_SIZE) else None
        yield Row("key to paint", size, ours.paint, None, peer, theirs.paint, target)
        half = 0.5 if size == _BASE_SIZE else None
        yield Row("file edit to screen", size, ours.edit, None, peer, theirs.edit, half)
        if size == _BASE_SIZE:
            base = ours
        elif size == _LARGE_SIZE and base:
            peer = "itself at 1,000"
            yield Row("key to paint", size, ours.paint, None, peer, base.paint, screens.THE_SAME)
            small, large = _edits_in_turn(lab)
            yield Row("file edit to screen", size, large, None, peer, small, screens.THE_SAME)


def _on_screen(tasks: list[boards.Task]) -> boards.Task:
    return next(t for t in tasks if (t.status, t.priority, t.depends_on) == ("todo", "high", ()))


def _edits_in_turn(lab: Lab) -> list[Figure]:
    figures, edits, paths = [Figure("ms"), Figure("ms")], [], []
    with sampling(*figures), ExitStack() as stack:
        for tasks in map(boards.generate, (_BASE_SIZE, _LARGE_SIZE)):
            project, task = lab.muster_project("edits", tasks), _on_screen(tasks)
            stack.enter_context(worker.running(lab, project, worker.IDLE_TEAM))
            term, _ = stack.enter_context(screens.showing(lab, screens.cockpit(project, tasks)))
            paths.append(boards.muster_path(project, task))
            edits.append(_edits(term, paths[-1], task))
        for _ in range(lab.repeats * _EDITS_A_REPEAT):
            for figure, edit in zip(figures, edits, strict=True):
                figure.samples.append(next(edit))
            # What a worker writes after one edit would start the watcher's wait for the next.
            wait_for(lambda: all(map(_is_in_the_pages, paths)), "a worker missed an edit")
    return figures


def _is_in_the_pages(path: Path) -> bool:
    return (path.parents[1] / "BOARD.md").stat().st_mtime > path.stat().st_mtime


def _drive(
    lab: Lab, program: screens.Program, path: Path, task: boards.Task, into: Responses, size: int
) -> None:
    with screens.showing(lab, program) as (term, _):
        wait_until_calm(term.process)
        with sampling(into.paint, into.sent):
            for key in [b"j", b"j", b"k", b"k"] * lab.repeats:
                ms, sent = screens.move_cursor(term, key)
                into.paint.samples.append(ms)
                into.sent.samples.append(sent)
        with sampling(into.edit):
            into.edit.samples.extend(itertools.islice(_edits(term, path, task), lab.repeats))
        if size >= _BASE_SIZE:  # a smaller board's columns fit on Backlog.md's screen
            with sampling(into.scroll_sent):
                into.scroll_sent.samples.extend(itertools.islice(_scrolls(term), lab.repeats))


def _open_dialogs(lab: Lab, program: screens.Program, opening: Figure, sent: Figure) -> None:
    with screens.showing(lab, program) as (term, _):
        for key, text in _DIALOGS.items():
            wait_until_calm(term.process)
            ms, size = screens.repaint(term, key, text)
            opening.samples.append(ms)
            sent.samples.append(size / 1000)
            screens.repaint(term, b"\x1b", program.mark)


def _edits(term: Terminal, path: Path, task: boards.Task) -> Iterator[float]:
    original, draft = path.read_text(), path.with_name(".draft.swp")
    # Every letter changes, so a program that sends only differences still sends the whole word.
    for word in itertools.cycle(letter * 6 for letter in string.ascii_uppercase):
        draft.write_text(original.replace(task.title, f"{boards.TITLE_MARK}{task.id} {word}"))
        wait_until_calm(term.process)
        time.sleep(random.uniform(0, 0.1))  # or each would fall at one point of a watcher's step
        term.drain()
        yield _save(term, draft, path, word)


def _save(term: Terminal, draft: Path, path: Path, word: str) -> float:
    saved = time.perf_counter()
    draft.replace(path)
    shown, at = term.replay(term.record(until=word), lambda screen: word in terminal.text(screen))
    verify(shown, "the edit is not on the screen")
    return (at - saved) * 1000


def _scrolls(term: Terminal) -> Iterator[float]:
    term.press(b"j" * terminal.ROWS)
    term.replay(term.record(quiet=0.5), screens.selected)
    while True:
        yield screens.move_cursor(term, b"j")[1]
