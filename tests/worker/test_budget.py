import os
import time

import pytest
from msgspec.structs import replace

from muster.delivery import setbacks
from muster.model.record import Record, Run, RunKind, RunOutcome, Usage
from muster.operations import budget
from muster.rules import spend
from muster.rules.board_state import BoardState
from muster.store import run_layout as layout
from muster.store.runs import Result
from muster.store.transaction import transaction
from muster.worker import memory
from support import wait_for
from talker import outcomes, talker

GB = 2**30


def test_the_daily_limit_counts_runs_under_way_and_stops_them_all_with_no_worker(project):
    turn = """
        open(f"made-{task}", "w").close()
        pay(0.4)
        if task == "2":
            wait_until("go")
            pay(0.3)
        return until_cancelled()
        """
    project.settings(agents={"eng": talker(project, turn, count=2)}, limits={"daily_cost": 1})
    project.write(1)
    project.write(2)
    worker = project.start_worker()
    wait_for(lambda: project.json("status")["today"]["cost"] == 0.8)
    assert [agent["cost"] for agent in project.json("status")["agents"]] == [0.4, 0.4]
    worker.kill()
    worker.wait()
    project.signal("go")
    wait_for(lambda: len(list(project.board.glob(".muster/runs/*/result.json"))) == 2)
    project.work()
    status = project.json("status")
    assert (status["today"]["cost"], status["today"]["runs"]) == (1.1, 2)
    assert [need["kind"] for need in status["needs_you"]] == ["budget"]
    assert project.store().load().control.accounts == {}
    assert not list(project.board.glob(".muster/live/*"))
    for task in map(project.task, (1, 2)):
        assert (task["status"], task["blocked"], task["attempts"]) == ("todo", None, 0)
        assert outcomes(project, task["id"]) == [("work", "budget")]
        assert (project.root / f"made-{task['id']}").exists()


def test_what_a_run_spent_before_midnight_is_not_the_next_days(project):
    source = """
        muster("spend", task, "--cost", "8")
        trace("yesterday")
        wait_until("go")
        muster("spend", task, "--cost", "3")
        """
    agents = {"rex": {"command": project.script("rex", source)}}
    project.settings(agents=agents, limits={"daily_cost": 10})
    project.write(1)
    project.start_worker()
    wait_for(project.trace)
    with transaction(project.store(), "muster") as tx:
        task = tx.board.get("1")
        record, tx.now = tx.board.record(task), spend.midnight(tx.now) + 1
        tx.update(task, "", record=replace(record, run=replace(record.run, started=tx.now - 9)))
        budget.turn_the_day(tx)
    project.signal("go")
    wait_for(lambda: project.status(1) == "review")
    assert (project.task(1)["cost"], project.json("status")["today"]["cost"]) == (11, 3)
    assert outcomes(project) == [("work", "ok")]
    assert [day["cost"] for day in project.json("stats")["days"][-2:]] == [8, 3]


def test_a_runner_is_woken_by_what_others_spend_but_not_by_their_starting(project):
    project.settings(limits={"daily_cost": 10})

    def start(task_id, cost=None):
        with transaction(project.store(), "muster") as tx:
            task = tx.board.get(task_id)
            run = Run(f"run-{task_id}", RunKind.WORK, tx.now, "rex", usage=Usage(cost=cost))
            tx.update(task, "", record=replace(tx.board.record(task), run=run))
            budget.publish(tx)

    for number in (1, 2, 3):
        project.write(number)
    start("1")
    bell = project.board / ".muster/runs/run-1" / layout.BELL
    bell.parent.mkdir(parents=True)
    os.mkfifo(bell)
    with open(os.open(bell, os.O_RDWR | os.O_NONBLOCK), "rb", buffering=0) as rung:
        start("2")
        assert rung.read() is None
        start("3", cost=4)
        assert rung.read() == b"."


def test_task_cost_stops_a_plain_agent_that_reports_and_retry_allows_as_much_again(project):
    source = """
        muster("spend", task, "--cost", "0.6")
        trace("within")
        muster("spend", task, "--cost", "$0.6")
        wait_until("never")
        """
    agents = {"rex": {"command": project.script("rex", source)}}
    project.settings(agents=agents, limits={"task_cost": 1})
    project.write(1)
    project.work()
    assert project.task(1)["blocked"] == "cost $1.20, and limits.task_cost is $1"
    project.ok("retry", 1)
    project.work()
    assert (project.task(1)["cost"], project.trace()) == (2.4, ["within"] * 2)
    assert outcomes(project) == [("work", "budget")] * 2


def test_pulling_agents_report_and_get_nothing_once_the_day_is_spent(project):
    prices = {"input": 10, "output": 100}
    project.settings(agents={"aria": {"prices": prices}}, limits={"daily_cost": 1})
    project.write(1)
    project.write(2)
    project.ok("next", "--as", "aria")
    assert (
        project.json("spend", 1, "--input", 10_000, "--output", 2000, "--as", "aria")["cost"] == 0.3
    )
    assert project.refused("submit", 2, "--cost", 5, "--as", "aria")["code"] == "not_claimed"
    assert project.json("submit", 1, "--cost", 0.7, "--as", "aria")["cost"] == 1
    assert outcomes(project) == [("pulled", "ok")]
    for name in ("aria", "stranger"):
        assert "daily cost" in project.refused("next", "--as", name, status=3)["error"]
    assert project.json("stats")["total"] == project.json("status")["today"]
    assert project.json("stats")["total"]["tokens"] == 12_000


