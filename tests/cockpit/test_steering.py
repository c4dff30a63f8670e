"""The keys that change a board."""

import shlex
import sys
from functools import partial

import pytest

from cockpit import driving
from muster.cockpit.actions import ACTIONS
from support import MUSTER

cockpit = partial(driving.cockpit, size=(160, 20))  # a message fits on one line, and few are drawn


async def test_reprioritising_keeps_a_note_that_was_added_meanwhile(project):
    project.write(1)
    async with cockpit(project) as ui:
        await ui.press("enter")
        project.ok("note", 1, "From the agent", "--as", "aria")
        await ui.type("++-")
    task = project.task(1)
    assert task["priority"] == "high"
    assert "From the agent" in task["body"]


async def test_raising_a_waiting_task_offers_to_raise_what_it_waits_on(project):
    project.write(1, "priority: low")
    project.write(2, "depends_on: [1]\npriority: critical")
    project.write(3, "depends_on: [2]")
    async with cockpit(project) as ui:
        await ui.type("/#3\r+")
        await ui.sees("Raise what it waits on too?", "#1 Task 1")
        await ui.press("y")
    assert [project.task(n)["priority"] for n in (1, 2, 3)] == ["high", "critical", "high"]


async def test_block_asks_for_a_reason_and_the_same_key_unblocks(project):
    project.write(1)
    async with cockpit(project) as ui:
        await ui.type("b\r")
        await ui.sees("Type a few words first")
        await ui.type("add a vendor key\r")  # none of these letters may act as a key
        assert project.task(1)["blocked"] == "add a vendor key"
        await ui.sees("Blocked 1")
        await ui.press("b")
        assert project.task(1)["blocked"] is None


async def test_marked_tasks_share_one_action_and_one_undo(project):
    project.settings(agents={"rex": {}})
    for number in (1, 2, 3):
        project.write(number)
    async with cockpit(project) as ui:
        await ui.type(" jj")
        project.write(4)
        await ui.sees("Task 4")
        await ui.type(" ")
        await ui.sees("2 marked")
        assert ui.screen.count("◆") == 2
        await ui.type("@re\r")
        assert [project.task(n)["assignee"] for n in (1, 2, 3)] == ["rex", None, "rex"]
        await ui.press("u")
        assert [project.task(n)["assignee"] for n in (1, 2, 3)] == [None, None, None]
        await ui.press("u")
        await ui.sees("cannot undo")


async def test_undo_leaves_what_an_agent_did_meanwhile(project):
    project.write(1, "status: backlog")
    async with cockpit(project) as ui:
        await ui.type("+mtodo\r")
        project.ok("next", "--as", "aria")
        await ui.press("u")
        await ui.sees("cannot undo: aria has claimed 1")
        await ui.press("u")
    task = project.task(1)
    assert (task["status"], task["claimed_by"], task["priority"]) == (
        "in-progress",
        "aria",
        "medium",
    )


async def test_a_move_that_skips_a_step_must_be_forced(project):
    project.write(1)
    async with cockpit(project) as ui:
        await ui.type("mdone\r")
        await ui.sees("Move it anyway?")
        assert project.status(1) == "todo"
        await ui.press("y")
    assert project.status(1) == "done"


async def test_archive_and_undo(project):
    project.write(1)
    project.write(2)
    async with cockpit(project) as ui:
        await ui.press("d")
        assert (project.status(1), ui.selected) == ("archived", "2")
        await ui.press("u")
        assert (project.status(1), ui.selected) == ("todo", "1")


async def test_the_form_completes_agents_tags_and_dependencies(project):
    project.settings(agents={"monica": {}, "rex": {}})
    project.write(1, "title: Design the schema\ntags: [database, api]")
    async with cockpit(project) as ui:
        await ui.type("nWrite [/it]\th\t\tr\t\tda\t, a\t\tschema\t\t\t\t\tSome detail\tIt works\r")
        assert ui.selected == "2"
    task = project.task(2)
    assert (task["title"], task["priority"], task["assignee"]) == ("Write [/it]", "high", "rex")
    assert (task["tags"], task["blocked_by"]) == (["database", "api"], ["1"])
    assert "Some detail\n\n## Done when\n- It works" in task["body"]


async def test_a_refused_form_comes_back_with_what_was_typed(project):
    async with cockpit(project) as ui:
        await ui.sees("No tasks yet")
        await ui.type("nKeep me\t\t\t\t99\r")
        await ui.sees("there is no such task", "Keep me")
        await ui.press("ctrl+u", "enter")
    assert project.task(1)["title"] == "Keep me"


