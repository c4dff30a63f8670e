import subprocess
import sys
import time
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muster.model.errors import UsageError
from muster.model.spelling import parse_due, parse_time
from muster.operations.arguments import due, moment, since

NOW = datetime.fromisoformat("2027-01-13 15:00+01:00").timestamp()  # a Wednesday


@pytest.fixture(autouse=True, scope="module")
def in_berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")  # Berlin, with no need of its file
        time.tzset()
        yield
    time.tzset()


def at(text):
    return text and datetime.fromisoformat(text).timestamp()


READ = {
    moment: {
        "none": None,
        "now": "2027-01-13 15:00",
        "2h": "2027-01-13 17:00",
        "+1h30m": "2027-01-13 16:30",
        "in an hour": "2027-01-13 16:00",
        "2 days from now": "2027-01-15 15:00",
        "in 3 days at 9am": "2027-01-16 09:00",
        "2027-01-31": "2027-01-31 00:00",
        "2027-01-31 9:00 PM": "2027-01-31 21:00",
        "2027-01-31T09:00:00-05:00": "2027-01-31 14:00Z",
        "2027-10-31 02:30": "2027-10-31 02:30+02:00",
        "friday": "2027-01-15 00:00",
        "on Fri.": "2027-01-15 00:00",
        "wednesday": "2027-01-20 00:00",
        "wednesday 9pm": "2027-01-13 21:00",
        "this thurs": "2027-01-14 00:00",
        "next monday": "2027-01-18 00:00",
        "next wednesday 9pm": "2027-01-20 21:00",
        "tomorrow 9am": "2027-01-14 09:00",
        "9 a.m. tomorrow": "2027-01-14 09:00",
        "tomorrow at noon": "2027-01-14 12:00",
        "tomorrow 12am": "2027-01-14 00:00",
        "tonight at 9pm": "2027-01-13 21:00",
        "9pm": "2027-01-13 21:00",
        "9am": "2027-01-14 09:00",
        "9.30pm": "2027-01-13 21:30",
        "at 21:00": "2027-01-13 21:00",
        "midnight": "2027-01-14 00:00",
        "jan 13": "2027-01-13 00:00",
        "5 Nov": "2027-11-05 00:00",
        "feb 29": "2028-02-29 00:00",
        "the 5th": "2027-02-05 00:00",
        "Friday, January 15th, 2027 at 5:30 pm": "2027-01-15 17:30",
        "1st of march": "2027-03-01 00:00",
        "13/2/2027": "2027-02-13 00:00",
        "2/13": "2027-02-13 00:00",
        "2.2.2027": "2027-02-02 00:00",
        "2027/2/1": "2027-02-01 00:00",
        "friday 9pm EST": "2027-01-16 02:00Z",
        "9am PT": "2027-01-13 17:00Z",
        "july 1 9am ET": "2027-07-01 13:00Z",
        "9am UTC+2": "2027-01-14 07:00Z",
        "9am GMT-3:30": "2027-01-14 12:30Z",
        "21:00 +0530": "2027-01-13 15:30Z",
        "21:00Z": "2027-01-13 21:00Z",
        "2027-07-01 09:00 Europe/London": "2027-07-01 08:00Z",
        "friday 9am america/port-au-prince": "2027-01-15 14:00Z",
    },
    due: {
        "": None,
        "3d": "2027-01-16 15:00",
        "today": "2027-01-13 23:59:59",
        "wednesday": "2027-01-13 23:59:59",
        "tomorrow": "2027-01-14 23:59:59",
        "friday": "2027-01-15 23:59:59",
        "by friday": "2027-01-15 23:59:59",
        "in 2 months": "2027-03-13 23:59:59",
        "friday 5pm": "2027-01-15 17:00",
        "friday 00:00": "2027-01-15 00:00",
        "friday UTC": "2027-01-15 23:59:59Z",
        "2027-03-28": "2027-03-28 23:59:59",
    },
    since: {
        "7d": "2027-01-06 15:00",
        "2 hours ago": "2027-01-13 13:00",
        "monday": "2027-01-11 00:00",
        "wednesday": "2027-01-13 00:00",
        "last friday": "2027-01-08 00:00",
        "yesterday": "2027-01-12 00:00",
        "9am": "2027-01-13 09:00",
        "9pm": "2027-01-12 21:00",
        "dec 24": "2026-12-24 00:00",
        "2026-12-01": "2026-12-01 00:00",
    },
}
REFUSED = {
    "9": "could be a day, an hour or a year",
    "at 9": "could be a day, an hour or a year",
    "friday 9": "could be a day, an hour or a year",
    "9.30": "could be a day, an hour or a year",
    "jan 31 27": "could be a day, an hour or a year",
    "13/2/27": "could be a day, an hour or a year",
    "2027-01-31 0900": "could be a day, an hour or a year",
    "1/2/2027": "2 January or 1 February",
    "2027-13-01": "no such day",
    "2027-02-30": "no such day",
    "feb 45": "no such day",
    "march": "no day",
    "next week": "names no day",
    "next friday": "2027-01-15 or 2027-01-22",
    "last monday": "2027-01-11 or 2027-01-04",
    "monday 2027-01-15": "is a Friday",
    "friday midnight": "start or its end",
    "tonight at 9:00": "needs an hour",
    "25:00": "no clock shows",
    "2027-01-31 13:00 am": "no clock shows",
    "9am 5pm": "two times",
    "9:00-10:00": "not a time",
    "2027-01-31 nine": "'nine'",
    "friday evening": "'evening'",
    "9am IST": "several zones",
    "9am CST": "several zones",
    "9am XYZ": "'xyz'",
    "9am Europe/Atlantis": "no zone",
    "9am UTC+25": "no zone",
    "9am EST PST": "two zones",
    "july 1 9am EST": "on EDT then",
    "tomorrow 9am Pacific/Auckland": "Thursday in that zone",
    "2027-03-28 02:30": "skip 02:30",
    "march 14 2:30am America/New_York": "skip 02:30",
    "oct 31 2:30am": "twice",
}
IN_A_FILE = {
    "2099-01-31 9pm": "2099-01-31 21:00",
    "2099-01-31 at 21:00": "2099-01-31 21:00",
    "2099-01-31 09:00 EST": "2099-01-31 14:00Z",
    "2099-01-31T09:00 (EST)": "2099-01-31 14:00Z",
    "2099-01-31 09:00:00 +0000 UTC": "2099-01-31 09:00Z",
    "Jan 31, 2099": "2099-01-31 00:00",
    "Jan 31, 2099 (ask Jo)": "2099-01-31 00:00",
    "2099-01-31 (after release 2)": "2099-01-31 00:00",
    "2099-01-31 9pm - ask Jo": "2099-01-31 21:00",
    "2099-01-31, after the launch": "2099-01-31 00:00",
    "2099-01-31 (9pm at the earliest)": None,
    "2099-01-31 09:00 (IST)": None,
    "2099-01-31 evening": None,
    "jan 31": None,
    "friday": None,
    "3d": None,
}


