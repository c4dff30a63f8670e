import os
import time
from datetime import datetime
from itertools import pairwise

import pytest

from boards import NOW, handed_in, record, state, task
from muster.model.board import DialectTraits
from muster.model.record import HandIn
from muster.rules.schedule import next_occurrence, ran_by_a_wrong_clock, repeats_at
from muster.rules.spend import midnight

BERLIN = ["CET-1CEST,M3.5.0,M10.5.0/3", "Europe/Berlin", ":/usr/share/zoneinfo/Europe/Berlin"]
HAVANA = "CST5CDT,M3.2.0/0,M11.1.0/1"  # changes at midnight
LORD_HOWE = "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0"  # by half an hour


@pytest.fixture(autouse=True)
def zone(request):
    name = getattr(request, "param", "UTC0")
    if "Europe" in name and not os.path.exists("/usr/share/zoneinfo/Europe/Berlin"):
        pytest.skip("no time zone files")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", name)
        time.tzset()
        yield
    time.tzset()


def at(text):
    return datetime.fromisoformat(text).timestamp()


def following(cron, moment, times):
    moments = [moment := next_occurrence(cron, moment) for _ in range(times)]
    return [time.strftime("%d %H:%M%z", time.localtime(one))[:-2] for one in moments]


@pytest.mark.parametrize("zone", BERLIN, indirect=True)
@pytest.mark.parametrize(
    ("cron", "start", "wanted"),
    [
        ("30 2 * * *", "10-30T12:00+02", ["31 02:30+02", "01 02:30+01"]),
        ("0 30 2 * * *", "10-30T12:00+02", ["31 02:30+02", "01 02:30+01"]),
        ("30 2 * * *", "10-31T02:10+01", ["01 02:30+01"]),
        ("30 2 * * *", "03-27T12:00+01", ["28 03:00+02", "29 02:30+02"]),
        ("0,30 2,3 * * *", "03-28T01:00+01", ["28 03:00+02", "28 03:30+02", "29 02:00+02"]),
        ("*/30 * * * *", "10-31T02:10+02", ["31 02:30+02", "31 02:00+01", "31 02:30+01"]),
        ("*/15 * * * *", "10-31T02:10+01", ["31 02:15+01"]),
        ("30 * * * *", "03-28T01:00+01", ["28 01:30+01", "28 03:30+02"]),
        ("0 9 1 7 *", "01-01T00:00+01", ["01 09:00+02"]),
    ],
)
def test_when_the_clocks_change(cron, start, wanted):
    assert following(cron, at(f"2027-{start}:00"), len(wanted)) == wanted


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        (BERLIN[0], "03-28"),
        (BERLIN[0], "10-31"),
        (HAVANA, "03-14"),
        (HAVANA, "11-07"),
        (LORD_HOWE, "04-04"),
        (LORD_HOWE, "10-03"),
    ],
    indirect=["zone"],
)
def test_the_next_time_is_always_later_and_none_is_lost(day):
    start = at(f"2027-{day}T00:00") - 3600
    for moment in (start + 0.5 + 433 * step for step in range(50)):
        assert next_occurrence("*/15 * * * *", moment) == (moment // 900 + 1) * 900
        for cron in ("30 2 * * *", "0 0 * * *", "45 1 * * *", "0 */2 * * *"):
            assert 0 < next_occurrence(cron, moment) - moment <= 25 * 3600
    for cron in ("15 2 * * *", "30 0 * * *", "45 1 * * *"):
        days = [int(one[:2]) for one in following(cron, start - 86400, 4)]
        assert all(b in (a + 1, 1) for a, b in pairwise(days))


@pytest.mark.parametrize("zone", [HAVANA], indirect=True)
def test_a_day_with_two_midnights_starts_at_the_first():
    assert midnight(at("2027-11-07T00:30-05:00")) == at("2027-11-07T00:00-04:00")


@pytest.mark.parametrize(
    ("cron", "after"), [("nonsense", NOW), ("0 0 30 2 *", NOW), ("0 0 1 1 *", 253402300000.0)]
)
def test_what_never_occurs(cron, after):
    assert next_occurrence(cron, after) is None


def repeats(one, one_record=None, **more):
    s = state(one, records={1: one_record or record()}, **more)
    return repeats_at(s.board, one, s.now)


def hourly(status="done", **fields):
    return task(1, status, cron="0 * * * *", **fields)


@pytest.mark.parametrize("zone", [BERLIN[0]], indirect=True)
def test_a_board_may_keep_its_schedules_in_utc():
    daily = task(1, "done", cron="0 12 * * *", completed=NOW)
    assert repeats(daily) == NOW + 3 * 3600
    assert repeats(daily, traits=DialectTraits(cron_in_utc=True)) == NOW + 4 * 3600


def test_only_a_finished_task_repeats():
    assert repeats(hourly(completed=NOW)) == NOW + 3600
    assert repeats(hourly("todo", cron_last_run=NOW)) is None
    assert repeats(hourly(completed=NOW), handed_in()) is None


def test_a_task_that_outlasts_its_period_rests_until_the_next_occurrence():
    slow = record(hand_in=HandIn(revision=1, at=NOW + 4000))
    assert repeats(hourly(cron_last_run=NOW), slow, now=NOW + 4000) == NOW + 7200


def test_an_occurrence_missed_in_review_is_made_up():
    quick = record(hand_in=HandIn(revision=1, at=NOW + 60))
    approved = hourly(cron_last_run=NOW, completed=NOW + 9000)
    assert repeats(approved, quick, now=NOW + 9000) == NOW + 3600


@pytest.mark.parametrize(("step", "wrong"), [(5, False), (3 * 3600, False), (86400, True)])
def test_a_clock_set_back_never_repeats_an_occurrence(step, wrong):
    one = hourly(cron_last_run=NOW)
    assert repeats(one, now=NOW - step) == NOW + 3600
    assert ran_by_a_wrong_clock(state(one).board, one, NOW - step) == wrong
