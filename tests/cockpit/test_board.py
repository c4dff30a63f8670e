"""The Board: what it shows, how the cursor moves, and how it keeps up with the files."""

import shutil

import watchfiles

from cockpit.driving import cockpit
from support import Project, save


async def test_cards_say_why_they_wait_and_what_they_hold_up(project):
    project.settings(agents={"rex": {"tags": ["leads"]}})
    project.write(1, "priority: high\nassignee: rex")
    project.write(2, "depends_on: [1]")
    project.write(3, "blocked: vendor key")
    project.write(4, "tags: [x]")
    async with cockpit(project) as ui:
        await ui.sees("#1 HIGH rex", "frees 1", "waits for 1", "held: vendor key")
        await ui.sees("no agent takes tag x", "Todo 3", "Blocked 1", "worker down: w starts it")


async def test_a_card_says_why_it_came_back_until_it_is_handed_in_again(project):
    project.write(1)
    project.ok("next", "--as", "aria")
    project.ok("submit", 1, "--as", "aria")
    project.ok("reject", 1, "Too long")
    async with cockpit(project) as ui:
        await ui.sees("↩ ", "rejected")
        project.ok("next", "--as", "aria")
        project.ok("submit", 1, "--as", "aria")
        await ui.sees("Review 1")
        assert "↩" not in ui.screen


async def test_selecting_marks_what_a_card_waits_on_and_holds_up(project):
    project.write(1)
    project.write(2, "depends_on: [1]")
    project.write(3, "depends_on: [2]")
    async with cockpit(project) as ui:
        await ui.press("j")
        await ui.sees("▲Task 1", "▌Task 2", "▼Task 3")


async def test_keys_and_arrows_move_through_long_columns(project):
    for number in range(1, 61):
        project.write(number)
    project.write(61, "status: review")
    async with cockpit(project, (80, 24)) as ui:
        for key, expected in [("j", 2), ("down", 3), ("G", 60), ("k", 59), ("l", 61), ("l", 61)]:
            await ui.press(key)
            assert ui.selected == str(expected)
            assert f"▌Task {expected} " in ui.screen
        await ui.press("left", "g")
        assert ui.selected == "1"


async def test_the_selection_follows_its_task_through_outside_edits(project):
    project.write(1)
    path = project.write(2)
    async with cockpit(project) as ui:
        await ui.press("j")
        project.write(3, "priority: critical")
        await ui.sees("Task 3")
        assert ui.selected == "2"
        text = path.read_text()
        path.unlink()
        await ui.until(lambda: "Task 2" not in ui.screen)
        save(path, text.replace("todo", "review"))
        await ui.sees("Review 1", "▌Task 2")


async def test_it_catches_up_after_atomic_saves_and_a_replaced_folder(project):
    project.write(1)
    async with cockpit(project) as ui:
        for old, new in (("Task 1", "Second"), ("Second", "Third")):
            project.hand_edit(1, old, new)
            await ui.sees(new)
        project.git_init()
        project.git("checkout", "-q", "-b", "bare")
        project.git("rm", "-rq", "board/active")
        project.git("commit", "-qm", "No tasks")
        assert not (project.board / "active").exists()
        await ui.until(lambda: "Third" not in ui.screen or "showing the board" in ui.screen)
        project.git("checkout", "-q", "main")
        project.hand_edit(1, "Third", "Fourth")
        await ui.sees("Fourth")


async def test_it_survives_the_whole_board_being_replaced(project, tmp_path):
    project.write(1)
    async with cockpit(project) as ui:
        shutil.move(project.board, tmp_path / "aside")
        shutil.copytree(tmp_path / "aside", project.board)
        project.write(2)
        await ui.sees("Task 2")


async def test_it_polls_and_says_so_when_the_watcher_cannot_start(project, monkeypatch):
    def refuse(*_, **__):
        raise OSError(24, "Too many open files")

    monkeypatch.setattr(watchfiles, "watch", refuse)
    async with cockpit(project) as ui:
        await ui.sees("polling for changes")
        project.write(1)
        await ui.sees("Task 1")


async def test_it_catches_up_when_events_are_dropped(project, monkeypatch):
    watch = watchfiles.watch
    monkeypatch.setattr(watchfiles, "watch", lambda *a, **k: (set() for _ in watch(*a, **k)))
    project.write(1)
    async with cockpit(project) as ui:
        project.hand_edit(1, "Task 1", "Task A")
        project.hand_edit(1, "Task A", "Task B")
        await ui.sees("Task B")


async def test_a_broken_file_is_a_card_that_needs_a_person(project):
    project.write(1)
    (project.board / "active/002-bad.md").write_bytes(b"---\nid: 2\ntitle: caf\xe9\n---\n")
    async with cockpit(project) as ui:
        await ui.press("!", "enter")
        assert ui.selected == "2"
        await ui.sees("1 needs you", "002-bad.md:3", "not UTF-8")


