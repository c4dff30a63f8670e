"""When the cockpit starts a worker, and what it does about muster.yml."""

from cockpit.driving import cockpit
from muster.worker import trust


async def test_without_settings_no_worker_starts(project):
    async with cockpit(project, decline=False) as ui:
        await ui.press("w")
        await ui.sees("no worker", "`muster init` writes one")
    assert project.store().worker_state() is None


async def test_new_settings_are_shown_first_and_only_y_accepts(project):
    project.settings(agents={"rex": {"command": "echo hello \x1b]0;; echo hidden \x07"}})
    async with cockpit(project, decline=False) as ui:
        await ui.sees("echo hello", "echo hidden")
        await ui.press("enter", "a", "escape")
        assert not project.store().settings_accepted()
        await ui.press("w", "y")
        await ui.sees("worker running")


async def test_settings_that_change_while_shown_are_not_accepted(project):
    project.settings(gate="true")
    async with cockpit(project, decline=False) as ui:
        project.settings(gate="false")
        await ui.press("y")
        await ui.sees("changed since it was shown")
    assert project.store().worker_state() is None


async def test_accepted_settings_start_a_worker_unasked(project):
    project.settings(agents={"aria": {}})
    trust.accept(project.store())
    async with cockpit(project, decline=False) as ui:
        await ui.sees("worker running")


async def test_a_change_under_a_running_worker_is_flagged_and_accepted_from_the_palette(project):
    project.settings(agents={"aria": {}})
    project.start_worker()
    async with cockpit(project) as ui:
        project.settings(agents={"paul": {}})
        await ui.sees("muster.yml has changed", "aria")
        await ui.type(":accept\r")
        await ui.press("y")
        await ui.sees("paul")
        assert "has changed" not in ui.screen


async def test_broken_settings_are_reported_and_the_view_recovers(project):
    project.write(1)
    async with cockpit(project) as ui:
        (project.board / "muster.yml").write_text("agnets: {}\n")
        await ui.sees("did you mean 'agents'", "Task 1")
        project.write(2)
        await ui.press("+", "w", "2", "3", "4", "5", "1")
        project.settings(name="Mended")
        await ui.sees("Mended", "Task 2")


async def test_a_failed_login_leads_to_its_agent_and_can_be_resumed(project):
    project.settings(agents={"aria": {}, "rex": {"command": "true"}})
    (project.board / ".muster").mkdir()
    pause = '{"accounts": {"rex": {"kind": "login", "cause": "token expired", "since": 1}}}'
    (project.board / ".muster/control.json").write_text(pause)
    async with cockpit(project) as ui:
        await ui.press("!")
        await ui.sees("token expired", "✗ login failed")
        await ui.press("P")
        await ui.sees("Nothing needs you")
