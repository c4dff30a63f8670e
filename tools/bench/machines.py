"""Runs on other machines: what each costs home in memory, and a hand-off in time."""

import itertools
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import psutil

from bench import worker
from bench.figures import Figure, Row, Unverified, sampling, verify
from bench.lab import MUSTER, Lab, wait_for
from fleet import Fleet, Unavailable

METHOD = """\
Two nodes in namespaces of this machine each run sshd and a Nomad client, with TLS and ACLs, so they
share its cores and there is no network delay. Home's memory for a run is that of its runner and
all that this has started, while 50 shell agents each print a line a second: the proportional share
(PSS), which counts a shared library once, and the resident size, which counts it in every process.
Hand-off is from one agent's last line to the next one's first, over chains of 6 tasks that each
change a file in a worktree and are sealed and merged. The three ways take turns four times, and
every run logs in afresh."""

_CROWD, _CHAIN, _ROUNDS = 50, 6, 4
_TALKER = 'while echo "$MUSTER_TASK"; do sleep 1; done'
_LINK = 'a=$(date +%s.%N); sleep 0.1; echo "$a $(date +%s.%N)" > "link-$MUSTER_TASK"'
_MACHINES: dict[str, dict[str, object]] = {
    "SSH": {name: {"ssh": name, "running": _CROWD} for name in ("n1", "n2")},
    "Nomad": {"farm": {"nomad": {"memory": "100MB"}}},
    "home": {},
}


def measure(lab: Lab) -> Iterator[Row]:
    with ExitStack() as stack:
        try:
            fleet = stack.enter_context(Fleet(lab.scratch / "fleet"))
        except Unavailable as reason:
            yield Row("runs on other machines", 0, Figure("ms", failure=str(reason)))
            return
        lab = replace(lab, variables=fleet.env)
        hand_offs = {engine: Figure("ms") for engine in _MACHINES}
        for _ in range(_ROUNDS):
            for engine, figure in hand_offs.items():
                _hand_off(lab, engine, figure)
        local = hand_offs["home"]
        for engine in ("SSH", "Nomad"):
            remote, more = hand_offs[engine], Figure("ms")
            with sampling(more):
                verify(not (remote.failure or local.failure), "a chain failed")
                more.samples.append(remote.median - local.median)
            yield Row(f"hand-off, {engine}", _CHAIN, remote, None, "at home", local)
            yield Row("the difference", _CHAIN, more, most=1000 if engine == "SSH" else None)
        for engine in ("SSH", "Nomad"):
            share, resident, load = _crowd(lab, engine)
            name = f"home's memory for a run, {engine}"
            yield Row(name, _CROWD, share, None, "resident", resident, most=15, of_worst=True)
            yield Row("home's CPU for all of them", _CROWD, load)
            for node in fleet.nodes:
                node.kill()
            fleet.restore()


def _project(lab: Lab, name: str, tasks: int, *, chained: bool) -> Path:
    project = lab.empty(f"machines-{name}")
    (project / "board/active").mkdir(parents=True)
    for number in range(1, tasks + 1):
        after = f"depends_on: [{number - 1}]\n" if chained and number > 1 else ""
        text = f"---\nid: {number}\ntitle: Task {number}\nstatus: todo\n{after}---\n"
        (project / f"board/active/{number}.md").write_text(text)
    for number in range(200):
        (project / f"file-{number}.txt").write_text(f"{number}\n" * 200)
    identity = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com")
    for words in (("init", "-qb", "main"), ("add", "-A"), ("commit", "-qm", "Start")):
        lab.run(["git", *identity, *words], project)
    return project


def _settings(engine: str, command: str, agents: int) -> Mapping[str, object]:
    names = list(_MACHINES[engine])[:agents] or ["home"]
    each = {"command": command, "count": agents // len(names)}
    return {
        "agents": {f"on-{name}": each | {"machine": name} for name in names},
        "machines": _MACHINES[engine],
        "workspace": "worktree",
        "review": "none",
        "limits": {"free_memory": "off"},
    }


def _hand_off(lab: Lab, engine: str, figure: Figure) -> None:
    project = _project(lab, f"chain-{engine}-{len(figure.samples)}", _CHAIN, chained=True)
    links = [project / f"link-{number}" for number in range(1, _CHAIN + 1)]
    with sampling(figure), worker.running(lab, project, _settings(engine, _LINK, 1)):
        wait_for(links[-1].exists, "the chain did not land")
        wait_for(lambda: not json.loads(lab.run([MUSTER, "list", "--json"], project).out), "open")
        times = [tuple(map(float, link.read_text().split())) for link in links]
        figure.samples += [(b[0] - a[1]) * 1000 for a, b in itertools.pairwise(times)]
        verify(min(figure.samples) > 0, "a task started before its dependency ended")


def _crowd(lab: Lab, engine: str) -> tuple[Figure, Figure, Figure]:
    project = _project(lab, f"crowd-{engine}", _CROWD, chained=False)
    share, resident, load = Figure("MB"), Figure("MB"), Figure("% of a core")

    def talking() -> list[Path]:
        logs = project.glob("board/.muster/runs/*/output.log")
        return [log.parent for log in logs if log.read_text().count(" said ") > 5]

    settings = _settings(engine, _TALKER, _CROWD)
    with sampling(share, resident, load), worker.running(lab, project, settings) as process:
        wait_for(lambda: len(talking()) == _CROWD, "not every agent was heard")
        verify(len(list(project.glob("board/.muster/runs/*"))) == _CROWD, "a run was started twice")
        everyone = [process, *process.children(recursive=True)]
        before, began = _cpu(everyone), time.monotonic()
        time.sleep(20)
        load.samples.append(100 * (_cpu(everyone) - before) / (time.monotonic() - began))
        for folder in talking():
            try:
                runner = psutil.Process(int((folder / "runner.pid").read_text()))
                sizes = [one.memory_full_info() for one in (runner, *runner.children(True))]
            except psutil.Error:
                raise Unverified("a run has ended") from None
            share.samples.append(sum(one.pss for one in sizes) / 2**20)
            resident.samples.append(sum(one.rss for one in sizes) / 2**20)
    return share, resident, load


def _cpu(processes: list[psutil.Process]) -> float:
    seconds = 0.0
    for process in processes:
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:2])
    return seconds
