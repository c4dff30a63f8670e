"""Finding and ending the processes of a run, and no others.

A runner of release 1 may import this after an upgrade, with its own `run_layout`, `model.text` and
`agents.events` already loaded. Use no name from those that release 1 lacks.
"""

import math
import os
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress

import psutil

from muster.runs import birth
from muster.store import run_layout as layout

GRACE = 3.0  # between asking and killing
_MOST_ROUNDS = 100  # on a machine that forks without pause


def of_run(folder: str) -> list[psutil.Process]:
    """What a dead runner left: its step's process group, and all that carries the run's mark.

    A group's number alone proves nothing, since it may have been reused. Its members' start times
    must fit as well, or one of them must carry the mark.
    """
    group, session, started = _recorded_child(folder)
    born, mark = _recorded_birth(folder), os.path.basename(folder)
    ours: list[psutil.Process] = []
    members: list[psutil.Process] = []
    for process in _everyone():
        with suppress(psutil.Error, OSError):
            if process.pid == os.getpid() or process.status() == psutil.STATUS_ZOMBIE:
                continue
            in_group = (os.getpgid(process.pid), os.getsid(process.pid)) == (group, session)
            if in_group:
                members.append(process)
            fits = in_group and _start_fits(process, process.pid == group, started, born)
            if fits or process.environ().get(layout.RUN_VARIABLE) == mark:
                ours.append(process)
    if not set(ours).isdisjoint(members):
        ours += members
    return _with_descendants(ours)


def _with_descendants(found: list[psutil.Process]) -> list[psutil.Process]:
    """But never this process. psutil's `children` would read all processes again for each."""
    below = _below(found, _everyone()) if found else []
    return [process for process in {*found, *below} if process.pid != os.getpid()]


def _below(
    tops: Collection[psutil.Process], among: Iterable[psutil.Process]
) -> list[psutil.Process]:
    """Their children, then those children's, and so on."""
    children = defaultdict[int, list[psutil.Process]](list)
    for process in among:
        with suppress(psutil.Error):
            children[process.ppid()].append(process)
    found = list(tops)
    for process in found:
        found += children.pop(process.pid, [])
    return found[len(tops) :]


def _start_fits(
    process: psutil.Process, leads: bool, started: float, born: tuple[str, int] | None
) -> bool:
    """A group's leader started when the step did, and its other members no earlier."""
    if born is None:  # not Linux, or a runner of release 1
        later = process.create_time() - started
        return started > psutil.boot_time() and later > -2 and (not leads or later < 2)
    boot, first = born
    ticks = birth.ticks(process.pid) or -1
    return boot == birth.boot() and (ticks == first if leads else ticks >= first)


def strays(board: str, open_runs: Collection[str]) -> list[psutil.Process]:
    """Processes of this board's runs that no record knows, as after `git clean -x`."""
    found = []
    for process in _everyone():
        with suppress(psutil.Error, OSError):
            env = process.environ()
            run_id = env.get(layout.RUN_VARIABLE)
            if run_id and run_id not in open_runs and env.get("MUSTER_BOARD") == board:
                found.append(process)
    return _with_descendants(found)


def boards_of(found: Collection[psutil.Process]) -> set[str]:
    """The boards that these processes were started for."""
    boards = set()
    for process in found:
        with suppress(psutil.Error, OSError, KeyError):
            boards.add(process.environ()["MUSTER_BOARD"])
    return boards


def _everyone() -> Iterator[psutil.Process]:
    """Also those born meanwhile: a parent may fork and exit before its turn comes."""
    seen: set[int] = set()
    for _ in range(_MOST_ROUNDS):
        born = [pid for pid in psutil.pids() if pid not in seen]
        if not born:
            return
        seen.update(born)
        for pid in born:
            with suppress(psutil.Error):
                yield psutil.Process(pid)


def _recorded_child(folder: str) -> tuple[int, int, float]:
    try:
        with open(os.path.join(folder, layout.CHILD)) as file:
            pid, session, started = file.read().split()
        return int(pid), int(session), float(started)
    except (OSError, ValueError):
        return -1, -1, 0


def _recorded_birth(folder: str) -> tuple[str, int] | None:
    try:
        with open(os.path.join(folder, birth.FILE)) as file:
            boot, ticks = file.read().split()
        return boot, int(ticks)
    except (OSError, ValueError):
        return None


def descendants() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def end_all(find: Callable[[], list[psutil.Process]]) -> None:
    """Ask, then kill. Looks again until none is left, since a dying process may start another.

    What a process starts once it has been asked is its way of tidying up, and has the same time.
    """
    deadline = math.inf
    known: set[psutil.Process] = set()
    while True:
        living = {process for process in known if _lives(process)}
        newcomers = set(find()) - known  # second, to see what the dead started before they died
        if not (living or newcomers):
            return
        known |= newcomers
        if time.monotonic() > deadline:
            signal_together([*living, *newcomers], signal.SIGKILL)
        else:
            signal_together(newcomers.difference(_below(living, newcomers)), signal.SIGTERM)
            deadline = min(deadline, time.monotonic() + GRACE)  # finding them took none of it
        time.sleep(0.5 if time.monotonic() > deadline + GRACE else 0.02)


def signal_together(found: Collection[psutil.Process], number: int) -> None:
    """All are paused meanwhile, or a shell that saw its child die would start its next command.

    A parent is paused first and resumed last, since one with job control sees a pause too.
    """
    everyone = set(found)
    tops = everyone.difference(_below(everyone, everyone))
    parents_first = list(dict.fromkeys([*tops, *_below(tops, everyone), *everyone]))
    try:
        _send(parents_first, signal.SIGSTOP)
        _send(parents_first, number)
    finally:
        _send(parents_first[::-1], signal.SIGCONT)


def _send(found: list[psutil.Process], number: int) -> None:
    for process in found:
        with suppress(psutil.Error):
            process.send_signal(number)


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
