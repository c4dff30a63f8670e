import pytest

from muster.model.errors import MusterError
from muster.operations import editing, holds, moving, verdicts
from muster.operations.perform import perform
from muster.operations.undo import undo


def do(project, verb, *args, **kwargs):
    return perform(project.store(), "operator", verb, *args, **kwargs)


@pytest.fixture
def in_review(project):
    project.add()
    project.add("Child", "--depends-on", "1")
    project.ok("next", "--as", "aria")
    project.ok("submit", 1, "--as", "aria")
    return project


def test_only_fields_that_nobody_else_changed_go_back(project):
    project.add("Old")
    done = do(project, editing.edit, "1", title="New", priority="high", assignee="aria")
    project.ok("edit", 1, "--priority", "low", "--assignee", "paul")
    project.ok("note", 1, "Keep me", "--as", "aria")
    said = do(project, undo, done.steps).message
    assert all(f"the {one} of 1 has changed since" in said for one in ("priority", "assignee"))
    task = project.task(1)
    assert (task["title"], task["priority"], "Keep me" in task["body"]) == ("Old", "low", True)


@pytest.mark.parametrize(
    ("verb", "args"),
    [
        (verdicts.approve, ["1"]),
        (verdicts.reject, ["1", "No"]),
        (holds.block, ["1", "Wait"]),
        (moving.archive, ["1"]),
        (moving.move, ["1", "backlog"]),
    ],
)
def test_an_action_and_all_that_followed_from_it_go_back(in_review, verb, args):
    before = in_review.json("list", "--all")
    do(in_review, undo, do(in_review, verb, *args).steps)
    assert in_review.json("list", "--all") == before
    assert in_review.task(1)["hand_in"]["author"] == "aria"


def test_an_approval_stays_once_a_dependent_has_started(in_review):
    done = do(in_review, verdicts.approve, "1")
    in_review.ok("next", "--as", "paul")
    with pytest.raises(MusterError, match="paul has claimed 2"):
        do(in_review, undo, done.steps)
    assert (in_review.status(1), in_review.status(2)) == ("done", "in-progress")
