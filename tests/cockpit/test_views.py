"""Review, Agents, Graph and Stats."""

import time

import pytest

from cockpit.driving import cockpit
from muster.cockpit.live.absence import remember_looking

DONE_WHEN = "## Done when\n- It has fifty rows\n"


def hand_in(project, task_id, text="one,two\n"):
    (project.root / f"{task_id}.csv").write_text(text)
    assert project.json("next", "--as", "aria")["id"] == str(task_id)
    artifact = project.root / f"{task_id}.csv"
    project.ok("submit", task_id, "--as", "aria", "--note", "All there", "--artifact", artifact)


async def looked_at(ui):
    """Work that comes up unasked takes no verdict until there has been time to notice it."""
    await ui.until(lambda: not ui.view.selection(time.monotonic()).unseen)


async def test_review_shows_the_evidence_and_approving_moves_on(project):
    project.write(1, body=DONE_WHEN)
    project.write(2)
    project.write(3, "depends_on: [1]")
    hand_in(project, 1)
    hand_in(project, 2, "second file\n")
    async with cockpit(project) as ui:
        await ui.press("!")
        await ui.sees("It has fifty rows", "All there", "1.csv", "│ two", "#3 Task 3")
        await ui.press("a")
        await ui.sees("second file")
        await looked_at(ui)
        await ui.type("rToo few rows\r")
        await ui.sees("Nothing waits for review")
        hand_in(project, 2)
        await ui.sees("operator rejected", "Too few rows", "revision 2")
    assert project.status(1) == "done"


async def test_a_verdict_on_work_that_changed_is_refused_and_the_view_refreshes(project):
    project.write(1)
    hand_in(project, 1)
    async with cockpit(project) as ui:
        await ui.press("3")
        (project.root / "1.csv").write_text("swapped\n")
        await ui.press("a")
        await ui.sees(
            "has changed since it was handed in", "Changed since this was handed in", "│ two"
        )
        assert project.status(1) == "review"
        project.ok("submit", 1)
        await ui.sees("swapped")
        await looked_at(ui)
        await ui.type("rMy reason")
        (project.root / "1.csv").write_text("swapped again\n")
        project.ok("submit", 1)
        await ui.press("enter")
        await ui.sees("has changed since it was shown", "swapped again")
        await looked_at(ui)
        await ui.press("r")
        await ui.sees("My reason")
        await ui.press("escape", "a")
    assert project.status(1) == "done"


async def test_keys_typed_ahead_cannot_approve_work_that_was_never_shown(project):
    project.write(1)
    hand_in(project, 1)
    async with cockpit(project) as ui:
        await ui.type("3a")
        await ui.sees("not on screen yet")
    assert project.status(1) == "review"


async def test_review_shows_a_branch_as_a_coloured_diff_with_its_gate(project):
    (project.root / "app.py").write_text("keep\n-- old\n")
    agent = project.script("agent", "open('app.py', 'w').write('keep\\n++ new\\n')")
    project.settings(agents={"rex": {"command": agent}}, workspace="worktree", gate="echo 12 ok")
    project.write(1)
    project.git_init()
    project.work()
    async with cockpit(project, read_only=True) as ui:
        await ui.press("3")
        await ui.sees("app.py", "+1 -1", "2- -- old", "2+ ++ new", "Gate passed", "12 ok")
        styles = [ui.frame.style_of(text) for text in ("keep", "-- old", "++ new")]
        assert len({(style.color, style.bgcolor) for style in styles}) == 3


@pytest.fixture
def talker(project):
    source = """
        print("attempt", len(traced()) + 1); trace("ran")
        for number in range(200): print("line", number)
        sys.stdout.flush(); wait_until("more"); print("the end", flush=True); wait_until("never")
        """
    project.settings(agents={"rex": {"command": project.script("talker", source)}})
    project.write(1)
    project.write(2, "priority: low")
    project.start_worker()


async def test_a_zoomed_agent_scrolls_follows_and_searches(project, talker):
    async with cockpit(project) as ui:
        await ui.sees("● working", "line 199")
        await ui.press("tab", "enter")
        await ui.sees("line 199", "following", "#2 Task 2")
        await ui.press("g")
        await ui.sees("attempt 1", "not following")
        await ui.type("/line 10\r")
        await ui.sees("line 109", "11 of 11 matching")
        await ui.press(".")
        await ui.sees("line 10 ", "1 of 11 matching")
        project.signal("more")
        await ui.press("f")
        await ui.sees("the end")


async def test_pause_stop_retry_and_earlier_runs(project, talker):
    async with cockpit(project) as ui:
        await ui.press("2")
        await ui.sees("line 199")
        await ui.press("P", "x")
        await ui.sees("Stop the run?")
        await ui.press("y")
        await ui.sees("◌ paused", "0/4 busy")
        assert project.task(1)["blocked"] == "stopped by the operator"
        await ui.type("1/#1\rR2P")
        await ui.sees("● working", "#1 Task 1")
        await ui.press("enter")
        await ui.sees("run 2 of 2", "line 199")
        await ui.type("[")
        await ui.press("g")
        await ui.sees("run 1 of 2", "attempt 1", "stopped")
        await ui.press("p")
        await ui.sees("worker paused")


