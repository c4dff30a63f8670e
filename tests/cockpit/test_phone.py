"""On a phone's screen, and with a phone's typing."""

import fcntl
import os
import pty
import struct
import termios

import pytest

from cockpit.driving import cockpit
from muster.cockpit.lines import markdown

PHONE = (40, 20)
QUOTE = """\
| Item | Quantity | Unit price | Discount | Total |
|---|---|---|---|---|
| Brochure | 15000 | £12,500.00 | £1,250.00 | £11,250.00 |
"""


def hand_in(project, note):
    project.write(1)
    (project.root / "quote.md").write_text(QUOTE)
    project.ok("next", "--as", "aria")
    project.ok("submit", 1, "--as", "aria", "--note", note, "--artifact", "quote.md")


async def test_a_mistyped_date_is_asked_for_again_and_its_correction_is_no_command(project):
    hand_in(project, "Done")
    async with cockpit(project, PHONE) as ui:
        await ui.type("Bfirday\r")
        await ui.sees("meant as 'friday'")
        await ui.type("saturday\r")
        await ui.until(lambda: project.task(1)["due"])
    assert (project.status(1), project.task(1)["verdicts"]) == ("review", [])


async def test_the_start_of_a_templates_name_picks_it(project):
    (project.board / "templates").mkdir()
    (project.board / "templates/onboarding.md").write_text("---\nparams: [client]\n---\n## Call\n")
    async with cockpit(project, PHONE) as ui:
        await ui.type("nOnboard\r")
        await ui.sees("client")
    assert project.json("list") == []


async def test_all_of_the_forms_complaint_is_shown(project):
    async with cockpit(project, PHONE) as ui:
        await ui.type("nFlyer" + "\t" * 7 + "firday\r")
        await ui.sees("due: 'firday' is not", "Due ")


@pytest.mark.parametrize("size", [PHONE, (90, 18)])
async def test_the_authors_note_is_above_the_work(project, size):
    hand_in(project, "Do not send yet")
    async with cockpit(project, size) as ui:
        await ui.press("3")
        await ui.sees("Do not send yet", "quote.md")


@pytest.mark.parametrize("room", range(24, 70, 5))
def test_a_markdown_table_breaks_no_number(room):
    (piece,) = markdown.pieces(QUOTE)
    words = " ".join(row.plain for row in markdown.rendered(piece, room)).split()
    assert {"15000", "£12,500.00", "£1,250.00", "£11,250.00"} <= set(words)


async def test_a_due_date_that_cannot_be_read_is_not_dropped_in_silence(project):
    project.write(1, "due: friday")
    assert "'friday' is not understood" in project.ok("show", 1)
    async with cockpit(project) as ui:
        await ui.sees("due unclear")
        await ui.press("enter")
        await ui.sees("warning")


async def test_accepting_settings_shows_what_changed_but_no_secret(project):
    def write(cost, key):
        agents = {"rex": {"command": "true", "env": {"API_KEY": key}}}
        project.settings(agents=agents, projects={"acme": {"daily_cost": cost}})

    write(4, "first-secret")
    project.ok("worker", "reload")
    write(40, "second-secret")
    async with cockpit(project, PHONE) as ui:
        await ui.press("w")
        await ui.sees("projects.acme.daily_cost", "4 → 40", "agents.rex.env.API_KEY")
        assert "secret" not in ui.screen


def test_a_project_whose_tasks_were_all_cancelled_is_not_listed(project):
    project.settings(projects={"new": {}})
    project.add("Call", "--project", "kestral")
    project.ok("archive", 1)
    assert [row["name"] for row in project.json("projects")] == ["new"]


@pytest.mark.parametrize("verb", ["list", "projects"])
def test_a_commands_table_breaks_between_words(project, verb):
    project.add("Write the quarterly brochure", "--project", "juniper", "--due", "2031-01-31")
    terminal, its_end = pty.openpty()
    fcntl.ioctl(its_end, termios.TIOCSWINSZ, struct.pack("HHHH", 20, 40, 0, 0))
    assert project.spawn(verb, stdout=its_end).wait() == 0
    lines = os.read(terminal, 4096).decode().splitlines()
    for descriptor in (terminal, its_end):
        os.close(descriptor)
    assert max(map(len, lines)) <= 40
    assert {"juniper", "quarterly", "2031-01-31"} <= set(" ".join(lines).replace(";", "").split())
