"""A board with a dozen clients at different steps of one template, worked by pulling agents."""

import json
from contextlib import redirect_stdout
from io import StringIO

from muster.cli.main import run
from muster.cli.session import Session

_TEMPLATE = """\
---
params: [client]
project: "{client}"
---
# Onboard {client}

## Enrich leads
assignee: rex

## Write proposal
assignee: aria
after: Enrich leads

## Send the outreach
assignee: rex
after: Write proposal
"""
# Each with the steps that it has handed in, how many of those are approved, and its due date.
_CLIENTS = {
    "Acme": (2, 1, "3d"),
    "Birch & Co": (2, 1, "12d"),
    "Cobalt": (3, 3, ""),
    "Dune Hotels": (1, 1, "2 days ago"),
    "Evergreen": (2, 2, "5h"),
    "Fjord Foods": (2, 1, "20d"),
    "Granite": (0, 0, "30d"),
    "Halcyon": (1, 1, ""),
    "Ironwood": (2, 2, "6d"),
    "Juniper": (3, 3, ""),
    "Northwind Traders EU": (1, 1, "15d"),
    "Northwind Traders US": (0, 0, ""),
}


def sample_agency(root):
    """Returns the board's folder."""
    board = root / "board"

    def muster(*words):
        with redirect_stdout(StringIO()) as said:
            if run(["--board", str(board), "--json", *map(str, words)], Session()):
                raise SystemExit(f"`muster {words[0]}` failed")
        return json.loads(said.getvalue())

    def claim(task, agent):
        muster("edit", task, "--priority", "critical")  # so that it is the one served next
        muster("next", "--as", agent)
        muster("edit", task, "--priority", "medium")

    for folder in ("active", "templates"):
        (board / folder).mkdir(parents=True)
    settings = {
        "name": "Lantern Agency",
        "agents": {"rex": {}, "aria": {}},
        "review": "human",
        "limits": {"daily_cost": 40},
        "projects": {"Acme": {"daily_cost": 5}, "Ironwood": {"daily_cost": 2}},
    }
    (board / "muster.yml").write_text(json.dumps(settings))
    (board / "templates/onboarding.md").write_text(_TEMPLATE)
    muster("worker", "reload")
    steps = {}
    for number, (client, (handed, approved, due)) in enumerate(_CLIENTS.items()):
        _, *steps[client] = muster("add", "--template", "onboarding", f"client={client}")
        for at, step in enumerate(steps[client][:handed]):
            claim(step["id"], step["assignee"])
            (made := root / f"{step['id']}.md").write_text(f"# {step['title']} for {client}\n")
            options = ("--artifact", made, "--cost", round(0.31 + 0.07 * number + 0.4 * at, 2))
            muster("submit", step["id"], "--as", step["assignee"], *options)
            if at < approved:
                muster("approve", step["id"])
        if due:
            muster("edit", steps[client][approved]["id"], "--due", due)
    muster("add", "Weekly figures", "--project", "Cobalt", "-a", "rex", "--cron", "0 9 * * 1")
    claim(sending := steps["Evergreen"][2]["id"], "rex")
    muster("note", sending, "--urgent", "Their mail server refuses us", "--as", "rex")
    muster("worker", "pause", "--project", "Halcyon")
    return board
