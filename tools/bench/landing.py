"""A hand-off through a worktree, a gate and a merge, beside a script of the same steps."""

import itertools
import json
import shlex
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from bench import worker
from bench.figures import Figure, Row, sampling, verify
from bench.lab import MUSTER, Lab, wait_for

METHOD = """\
The hand-off with a merge is over chains of 6 tasks that each add a file to a repository of 200, and
whose gate is one `unittest` test. It takes turns with a shell script that does the least of the
same: commit, gate, merge in a second worktree, gate, move the branch, clean up, add a worktree."""

CHAIN = 6
LINK = 'a=$(date +%s.%N); sleep 0.1; echo "$a $(date +%s.%N)" > "link-$MUSTER_TASK"'
_GATE = f"{shlex.quote(sys.executable)} -B -m unittest -q"
_TEST = """\
import unittest


class Files(unittest.TestCase):
    def test_the_first_is_whole(self):
        with open("file-0.txt") as file:
            self.assertEqual(len(file.readlines()), 200)
"""
_SCRIPT = f"""\
set -e; top=$PWD; work=$PWD.work; scratch=$PWD.scratch
for MUSTER_TASK in $(seq {CHAIN}); do
  git worktree add -q -b task "$work" main
  cd "$work"; {LINK}
  git add -A; git commit -qm "Task $MUSTER_TASK"; {_GATE} 2>&1
  git worktree add -q --detach "$scratch" main
  cd "$scratch"; git merge -q --no-ff -m Merge task; {_GATE} 2>&1
  merged=$(git rev-parse HEAD)
  cd "$top"; git merge -q --ff-only "$merged"
  git worktree remove "$scratch"; git worktree remove "$work"; git branch -qd task
done"""


def measure(lab: Lab) -> Iterator[Row]:
    ours, alone = Figure("ms"), Figure("ms")
    for turn in range(max(2, lab.repeats // 2)):
        hand_off(lab, f"gated-{turn}", {"agents": {"link": {"command": LINK}}, "gate": _GATE}, ours)
        with sampling(alone):
            scripted = project(lab, f"scripted-{turn}", CHAIN, chained=True)
            lab.run(["sh", "-c", _SCRIPT], scripted)
            alone.samples += _gaps(scripted)
    name = "hand-off with a gate and a merge"
    yield Row(name, CHAIN, ours, None, "git and the gate alone", alone, 3)


def project(lab: Lab, name: str, tasks: int, *, chained: bool) -> Path:
    folder = lab.empty(f"landing-{name}")
    (folder / "board/active").mkdir(parents=True)
    for number in range(1, tasks + 1):
        after = f"depends_on: [{number - 1}]\n" if chained and number > 1 else ""
        text = f"---\nid: {number}\ntitle: Task {number}\nstatus: todo\n{after}---\n"
        (folder / f"board/active/{number}.md").write_text(text)
    for number in range(200):
        (folder / f"file-{number}.txt").write_text(f"{number}\n" * 200)
    (folder / "test_files.py").write_text(_TEST)
    for words in (
        ("init", "-qb", "main"),
        ("config", "user.name", "Bench"),
        ("config", "user.email", "bench@example.com"),
        ("add", "-A"),
        ("commit", "-qm", "Start"),
    ):
        lab.run(["git", *words], folder)
    return folder


def in_worktrees(settings: Mapping[str, object]) -> Mapping[str, object]:
    return {"workspace": "worktree", "review": "none", "limits": {"free_memory": "off"}, **settings}


def hand_off(lab: Lab, name: str, settings: Mapping[str, object], figure: Figure) -> None:
    folder = project(lab, name, CHAIN, chained=True)
    with sampling(figure), worker.running(lab, folder, in_worktrees(settings)):
        wait_for((folder / f"link-{CHAIN}").exists, "the chain did not land")
        wait_for(lambda: not json.loads(lab.run([MUSTER, "list", "--json"], folder).out), "open")
        figure.samples += _gaps(folder)


def _gaps(folder: Path) -> list[float]:
    links = (folder / f"link-{number}" for number in range(1, CHAIN + 1))
    times = [tuple(map(float, link.read_text().split())) for link in links]
    gaps = [(after[0] - before[1]) * 1000 for before, after in itertools.pairwise(times)]
    verify(min(gaps) > 0, "a task started before its dependency ended")
    return gaps