async def test_an_idle_pane_drops_what_was_promised_for_the_end_of_the_run(project):
    source = "muster('submit', task); print('bye', flush=True); wait_until('end')"
    project.settings(agents={"rex": {"command": project.script("agent", source)}})
    project.write(1)
    project.start_worker()
    async with cockpit(project) as ui:
        await ui.sees("● working", "will be handed in", "bye")
        project.signal("end")
        await ui.sees("○ idle", "bye")
        assert "will be handed in" not in ui.screen


async def test_a_task_that_conflicted_and_merged_is_finished_and_lists_its_deliverables(project):
    source = """
        if traced():
            subprocess.run(["git", "merge", "-q", "main"])
        trace("ran")
        open("app.py", "w").write("theirs\\nmine\\n")
        open("notes.md", "w").write("Notes\\n")
        subprocess.run("git add -A; git -c user.name=a -c user.email=a@b commit -qm x", shell=True)
        """
    (project.root / "app.py").write_text("old\n")
    agents = {"rex": {"command": project.script("agent", source)}}
    project.settings(agents=agents, workspace="worktree")
    project.write(1)
    project.git_init()
    remember_looking(project.store().root, time.time() - 1)
    project.work()
    (project.root / "app.py").write_text("theirs\n")
    project.git("commit", "-qm", "Clash", "app.py")
    for _ in range(2):
        project.run("approve", 1)
        project.work()
    runs = project.store().load().records["1"].runs
    assert project.status(1) == "done" and "failed" in [run.outcome for run in runs]
    async with cockpit(project, (80, 24), read_only=True) as ui:
        assert "#1 Task 1" in ui.line_with("1 finished")
        assert "#1" not in ui.line_with("0 failed")
        await ui.press("enter")
        await ui.sees("Deliverables", "app.py  +1 -0", "notes.md  +1 -0")


async def test_a_finished_tasks_page_lists_its_artifacts(project):
    project.write(1)
    hand_in(project, 1)
    async with cockpit(project, (80, 24)) as ui:
        await ui.press("enter")
        assert "Deliverables" not in ui.screen
        project.ok("approve", 1)
        await ui.sees("Deliverables", "1.csv")


async def test_the_palette_is_fuzzy_and_calls_a_held_task_held(project):
    project.write(1, "title: Payment webhook\nblocked: vendor key")
    project.write(2, "title: Password reset", "The details")
    project.write(3, f"title: {'a' * 150}")
    async with cockpit(project, (80, 24)) as ui:
        await ui.type(":pymwbh")
        await ui.sees("#1 Payment webhook")
        assert "held" in ui.line_with("#1 Payment webhook")
        await ui.type("\x1b:a a a a a a a a a ab\x1b:pswrst\r")
        await ui.sees("The details")
        await ui.type(":rse prty\r")
    assert project.task(2)["priority"] == "high"


async def test_a_pulling_agent_shows_its_heartbeat_and_notes(project):
    project.write(1)
    project.ok("next", "--as", "aria")
    async with cockpit(project) as ui:
        await ui.press("2")
        project.ok("note", 1, "Half way", "--as", "aria")
        await ui.sees("aria", "heartbeat just now", "Half way")


@pytest.mark.parametrize("size", [(160, 45), (80, 24), (40, 20)])
async def test_every_one_of_fifty_agents_can_be_reached(project, size):
    project.settings(agents={"eng": {"count": 50}})
    async with cockpit(project, size) as ui:
        await ui.press("2", "G")
        await ui.sees("eng-50", "of 50")
        await ui.type("/eng-37\r\r")
        assert ui.view.member.agent.name == "eng-37"


async def test_the_graph_marks_the_longest_chain_and_is_navigable(project):
    for number, waits in ((1, ""), (2, "1"), (3, "2"), (4, "1"), (5, ""), (6, "5")):
        project.write(number, f"depends_on: [{waits}]")
    async with cockpit(project) as ui:
        await ui.press("4")
        await ui.sees("1 → 2 → 3", "● #1 Task 1 ★", "└─ ○ #4 Task 4")
        await ui.press("l", "l", "h", "-")
    assert project.task(2)["priority"] == "low"


async def test_stats_show_the_figures_and_a_live_feed(project):
    project.write(1)
    project.write(2)
    hand_in(project, 1)
    project.ok("approve", 1)
    async with cockpit(project) as ui:
        await ui.press("5")
        await ui.sees("100%", "1 today")
        assert ui.line_with("│ aria ").split()[1:8] == ["aria", "·", "·", "·", "·", "1", "·"]
        project.ok("note", 2, "Seen live")
        await ui.sees("#2 Seen live")


async def test_a_note_keeps_its_lines_on_the_task_page(project):
    project.ok("note", project.add(), "Checked:\nthe total\nthe address")
    async with cockpit(project, (80, 24)) as ui:
        await ui.press("enter")
        await ui.sees("▌ the total", "▌ the address")
