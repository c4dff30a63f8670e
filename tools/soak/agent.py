"""The launched agents, the reviewer and the gate: `python -m soak.agent ROLE SEED`.

Thousands of these start, so it imports little.
"""

import fcntl
import os
import random
import signal
import sys
import time

from soak import journal

NEEDS = "Needs:"  # the line of a task's body that repeats its dependencies
DOOMED = "This one always crashes."
CALM = "calm"  # once this file exists, agents behave


class Run:
    """One turn at a task, by a launched agent or a pulling one."""

    def __init__(self, folder: str, task: str, name: str) -> None:
        self.folder, self.task, self.name = folder, task, name

    def record(self, kind: str, detail: str = "") -> None:
        journal.record(self.folder, kind, self.task, self.name, detail)

    def take_lock(self) -> int:
        """The kernel keeps this lock until the last process that inherited it is gone."""
        path = os.path.join(self.folder, "locks", self.task)
        lock = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.record("overlap")
        return lock

    def look_at_dependencies(self, text: str, workdir: str) -> None:
        line = next(line for line in text.splitlines() if line.startswith(NEEDS))
        for parent in line.split()[1:]:
            self.record("needs", parent)
            delivered = os.path.exists(os.path.join(workdir, output_of(parent)))
            if not (delivered and self._says_done(parent)):
                self.record("unmet", parent)

    def _says_done(self, task: str) -> bool:
        for name in ("active", "completed"):  # the way that a finished file moves
            folder = os.path.join(self.folder, "project", "board", name)
            for file_name in os.listdir(folder):
                if file_name.partition("-")[0].lstrip("0") == task:
                    try:
                        with open(os.path.join(folder, file_name)) as file:
                            return "\nstatus: done\n" in file.read()
                    except FileNotFoundError:
                        break
        return False

    def deliver(self, workdir: str) -> None:
        with open(os.path.join(workdir, output_of(self.task)), "w") as file:
            file.write(f"{self.name}\n")
        self.record("offer")


def output_of(task: str) -> str:
    return f"output-{task}.txt"


def muster(*arguments: str) -> bool:
    return os.spawnvp(os.P_WAIT, "muster", ["muster", *arguments]) == 0


def leave_a_child(dice: random.Random) -> None:
    detached, stubborn = dice.random() < 0.5, dice.random() < 0.2
    if os.fork() == 0:
        if detached:
            os.setsid()
        if stubborn:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(3600)
        os._exit(0)


def crash(dice: random.Random) -> None:
    if dice.random() < 0.5:
        os.kill(os.getpid(), signal.SIGKILL)
    sys.exit("something broke")


def hang(dice: random.Random) -> None:
    leave_a_child(dice)
    time.sleep(3600)


def flood(dice: random.Random) -> None:
    lines = b"\x1b[31mnoise \xff\xfe [bold]\x07\n" * 5000
    sys.stdout.buffer.write(lines if dice.random() < 0.7 else b"x" * 5 * 2**20 + b"\n")
    sys.stdout.buffer.flush()


MISDEEDS = {crash: 0.06, hang: 0.015, flood: 0.03, leave_a_child: 0.03}


def work(run: Run, dice: random.Random, prompt: str) -> None:
    time.sleep(dice.uniform(0, 0.2))
    if dice.random() < 0.02 and muster("note", run.task, f"<{run.name}>"):
        run.record("noted", f"<{run.name}>")
    run.deliver(os.getcwd())
    if dice.random() < 0.02 and not muster("submit", run.task):
        sys.exit(1)
    print("finished")
    run.record("finish")


def review(run: Run, dice: random.Random, prompt: str) -> None:
    rejects = dice.random() < 0.08
    run.record("reject" if rejects else "approve")
    verdict = ("reject", run.task, "try again") if rejects else ("approve", run.task)
    # The command is refused while git has put an older copy in the place of the task's file.
    if not (dice.random() < 0.03 and muster(*verdict)):
        print("REJECT: try again" if rejects else "APPROVE")


def gate(run: Run, dice: random.Random, prompt: str) -> None:
    if dice.random() < 0.04:
        run.record("red")
        sys.exit("1 failed")


def chatter(dice: random.Random) -> None:
    """For the cockpit's panes: seconds of lines that never repeat, with a flood now and then."""
    for _ in range(dice.randint(30, 300)):
        for _ in range(dice.randint(1, 5)):
            print(f"\x1b[32medit\x1b[0m 日本語 [b] {dice.randbytes(dice.randint(4, 120)).hex()}")
        if dice.random() < 0.002:
            flood(dice)
        time.sleep(0.1)


def begin(run: Run, role: str, seed: str) -> random.Random:
    run.record("start", role)
    lock = run.take_lock()
    os.write(lock, b".")
    return random.Random(f"{seed} {run.task} {os.fstat(lock).st_size}")  # by the task's nth run


def misbehave(run: Run, dice: random.Random) -> None:
    if not os.path.exists(os.path.join(run.folder, CALM)):
        for misdeed, chance in MISDEEDS.items():
            if dice.random() < chance:
                run.record("misdeed", misdeed.__name__)
                misdeed(dice)


def main(role: str, seed: str) -> None:
    folder, task = os.environ[journal.FOLDER_VARIABLE], os.environ["MUSTER_TASK"]
    run, prompt = Run(folder, task, os.environ["MUSTER_RUN"]), sys.stdin.read()
    noisy, role = role == "noisy", role.replace("noisy", "work")
    dice = begin(run, role, seed)
    if role == "work":
        run.look_at_dependencies(prompt, os.getcwd())
        if DOOMED in prompt:
            crash(dice)
    if noisy:
        chatter(dice)
    if role != "gate":
        misbehave(run, dice)
    {"work": work, "review": review, "gate": gate}[role](run, dice, prompt)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
