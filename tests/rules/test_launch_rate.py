import pytest

from boards import LAUNCHED, NOW, REVIEWER, handed_in, ran, record, state, task
from muster.model.reasons import Reason
from muster.model.record import RunKind, RunOutcome
from muster.model.settings import Limits
from muster.model.spelling import local_minute
from muster.rules.attention import limits_in_the_way
from muster.rules.dispatch import awaits_retry, next_start, used_up
from muster.rules.explain import explain
from muster.rules.launch_rate import launch_wait
from muster.rules.timers import next_deadline

DEFAULT = Limits().launches_per_hour


def granted(moments, per_hour=DEFAULT, earlier=()):
    """Of the launches wanted at these moments, those that are made."""
    runs = tuple(map(ran, earlier))
    for moment in moments:
        if not launch_wait(record(runs=runs), per_hour, moment):
            runs += (ran(moment),)
    return [run.started for run in runs[len(earlier) :]]


def every(seconds, times, start=NOW):
    return [start + seconds * number for number in range(times)]


def test_a_task_that_runs_and_is_reviewed_every_minute_never_waits():
    assert len(granted(every(30, 400))) == 400


def test_nor_does_one_that_spends_all_its_launches_at_once_and_is_retried():
    assert len(granted(every(0.1, 2 * Limits().launches))) == 2 * Limits().launches


def test_a_runaway_is_slowed_after_thirty_and_capped_in_the_hour():
    assert len(granted(every(0.12, 100))) == 30
    assert len(granted(every(2, 1800))) == DEFAULT


@pytest.mark.parametrize(("per_hour", "launches"), [(None, 200), (1, 1), (5, 5), (600, 100)])
def test_the_setting(per_hour, launches):
    assert len(granted(every(0.1, 200), per_hour)) == launches


def test_refunded_launches_and_reviews_count_but_gates_do_not():
    gate = ran(NOW, agent=None, kind=RunKind.GATE)
    runs = (ran(NOW - 9, outcome=RunOutcome.LIMIT), gate, ran(NOW, kind=RunKind.REVIEW), gate)
    assert launch_wait(record(runs=runs), 2, NOW).until == NOW - 9 + 3600
    assert launch_wait(record(runs=runs), 3, NOW) is None


@pytest.mark.parametrize("step", [1, 600, 3599, 7200, 400 * 86400])
def test_a_clock_set_back_neither_holds_for_over_an_hour_nor_resets_the_count(step):
    earlier, then = every(1, 5, NOW - 4), NOW - step
    assert len(granted(every(0.1, 100, then), 5, earlier)) == 1
    assert granted([then, then + 3600], 5, earlier) == [then, then + 3600]


def test_the_task_waits_unheld_and_the_worker_wakes_for_it():
    records = {1: record(runs=(ran(NOW - 600), ran(NOW - 60)))}
    s = state(task(1), records=records, limits={"launches_per_hour": 2})
    assert str(explain(s, s.board.get("1"))) == (
        "launched too often, resumes in 50m; limits.launches_per_hour is 2; "
        f"it waits until {local_minute(NOW + 3000)}"
    )
    assert (next_start(s), used_up(s), awaits_retry(s)) == (None, [], False)
    assert [why.text for why in limits_in_the_way(s)] == [
        "task 1 launched too often, resumes in 50m"
    ]
    later = state(task(1), records=records, limits={"launches_per_hour": 2}, now=next_deadline(s))
    assert (later.now, next_start(later).task.id) == (NOW + 3000, "1")


def test_a_review_waits_too_and_other_tasks_go_on():
    s = state(
        task(1, "review"),
        task(2),
        records={1: handed_in(runs=(ran(NOW),))},
        limits={"launches_per_hour": 1},
        agents={"eng": LAUNCHED, "qa": REVIEWER},
        review=("qa",),
    )
    assert explain(s, s.board.get("1")).code == Reason.LAUNCHES_PER_HOUR
    assert next_start(s).task.id == "2"
