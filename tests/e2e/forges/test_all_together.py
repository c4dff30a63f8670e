"""A plan across two projects, steered on another machine, landed by pull request, and reverted."""

import pytest
import yaml

from nodes import await_output, places
from support import wait_for

pytestmark = pytest.mark.e2e

PLAN = """\
## Add the discount
name: code
project: shop
assignee: eng

## Announce it
project: site
assignee: aria
after: code
due: 3d
"""
# It waits for ever, unless it has been told the rate.
ENGINEER = """\
rate=$(grep -o 'Make it [0-9]*%' | head -1); echo "10%" > discount
[ "$rate" ] || { echo "Which rate?"; sleep 900; }
echo "$rate" > discount; muster submit $MUSTER_TASK --note "Done, on $MUSTER_MACHINE" --cost 0.25"""


def set_up(project, on_forge, node):
    team = on_forge()
    site = project.root.parent / "site"
    site.mkdir()
    written = yaml.safe_load((project.board / "muster.yml").read_text())
    shop = {key: written.pop(key) for key in ("workspace", "gate", "land", "remote")}
    agents = {
        "eng": {"command": ENGINEER, "machine": "box"},
        "aria": {"command": "echo Sale > news.md; muster submit $MUSTER_TASK --artifact news.md"},
        "monica": {"command": f"muster add --from - <<'E'\n{PLAN}E", "role": "reviewer"},
    }
    projects = {"shop": shop, "site": {"workdir": str(site), "review": "none"}}
    more = {"agents": agents, "projects": projects, "machines": {"box": node.machine()}}
    project.settings(**written | more | {"review": "human"})
    project.ok("edit", 1, "--title", "Plan the sale", "--assignee", "monica", "--project", "site")
    project.start_worker()
    return team, site


def approve_when_asked(project, task, kind):
    wait_for(
        lambda: any(
            (need["kind"], need["task"]) == (kind, str(task))
            for need in project.json("status")["needs_you"]
        )
    )
    return project.ok("approve", task)


def test_the_features_hold_together(project, on_forge, node):
    team, site = set_up(project, on_forge, node)
    assert "2, 3 may start" in approve_when_asked(project, 1, "review")

    await_output(project, "Which rate?", 2)
    project.ok("tell", 2, "Make it 15%")
    approve_when_asked(project, 2, "review")
    assert project.task(2)["hand_in"]["note"] == "Done, on box"
    approve_when_asked(project, 2, "pull_request")
    wait_for(lambda: project.status(1) == "done")
    assert team.git("show origin/main:discount") == "Make it 15%"
    assert places(project, 2)[:2] == [("work", "box"), ("gate", "box")]
    assert (site / "news.md").read_text() == "Sale\n"
    assert project.task(1)["progress"] == {"done": 2, "total": 2, "cost": 0.25}

    project.ok("revert", 2, "Too generous")
    approve_when_asked(project, 4, "pull_request")
    wait_for(lambda: project.status(4) == "done")
    assert team.files() == ["shared.txt"]
    assert [pull["state"] for pull in team.hub.all_pulls()] == ["closed", "closed"]
    assert (project.task(2)["blocked"], project.status(1)) == (
        "reverted: Too generous",
        "in-progress",
    )
    assert "Too generous. This reverts pull request #1" in project.ok("report")
    assert "generous" not in project.ok("report", "--project", "shop")
