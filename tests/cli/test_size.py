"""Ten times the board costs about ten times as much, counted in lines run rather than seconds."""

import sys

import pytest

from bench import shapes
from muster.operations.reconcile import reconcile
from muster.rules.attention import needs
from muster.rules.dispatch import next_start
from muster.rules.timers import next_deadline
from muster.store.pages import write_pages
from muster.store.transaction import transaction
from support import Project


def lines_run(work):
    """The result of `work`, and how many lines of Muster's own it took."""
    lines, tracer = 0, sys.gettrace()

    def count(frame, event, _):
        nonlocal lines
        lines += 1
        return count

    sys.settrace(
        lambda frame, *_: count if frame.f_globals.get("__name__", "")[:7] == "muster." else None
    )
    try:
        return work(), lines
    finally:
        sys.settrace(tracer)


def a_pass(store):
    with transaction(store, "worker") as tx:
        reconcile(tx)
        write_pages(store, tx.state)
        return next_start(tx.state), next_deadline(tx.state), needs(tx.state)


def costs(folder, shape, size):
    project = Project(folder)
    shapes.write(project.board, shape, size)
    store, found = project.store(), {}
    store.load()
    # With the files parsed already, or that would hide the rules' share.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("muster.cli.session.Session.store", store)
        for name, words in shapes.commands(size).items():
            if name != "worker":
                ran, found[name] = lines_run(lambda words=words: project.run(*words))
                assert ran.status == (name == "doctor" and "cycle" in shape), ran
                assert "--json" in words or max(map(len, ran.out.splitlines())) < 400, name
    found["a pass"] = lines_run(lambda: a_pass(store))[1]
    return found


@pytest.mark.parametrize("shape", shapes.SHAPES)
def test_every_command_is_about_linear(tmp_path, shape):
    small, large = (costs(tmp_path / str(size), shape, size) for size in (50, 500))
    assert {
        name: large[name] / small[name] for name in small if large[name] > 12 * small[name]
    } == {}


def test_so_is_finishing_a_task_that_frees_all_the_others(tmp_path):
    def cost(size):
        project = Project(tmp_path / str(size))
        project.write(1)
        project.settings(review="none")
        for number in range(2, size + 1):
            project.write(number, "status: blocked\nblocked_by: [1]")
        said, lines = lines_run(lambda: project.ok("move", 1, "done"))
        assert said.endswith(f"({size - 11} more), {size - 1}, {size}\n")
        return lines

    assert cost(200) < 11 * cost(20)
