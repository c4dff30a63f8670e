"""One soak from start to verdict: faults until most of the board is done, then a drain."""

import subprocess
import textwrap
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from soak import agent, checks, task_files
from soak.killing import Killer, command
from soak.pulling import Puller
from soak.site import Site
from soak.steering import Operator

_STORMY_SHARE = 0.9  # of the tasks that can finish
_PULLERS = ("aria", "rex")  # muster.yml lists only the first
_REPORT_EVERY = 30


class Stuck(Exception):
    pass


class Storm:
    def __init__(self, site: Site, ids: list[str], patience: float) -> None:
        self.site, self.patience = site, patience
        self.operator, self.killer = Operator(site, ids), Killer(site, len(ids))
        self.calm, self.over = threading.Event(), threading.Event()
        self.jobs: list[Future[None]] = []
        self.began = time.monotonic()

    def run(self) -> None:
        while not (self.site.board / ".muster" / "lock").exists():
            if self.killer.worker.poll() is not None:
                raise Stuck("the worker did not start; see worker.log")
            time.sleep(0.02)
        with ThreadPoolExecutor(8) as pool:
            try:
                faults = [pool.submit(fault, self.calm) for fault in self._faults()]
                self.jobs += [*faults, *map(pool.submit, self._bystanders())]
                self._wait_until_done(_STORMY_SHARE, lambda: None)
                self._calm_down()
                for job in faults:
                    job.result()
                self.operator.lift_holds()
                self._wait_until_done(1, self._keep_going)
                self._wait_until_quiet()
            finally:
                self.calm.set()
                self.over.set()
        for job in self.jobs:
            job.result()

    def _faults(self) -> list[Callable[[threading.Event], None]]:
        """What goes on until the calm."""
        return [self.operator.steer, self.killer.rage]

    def _bystanders(self) -> list[Callable[[], None]]:
        """What goes on to the end."""
        pullers = [Puller(self.site, name) for name in _PULLERS]
        return [*(partial(one.pull, self.calm, self.over) for one in pullers), self._read_files]

    def _goal(self) -> set[str]:
        return checks.Evidence(self.site).could_finish()

    def _calm_down(self) -> None:
        self.calm.set()
        (self.site.folder / agent.CALM).touch()
        self._say("the faults stop; draining")

    def _keep_going(self) -> None:
        self.killer.revive_worker()
        self.operator.retry_those_given_up()

    def _read_files(self) -> None:
        """A torn file that is soon written again would leave no trace at the end."""
        pause = 0.2
        while not self.over.wait(pause):
            with suppress(FileNotFoundError):
                paths = task_files.paths(self.site.board)
                pause = 0.2 + len(paths) / 2000  # or this would take the worker's share of a core
                for path in sorted(paths, key=lambda path: path.stat().st_mtime)[-30:]:
                    self.site.look_at(path)

    def _wait_until_done(self, share: float, meanwhile: Callable[[], None]) -> None:
        most, progressed, reported = -1, time.monotonic(), time.monotonic()
        able: set[str] = set()
        while True:
            done, now = set(self.site.ids_in("completed")), time.monotonic()
            reporting = now - reported > _REPORT_EVERY
            # Reading every file is slow, so the goal is brought up to date only when it matters.
            if reporting or len(done & able) >= share * len(able) or now - progressed > 15:
                able = self._goal()
                if len(done & able) >= share * len(able):
                    return
            if reporting:
                reported = now
                self._say(f"{len(done)} of {len(able)} done")
            if len(done) > most:
                most, progressed = len(done), now
            elif now - progressed > self.patience:
                raise Stuck(self._diagnosis(sorted(able - done, key=int)))
            for job in self.jobs:
                if job.done():
                    job.result()
            meanwhile()
            time.sleep(1)

    def _wait_until_quiet(self) -> None:
        """The doomed tasks use up their attempts, and abandoned leases run out."""
        deadline = time.monotonic() + self.patience
        while time.monotonic() < deadline:
            tasks = checks.Evidence(self.site).tasks.values()
            done = {task.id for task in tasks if task.status == "done"}
            left = [task for task in tasks if task.id not in done]
            if not any(
                self.site.open_run(task.id) or (not task.hold and task.dependencies <= done)
                for task in left
            ):
                return
            time.sleep(0.5)

    def _diagnosis(self, waiting: list[str]) -> str:
        lines = [f"no task finished for {self.patience:g} s, with {len(waiting)} to go"]
        for task in waiting[:15]:
            lines.append(f"{task}: {command(self.site, None, 'show', task).data.get('why')}")
        lines.append(f"worker: {command(self.site, None, 'worker', 'status').data}")
        return "\n    ".join(lines)

    def weather(self) -> list[str]:
        """Runs to the end, and says why if it got stuck on the way."""
        try:
            self.run()
        except Stuck as error:
            return [str(error)]
        finally:
            self._stop_worker()
        return []

    def _stop_worker(self) -> None:
        """A worker that will not stop is then among the processes that are left."""
        self.killer.worker.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.killer.worker.wait(self.patience)

    def _say(self, text: str) -> None:
        print(f"{time.monotonic() - self.began:5.0f} s  {text}", flush=True)


def soak(site: Site, tasks: int, *, worktrees: bool, patience: float) -> bool:
    site.build(worktrees=worktrees)
    storm = Storm(site, site.add_tasks(tasks, doomed=1 + tasks // 1000), patience)
    stuck = storm.weather()
    evidence = checks.Evidence(site)
    return report(storm, evidence, {"it never got stuck": stuck} | checks.judge(evidence))


def report(storm: Storm, evidence: checks.Evidence, verdict: dict[str, list[str]]) -> bool:
    print(f"\nIn {time.monotonic() - storm.began:.0f} s:")
    _print_counts(storm.site.counts + _tally(evidence))
    for name, faults in verdict.items():
        print(f"{'FAILED' if faults else 'ok':6}  {name}")
        for fault in faults[:10]:
            print(f"    {fault}")
        if faults[10:]:
            print(f"    and {len(faults) - 10} more")
    return not any(verdict.values())


def _tally(evidence: checks.Evidence) -> Counter[str]:
    done = sum(task.status == "done" for task in evidence.tasks.values())
    counts = Counter({"tasks: done": done, "tasks: held up for good": len(evidence.tasks) - done})
    labels = {
        "start": "runs: {}",
        "misdeed": "misdeeds: {}",
        "deed": "operator: {}",
        "teammate": "teammate: {}",
        "outrun": "races lost: at the {}",
        "reject": "sent back: rejected",
        "red": "sent back: red gate",
        "overwritten": "hand edits: written over",
    }
    counts.update(labels[e.kind].format(e.detail.replace("_", " ")) for e in evidence.of(*labels))
    return counts


def _print_counts(counts: Counter[str]) -> None:
    groups: dict[str, list[str]] = {}
    for name, number in sorted(counts.items()):
        group, _, what = name.partition(": ")
        groups.setdefault(group, []).append(f"{what} {number}")
    for group, parts in groups.items():
        line = ", ".join(part.replace(" ", "\0") for part in parts)  # wrap only between parts
        wrapped = textwrap.fill(
            line, 100, initial_indent=f"  {group:15} ", subsequent_indent=" " * 18
        )
        print(wrapped.replace("\0", " "))
    print()
