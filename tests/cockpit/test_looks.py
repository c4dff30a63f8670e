"""A few whole screens, with their colours.

A snapshot is the text, then a letter for each cell's style, then what each letter stands for.
After a change that is meant, run `make snapshots` and read the diff.
"""

import os
import shutil
from datetime import UTC, datetime
from pathlib import Path
from string import ascii_letters, digits
from types import SimpleNamespace

import pytest
from rich.style import Style

from cockpit.driving import cockpit
from muster.cli.demo_copy import sample_board

FOLDER = Path(__file__).with_name("snapshots")
NOW = datetime(2020, 1, 10, tzinfo=UTC).timestamp()  # so whatever a test does is "just now"
TASKS = [
    "title: Enrich 50 leads\npriority: critical\nassignee: rex",
    "title: Draft the 日本語 outreach emails for each region\npriority: high\nblocked_by: [1]\n"
    "status: blocked",
    "title: Verify addresses\nblocked: vendor key\nstatus: blocked",
    "title: Write a voicemail script\npriority: low\nstatus: backlog",
]


@pytest.fixture(autouse=True)
def same_everywhere(monkeypatch):
    monkeypatch.setattr("muster.cockpit.live.feed.time", SimpleNamespace(time=lambda: NOW))
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("COLORTERM", "truecolor")
    monkeypatch.delenv("NO_COLOR", raising=False)


def seen_of(glyph, style):
    plain = glyph == " " and not (style.reverse or style.underline or style.strike)
    return str(Style(bgcolor=style.bgcolor) if plain else style)


def check(name, frame):
    styles = [[seen_of(*cell) for cell in row] for row in frame.rows]
    used = dict.fromkeys(style for row in styles for style in row)
    letters = dict(zip(used, ascii_letters + digits, strict=False))
    grid = "\n".join("".join(map(letters.get, row)) for row in styles)
    legend = "".join(f"{letter} {style}\n" for style, letter in letters.items())
    text = "\n".join(row.rstrip() for row in frame.text().split("\n"))
    path, found = FOLDER / f"{name}.txt", f"{text}\n\n{grid}\n\n{legend}"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(found, "utf-8")
    assert found == path.read_text("utf-8"), "if this is meant, run `make snapshots`"


async def test_the_board_and_its_dialogs_in_each_theme(project):
    project.settings(name="Frostline", agents={"rex": {"command": ["true"]}})
    for number, header in enumerate(TASKS, 1):
        project.write(number, f"{header}\ncreated: 2020-01-0{number}T00:00:00Z")
    async with cockpit(project, (80, 24)) as ui:
        check("board-dark", ui.frame)
        await ui.type("TnShip it\t")
        check("form-light", ui.frame)
        await ui.type("\x1bT:pau")
        await ui.sees("Pause or resume one agent")
        check("palette-terminal", ui.frame)
        await ui.resize(44, 20)
        await ui.type("\x1bT\x1b")
        check("phone-mono", ui.frame)


async def test_the_review_desk(project, monkeypatch):
    monkeypatch.setattr("muster.cockpit.handlers.team.Team.do_worker", lambda *_: None)
    shutil.copytree(sample_board() / "billing", project.root, dirs_exist_ok=True)
    (project.root / "uv.lock").write_text("revision = 1\n")
    project.settings(name="Frostline billing", workspace="worktree")
    project.add("Give discounts in tiers", "--body", "## Done when\n- 10% off from 20 sites")
    project.add("List the price of each tier", "--depends-on", 1)
    project.git_init()
    project.ok("worker", "reload")
    worktree = Path(project.json("next", "--as", "ada")["workdir"])
    project.git("apply", sample_board() / "agents/patches/tiers.patch", cwd=worktree)
    (worktree / "uv.lock").write_text("revision = 2\n")
    project.ok("submit", 1, "--as", "ada", "--note", "The tiers are in prices.py.")
    project.ok("comment", 1, "billing/quote.py:11", "Exactly 20 sites should earn it too: use >=")
    async with cockpit(project, (160, 36)) as ui:
        await ui.type("3\t]}}")
        check("review-dark", ui.frame)
