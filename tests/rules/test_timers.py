import pytest

from boards import NOW, ran, record, running, state, task
from muster.model.board import AccountPause, Control, DialectTraits
from muster.model.record import Lease, RunOutcome, Usage
from muster.rules.spend import midnight
from muster.rules.timers import next_deadline, stop_is_due

LIMITED = AccountPause(kind=RunOutcome.LIMIT, cause="", since=NOW, until=NOW + 500)
CLAIMED = task(1, "in-progress", claimed_by="eng", claimed_at=NOW)


@pytest.mark.parametrize(
    ("s", "seconds"),
    [
        (state(task(1, scheduled_for=NOW + 90), task(2, scheduled_for=NOW + 70)), 70),
        (state(task(1), records={1: record(retry_at=NOW + 30)}), 30),
        (state(task(1), control=Control(accounts={"eng": LIMITED})), 500),
        (state(task(1, "done", cron="* * * * *", completed=NOW)), 60),
        (state(task(1), records={1: record(lease=Lease("aria", NOW - 200))}), 7000.01),
        (state(CLAIMED), 7200.01),
        (
            state(
                CLAIMED, records={1: record(run=running())}, traits=DialectTraits(claim_timeout=80)
            ),
            40,
        ),
        (state(task(1), records={1: record(run=running(stop_at=NOW + 60))}), 60),
        (state(task(1), records={1: record(run=running(stop_at=NOW - 5))}), 0.2),
        (state(task(1), records={1: record(run=running(stop_at=NOW + 86400))}), 0.2),
    ],
)
def test_the_worker_wakes_for_the_first_thing_that_time_changes(s, seconds):
    assert next_deadline(s) - NOW == pytest.approx(seconds, abs=0.001)


def test_what_is_past_wakes_nobody():
    s = state(task(1, scheduled_for=NOW), records={1: record(retry_at=NOW - 1)})
    assert next_deadline(s) is None


def test_a_daily_limit_ends_at_the_next_midnight():
    end = next_deadline(state(task(1), records={1: record(runs=(ran(NOW, usage=Usage(cost=20)),))}))
    assert (midnight(end), midnight(end - 1)) == (end, midnight(NOW))


@pytest.mark.parametrize(
    ("stop_at", "due"), [(None, False), (NOW, True), (NOW + 60, False), (NOW + 3600, True)]
)
def test_a_stop_waits_for_its_grace_but_not_for_a_clock_that_was_set_back(stop_at, due):
    assert stop_is_due(running(stop_at=stop_at), NOW) == due
