"""Whether the size of a diff shows in how soon it opens, or in how it answers a key."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from bench import boards, screens, terminal, worker
from bench.figures import Figure, Row, sampling, verify
from bench.lab import MUSTER, Lab, wait_until_calm
from bench.terminal import Terminal

METHOD = """\
A diff is a real hand-in of Python in a worktree, on a board of one task; its size counts removed
and added lines. Opening is timed from `D` until the first lines of code are painted. "Cold" is a
cockpit's first opening, which also loads the desk and the lexer. The key is `j`."""

_SMALL, _LARGE = 200, 20_000
_CHANGED = 10  # lines of the diff for each function
_FIRST_LINE = "handle_00000"
_FUNCTION = '''\
def handle_{number:05}(order, rates):
    """What order {number} costs."""
    net = sum(item.price * item.{count} for item in order.items)
    rate = rates.get(order.{place}, {number})
    tax = round(net * rate / 100, {digits})
    order.log("{verb} %s", net + tax)
    return {result}


'''
_BEFORE = {"count": "count", "place": "country", "digits": 0, "verb": "billed", "result": "net"}
_AFTER = {"count": "units", "place": "region", "digits": 2, "verb": "charged", "result": "tax"}


def _write(folder: Path, lines: int, files: int, words: dict[str, object]) -> None:
    each = lines // _CHANGED // files
    for file in range(files):
        numbers = range(file * each, (file + 1) * each)
        code = "".join(_FUNCTION.format(number=number, **words) for number in numbers)
        (folder / f"orders_{file:03}.py").write_text(code)


def hand_in(lab: Lab, lines: int, files: int) -> Path:
    task = boards.Task(1, f"{boards.TITLE_MARK}1 tax by region", "todo", "high", "api", (), "")
    project = lab.muster_project(f"diff-{lines}-{files}", [task])
    (project / "board" / "muster.yml").write_text(json.dumps({"workspace": "worktree"}))
    _write(project, lines, files, _BEFORE)
    git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
    for words in (["init", "-b", "main"], ["add", "-A"], ["commit", "-m", "Start"]):
        lab.run([*git, *words], project)
    lab.run([MUSTER, "worker", "reload"], project)
    claimed = json.loads(lab.run([MUSTER, "--json", "next", "--as", "aria"], project).out)
    _write(Path(claimed["workdir"]), lines, files, _AFTER)
    lab.run([MUSTER, "submit", 1, "--as", "aria"], project)
    return project


class Desk:
    def __init__(self, lines: int, files: int) -> None:
        self.lines, self.files = lines, files
        self.first, self.opening, self.key = (Figure("ms") for _ in range(3))

    def sample(self, lab: Lab, project: Path) -> None:
        program = screens.Program([MUSTER], project, boards.TITLE_MARK, ("Review 1",))
        with screens.showing(lab, program) as (term, _):
            self.first.samples.append(self._open(term))
            term.press(b"\x1b")
            term.replay(term.record(until=boards.TITLE_MARK), terminal.text)
            self.opening.samples.append(self._open(term))
            wait_until_calm(term.process)
            self.key.samples += [screens.repaint(term, b"j")[0] for _ in range(8)]

    def _open(self, term: Terminal) -> float:
        wait_until_calm(term.process)
        term.drain()
        pressed = term.press(b"D")
        chunks = term.record(until=_FIRST_LINE)
        shown, at = term.replay(chunks, lambda screen: _FIRST_LINE in terminal.text(screen))
        size = f"+{self.lines // 2} -{self.lines // 2}"
        verify(shown and size in terminal.text(term.screen).replace(",", ""), f"no diff of {size}")
        return (at - pressed) * 1000


def measure(lab: Lab) -> Iterator[Row]:
    desks = [Desk(_SMALL, 1), Desk(_LARGE, 1), Desk(_LARGE, _LARGE // _SMALL)]
    figures = [one for desk in desks for one in (desk.first, desk.opening, desk.key)]
    with sampling(*figures), ExitStack() as stack:
        projects = [hand_in(lab, desk.lines, desk.files) for desk in desks]
        for project in projects:
            stack.enter_context(worker.running(lab, project, {"workspace": "worktree"}))
        for _ in range(lab.repeats):
            for desk, project in zip(desks, projects, strict=True):
                desk.sample(lab, project)

    small, peer = desks[0], f"{_SMALL} lines"
    for desk in desks[1:]:
        what = f"{desk.lines:,} lines in {'one file' if desk.files == 1 else f'{desk.files} files'}"
        yield Row(f"open {what}", 1, desk.opening, desk.first, peer, small.opening, 3)
        yield Row(f"key to paint, {what}", 1, desk.key, None, peer, small.key, screens.THE_SAME)
