"""On every kind of board, a task reads back with the values that it was given."""

from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muster.model.spelling import parse_due
from muster.model.task import STATUSES, Kind
from muster.model.text import one_line

BOARDS = {
    "board": {"muster.yml": ""},
    "kanban": {
        "config.yml": "statuses: [icebox, {name: doing, require_claim: true}, out]\nnext_id: 1\n"
    },
    ".batty/board": {"tasks/.keep": ""},
    "backlog": {"config.yml": "project_name: x\n"},
}
line = st.text(max_size=20).map(lambda text: normalize("NFC", one_line(f"{text}x{text}")))
word = st.from_regex(r"[a-m0-9][a-m0-9.-]{0,5}", fullmatch=True)
words = st.lists(word, max_size=3, unique=True).map(tuple)
moment = st.none() | st.integers(10**9, 4 * 10**9).map(float)
other_task = st.none() | st.integers(2, 99).map(str)
CHANGES = st.fixed_dictionaries(
    {},
    optional={
        "title": line,
        "status": st.sampled_from([one for one in STATUSES if one != "blocked"]),
        "priority": st.sampled_from(["high", "medium", "low"]),
        "assignees": words,
        "tags": words,
        "depends_on": st.lists(st.integers(1, 99).map(str), max_size=3, unique=True).map(tuple),
        "hold": st.none() | line,
        "claimed_by": st.none() | word,
        "scheduled_for": moment,
        "cron": st.sampled_from([None, "0 9 * * 1", "*/5 * * * *"]),
        "cron_last_run": moment,
        "started": moment,
        "project": st.none() | line,
        "parent": other_task,
        "kind": st.sampled_from([None, *Kind]),
        "proposed_in": other_task,
        "due": moment | st.just(parse_due("2027-03-01")),
        "sort_before": st.sampled_from([None, "7", "7/25"]),
    },
)


@pytest.mark.parametrize("folder", BOARDS)
def test_changes_read_back(make_board, folder):
    project = make_board(folder, BOARDS[folder])
    project.add("First", "--body", "Kept text")
    store = project.store()
    board, dialect = store.load(), store.dialect
    first = board.get("1")

    @settings(derandomize=True, max_examples=40, deadline=None, database=None)
    @given(st.lists(CHANGES, min_size=1, max_size=4))
    def check(rounds):
        task, text, expected = first, store.text(first), {}
        for changes in rounds:
            text = dialect.patch(text, changes, task, board)
            task = dialect.read(dialect.destination(task, changes), text)
            expected |= changes
            assert {name: getattr(task, name) for name in expected} == expected
            assert "\nKept text\n" in text and not task.problems

    check()
