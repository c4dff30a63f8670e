"""Templates, goals, proposed tasks, and the order of cards."""

from cockpit.driving import cockpit
from cockpit.test_views import looked_at

TEMPLATE = """\
---
params: [client]
project: "{client}"
---
# Onboard {client}

## Find leads

## Write to them
after: Find leads
"""


def proposing(project):
    """Task 1 is in review with a file, and proposes 2, then 3, then 4."""
    project.write(1, "title: Plan it")
    project.ok("next", "--as", "monica")
    for title, after in (("First", ""), ("Second", "2"), ("Third", "3")):
        options = ("--depends-on", after, "--body", f"All about the {title}")
        project.add(title, "--parent", 1, "--as", "monica", *options)
    (project.root / "why.txt").write_text("my reasons\n")
    project.ok("submit", 1, "--as", "monica", "--artifact", project.root / "why.txt")


async def test_a_template_is_previewed_added_and_taken_back(project):
    (project.board / "templates").mkdir()
    (project.board / "templates/onboarding.md").write_text(TEMPLATE)
    async with cockpit(project, (80, 24)) as ui:
        await ui.type("non")
        await ui.press("down", "enter")
        await ui.sees("+1 Onboard {client}")
        await ui.type("\r")
        await ui.sees("Fill in client first")
        await ui.type("[b]Zed\t\tsoonish\r")
        await ui.sees("nothing was added", "[b]Zed", "due: 'soonish'")
        await ui.press("up", "ctrl+u")
        await ui.sees("Adds 3 tasks to [b]Zed", "└─ +3 Write to them")
        await ui.type("\r\r")
        await ui.sees("0 of 2 done", "○ todo #2")
        await ui.type("\t\r")
        await ui.sees("↑ part of #1")
        await ui.type("u")
    assert [project.status(number) for number in (1, 2, 3)] == ["archived"] * 3


async def test_keys_change_a_proposal_but_judge_the_hand_in(project, monkeypatch):
    proposing(project)
    monkeypatch.setenv("VISUAL", "sh -c 'echo And more >> \"$0\"'")
    async with cockpit(project, (80, 24)) as ui:
        await ui.type("3")
        await ui.sees("Proposes 3 tasks", "└─ #4 Third", "All about the First", "changes 1 file")
        await ui.type("\te")
        await ui.sees("And more")
        await ui.type("jd+n")
        await ui.sees("Proposes 2 tasks", "All about the Third")
        await ui.type("]")
        await ui.sees("my reasons")
        await ui.press("shift+tab")
        await looked_at(ui)
        await ui.type("a")
        await ui.sees("Nothing waits for review")
    assert [project.status(number) for number in (2, 3, 4)] == ["todo", "archived", "blocked"]
    assert (project.task(4)["priority"], project.task(4)["depends_on"]) == ("high", ["2"])


async def test_one_drop_too_many_leaves_the_hand_in_alone(project):
    proposing(project)
    async with cockpit(project) as ui:
        await ui.sees("◇ First")
        await ui.type("D")
        await ui.sees("Proposes 3 tasks", "my reasons")
        await ui.type("dddd")
        await ui.sees("All are dropped")
        assert project.status(1) == "review"
        await ui.type("urNo\r")
        await ui.sees("what it proposed is withdrawn (4)")


async def test_cards_move_past_their_visible_neighbours(project):
    for number in range(1, 6):
        project.write(number, "tags: [x]" * (number != 3) + "\npriority: low" * (number == 5))

    def order():
        return "".join(task.id for task in ui.app.scene.snapshot.s.open_tasks)

    async with cockpit(project, (80, 24)) as ui:
        await ui.type("/tag:x\rJJ")
        assert order().replace("3", "") == "2415" and ui.selected == "1"
        await ui.type("J")
        await ui.sees("already the last medium task")
        await ui.type("Kuuu")
        assert order() == "12345" and ui.selected == "1"
