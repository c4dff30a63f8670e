"""One run: a small process that outlives the worker, runs its steps and records the result.

It inherits the run's lock and holds it until it exits. One of these lives for every busy agent,
and its start is part of every hand-off, so it imports as little as it can.
"""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import time

from muster.agents.conversation import Conversation
from muster.agents.events import Outcome, as_cause
from muster.agents.presets import Launch
from muster.model.text import span
from muster.runs.awake import AwakeClock
from muster.runs.child import Child, adopt_orphans
from muster.runs.liaison import Liaison, add_to_prompts
from muster.runs.run_log import RunLog
from muster.store import inbox
from muster.store import run_layout as layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from muster.runs.spec import Spec, Step, StepResult

_TAIL_SIZE = 6000
_MOST_REFUSALS = 20
_TO_FINISH, _TO_REPORT, _TO_EXIT = 1.0, 5.0, 10.0  # seconds that a program is given
_TOLD = "ended, to start again with your message"
_SPENT = "stopped at "


class Runner:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._asked_to_stop = self._tidying = self.finished = False
        # The lock arrives as stderr, which a forked step replaces before it has said who it is.
        self.lock = os.dup(2)
        self.wake, woken = os.pipe()
        os.set_blocking(woken, False)
        signal.set_wakeup_fd(woken, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._stop)
        with open(self.path(layout.SPEC), "rb") as file:
            self.spec: Spec = json.load(file)
        names = (name for name in self.spec.get("withheld", ()) if name in os.environ)
        self.withheld = {name: os.environ.pop(name) for name in names}
        self.flaked: list[str] = []
        self.log = RunLog(folder, self.spec["log_size"])
        if self.spec.get("spooled"):
            from muster.runs.node.spool import Spool

            self.log = Spool(folder, self.spec["log_size"])
        self.adopts_orphans = adopt_orphans()
        self.clock = AwakeClock(_tick(self.spec))
        self.deadline = self.clock.now() + self.spec["run_time"]
        self.of_agent: dict[str, object] = {}

    def _stop(self, *_: object) -> None:
        self._asked_to_stop = True

    @property
    def stopped(self) -> bool:
        """Tidying up is not cut short, though a command and the worker may each ask for a stop."""
        return self._asked_to_stop and not self._tidying

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def run(self) -> None:
        """Steps stop at the first failure, except those marked `always`, which only tidy up."""
        result: StepResult = {"ok": True}
        steps = self.spec["steps"]
        if os.path.exists(self.path(layout.TRIP)):  # an earlier runner got that far
            steps = steps[["trip" in step for step in steps].index(True) :]
        if os.path.exists(self.path(layout.STOP)):  # it was called off before it could be signalled
            self._stop()
        for step in steps:
            self._tidying = step.get("always", False)
            if self._tidying:
                self.deadline = self.clock.now() + 120
                self.run_step(step)
            elif result["ok"] and not self.finished:
                result = self.run_step(step)
        ended = {"flaked": self.flaked, **result, **self.of_agent}
        ended |= {"ended": time.time(), "clean": self.adopts_orphans}
        while True:
            try:
                inbox.put(self.path(layout.RESULT), ended)
                return
            except OSError:
                if not os.path.isdir(self.folder):
                    return
                time.sleep(2)  # the disk is full, and this result has been paid for

    def run_step(self, step: Step) -> StepResult:
        self.log.tail.clear()
        if "trip" in step:
            from muster.runs.machines.envoy import Envoy

            result, self.of_agent = Envoy(self, step).see_through()
            self.deadline = self.clock.now() + self.spec["run_time"]
            return result
        if not step.get("prompted"):
            return self.run_command(step)
        liaison = Liaison(self.folder, self.log, step)
        while True:
            result = self.run_program(step, liaison)
            told = (result["ok"] or result["cause"] == _TOLD) and inbox.messages(self.folder)
            if self.stopped or not (told or liaison.can_start_otherwise):
                break
            self.deadline = self.clock.now() + self.spec["run_time"]
        liaison.requests.waiting.clear()
        liaison.publish()
        inbox.remove_bell(self.folder)
        self.of_agent = liaison.facts() | {"refused": liaison.refused[:_MOST_REFUSALS]}
        return result

    def run_command(self, step: Step) -> StepResult:
        result, failures = self.run_program(step, None), list[str]()
        retries = step.get("retries", 0)
        while not (result["ok"] or self.stopped) and len(failures) < retries:
            failures.append(result["tail"])
            self.log.add("notice", f"trying again ({len(failures)} of {retries})")
            self.deadline = self.clock.now() + self.spec["run_time"]
            result = self.run_program(step, None)
        self.flaked += failures if result["ok"] else []
        cut_short = self.stopped or self.clock.now() >= self.deadline
        if "for_the_agent" in step and not (result["ok"] or cut_short):
            output = "".join(f"    {line}\n" for line in result["tail"].split("\n"))
            add_to_prompts(self.folder, f"{step['for_the_agent']}\n\n{output}")
            return {"ok": True}
        return result

    def run_program(self, step: Step, liaison: Liaison | None) -> StepResult:
        talk, launch = Conversation(), Launch(step["argv"])
        exit_code, cut_short = None, "stopped"
        try:
            if not self.stopped:
                if liaison:
                    launch, talk = liaison.next_start(), liaison.talk
                child = self.start(step, launch, liaison)
                cut_short = self.attend(child, talk, step, liaison)
                exit_code = child.process.returncode
                if step.get("own") and exit_code == layout.NOTHING_LEFT:
                    exit_code, self.finished = 0, True
        except (OSError, subprocess.SubprocessError) as error:
            cut_short = _launch_failure([*launch.argv, step["name"]][0], step["cwd"], error)
        outcome = Outcome(False) if exit_code is None else talk.finish(exit_code)
        if cut_short:
            talk.misfire = None
        fault: str | None = outcome.fault
        if cut_short.startswith(_SPENT) and outcome.ok and talk.succeeded:
            cut_short = ""  # the reply that reached the limit was its last
        elif cut_short.startswith(_SPENT):
            fault = fault or "budget"
        ok = outcome.ok and not cut_short
        cause = "" if ok else (outcome.fault and outcome.cause) or cut_short or outcome.cause
        if step.get("failure") and not ok:
            cause = f"{step['failure']}: {cause}"
        elif step.get("own") and exit_code == 1 and not cut_short:
            cause = as_cause(outcome.message) or cause
        is_news = not outcome.fault or cause not in self.log.tail
        if is_news and (cut_short or (cause and not step.get("own"))):
            self.log.add("notice", cause)
        self.log.flush()
        message = talk.answer(outcome) if step.get("judges") else outcome.message[-_TAIL_SIZE:]
        return {
            "ok": ok,
            "step": step["name"],
            "exit_code": exit_code,
            "stopped": self.stopped,
            "message": message,
            "cause": cause,
            "tail": "\n".join(self.log.tail)[-_TAIL_SIZE:],
            "fault": fault,
            "resets_at": outcome.resets_at,
        }

    def start(self, step: Step, launch: Launch, liaison: Liaison | None) -> Child:
        if step.get("announce"):
            self.log.add("tool", step["announce"])
            self.log.tail.clear()
            self.log.flush()
        env = launch.prepare(self.folder, self.withheld if step.get("own") else step.get("env", {}))
        stdin = (None if liaison.talk.two_way else liaison.prompt_file) if liaison else os.devnull
        return Child(self.folder, launch.argv, step["cwd"], env, stdin, is_agent=bool(liaison))

    def attend(self, child: Child, talk: Conversation, step: Step, liaison: Liaison | None) -> str:
        """Read its output until it exits, then end all it started. Says why if it was cut short."""
        cut_short = self.watch(child, talk, step, liaison)
        if liaison:
            liaison.requests.waiting.clear()
        if child.lives and self.interrupt(child, talk):
            self.linger(child, talk, liaison, _TO_REPORT)
        child.end(adopts_orphans=self.adopts_orphans)
        for _ in range(100):  # what the pipes still hold
            if not child.has_output:
                break
            self.pump(child, talk, None, 0)
        child.close()
        return cut_short

    def watch(self, child: Child, talk: Conversation, step: Step, liaison: Liaison | None) -> str:
        silence = step.get("silence") or float("inf")
        heard = now = self.clock.now()
        while child.lives and not talk.stalled:
            before, now = now, self.clock.now()
            if liaison:
                if liaison.requests.waiting:  # its timers stand still
                    heard, self.deadline = heard + now - before, self.deadline + now - before
                liaison.serve(now)
            if self.stopped and not step.get("shielded"):
                return "stopped"
            if talk.over:
                self.linger(child, talk, liaison, _TO_EXIT)
                return ""
            if liaison and (limit := liaison.limit_reached()):
                if not talk.two_way and (talk.succeeded or not talk.usage.known()):
                    self.linger(child, talk, liaison, _TO_FINISH)  # many report just as they end
                return f"{_SPENT}{limit}" if child.lives else ""
            if liaison and liaison.requests.in_vain:
                return "kept asking for what was denied, with nobody there to answer"
            if liaison and liaison.has_untold and not talk.is_in_a_tool:
                return _TOLD
            if now >= self.deadline:
                return f"ran longer than limits.run_time ({span(self.spec['run_time'])})"
            if now < heard + silence:
                wait = min(self.deadline - now, heard + silence - now, self.clock.tick)
                if self.pump(child, talk, liaison, wait):
                    heard = self.clock.now()
            elif (edited := self.last_edit(step["cwd"], now - silence / 2)) > now - silence:
                heard = edited
            else:
                return f"silent for longer than limits.silence ({span(silence)})"
        return ""

    def interrupt(self, child: Child, talk: Conversation) -> bool:
        """A program that is killed outright never says what it has spent."""
        if talk.over:
            return False
        if talk.interrupt():
            return True
        if talk.stop_signal:
            child.signal(talk.stop_signal)
        return bool(talk.stop_signal)

    def linger(
        self, child: Child, talk: Conversation, liaison: Liaison | None, seconds: float
    ) -> None:
        end = self.clock.now() + seconds
        while child.lives and (left := end - self.clock.now()) > 0:
            self.pump(child, talk, liaison, min(left, self.clock.tick))
            if liaison:
                liaison.publish()

    def pump(
        self, child: Child, talk: Conversation, liaison: Liaison | None, timeout: float
    ) -> bool:
        """True if anything was heard that counts as progress."""
        child.send(talk.outgoing, last=talk.over)
        talk.outgoing.clear()
        self.log.flush()
        progress = False
        for stream, line in child.listen(timeout, [self.wake, *(liaison.bells if liaison else ())]):
            events = [] if line is None else talk.feed(line, stream)  # None: a row of dots, say
            progress |= not events or any(event.progress for event in events)
            for event in events:
                if event.text or event.progress:
                    self.log.add(event.kind, event.text)
        self.log.flush()
        return progress

    def last_edit(self, folder: str, recent_enough: float) -> float:
        """When a file in the workdir last changed: a quiet agent that edits has not hung."""
        ignored, newest, budget = self.spec["ignored"], float("-inf"), 100_000
        for parent, folders, files in os.walk(folder):
            self.clock.now()  # a long walk is no pause
            folders[:] = [n for n in folders if n != ".git" and f"{parent}/{n}" not in ignored]
            for path in (f"{parent}/{name}" for name in files):
                try:
                    edited = self.clock.at(os.lstat(path).st_mtime)
                except OSError:
                    continue
                if edited is not None and path not in ignored:
                    newest = max(newest, edited)
            budget -= len(files)
            if newest > recent_enough or budget < 0:
                break
        return newest


def _tick(spec: Spec) -> float:
    """A pause counts as two ticks at most, which must be a small part of any limit."""
    limits = [spec["run_time"], *(step.get("silence") for step in spec["steps"])]
    return min(1, max(0.05, min(filter(None, limits)) / 20))


def _launch_failure(program: str, cwd: str, error: Exception) -> str:
    if not os.path.isdir(cwd):
        return f"cannot start {program}: the workdir {cwd} is not a folder"
    if isinstance(error, FileNotFoundError):
        return f"cannot start {program}: program not found"
    return f"cannot start {program}: {getattr(error, 'strerror', None) or error}"


def main(folder: str) -> None:
    if os.path.exists(os.path.join(folder, layout.TRIP)) and inbox.read(
        f"{folder}/{layout.RESULT}"
    ):
        return  # a worker and a command have both taken it up again
    runner = Runner(folder)
    with open(runner.path(layout.RUNNER), "w") as file:
        file.write(str(os.getpid()))
    runner.run()
    os._exit(0)  # the worker is waiting for the lock, not for Python's clean-up


if __name__ == "__main__":
    main(sys.argv[1])
