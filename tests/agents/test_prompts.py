"""What is said once in a prompt, and what is left out after a clean start."""

import time

from msgspec.structs import replace

from muster.agents.prompts import review_prompt, work_prompt
from muster.model.record import Run, RunKind, RunOutcome, Thread
from muster.operations.clean_start import start_clean
from muster.rules.board_state import BoardState
from muster.store.transaction import transaction
from repositories import for_pulling, pull


def prompt(project, compose, name):
    store = project.store()
    board = store.load()
    return compose(store, BoardState(board, time.time()), board.get("1"), board.agent(name), [])


def rejected(project):
    for_pulling(project, agents={"mo": {"role": "reviewer"}, "aria": {}}, review="mo")
    pull(project, "seq 3 > a; echo same > b", "--note", "Counted")
    project.ok("comment", 1, "a:2", "Spell it", "--as", "mo")
    project.ok("reject", 1, "Too terse", "--as", "mo")


def test_the_author_is_told_of_a_rejection_once(project):
    rejected(project)
    told = prompt(project, work_prompt, "aria")
    assert (told.count("Spell it"), told.count("Too terse")) == (1, 1)


def test_a_reviewer_gets_the_whole_diff_and_what_changed_since(project):
    rejected(project)
    pull(project, "sed -i s/2/two/ a")
    since, _, whole = prompt(project, review_prompt, "mo").partition("## The diff")
    assert "\n-2\n+two\n" in since and "+same" not in since
    assert "\n+1\n+two\n" in whole and "+same" in whole


def test_a_clean_start_keeps_a_persons_notes_and_nothing_of_the_old_try(project):
    rejected(project)
    project.ok("note", 1, "Use words")
    with transaction(project.store(), "operator") as tx:
        task = tx.board.get("1")
        failed = Run("1", RunKind.WORK, tx.now, "aria", outcome=RunOutcome.FAILED, cause="exit 9")
        thread = Thread("old", "claude", "aria")
        tx.update(task, "", record=replace(tx.board.record(task), runs=(failed,), thread=thread))
        start_clean(tx, task)
        assert tx.board.record(task).thread is None
    project.ok("next", "--as", "aria")
    told = prompt(project, work_prompt, "aria")
    assert "Use words" in told
    assert [one for one in ("Spell it", "terse", "Counted", "exit 9", "kept/") if one in told] == []
    assert "Too terse" in project.path(1).read_text()
