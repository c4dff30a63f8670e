"""The manual matches the product."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from muster.cli.command_page import command_page
from muster.model.settings import (
    AgentSettings,
    Limits,
    Machine,
    NomadSettings,
    ProjectSettings,
    Settings,
)
from muster.store.settings_file import parse_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def section(page, heading):
    return (ROOT / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


def table_keys(text):
    cells = re.findall(r"(?m)^\| (`[^|]*)\|", text)
    return {key for cell in cells for key in re.findall(r"`(\w+)`", cell)}


def test_the_command_page_is_current():
    assert (ROOT / "docs/commands.md").read_text() == command_page(), "run `make docs`"


@pytest.mark.parametrize(
    ("heading", "kind"),
    [
        ("The board", Settings),
        ("An agent", AgentSettings),
        ("A project", ProjectSettings),
        ("A machine", Machine),
        ("A Nomad job", NomadSettings),
        ("Limits", Limits),
    ],
)
def test_every_setting_is_documented(heading, kind):
    assert table_keys(section("docs/settings.md", heading)) == set(kind.__struct_fields__)


def test_the_stated_limits_are_the_defaults():
    rows = re.findall(r"(?m)^\| `(\w+)`[ †]*\| `?(\w+)", section("docs/settings.md", "Limits"))
    fixed = {key: value for key, value in rows if value != "lease"}
    stated = parse_settings(json.dumps({"limits": fixed}).encode()).limits
    assert (len(rows), stated) == (len(Limits.__struct_fields__), Limits())


def test_every_json_field_of_a_task_is_documented(project):
    project.write(1)
    text = section("docs/scripting.md", "A task in JSON")
    assert table_keys(text) == set(project.json("list")[0])
    assert [field for field in project.task(1) if f"`{field}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_the_readmes_commands_work_as_written(tmp_path):
    script = section("README.md", "Use").split("```")[1].removeprefix("sh")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"1 is done, which unblocks 2" in done.stdout


def test_every_guide_says_what_was_tried():
    others = {"README", "architecture", "commands", "faults", "keys", "performance"}
    guides = [page for page in PAGES if page.stem not in others]
    assert [page.name for page in guides if "\n## What was tried\n" not in page.read_text()] == []
