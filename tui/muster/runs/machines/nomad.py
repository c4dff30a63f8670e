"""A run as a Nomad batch job. The job only waits: all that it is to do comes over the channel."""

from __future__ import annotations

import time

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
_PINNED = "${node.unique.name}"


def job_id(board: str, run_id: str = "") -> str:
    plain = "".join(one if one.isascii() and one.isalnum() else "-" for one in run_id)
    return f"muster-{board}-{plain}"


class Nomad(Engine):
    starts_keeper = True

    def __init__(self, name: str, machine: Mapping[str, Any], env: Mapping[str, str]) -> None:
        super().__init__(name, machine)
        self.api = Api(env)
        self._submitted = self._pinned = False

    def place(self, trip: Trip) -> tuple[str, str]:
        name = job_id(trip["board"], trip["run"])
        if not self._submitted:
            self._submit(trip, trip["prefers"])
        allocations = self.api.call("GET", f"job/{name}/allocations")
        for one in allocations:
            if one["ClientStatus"] == "running":
                return one["ID"], one["NodeName"]
        if any(one["ClientStatus"] == "pending" for one in allocations):
            raise Unplaced("")
        if allocations:
            self._submitted = False
            self.release(trip)
            raise Down(f"on {allocations[0]['NodeName']}, {why_ended(allocations[0])}")
        why = self.why_unplaced(name)
        if why and self._pinned:
            self._submit(trip, None)
            raise Unplaced("")
        raise Unplaced(why)

    def _submit(self, trip: Trip, node: str | None) -> None:
        """Pinned at first, as Nomad would let a fuller node outweigh an affinity."""
        job = self.job(trip["board"], trip["run"], trip["memory"])
        job["Constraints"] += [{"LTarget": _PINNED, "Operand": "=", "RTarget": node}] * bool(node)
        if self._pinned:
            self.purge(job["ID"])
        self.submit(job)
        self._submitted, self._pinned = True, bool(node)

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
        metrics = max(failed, key=lambda one: one["ModifyIndex"])["FailedTGAllocs"][TASK]
        found = [
            f"{what} {verb} {number} node{'s' * (number != 1)}"
            for key, verb in (
                ("DimensionExhausted", "exhausted on"),
                ("ConstraintFiltered", "filtered"),
                ("ClassFiltered", "filtered"),
            )
            for what, number in (metrics.get(key) or {}).items()
        ]
        found += (f"quota {one}" for one in metrics.get("QuotaExhausted") or ())
        return ", ".join(found) or "no nodes were eligible for evaluation"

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
