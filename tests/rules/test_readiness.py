import pytest

from boards import NOW, REVIEWER, handed_in, ran, record, running, state, task
from muster.model.board import AccountPause, Column, Control, DialectTraits, WorkerState
from muster.model.reasons import Reason
from muster.model.record import Lease, RunKind, RunOutcome, Usage
from muster.model.settings import AgentSettings
from muster.rules.readiness import why_not_start


def why(s):
    return why_not_start(s, s.board.get("1"))


def paused(kind, until=None):
    return Control(accounts={"eng": AccountPause(kind=kind, cause="no", since=NOW, until=until)})


SPENT = {2: record(runs=(ran(NOW, usage=Usage(input=900, output=100, cost=20)),))}
BUSY = {2: record(run=running(agent="other"))}
ONE_AT_A_TIME = DialectTraits(columns=(Column("in-progress", "Doing", "in-progress", 1),))
STATES = {
    Reason.PROBLEM: state(task(1, problems=("1.md:2: bad",))),
    Reason.SHELVED: state(task(1, shelved="a draft")),
    Reason.HELD: state(task(1, hold="wait")),
    Reason.STATUS: state(task(1, "backlog"), dispatch_from=("todo",)),
    Reason.CYCLE: state(task(1, after=[2]), task(2, after=[1])),
    Reason.BAD_DEPENDENCY: state(task(1, after=[9])),
    Reason.DEPENDENCY: state(task(1, after=[2]), task(2)),
    Reason.UNBLOCKING: state(task(1, "blocked", blocked_by=("2",)), task(2, "done")),
    Reason.CLAIMED: state(task(1, claimed_by="aria")),
    Reason.STOPPING: state(task(1), records={1: record(run=running(stop_at=NOW))}),
    Reason.SCHEDULED: state(task(1, scheduled_for=NOW + 1)),
    Reason.RETRY: state(task(1), records={1: record(retry_at=NOW + 1)}),
    Reason.LAUNCHES: state(task(1), records={1: record(launches=12)}),
    Reason.LAUNCHES_PER_HOUR: state(task(1), records={1: record(runs=(ran(NOW),) * 30)}),
    Reason.RESERVED: state(task(1), records={1: record(reserved=Lease("aria", NOW))}),
    Reason.NO_AGENT: state(task(1), agents={"qa": REVIEWER}),
    Reason.AGENT_BUSY: state(task(1), records={2: record(run=running())}),
    Reason.AGENT_PAUSED: state(task(1), control=Control(paused_agents=("eng",))),
    Reason.LOGIN: state(task(1), control=paused(RunOutcome.LOGIN)),
    Reason.USAGE_LIMIT: state(task(1), control=paused(RunOutcome.LIMIT, NOW + 1)),
    Reason.OUTAGE: state(task(1), control=paused(RunOutcome.OUTAGE, NOW + 1)),
    Reason.TAKEN: state(task(1), records={1: record(run=running(RunKind.TAKE))}),
    Reason.TASK_COST: state(task(1), records={1: SPENT[2]}, limits={"task_cost": 20}),
    Reason.PAUSED: state(task(1), control=Control(paused=True)),
    Reason.AWAITING_REVIEW: state(
        task(1), task(2, "review"), records={2: handed_in()}, limits={"awaiting_review": 1}
    ),
    Reason.WORKSPACE: state(task(1), task(2, "in-progress"), records=BUSY, gate="true"),
    Reason.WIP_LIMIT: state(task(1), task(2, "in-progress"), traits=ONE_AT_A_TIME),
    Reason.RUNNING: state(task(1), records=BUSY, limits={"running": 1}),
    Reason.FREE_MEMORY: state(task(1), worker=WorkerState(low_memory=True)),
    Reason.DISK_FULL: state(task(1), worker=WorkerState(disk_full=True)),
    Reason.DAILY_COST: state(task(1), records=SPENT),
    Reason.DAILY_TOKENS: state(
        task(1), records=SPENT, limits={"daily_cost": None, "daily_tokens": 1000}
    ),
}


@pytest.mark.parametrize("reason", STATES)
def test_each_obstacle_has_its_reason(reason):
    assert why(STATES[reason]).code == reason


@pytest.mark.parametrize(
    "s",
    [
        state(task(1)),
        state(task(1, "backlog")),
        state(task(1, after=[2]), task(2, "done")),
        state(task(1, scheduled_for=NOW)),
        state(task(1), records={1: record(retry_at=NOW, launches=11)}),
        state(task(1), control=paused(RunOutcome.LIMIT, NOW)),
        state(task(1), records=SPENT, now=NOW + 86400),
    ],
)
def test_just_short_of_an_obstacle_a_task_may_start(s):
    assert why(s) is None


@pytest.mark.parametrize("reason", [Reason.LAUNCHES, Reason.LAUNCHES_PER_HOUR, Reason.DISK_FULL])
def test_limits_on_launching_do_not_stop_an_agent_that_pulls(reason):
    board = STATES[reason].board
    agents = {"aria": AgentSettings()}
    assert why(state(task(1), records=board.records, worker=board.worker, agents=agents)) is None


def test_a_clock_set_back_does_not_lengthen_a_retry_delay():
    failed = {1: record(retry_at=NOW + 30, runs=(ran(NOW, outcome=RunOutcome.FAILED),))}
    assert why(state(task(1), records=failed)).text == "retry in 30s"
    assert why(state(task(1), records=failed, now=NOW - 86400)) is None
