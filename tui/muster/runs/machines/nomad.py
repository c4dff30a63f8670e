"""A run as a Nomad batch job. The job only waits: all that it is to do comes over the channel."""

from __future__ import annotations

import time

from muster.model.text import count
from muster.runs.machines.engines import Engine, Unplaced
from muster.runs.machines.link import Down
from muster.runs.machines.nomad_api import Api, Declined
from muster.runs.machines.nomad_exec import Exec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from muster.runs.machines.link import Channel
    from muster.runs.spec import Trip

TASK = "run"
_SECOND = 10**9
_NODE = "${node.unique.name}"


def job_id(board: str, run_id: str = "") -> str:
    plain = "".join(one if one.isascii() and one.isalnum() else "-" for one in run_id)
    return f"muster-{board}-{plain}"


class Nomad(Engine):
    starts_keeper = True

    def __init__(self, name: str, machine: Mapping[str, Any], env: Mapping[str, str]) -> None:
        super().__init__(name, machine)
        self.api = Api(env)
        self._submitted = False
        self._choosy = True  # a job's first form also has what the run would merely prefer
        self._shunned: dict[str, Down] = {}  # why each of these nodes could not start it

    def place(self, trip: Trip) -> tuple[str, str]:
        name = job_id(trip["board"], trip["run"])
        if not self._submitted:
            self._submit(trip)
        allocations = self.api.call("GET", f"job/{name}/allocations")
        for one in allocations:
            if one["ClientStatus"] == "running":
                return one["ID"], one["NodeName"]
        if any(one["ClientStatus"] == "pending" for one in allocations):
            raise Unplaced("")
        if allocations:
            self.shun(allocations[0]["NodeName"], Down(why_ended(allocations[0])))
            raise Unplaced("")
        why = self.why_unplaced(name)
        is_full = "exhausted" in why
        if why and self._choosy and _preferences(trip) and not (is_full and trip["insists"]):
            self._choosy = self._submitted = False
            raise Unplaced("")
        if why and self._shunned and not is_full:
            node, cause = next(iter(self._shunned.items()))
            raise cause if cause.is_the_runs else Down(f"on {node}, {cause}", lasting=True)
        raise Unplaced(why)

    def shun(self, node: str, cause: Down) -> bool:
        self._shunned[node], self._submitted = cause, False
        return True

    def _submit(self, trip: Trip) -> None:
        """Preferences are constraints, as Nomad would let a fuller node outweigh an affinity."""
        job = self.job(trip["board"], trip["run"], trip["memory"])
        rules = [("!=", node) for node in self._shunned]
        rules += _preferences(trip) if self._choosy else []
        job["Constraints"] += [{"LTarget": _NODE, "Operand": op, "RTarget": n} for op, n in rules]
        if self._shunned or not self._choosy:
            self.purge(job["ID"])
        self.submit(job)
        self._submitted = True

    def muster(self, *words: str) -> list[str]:
        """A task may be left with the HOME of Nomad's own user."""
        *shell, script = super().muster(*words)
        user = self.machine["nomad"]["user"]
        return [*shell, f"HOME=~{user}; export HOME; {script}" if user else script]

    def job(self, board: str, run_id: str, memory: int) -> dict[str, Any]:
        wanted = self.machine["nomad"]
        program, *arguments = self.muster("node", "keep", board, run_id)
        task = {
            "Name": TASK,
            "Driver": "raw_exec",
            "User": wanted["user"] or "",
            "Config": {"command": program, "args": arguments},
            "Resources": {"MemoryMB": memory // 2**20, "CPU": wanted["cpu"]},
            "KillTimeout": 20 * _SECOND,
            "LogConfig": {"Disabled": True, "MaxFiles": 1, "MaxFileSizeMB": 1},
        }
        group = {
            "Name": TASK,
            "Tasks": [task],
            "EphemeralDisk": {"SizeMB": 10},
            "RestartPolicy": {"Attempts": 0, "Mode": "fail"},
            "ReschedulePolicy": {"Attempts": 0, "Unlimited": False},
            # Or Nomad would end it after a break that is well within its lease.
            "Disconnect": {"LostAfter": 86400 * _SECOND, "Replace": False},
        }
        labels = wanted["meta"].items()
        return {
            "ID": job_id(board, run_id),
            "Type": "batch",
            "Datacenters": wanted["datacenters"],
            "NodePool": wanted["node_pool"] or "",
            "Constraints": [
                {"LTarget": f"${{meta.{key}}}", "Operand": "=", "RTarget": value}
                for key, value in labels
            ],
            "TaskGroups": [group],
        }

    def submit(self, job: dict[str, Any]) -> None:
        """Once, however often it is tried."""
        try:
            self.api.call("POST", "jobs", {"Job": job, "EnforceIndex": True, "JobModifyIndex": 0})
        except Declined as refusal:
            if "job already exists" not in refusal.words:
                raise

    def why_unplaced(self, name: str) -> str:
        """Empty until Nomad has tried."""
        tries = self.api.call("GET", f"job/{name}/evaluations")
        failed = [one for one in tries if one.get("FailedTGAllocs")]
        if not failed:
            return ""
        return _in_words(max(failed, key=lambda one: one["ModifyIndex"])["FailedTGAllocs"][TASK])

    def why_not_planned(self, job: dict[str, Any]) -> str:
        failed = self.api.call("POST", f"job/{job['ID']}/plan", {"Job": job})["FailedTGAllocs"]
        return _in_words(failed[TASK]) if failed else ""

    def open(self, address: str) -> Channel:
        return Exec(self.api, address, TASK, self.muster("node", "attach"))

    def release(self, trip: Trip) -> None:
        self.purge(job_id(trip["board"], trip["run"]))

    def purge(self, name: str) -> None:
        self.api.call("DELETE", f"job/{name}", purge="true")

    def jobs(self, board: str) -> dict[str, float]:
        """When each of the board's was submitted."""
        listed = self.api.call("GET", "jobs", prefix=job_id(board))
        return {one["ID"]: one["SubmitTime"] / _SECOND for one in listed}

    def await_allocations(self, name: str, patience: float) -> list[Any]:
        """Once Nomad has placed what it can, and that has started or failed."""
        deadline = time.monotonic() + patience
        while True:
            tries = self.api.call("GET", f"job/{name}/evaluations")
            allocations: list[Any] = self.api.call("GET", f"job/{name}/allocations")
            placed = any(one["Status"] != "pending" for one in tries)
            starting = any(one["ClientStatus"] == "pending" for one in allocations)
            if (placed and not starting) or time.monotonic() > deadline:
                return allocations
            time.sleep(0.2)


def _in_words(metrics: Mapping[str, Any]) -> str:
    """`place` and `rules/machines.py` tell a full fleet by "exhausted" or "quota" in this."""
    found = [
        f"{what} {verb} {count(number, 'node')}"
        for key, verb in (
            ("DimensionExhausted", "exhausted on"),
            ("ConstraintFiltered", "filtered"),
            ("ClassFiltered", "filtered"),
        )
        for what, number in (metrics.get(key) or {}).items()
    ]
    found += (f"quota {one}" for one in metrics.get("QuotaExhausted") or ())
    return ", ".join(found) or "no nodes were eligible for evaluation"


def _preferences(trip: Trip) -> list[tuple[str, str]]:
    avoided = [("!=", node) for node in trip["avoids"]]
    return avoided or ([("=", trip["prefers"])] if trip["prefers"] else [])


def why_ended(allocation: Mapping[str, Any]) -> str:
    events = (allocation.get("TaskStates") or {}).get(TASK, {}).get("Events") or []
    for event in events:
        if event["Type"] == "Terminated" and event.get("ExitCode") in (126, 127):
            return "`muster` is not found; install it there, or give its path as `muster`"
        if event["Type"] == "Terminated" and event.get("ExitCode") == 2:
            return "Muster is too old; install this version there"
        if event["Type"] in ("Terminated", "Driver Failure", "Setup Failure"):
            return f"its job ended: {event['DisplayMessage']}"
    return f"its allocation is {allocation['ClientStatus']}"
