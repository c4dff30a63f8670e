"""The ways in which steps on another machine end, each as a runner's result."""

from __future__ import annotations

from muster.runs.machines import reports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from muster.runs.machines.state import TripState
    from muster.runs.spec import StepResult, Trip


class Ending:
    def __init__(self, state: TripState, result: StepResult, notice: str | None = None) -> None:
        self.result = result
        self.facts = reports.facts(state.live)
        self.notice = result.get("cause", "") if notice is None else notice  # for the log
        self.whole = False  # home has all the work, so the node need keep nothing


def unstarted(state: TripState, cause: str = "stopped before it began") -> Ending:
    return Ending(state, {"ok": False, "fault": "unstarted", "cause": cause})


def failed(state: TripState, cause: str) -> Ending:
    return Ending(state, {"ok": False, "cause": reports.cause(cause)})


def lost(state: TripState, cause: str) -> Ending:
    return Ending(state, {"ok": False, "fault": "lost", "cause": reports.cause(cause)})


def unreachable(state: TripState, cause: str) -> Ending:
    result: StepResult = {"ok": False, "fault": "unstarted", "unreachable": True, "cause": cause}
    return Ending(state, result, f"{state.machine} cannot take it: {cause}")


def reported(state: TripState, trip: Trip, said: Any, *, stopping: bool, refusal: str) -> Ending:
    """The node has said that it is over. `refusal` is why home did not take its last parcel."""
    if "unstarted" in said:
        where = "" if state.where == state.machine else f"on {state.where}, "
        cause = where + reports.cause(said["unstarted"])
        if said.get("unreachable"):
            return unreachable(state, cause)
        return unstarted(state) if stopping else unstarted(state, cause)
    ending = Ending(state, reports.result(said, trip), notice="")
    if "usage" in said:
        ending.facts = reports.facts(said)
    ending.facts |= reports.lists(said)
    result, kept = ending.result, f"kept in {reports.cause(said.get('kept', ''))} on {state.where}"
    if "lost" in said or (result["stopped"] and not (stopping or refusal or result["ok"])):
        cause = reports.cause(f"lost on {state.where}: {said.get('lost', 'it was ended there')}")
        result |= {"ok": False, "fault": "lost", "cause": cause, "exit_code": None}
        ending.notice = cause
    unfit = refusal or reports.cause(said.get("unfit", ""))
    stays = refusal or reports.cause(said.get("stays", ""))
    if unfit:
        result["unfit"] = True
        if result["ok"] or refusal:
            result |= {"ok": False, "cause": reports.cause(f"its work cannot come home: {unfit}")}
    ending.whole = not stays and "kept" in said
    left = [reports.cause(said.get("dropped", "")), stays and f"{stays}, so its clone is {kept}"]
    ending.facts["left"] = "; ".join(filter(None, left))
    ending.notice = "\n".join(filter(None, [ending.notice, ending.facts["left"] or unfit]))
    return ending