def test_a_slip_is_logged_and_only_the_operator_takes_it_back(project):
    project.write(1)
    project.ok("next", "--as", "aria")
    assert project.refused("spend", 1, "--cost", 1, "--as", "rex")["code"] == "not_claimant"
    assert "no `prices`" in project.ok("spend", 1, "--input", 9, "--as", "aria")
    assert "Stop now" in project.ok("spend", 1, "--cost", 31, "--as", "aria")
    project.refused("spend", 1, "--cost=-32", status=2)
    assert project.json("spend", 1, "--cost=-30.7")["cost"] == 0.3
    logged = [(one["actor"], one["detail"]) for one in project.json("log")[-2:]]
    assert logged == [("aria", "$31"), ("operator", "$-30.70")]


@pytest.mark.parametrize("cost", ["-1", "nan", "inf", "1e9", "0,31", "", "lots"])
def test_a_cost_that_is_no_amount_is_refused_and_hands_nothing_in(project, cost):
    project.write(1)
    project.ok("next", "--as", "aria")
    for verb in ("spend", "submit"):
        assert (
            "--cost" in project.refused(verb, 1, f"--cost={cost}", "--as=aria", status=2)["error"]
        )
    assert (project.task(1)["cost"], project.status(1)) == (None, "in-progress")


def test_an_outage_pauses_the_account_and_costs_no_attempt(project):
    turn = """
        trace(time.time())
        if len(traced()) == 1:
            send(id=message["id"], error={"code": 529, "message": "Overloaded"})
            hear()
        """
    limits = {"attempts": 1, "launches": 1}
    project.settings(agents={"eng": talker(project, turn)}, review="none", limits=limits)
    project.write(1)
    project.start_worker()
    wait_for(lambda: project.status(1) == "done")
    first, second = map(float, project.trace())
    assert second - first >= 2
    assert outcomes(project) == [("work", "outage"), ("work", "ok")]


def test_a_short_stated_wait_is_believed_once_and_then_the_pause_grows(project):
    project.settings(agents={"eng": {"preset": "opencode"}})
    pauses = []
    for _ in range(4):
        with transaction(project.store(), "muster") as tx:
            tx.board.settings = replace(tx.board.settings, retry_delay=30)
            result = Result(fault=RunOutcome.LIMIT, resets_at=tx.now + 5)
            setbacks.update_account(tx, Run("r", RunKind.WORK, tx.now, "eng"), result)
            pauses.append(round(tx.board.control.accounts["opencode"].until - tx.now))
    assert pauses == [5, 120, 240, 480]


def ended(outcome, ago):
    return Run("r", RunKind.WORK, time.time() - ago, "eng", ended=time.time(), outcome=outcome)


def test_refunded_launches_past_the_cap_wait_ever_longer(project):
    project.settings(agents={"eng": {"preset": "opencode"}}, limits={"launches": 2})
    with transaction(project.store(), "muster") as tx:
        records = [
            Record(2, launches=1, runs=(ended(RunOutcome.LIMIT, 9),) * n) for n in (2, 3, 4, 30)
        ]
        after = [setbacks.refunded(tx, record) for record in records]
    assert [one.retry_at and round(one.retry_at - tx.now) for one in after] == [None, 60, 120, 3600]
    assert {one.launches for one in after} == {0}


@pytest.mark.parametrize(("others_were_served_ago", "launches"), [(30, 0), (15, 1)])
def test_an_outage_that_only_one_task_meets_is_not_refunded(
    project, others_were_served_ago, launches
):
    project.settings(agents={"eng": {"preset": "opencode"}})
    with transaction(project.store(), "muster") as tx:
        tx.board.records["2"] = Record(2, runs=(ended(RunOutcome.OK, others_were_served_ago),))
        runs = (ended(RunOutcome.OUTAGE, 20), ended(RunOutcome.OUTAGE, 10))
        assert setbacks.refunded(tx, Record(2, launches=1, runs=runs)).launches == launches


def test_admission_counts_what_a_young_run_has_yet_to_take(project):
    waits = project.script("waits", 'trace(task); wait_until("go")')
    most = int(memory.psutil.virtual_memory().available * 0.6)
    agents = {
        "big": {"command": waits, "count": 2, "memory": f"{most // 2**20}MB", "tags": ["big"]},
        "small": {"command": waits, "tags": ["small"]},
    }
    project.settings(agents=agents, review="none", limits={"free_memory": "1MB"})
    for number, tag in enumerate(("big", "big", "small"), 1):
        project.write(number, f"tags: [{tag}]")
    project.start_worker()
    wait_for(lambda: len(project.trace()) == 2)
    assert sorted(project.trace()) == ["1", "3"]
    assert "too little memory for big" in project.task(2)["why"]
    assert "2 at once take up to" in project.run("doctor").out
    project.signal("go")
    wait_for(lambda: project.status(2) == "done")


def test_each_preset_needs_its_own_memory(project):
    agents = {name: {"preset": name} for name in ("claude", "opencode", "openclaw")}
    project.settings(agents=agents, limits={"free_memory": "100MB"})
    board = project.store().load()
    board.records["9"] = Record(2, run=Run("gate", RunKind.GATE, 0))  # so that swap does not count
    s = BoardState(board, 0)
    waiting = [[*memory.too_large(project.store(), s, int(free * GB))] for free in (2, 1, 0.4)]
    assert waiting == [[], ["openclaw"], ["opencode", "openclaw"]]
