"""Projects, narrowing the cockpit to one, the report, and what is due or urgent."""

import time

from cockpit.driving import cockpit
from muster.cockpit.filtering import matching
from muster.cockpit.lines import plans
from muster.cockpit.lines.cards import card
from muster.cockpit.live.snapshot import Health, Snapshot


def snapshot_of(project, narrowed=""):
    return Snapshot(project.store().load(), time.time(), Health(), narrowed)


def card_of(snapshot, task_id, room=24):
    found = card(snapshot, snapshot.board.get(str(task_id)), room, 2)
    return "\n".join(row.plain for row in found.title + found.details)


def three_clients(project):
    for number, name in enumerate(("acme", "acme-2", "Big [b]Co"), 1):
        project.write(number, f"title: Write proposal\nproject: '{name}'")
        project.ok("next", "--as", "aria")
        project.ok("submit", number, "--as", "aria", "--cost", number)


def test_the_filter_takes_a_whole_name_as_that_project_alone(project):
    for number, name in enumerate(("acme", "acme-2", "Big Co", ""), 1):
        project.write(number, f"project: '{name}'")
    snapshot = snapshot_of(project)
    for query, wanted in {
        "project:ACME": "1",
        "project:ac": "12",
        'project:"big c': "3",
        "project:acme,big": "13",
        "project:none": "4",
        'project: ""': "1234",
        "acme": "12",
    }.items():
        found = matching(snapshot, snapshot.s.open_tasks, query)
        assert "".join(task.id for task in found) == wanted, query


def test_a_card_shows_its_project_dates_and_progress(project):
    project.write(1, "muster_kind: goal\nproject: acme")
    project.write(2, "parent: 1\nstatus: done")
    project.write(3, "parent: 1\ndue: 2020-01-01")
    project.write(4, "status: done\ncron_schedule: '0 9 * * 1'")
    project.write(5, "cron_schedule: '0 9 * * 1'\ndue: 2999-01-31")
    snapshot = snapshot_of(project)
    assert "acme" in card_of(snapshot, 1) and "1 of 2 done" in card_of(snapshot, 1)
    assert "acme" not in card_of(snapshot_of(project, "acme"), 1)
    assert "OVERDUE" in card_of(snapshot, 3) and "frees" not in card_of(snapshot, 3)
    assert "repeats" in card_of(snapshot, 4) and "09:00" in card_of(snapshot, 4)
    assert "repeats" in card_of(snapshot, 5) and "due 31 Jan 2999" in card_of(snapshot, 5)
    assert plans.project_name("Northwind Traders EU", 13).plain == "Northwind… EU"


async def test_enter_narrows_every_view_and_escape_undoes_it(project):
    three_clients(project)
    async with cockpit(project, (80, 24)) as ui:
        await ui.type("3")
        await ui.sees("#2 acme-2 · Write proposal", "#3 Big [b]Co · Write proposal", "3 need you")
        await ui.type("6P")
        assert "paused" in ui.line_with("$1.00") and "1 review" in ui.line_with("$3.00")
        await ui.type("P\r")
        await ui.sees("$1.00 today", "1 needs you")
        for tab, shown in {"3": "Queue 1", "5": "$1.00  in 1 run", "7": "acme: report"}.items():
            await ui.type(tab)
            await ui.sees(shown)
            assert "acme-2" not in ui.screen
        project.ok("note", 3, "--urgent", "Server down", "--as", "aria")
        await ui.sees("Elsewhere: URGENT #3 Big [b]Co aria: Server down")
        await ui.type("nFollow up\r!!")
        assert project.task(4)["project"] == "acme" and ui.selected == "1"
        await ui.type("\x1b!tOn it\r")
        await ui.sees("Answered on 3", "3 need you")
        await ui.type("5/project:acme-2\r")
        await ui.sees("$2.00  in 1 run")


async def test_the_next_need_leads_to_where_it_can_be_dealt_with(project):
    project.settings(
        agents={"rex": {}},
        limits={"awaiting_review": 3, "absence": "1h"},
        projects={"acme-2": {"daily_cost": 1}},
    )
    three_clients(project)
    project.write(4, "due: 2020-01-01")
    async with cockpit(project, (80, 24)) as ui:
        await ui.type("!")
        assert ui.view.selection(0).project == "acme-2"
        await ui.sees("at budget")
        await ui.type("!!!!")
        assert ui.view.VIEW == "review" and "queue is full" in ui.screen
        await ui.type("!B2999-01-31\r#New Co\r")
        await ui.sees("due 31 Jan 2999", "New Co")
    assert project.task(4)["project"] == "New Co"


async def test_a_silent_agent_shows_until_it_polls(project):
    project.settings(agents={"rex": {}}, limits={"absence": "1h"})
    project.write(1, "assignee: rex\nupdated: 2020-01-01T00:00:00Z")
    async with cockpit(project, (80, 24)) as ui:
        await ui.sees("! silent", "rex has not")
        project.ok("block", 1, "later")
        project.run("next", "--as", "rex")
        await ui.sees("seen just now")


async def test_the_report_keeps_its_place_as_the_board_changes(project):
    for number in range(1, 31):
        project.write(number)
    project.write(
        31, f"status: done\ncompleted: {time.strftime('%F', time.gmtime(time.time() - 864000))}"
    )
    async with cockpit(project, (80, 16), read_only=True) as ui:
        await ui.type("7")
        await ui.sees("last 7 days", "0 finished")
        await ui.type("]")
        await ui.sees("last 14 days", "1 finished")
        await ui.type("j" * 14)
        top = ui.screen.splitlines()[3][:40]
        project.ok("move", 1, "done", "--force")
        project.ok("move", 30, "done", "--force")
        await ui.until(lambda: "3 finished" in ui.view.page.items[1].source)
        await ui.settle()
        assert "Task" in top and ui.screen.splitlines()[3][:40] == top
        await ui.type("/#31\r")
        await ui.sees("1 finished", "0 more open")
