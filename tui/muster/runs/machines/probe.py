"""Trying a machine without running anything of a task's there."""

import os
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from muster.model.settings import Machine
from muster.runs import wire
from muster.runs.machines import reports
from muster.runs.machines.engines import Engine, engine_for
from muster.runs.machines.link import Down, Link, check_version

if TYPE_CHECKING:
    from muster.runs.machines.nomad import Nomad

Programs = Mapping[str, tuple[str, str | None]]  # for each key: a program, and the PATH to look on
_PATIENCE = 30
_PROBE = "probe"


class Found(NamedTuple):
    node: str | None  # None where the engine itself has failed
    trouble: str = ""  # why it can take no run
    git: str | None = None
    missing: tuple[str, ...] = ()  # keys of the programs that it lacks
    kept: tuple[str, int] = ("", 0)  # a folder, and how many clones lie in it


def _engine(name: str, machine: Machine) -> Engine:
    return engine_for(name, machine.for_engine(), os.environ)


def why_unreachable(name: str, machine: Machine, board: str) -> str | None:
    """For a fleet, only whether Nomad answers: which nodes are up is its business."""
    if not machine.nomad:
        return look_at(name, machine, board, {})[0].trouble or None
    try:
        _nomad(name, machine).jobs(board)
    except Down as down:
        return str(down)
    return None


def _nomad(name: str, machine: Machine) -> "Nomad":
    return _engine(name, machine)  # type: ignore[return-value]


def sweep(
    name: str, machine: Machine, board: str, open_runs: Callable[[], Collection[str]]
) -> None:
    """Purge the jobs that no runner could. They are listed first, so none is too new to know."""
    with suppress(Down):
        from muster.runs.machines.nomad import job_id

        nomad = _nomad(name, machine)
        jobs = nomad.jobs(board)
        wanted = {job_id(board, run_id) for run_id in open_runs()} if jobs else set()
        for job, submitted in jobs.items():
            is_probe = job.startswith(job_id(board, _PROBE))
            if job not in wanted and not (is_probe and time.time() - submitted < 10 * _PATIENCE):
                nomad.purge(job)


def why_no_room(name: str, machine: Machine, board: str) -> str:
    """Why Nomad could not place a run now. It only asks."""
    assert machine.nomad
    try:
        nomad = _nomad(name, machine)
        return nomad.why_not_planned(nomad.job(board, _PROBE, machine.nomad.memory))
    except Down:
        return ""


def look_at(name: str, machine: Machine, board: str, programs: Programs) -> list[Found]:
    """One answer for each of its nodes."""
    try:
        if machine.nomad:
            return _look_at_fleet(_nomad(name, machine), board, programs)
        return [_ask(_engine(name, machine), name, name, board, programs)]
    except Down as down:
        return [Found(None, str(down))]


def _look_at_fleet(nomad: "Nomad", board: str, programs: Programs) -> list[Found]:
    """A system batch job runs once on every node that a run could be given to."""
    from muster.runs.machines.nomad import why_ended

    job = nomad.job(board, f"{_PROBE}-{os.urandom(3).hex()}", 100 * 2**20)
    job["Type"] = "sysbatch"
    for key in ("ReschedulePolicy", "Disconnect"):
        del job["TaskGroups"][0][key]
    nomad.submit(job)
    try:
        allocations = nomad.await_allocations(job["ID"], _PATIENCE)

        def look(one: Mapping[str, str]) -> Found:
            if one["ClientStatus"] != "running":
                return Found(one["NodeName"], why_ended(one))
            return _ask(nomad, one["ID"], one["NodeName"], board, programs)

        if not allocations:
            why = nomad.why_unplaced(job["ID"]) or "none is ready that has its labels and raw_exec"
            return [Found(None, f"Nomad has no node for it: {why}")]
        with ThreadPoolExecutor(16) as pool:
            return sorted(pool.map(look, allocations), key=lambda one: one.node or "")
    finally:
        nomad.purge(job["ID"])


def _ask(engine: Engine, address: str, node: str, board: str, programs: Programs) -> Found:
    link = None
    try:
        link = Link(engine.open(address), _PATIENCE)
        link.send("probe", protocol=wire.PROTOCOL, board=board, programs=programs)
        deadline = time.monotonic() + _PATIENCE
        while not (heard := link.listen(1)):
            if time.monotonic() > deadline + 1:
                raise Down("what answers there is not Muster")
        check_version(said := heard[0])
        missing = tuple(key for key in programs if key in said["missing"])
        kept = reports.cause(said["kept"][0]), int(reports.number(said["kept"][1], 1e9))
        git = said["git"] and reports.cause(said["git"])
        return Found(node, reports.cause(said["trouble"]), git, missing, kept)
    except Down as down:
        return Found(node, str(down))
    except (OSError, ValueError, LookupError, TypeError) as error:
        return Found(node, f"it sent what Muster cannot take ({reports.cause(str(error))})")
    finally:
        if link:
            link.close()
