"""A task's place within its priority."""

import random

from muster.operations import ordering
from muster.operations.perform import perform


def served(project):
    return [task["id"] for task in project.json("list")]


def test_any_series_of_moves_gives_that_order_and_changes_one_file_each(project):
    chance, store = random.Random(1), project.store()
    wanted = [str(number) for number in range(1, 12)]
    for number in wanted:
        project.write(number)
    for _ in range(120):
        task, other = chance.sample(wanted, 2)
        down = wanted.index(task) < wanted.index(other)
        last = other == wanted[-1]
        done = perform(store, "operator", ordering.move_past, task, other)
        moved, anchor = (other, task) if last else (task, other)
        wanted.remove(moved)
        wanted.insert(wanted.index(anchor) + (down and not last), moved)
        assert [one.id for one in done.state.open_tasks] == wanted
        assert len(done.steps) == 1


def test_before_decides_what_is_claimed_until_the_priority_changes(project):
    for title in "abc":
        project.add(title)
    project.add("urgent", "-p", "high")
    project.ok("edit", 3, "--before", 1)
    project.add("new")
    assert served(project) == ["4", "3", "1", "2", "5"]
    assert "--priority high" in project.refused("edit", 2, "--before", 4)["error"]
    project.ok("edit", 5, "--before", 4, "-p", "high")
    assert project.json("next", "--as", "rex")["id"] == "5"
    project.ok("edit", 3, "-p", "low")
    project.ok("edit", 3, "-p", "medium")
    assert served(project) == ["5", "4", "1", "2", "3"]
