"""A board that is kept up to date answers as one that is read afresh."""

from operator import attrgetter

from hypothesis import given, settings
from hypothesis import strategies as st

from muster.model.index import CLAIMED, Selection, TaskIndex
from muster.model.record import RECORD_VERSION, Record, Run, RunKind
from muster.model.task import STATUSES, Task
from muster.rules.board_state import BoardState
from muster.rules.columns import columns
from muster.store.transaction import transaction

SELECTIONS = [CLAIMED, Selection(lambda task: task.status != "done", attrgetter("status", "path"))]
PATHS = st.sampled_from("abcdef")
STATES = st.none() | st.tuples(st.sampled_from("123"), st.sampled_from(STATUSES), st.booleans())


def answers(index):
    selected = [index.select(one) for one in SELECTIONS]
    return index.by_path, index.by_key, index.clashes, dict(index.spellings()), selected


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(st.lists(st.tuples(PATHS, STATES), max_size=4), max_size=8))
def test_any_swaps_give_what_a_new_index_would(batches):
    files, index = {}, TaskIndex([])
    for batch in batches:
        earlier, files_then, swaps = index, list(files.values()), []
        answers(earlier)
        for path, state in batch:
            old = files.pop(path, None)
            if state:
                key, status, claimed = state
                files[path] = Task(
                    key,
                    key,
                    path,
                    "",
                    key + path,
                    status,
                    status,
                    status,
                    claimed_by="rex" * claimed,
                )
            swaps.append((old, files.get(path)))
        index = earlier.after(swaps)
        assert answers(index) == answers(TaskIndex(files.values()))
        assert answers(earlier) == answers(TaskIndex(files_then))


def test_a_long_lived_store_agrees_with_a_new_one(project):
    for number in range(1, 6):
        project.write(number)
    kept = project.store()
    before = kept.load()
    assert kept.load().same_as(before)
    columns(BoardState(before, 0))

    project.ok("move", 1, "done", "--force")
    project.ok("block", 2, "vendor key")
    project.ok("next", "--as", "rex")
    project.path(4).unlink()
    project.hand_edit(5, "status: todo", "status: [")
    after, fresh = kept.load(), project.store().load()

    assert after.same_as(fresh)
    assert not after.same_as(before)
    shown = {
        column.key: [task.id for task in tasks] for column, tasks in columns(BoardState(after, 0))
    }
    assert {key: ids for key, ids in shown.items() if ids} == {
        "in-progress": ["3"],
        "blocked": ["5", "2"],
        "done": ["1"],
    }


def test_a_board_as_a_transaction_left_it_is_the_same_as_on_disk(project):
    """Or each start of a run would cost the worker a second pass."""
    project.add()
    store = project.store()
    with transaction(store, "worker") as tx:
        record = Record(RECORD_VERSION, run=Run("run-1", RunKind.WORK, tx.now, "rex"))
        tx.update(tx.board.get("1"), "", record=record)
    assert store.load().same_as(tx.board)
