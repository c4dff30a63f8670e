"""kill -9, for commands, the worker, runners and agents."""

import json
import os
import random
import subprocess
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

import psutil

from soak.site import Site

# What a command may rightly answer while others change the board under it.
_REFUSALS = {
    "nothing_to_do",
    "not_running",
    "not_held",
    "held",
    "wrong_step",
    "not_claimed",
    "not_claimant",
}
_COMMAND_PATIENCE = 60


class Answer(NamedTuple):
    acknowledged: bool
    killed: bool
    data: dict[str, Any]


def command(
    site: Site, dice: random.Random | None, *arguments: str, refusals: Collection[str] = ()
) -> Answer:
    """Runs one real command. With `dice`, it may be killed on the way."""
    process = site.spawn("--json", *arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    if dice and dice.random() < 0.2:
        kill_soon(process, dice)
    try:
        out, err = process.communicate(timeout=_COMMAND_PATIENCE)
    except subprocess.TimeoutExpired:
        process.kill()
        site.record("error", detail=f"muster {' '.join(arguments)} hung")
        return Answer(False, True, {})
    if process.returncode == 0:
        site.count(f"commands: {arguments[0]}")
        return Answer(True, False, json.loads(out))
    if process.returncode == -9:
        site.count("kills: command")
        return Answer(False, True, {})
    site.count("commands: refused")
    if not (err.startswith(b"{") and json.loads(err)["code"] in {*_REFUSALS, *refusals}):
        site.record("error", detail=f"muster {' '.join(arguments)}: {err.decode()[-600:]}")
    return Answer(False, False, {})


def kill_soon(process: subprocess.Popen[bytes], dice: random.Random) -> None:
    """Mostly around a write: a moment picked blindly would seldom fall in one."""
    if dice.random() < 0.25:
        time.sleep(dice.uniform(0, 0.3))
    else:
        writes, deadline = dice.choice((1, 1, 2)), time.monotonic() + 2
        seen: set[str] = set()
        while len(seen) < writes and process.poll() is None and time.monotonic() < deadline:
            seen |= _files_being_written(process.pid)
            time.sleep(0.0003)
        time.sleep(dice.choice((0, 0, 0.001, 0.003)))
    process.kill()


def _files_being_written(pid: int) -> set[str]:
    with suppress(OSError):
        folder = f"/proc/{pid}/fd"
        opened = (os.readlink(f"{folder}/{name}") for name in os.listdir(folder))
        return {path for path in opened if path.endswith(".tmp")}
    return set()


class Killer:
    """Keeps a worker running, between killing it and what it started."""

    def __init__(self, site: Site, tasks: int) -> None:
        self.site = site
        self.longest_pause = 2 + tasks / 400  # a worker takes longer to start on a large board
        self.dice = site.dice("killer")
        self.worker = site.start_worker()

    def rage(self, calm: threading.Event) -> None:
        while not calm.wait(self.dice.uniform(0.2, self.longest_pause)):
            victims = self.dice.choices(
                [{"worker"}, {"runner"}, {"agent"}, {"worker", "runner", "agent"}], [2, 4, 1, 1]
            )[0]
            self.revive_worker()
            if "worker" in victims:
                kill_soon(self.worker, self.dice)
                self.worker.wait()
                self.site.count("kills: worker")
            if victims != {"worker"}:
                self._kill_in_runs(victims)
            if "worker" in victims:
                calm.wait(self.dice.choice((0, 0, 0.3, 1.5)))
                self.revive_worker()

    def revive_worker(self) -> None:
        status = self.worker.poll()
        if status is None:
            return
        if status != -9:
            self.site.record("error", detail=f"the worker exited with {status}; see worker.log")
        self.worker = self.site.start_worker()

    def _kill_in_runs(self, victims: set[str]) -> None:
        runners = []
        for process in self.site.processes():
            with suppress(psutil.Error):
                if "muster.runs.runner" in process.cmdline():
                    runners.append(process)
        how_many = self.dice.choice((1, 1, 1, 3))
        for runner in self.dice.sample(runners, min(how_many, len(runners))):
            with suppress(psutil.Error, IndexError, KeyError):  # it has ended meanwhile
                run, task = os.path.basename(runner.cmdline()[-1]), runner.environ()["MUSTER_TASK"]
                targets = {"runner": [runner], "agent": runner.children()}
                self.site.record("killed", task, run)
                for kind in sorted(victims & targets.keys()):
                    for process in targets[kind]:
                        process.kill()
                        self.site.count(f"kills: {kind}")
