"""What an author and a reader are told of work that came back."""

import pytest

from nodes import on_node
from repositories import for_pulling, pull, repository, sh

# It keeps its prompt, and resolves a conflict only if that mentions one.
CAREFUL = """\
prompt=$(cat); echo "$prompt" > {folder}/prompt
case $prompt in *"Resolve the conflict markers"*) echo both > shared.txt; echo Resolved;;
*) echo mine >> shared.txt; echo Added a line;; esac"""
MOVE_ON = "echo theirs >> shared.txt; git commit -qm Theirs shared.txt"


@pytest.mark.parametrize("away", [False, True])
def test_a_conflict_that_catching_up_meets_is_in_the_prompt(project, node, away):
    command = CAREFUL.format(folder=project.root.parent)
    if away:
        on_node(project, node, command, review="human")
    else:
        repository(project, command, review="human")
    project.work()
    sh(project.root, MOVE_ON)
    project.ok("reject", 1, "Add a comment")
    project.work()
    prompt = (project.root.parent / "prompt").read_text()
    assert "Add a comment" in prompt and "target branch in: shared.txt" in prompt
    assert (project.status(1), project.task(1)["attempts"]) == ("review", 0)
    project.ok("approve", 1)
    project.work()
    assert project.json("report")["finished"][0]["note"] == "Added a line. Resolved"


def test_a_conflict_that_sent_it_back_is_told_once(project):
    repository(project, CAREFUL.format(folder=project.root.parent), review="human")
    project.work()
    sh(project.root, MOVE_ON)
    project.ok("approve", 1)
    project.work()
    assert (project.root.parent / "prompt").read_text().count("resolve a conflict") == 0
    assert project.task(1)["hand_in"]["note"] == "Resolved"


def test_a_pulling_agent_is_told_of_it_too(project):
    for_pulling(project)
    pull(project, "echo mine >> shared.txt")
    sh(project.root, MOVE_ON)
    project.ok("reject", 1, "Add a comment")
    feedback = project.json("next", "--as", "aria")["feedback"]
    assert "Add a comment" in feedback and "Resolve the conflict markers" in feedback
