"""Runs on other machines: what each costs home in memory, and a hand-off in time."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import psutil

from bench import landing, worker
from bench.figures import Figure, Row, Unverified, sampling, verify
from bench.lab import Lab, wait_for
from fleet import Fleet, Unavailable

METHOD = """\
Two nodes in namespaces of this machine each run sshd and a Nomad client, with TLS and ACLs, so they
share its cores and there is no network delay. Home's memory for a run is that of its runner and
all that this has started, while 50 shell agents each print a line a second: the proportional share
(PSS), which counts a shared library once, and the resident size, which counts it in every process.
Hand-off is from one agent's last line to the next one's first, over chains of 6 tasks that each
change a file in a worktree and are sealed and merged. The three ways take turns four times, and
every run logs in afresh."""

_CROWD, _ROUNDS = 50, 4
_TALKER = 'while echo "$MUSTER_TASK"; do sleep 1; done'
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
        for turn in range(_ROUNDS):
            for engine, figure in hand_offs.items():
                landing.hand_off(
                    lab, f"{engine}-{turn}", _settings(engine, landing.LINK, 1), figure
                )
        local = hand_offs["home"]
        for engine in ("SSH", "Nomad"):
            remote, more = hand_offs[engine], Figure("ms")
            with sampling(more):
                verify(not (remote.failure or local.failure), "a chain failed")
                more.samples.append(remote.median - local.median)
            yield Row(f"hand-off, {engine}", landing.CHAIN, remote, None, "at home", local)
            yield Row("the difference", landing.CHAIN, more, most=1000 if engine == "SSH" else None)
        for engine in ("SSH", "Nomad"):
            share, resident, load = _crowd(lab, engine)
            name = f"home's memory for a run, {engine}"
            yield Row(name, _CROWD, share, None, "resident", resident, most=15, of_worst=True)
            yield Row("home's CPU for all of them", _CROWD, load)
            for node in fleet.nodes:
                node.kill()
            fleet.restore()


def _settings(engine: str, command: str, agents: int) -> Mapping[str, object]:
    names = list(_MACHINES[engine])[:agents] or ["home"]
    each = {"command": command, "count": agents // len(names)}
    return {
        "agents": {f"on-{name}": each | {"machine": name} for name in names},
        "machines": _MACHINES[engine],
    }


def _crowd(lab: Lab, engine: str) -> tuple[Figure, Figure, Figure]:
    project = landing.project(lab, f"crowd-{engine}", _CROWD, chained=False)
    share, resident, load = Figure("MB"), Figure("MB"), Figure("% of a core")

    def talking() -> list[Path]:
        logs = project.glob("board/.muster/runs/*/output.log")
        return [log.parent for log in logs if log.read_text().count(" said ") > 5]

    settings = landing.in_worktrees(_settings(engine, _TALKER, _CROWD))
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
