from cockpit.driving import cockpit
from repositories import WRITE, repository, sh
from teams import Team


async def test_a_red_main_is_said_once_and_keys_gate_again_and_revert(project):
    team = Team(project, WRITE, gate="test ! -e broken || { echo FAILED t.py::test_sum; false; }")
    project.work()
    team.pushes("touch broken")
    project.add("Waits")
    project.add("Waits too")
    project.work()
    sh(project.root, "git commit -q --allow-empty -m Mine")
    async with cockpit(project, (80, 24)) as ui:
        await ui.sees("↑1 ↓1")
        await ui.type("!")
        await ui.sees("1 of 1: #2 main is red: t.py::test_sum", "C runs the gate again")
        await ui.type("U")
        await ui.sees("#2 has not landed")
        await ui.type("C")
        await ui.sees("2: waits for gate")
        await ui.type("lU")
        await ui.sees("A new task takes it off the target")
        await ui.type("It broke main\r")
        await ui.sees("task 4 reverts it")
    assert project.task(1)["blocked"] == "reverted: It broke main"


async def test_the_desk_says_that_a_dependency_was_reverted(project):
    repository(project, WRITE, review="human")
    project.add("On top", "--depends-on", 1)
    project.work()
    project.ok("approve", 1)
    project.work()
    project.ok("revert", 1)
    project.work()
    async with cockpit(project) as ui:
        await ui.press("3")
        await ui.sees("It builds on #1, which was reverted")
