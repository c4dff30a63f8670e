"""The muster.yml that `init` writes."""

import os
import sys
from collections.abc import Iterable

import msgspec
import yaml

from muster.cli.first_use.survey import Survey
from muster.model.settings import PRESETS
from muster.model.text import one_line

_SETTINGS = """\
# Muster's settings. After a change: `muster doctor`, then `muster worker reload`.
name: {name}

agents:
{agents}\
  # rex: {{command: [python3, rex.py]}}   # any program; its prompt comes on stdin
  # aria: {{}}                             # no command: pulls with `muster next --as aria`

review: human            # or none, an agent's name, or a list: [monica, human]
{gate}{workspace}{setup}\

# notify: [ntfy://my-topic]   # or notify_command: mail -s Muster me@example.com
# notify_on: [urgent, question, permission, gave_up, login]   # left out: every kind

limits:
  running: {running}             # runs at once
  attempts: 3            # then the task is held for you
  run_time: 1h
  daily_cost: 20         # dollars
{daily_tokens}\
"""


def plain(root: str, presets: Iterable[str]) -> bytes:
    """It only mentions the presets, and so starts nothing."""
    note = "# found on PATH: uncomment to use it\n"
    return _text(root, "".join(f"  # {_agent(one)}".ljust(41) + note for one in presets), Survey())


def is_plain(root: str, source: bytes) -> bool:
    """Whatever was on PATH when it was written."""
    return source == plain(root, (one for one in PRESETS if _agent(one).encode() in source))


def taken(root: str, found: Survey) -> bytes:
    return _text(root, "".join(f"  {_agent(one)}\n" for one in found.agents), found)


def _text(root: str, agents: str, found: Survey) -> bytes:
    project, name = os.path.split(root)
    name = os.path.basename(project) if name in ("board", "kanban", "backlog") else name
    gate = _pair("gate", found.gate) if found.gate else "# gate: pytest -q"
    workspace = "workspace: worktree" if found.workspace == "worktree" else "# workspace: worktree"
    setup = _line(_pair("setup", found.setup), "for each new worktree") if found.setup else ""
    tokens = _line(f"  daily_tokens: {found.daily_tokens}", "for agents that report no cost")
    return _SETTINGS.format(
        name=msgspec.json.encode(one_line(name)).decode(),
        agents=agents,
        gate=_line(gate, "must pass before review"),
        workspace=_line(workspace, "a git branch and worktree for each task"),
        setup=setup,
        running=found.running,
        daily_tokens=tokens if found.daily_tokens else "",
    ).encode()


def _agent(preset: str) -> str:
    return f"{preset}: {{preset: {preset}}}"


def _pair(key: str, command: str) -> str:
    return yaml.safe_dump({key: command}, width=sys.maxsize, allow_unicode=True).rstrip()


def _line(setting: str, comment: str) -> str:
    return f"{setting:24} # {comment}\n"
