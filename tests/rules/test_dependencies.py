import pytest

from boards import NOW, handed_in, ids, state, task
from muster.rules.dependencies import Unmet, chain, show_cycle, unmet
from muster.rules.readiness import why_dependencies_wait


@pytest.mark.parametrize(
    ("others", "wanted"),
    [
        ([task(2, "done")], []),
        ([task(2, "archived", completed=NOW)], []),
        ([task(2, "review")], [Unmet("2", None)]),
        ([], [Unmet("2", "is missing")]),
        ([task(2, "archived")], [Unmet("2", "was cancelled")]),
        ([task(2, broken=True)], [Unmet("2", "is broken")]),
        ([task(2, "done"), task(2, "done", path="copy.md")], [Unmet("2", "is ambiguous")]),
    ],
)
def test_what_meets_a_dependency(others, wanted):
    waiting = task(1, after=[2])
    assert unmet(state(waiting, *others).board, waiting) == wanted


def test_done_written_during_a_review_meets_nothing():
    s = state(task(1, after=[2]), task(2, "done"), records={2: handed_in()})
    assert unmet(s.board, s.board.get("1")) == [Unmet("2", None)]


def test_the_chain_is_the_shortest():
    board = state(task(1), task(2, after=[1]), task(3, after=[2]), task(4, after=[3, 2])).board
    assert ids(chain(board, ("4",), board.get("1"))) == [4, 2, 1]
    assert chain(board, ("1",), board.get("4")) is None


def test_long_lists_of_ids_are_shortened():
    others = [task(number) for number in range(2, 1002)]
    s = state(task(1, after=range(2, 1002)), *others)
    text = why_dependencies_wait(s, s.board.get("1")).text
    assert text == "waits for 2, 3, 4, 5, 6, 7, 8, 9, (990 more), 1000, 1001"
    assert show_cycle(others[-1], others).endswith("-> 8 -> (991 more) -> 1000 -> 1001")