@pytest.mark.parametrize("reader", READ)
def test_times_are_read_as_people_type_them(reader):
    table = READ[reader]
    assert {typed: reader(typed, NOW) for typed in table} == {k: at(v) for k, v in table.items()}


@pytest.mark.parametrize(("typed", "cause"), REFUSED.items())
def test_what_could_be_misread_is_refused_with_the_cause(typed, cause):
    with pytest.raises(UsageError) as refusal:
        moment(typed, NOW)
    assert cause in refusal.value.message


def test_a_time_in_a_file_is_read_whole_or_not_at_all():
    assert {text: parse_time(text) for text in IN_A_FILE} == {
        text: at(meant) for text, meant in IN_A_FILE.items()
    }
    assert parse_time("2099-01-31 9pm", utc=True) == at("2099-01-31 21:00Z")
    assert parse_due("31 Jan 2099", utc=True) == at("2099-01-31 23:59:59")


def test_a_file_is_flagged_for_its_schedule_and_keeps_the_stamps_that_identify_it(project):
    stamps = (
        "created: 2026-01-02 9pm (by rex)\nstarted: 2026-01-02 9pm\ncompleted: 2026-01-03 or so"
    )
    project.write(1, f"{stamps}\nscheduled_for: 2099-01-31 09:00 IST")
    task = project.store().load().get("1")
    assert (task.created, task.started) == (at("2026-01-02"), at("2026-01-02 21:00"))
    assert (task.completed, task.scheduled_for) == (at("2026-01-03"), None)
    assert "IST names several zones" in task.problems[0]


_WORDS = sorted({word for table in (*READ.values(), REFUSED) for k in table for word in k.split()})


@settings(max_examples=300, deadline=None, database=None, derandomize=True)
@given(st.lists(st.sampled_from(_WORDS) | st.text("0129:/.-+ t²٣", max_size=10), max_size=4))
def test_nothing_typed_is_a_crash(words):
    parse_time(" ".join(words))
    try:
        moment(" ".join(words), NOW)
    except UsageError as error:
        assert error.code == "bad_time"


def test_iso_times_and_delays_do_not_load_the_library():
    script = (
        "import sys; from muster.operations.arguments import *;"
        "from muster.model.spelling import *;"
        "moment('2027-01-31 09:00', 0), due('2027-01-31', 0), since('7d', 0), parse_due('');"
        "parse_time('2027-01-31T09:00:00.5Z'); sys.exit('dateutil' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_bare_hour_after_a_day_is_named_as_the_cause(project):
    refusal = project.refused("add", "Call", "--due", "tomorrow at 2", status=2)
    assert "an hour needs am or pm" in refusal["error"]


def test_a_start_time_puts_off_a_finished_tasks_next_repeat(project):
    project.write(1, "status: done\ncron_schedule: '* * * * *'\ncompleted: 2020-03-01T09:00:00Z")
    project.ok("edit", 1, "--at", "2099-02-15")
    assert project.run("next", "--as", "rex").status == 3
    assert project.task(1)["next_run"].startswith("2099-02")
    project.ok("edit", 1, "--at", "2019-01-01")
    assert project.json("next", "--as", "rex")["id"] == "1"