async def test_a_question_is_reached_answered_and_freed(project):
    project.write(1)
    project.write(2)
    project.ok("next", "--as", "aria")
    project.ok("block", 1, "Which region?", "--as", "aria")
    async with cockpit(project) as ui:
        await ui.type("5!")
        await ui.sees("aria asks: Which region?")
        await ui.type("cEurope\rb")
    assert project.task(1)["ready"]
    assert "operator: Europe" in project.task(1)["body"]


async def test_read_only_refuses_every_change_and_starts_no_worker(project):
    project.settings(agents={"aria": {}})
    path = project.write(1, "status: review")
    before = path.read_bytes()
    async with cockpit(project, read_only=True, decline=False) as ui:
        for action in filter(lambda one: one.writes and one.keys, ACTIONS):
            await ui.press(action.keys[0])
            await ui.sees(f"{action.label}: this cockpit is read-only")
    assert path.read_bytes() == before
    assert project.store().worker_state() is None


async def test_two_cockpits_see_each_others_changes(project):
    project.write(1)
    async with cockpit(project) as first, cockpit(project) as second:
        await second.press("+")
        await first.sees("#1 HIGH")


def use_editor(monkeypatch, project, edit, meanwhile=()):
    """`edit` is an expression of `text`. The command runs while the editor is open."""
    command = [*MUSTER, "--board", str(project.board), *meanwhile] if meanwhile else ["true"]
    script = project.root.parent / "editor.py"
    script.write_text(
        "import pathlib, subprocess, sys\n"
        "path = pathlib.Path(sys.argv[1]); text = path.read_text()\n"
        f"subprocess.run({command!r}, check=True)\n"
        f"path.write_text({edit})\n"
    )
    monkeypatch.setenv("VISUAL", shlex.join([sys.executable, str(script)]))


async def test_the_editor_keeps_a_note_that_an_agent_added_meanwhile(project, monkeypatch):
    project.write(1, body="First line\n")
    edit = "text.replace('status: todo', 'status: backlog') + 'My last line\\n'"
    use_editor(monkeypatch, project, edit, ["note", "1", "From the agent", "--as", "aria"])
    async with cockpit(project) as ui:
        await ui.press("e")
        await ui.sees("Saved 1, with what was changed meanwhile")
    task = project.task(1)
    assert task["status"] == "backlog"
    assert task["body"].startswith("First line\nMy last line\n\n## Notes\n")
    assert task["body"].endswith("aria: From the agent\n")


async def test_a_clash_saves_nothing_and_keeps_both_texts(project, monkeypatch):
    project.write(1)
    edit = "text.replace('Task 1', 'Mine')"
    use_editor(monkeypatch, project, edit, ["edit", "1", "--title", "Theirs"])
    async with cockpit(project) as ui:
        await ui.press("e")
        await ui.sees("the same lines of 1 were changed meanwhile", "Your text is kept")
        assert project.task(1)["title"] == "Theirs"
        use_editor(monkeypatch, project, "text")
        await ui.press("e")
        await ui.sees("delete its marks")
        resolve = (
            "''.join(l for l in text.splitlines(True) if l[0] not in '<=>' and 'Theirs' not in l)"
        )
        use_editor(monkeypatch, project, resolve)
        await ui.press("e")
    assert project.task(1)["title"] == "Mine"


async def test_an_edit_that_breaks_the_file_is_kept_as_a_draft(project, monkeypatch):
    path = project.write(1)
    before = path.read_bytes()
    use_editor(monkeypatch, project, "text.replace('todo', 'todo\\nstatus: done') + 'Hard work'")
    async with cockpit(project) as ui:
        await ui.press("e")
        await ui.sees("not saved", "Your text is kept")
    assert path.read_bytes() == before
    use_editor(monkeypatch, project, "text.replace('status: done\\n', '')")
    async with cockpit(project) as ui:
        await ui.press("e")
    assert project.task(1)["body"] == "Hard work"


async def test_a_missing_editor_is_named(project, monkeypatch):
    project.write(1)
    monkeypatch.setenv("VISUAL", "no-such-editor")
    async with cockpit(project) as ui:
        await ui.press("e")
        await ui.sees("`no-such-editor` was not found")


@pytest.mark.parametrize("key", ["3", "!"])
async def test_marks_left_on_the_board_do_not_take_a_verdict_meant_for_the_review(project, key):
    project.write(1)
    project.write(2, "status: review")
    async with cockpit(project) as ui:
        await ui.press("space", key)
        await ui.sees("Done when")
        await ui.press("a")
        await ui.sees("2 is done")
