"""One run: a small process that outlives the worker, runs its steps and records the result.

It inherits the run's lock and holds it until it exits. One of these lives for every busy agent,
and its start is part of every hand-off, so it imports as little as it can.
"""

from __future__ import annotations

import json
import os
import select
import signal
import subprocess
import sys
import time

from muster.agents.events import Outcome, Parser, Usage, as_cause
from muster.agents.presets import parser_for
from muster.model.text import span
from muster.runs import birth
from muster.runs.awake import AwakeClock
from muster.runs.run_log import RunLog
from muster.store import run_layout as layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from muster.runs.spec import Spec, Step, StepResult

_LONGEST_LINE = 2**20
_TAIL_SIZE = 6000
_PR_SET_CHILD_SUBREAPER = 36


class Runner:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.stopped = self.finished = False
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
        self.log = RunLog(folder, self.spec["log_size"])
        self.adopts_orphans = _adopt_orphans()
        self.clock = AwakeClock(_tick(self.spec))
        self.deadline = self.clock.now() + self.spec["run_time"]
        self.usage: dict[str, object] = {}

    def _stop(self, *_: object) -> None:
        self.stopped = True

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def run(self) -> None:
        """Steps stop at the first failure, except those marked `always`, which only tidy up."""
        result: StepResult = {"ok": True}
        for step in self.spec["steps"]:
            if step.get("always"):
                self.stopped, self.deadline = False, self.clock.now() + 120
                self.run_step(step)
            elif result["ok"] and not self.finished:
                result = self.run_step(step)
        ended = {**result, "ended": time.time(), "usage": self.usage, "clean": self.adopts_orphans}
        while True:
            try:
                return self.save(layout.RESULT, ended)
            except OSError:
                if not os.path.isdir(self.folder):
                    return None
                time.sleep(2)  # the disk is full, and this result has been paid for

    def save(self, name: str, value: object) -> None:
        with open(self.path(f"{name}.tmp"), "wb") as file:
            file.write(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        os.replace(self.path(f"{name}.tmp"), self.path(name))

    def run_step(self, step: Step) -> StepResult:
        self.log.tail.clear()
        parser = parser_for(step.get("preset"), self.folder)
        exit_code, cut_short = None, "stopped"
        try:
            if not self.stopped:
                child = self.launch(step)
                cut_short = self.attend(child, parser, step) or ""
                exit_code = child.returncode
                if step.get("own") and exit_code == layout.NOTHING_LEFT:
                    exit_code, self.finished = 0, True
        except (OSError, subprocess.SubprocessError) as error:
            cut_short = _launch_failure(step, error)
        outcome = Outcome(False) if exit_code is None else parser.finish(exit_code)
        self.note_usage(parser.usage)
        ok = outcome.ok and not cut_short
        cause = "" if ok else (outcome.fault and outcome.cause) or cut_short or outcome.cause
        if step.get("failure") and not ok:
            cause = f"{step['failure']}: {cause}"
        elif step.get("own") and exit_code == 1 and not cut_short:
            cause = as_cause(outcome.message) or cause
        if cut_short or (cause and not step.get("own")):
            self.log.add("notice", cause)
        self.log.flush()
        return {
            "ok": ok,
            "step": step["name"],
            "exit_code": exit_code,
            "stopped": self.stopped,
            "message": parser.answer(outcome)
            if step.get("judges")
            else outcome.message[-_TAIL_SIZE:],
            "cause": cause,
            "tail": "\n".join(self.log.tail)[-_TAIL_SIZE:],
            "fault": outcome.fault,
            "resets_at": outcome.resets_at,
        }

    def launch(self, step: Step) -> subprocess.Popen[bytes]:
        def introduce() -> None:
            # The child does this itself, while it still shares the run's lock. So whenever the
            # lock is free, the worker can find it.
            os.setpgid(0, 0)
            if (boot := birth.boot()) and (ticks := birth.ticks(os.getpid())):
                with open(self.path(birth.FILE), "w") as file:
                    file.write(f"{boot} {ticks}")
            with open(self.path(layout.CHILD), "w") as file:
                file.write(f"{os.getpid()} {os.getsid(0)} {time.time()}")

        env = os.environ | step.get("env", {})
        env = {name: value for name, value in env.items() if name not in step.get("unset", ())}
        if step.get("announce"):
            self.log.add("tool", step["announce"])
            self.log.tail.clear()
            self.log.flush()
        with open(self.path(layout.PROMPT) if step.get("prompted") else os.devnull, "rb") as stdin:
            return subprocess.Popen(
                step["argv"],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if step.get("prompted") else subprocess.STDOUT,
                cwd=step["cwd"],
                env=env | {"PWD": step["cwd"]},
                preexec_fn=introduce,
            )

    def attend(self, child: subprocess.Popen[bytes], parser: Parser, step: Step) -> str | None:
        """Read its output until it exits, then end all it started. Says why if it was cut short."""
        pipes = {"out": child.stdout, "err": child.stderr}
        streams = {pipe.fileno(): _Stream(name) for name, pipe in pipes.items() if pipe}
        silence = step.get("silence") or float("inf")
        heard, cut_short = self.clock.now(), None
        while child.poll() is None and not (cut_short or parser.stalled):
            now = self.clock.now()
            if self.stopped and not step.get("shielded"):
                cut_short = "stopped"
            elif now >= self.deadline:
                cut_short = f"ran longer than limits.run_time ({span(self.spec['run_time'])})"
            elif now < heard + silence:
                wait = min(self.deadline - now, heard + silence - now, self.clock.tick)
                if self.pump(streams, parser, wait):
                    heard = self.clock.now()
            elif (edited := self.last_edit(step["cwd"], now - silence / 2)) > now - silence:
                heard = edited
            else:
                cut_short = f"silent for longer than limits.silence ({span(silence)})"
        self.end_processes(child)
        for _ in range(100):  # what the pipes still hold
            if not streams or not select.select(list(streams), [], [], 0)[0]:
                break
            self.pump(streams, parser, 0)
        for pipe in filter(None, pipes.values()):
            pipe.close()
        return cut_short

    def pump(self, streams: dict[int, _Stream], parser: Parser, timeout: float) -> bool:
        """True if anything was heard that counts as progress."""
        progress = False
        for descriptor in select.select([self.wake, *streams], [], [], timeout)[0]:
            data = os.read(descriptor, 2**16)
            if descriptor == self.wake:
                continue
            stream = streams[descriptor] if data else streams.pop(descriptor)
            lines = stream.lines(data)
            progress |= bool(data) and not lines  # a row of dots, say
            for line in lines:
                events = parser.feed(line, stream.name)
                progress |= not events or any(event.progress for event in events)
                for event in events:
                    self.log.add(event.kind, event.text)
        self.log.flush()
        self.note_usage(parser.usage)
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

    def note_usage(self, usage: Usage) -> None:
        known = {name: getattr(usage, name) for name in usage.__slots__}
        known = {name: value for name, value in known.items() if value is not None}
        if known and known != self.usage:
            self.usage = known
            try:
                self.save(layout.USAGE, known)
            except OSError:
                return

    def end_processes(self, child: subprocess.Popen[bytes]) -> None:
        if child.poll() is not None and self.adopts_orphans and not _has_children():
            return
        from muster.runs import processes

        processes.end_all(lambda: processes.descendants() + processes.of_run(self.folder))
        child.wait()
        _has_children()


class _Stream:
    def __init__(self, name: str) -> None:
        self.name = name
        self.partial = b""

    def lines(self, data: bytes) -> list[str]:
        """Whole lines, each cut to a limit. No data is the end, which completes the last."""
        if not data:
            whole = [self.partial] if self.partial else []
        else:
            first, *rest = data.split(b"\n")
            *whole, self.partial = [(self.partial + first)[:_LONGEST_LINE], *rest]
        return [line.decode(errors="replace").removesuffix("\r") for line in whole]


def _adopt_orphans() -> bool:
    """On Linux, even a process that detaches itself stays this runner's descendant."""
    if sys.platform != "linux":
        return False
    import ctypes

    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _tick(spec: Spec) -> float:
    """A pause counts as two ticks at most, which must be a small part of any limit."""
    limits = [spec["run_time"], *(step.get("silence") for step in spec["steps"])]
    return min(1, max(0.05, min(filter(None, limits)) / 20))


def _launch_failure(step: Step, error: Exception) -> str:
    program = step["argv"][0]
    if not os.path.isdir(step["cwd"]):
        return f"cannot start {program}: the workdir {step['cwd']} is not a folder"
    if isinstance(error, FileNotFoundError):
        return f"cannot start {program}: program not found"
    return f"cannot start {program}: {getattr(error, 'strerror', None) or error}"


def main(folder: str) -> None:
    runner = Runner(folder)
    with open(runner.path(layout.RUNNER), "w") as file:
        file.write(str(os.getpid()))
    runner.run()
    os._exit(0)  # the worker is waiting for the lock, not for Python's clean-up


if __name__ == "__main__":
    main(sys.argv[1])