FILTERS = {
    "LOGIN page": [1],
    "@re": [2],
    "#003": [3],
    "tag:api": [1, 3],
    "priority:hi tag:api": [3],
    "status:rev": [2],
    "tag:": [1, 2, 3],
    "[/": [],
}


async def test_the_filter_narrows_as_you_type(project):
    project.write(1, "title: The login page\ntags: [api]")
    project.write(2, "assignee: rex\nstatus: review")
    project.write(3, "priority: high\ntags: [API]")
    async with cockpit(project) as ui:

        def shown():
            cards = "\n".join(ui.screen.splitlines()[2:-1])
            return [number for number in (1, 2, 3) if f"#{number} " in cards]

        for query, expected in FILTERS.items():
            await ui.type(f"/{query}")
            assert shown() == expected, query
            await ui.press("enter")
            found = ui.selected
            await ui.press("escape")
            assert shown() == [1, 2, 3]
            assert found in (None, ui.selected)


async def test_archived_tasks_show_only_on_request(project):
    project.write(1)
    project.write(2, "status: archived")
    async with cockpit(project) as ui:
        assert "Archived" not in ui.screen
        await ui.press("A")
        await ui.sees("Archived 1", "▌Task 2")


async def test_another_tools_board_keeps_its_columns_limits_and_members(tmp_path):
    project = Project(tmp_path, ".batty/team_config/board")
    project.write(1, "status: baking\nclaimed_by: dev-2", folder="tasks")
    config = "statuses: [todo, baking, done]\nwip_limits: {baking: 2}\nnext_id: 2\n"
    (project.board / "config.yml").write_text(config)
    team = "roles: [{name: dev, role_type: engineer, instances: 2}]"
    (project.board.parent / "team.yaml").write_text(team)
    async with cockpit(project) as ui:
        await ui.sees("aking 1/2", "dev-1", "run by another tool", "#1 Task 1")
        assert "Review 0" not in ui.screen


async def test_a_phone_shows_one_column_at_a_time(project):
    project.write(1)
    project.write(2, "status: review")
    async with cockpit(project, (40, 20)) as ui:
        assert "Task 2" not in ui.screen
        await ui.press("l")
        assert "Task 2" in ui.screen
        assert "Task 1" not in ui.screen


async def test_the_task_view_is_live_and_leads_to_dependencies(project):
    project.write(1, body="Some **bold** words\n\n- [x] ticked")
    project.write(2, "depends_on: [1]")
    async with cockpit(project) as ui:
        await ui.press("enter")
        await ui.sees("Some bold words", "✓ ticked", "holds up #2 Task 2")
        project.ok("note", 1, "Found the cause", "--as", "aria")
        await ui.sees("aria: Found the cause")
        await ui.until(lambda: ui.screen.count("Found the cause") == 2)  # notes and history
        await ui.press("tab", "enter")
        await ui.sees("waits on #1 Task 1")
        await ui.press("escape", "escape")
        assert ui.view.VIEW == "board"


async def test_the_mouse_selects_opens_and_switches(project):
    project.write(1)
    project.write(2, body="The details")
    async with cockpit(project) as ui:
        await ui.click("Task 2")
        assert ui.selected == "2"
        await ui.click("Task 2", times=2)
        await ui.sees("The details")
        await ui.click("Graph")
        await ui.sees("No task waits on another")


async def test_the_palette_runs_actions_and_finds_tasks(project):
    project.write(1)
    project.write(2, "title: Rotate the keys\nstatus: done", "The details")
    async with cockpit(project) as ui:
        await ui.type(":raise\r")
        assert project.task(1)["priority"] == "high"
        await ui.type(":rotate\r")
        await ui.sees("The details")


async def test_help_lists_the_keys_of_this_view_and_others_say_why_not(project):
    project.write(1)
    async with cockpit(project) as ui:
        await ui.press("?")
        assert "Raise priority" in ui.screen
        await ui.press("escape", "5", "?")
        assert "Raise priority" not in ui.screen
        await ui.press("escape", "+")
        await ui.sees("Raise priority: not in this view")
        await ui.press("1", "a")
        await ui.sees("#1 is not in review")


async def test_after_an_absence_a_summary_says_what_happened(project):
    agent = project.script("agent", "sys.exit(task == '2')")
    project.settings(agents={"rex": {"command": agent}}, review="none", limits={"attempts": 1})
    project.write(1, "title: Went well")
    project.write(2, "title: Went badly")
    async with cockpit(project, read_only=True) as ui:
        assert "While you were away" not in ui.screen
    project.work()
    async with cockpit(project, read_only=True) as ui:
        assert "#1 Went well" in ui.line_with("1 finished")
        assert "#2 Went badly" in ui.line_with("1 failed")
        assert "in 2 runs" in ui.screen
        await ui.press("escape")
        assert "While you were away" not in ui.screen
    async with cockpit(project, read_only=True) as ui:
        assert "While you were away" not in ui.screen
