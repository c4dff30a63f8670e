"""The `machines` setting, and what `doctor` says of it."""

import json

import pytest

from muster.model.errors import MusterError
from muster.runs import wire
from muster.store.settings_file import parse_settings
from nodes import on_node
from repositories import WRITE, why

OTHER_VERSION = (wire.GREETING + wire.encode("hello", protocol=1, version="9")).decode()
CLEAN = """\
machines:
  box:  {ssh: dev@box.example, running: 4}
  farm: {nomad: {memory: 1GB, meta: {role: agents}}}
  pod:  {command: [kubectl, exec, -i, agents-0, --]}
agents:
  eng: {preset: claude, count: 8, machine: farm}
"""
AS_TYPED = """\
Machines:
  Box:
    SSH: dev@box.example
    running: "4"
  FARM:
    nomad:
      memory: 1024 MB
      meta: {role: agents}
  pod: {command: [kubectl, exec, -i, agents-0, --], lease: 5 minutes}
agents:
  eng: {preset: claude, count: 8, Machine: Farm}
"""


def test_as_typed_it_reads_like_the_clean_one():
    settings = parse_settings(CLEAN.encode())
    assert parse_settings(AS_TYPED.encode()) == settings
    assert [one.slots for one in settings.machines.values()] == [4, None, 4]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("machines: {box: {}}", "machines.box: expected one of `ssh"),
        ("machines: {box: {ssh: a, nomad: {}}}", "machines.box: expected one of `ssh"),
        ("machines: {box: dev@box}", "such as `ssh: USER@HOST`"),
        ("machines: {home: {ssh: a}}", "other than home"),
        ("machines: {box: {ssh: -oProxyCommand=x}}", "expected a host or USER@HOST"),
        ("machines: {box: {ssh: dev@box -p 2222}}", "put its port and key in ~/.ssh/config"),
        ("machines: {box: {ssh: a, lease: 1s}}", "machines.box.lease: expected at least 2"),
        ("machines: {farm: {nomad: {memory: 1024}}}", "expected a size of 10MB or more"),
        ("machines: {farm: {nomad: {user: a;b}}}", "expected the name of a user"),
        ("machines: {box: {ssh: a}}\ngate_machine: bx", ":2: gate_machine: `machines` has no 'bx'"),
        ("agents: {eng: {preset: claude, machine: box}}", "agents.eng.machine: `machines` has no"),
        ("machines: {box: {ssh: a}}\nagents: {aria: {machine: box}}", "needs a `preset` or"),
    ],
)
def test_a_mistake_is_named(text, said):
    with pytest.raises(MusterError) as refusal:
        parse_settings(text.encode())
    assert said in refusal.value.message


def problems(project):
    found = json.loads(project.run("--json", "doctor").out)["problems"]
    return [one["message"].removeprefix("muster.yml: ") for one in found if not one["warning"]]


def test_no_machine_is_tried_until_the_settings_are_accepted(project, node):
    on_node(project, node, WRITE)
    assert "machines: not tried" in project.ok("doctor") and "not tried" in project.ok("machines")
    assert not (node.folder / "links").exists()
    project.ok("worker", "reload")
    assert problems(project) == [] and project.json("machines")[1]["reachable"]


def test_programs_are_looked_for_where_they_will_run(project, node):
    agent = {"preset": "claude", "command": None, "env": {"PATH": "/nowhere"}}
    on_node(project, node, WRITE, agent=agent, gate="no-such-tester -q")
    project.ok("worker", "reload")
    assert problems(project) == [
        "machines.box: the program 'claude' of agents.eng is not on its PATH",
        "machines.box: the program 'no-such-tester' of gate is not on its PATH",
    ]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ("exec no-such-muster", "install Muster there"),
        ("echo \"muster: no command 'node'\" >&2; exit 2", "its Muster is too old"),
        ("yes", "what answers there is not Muster"),
        (
            f"printf '%s' '{OTHER_VERSION}'; cat > /dev/null",
            "it has Muster 9 (protocol 1), and home has",
        ),
    ],
)
def test_a_machine_without_a_matching_muster_takes_no_run(project, node, answer, said):
    on_node(project, node, WRITE)
    node.prefix.write_text(f"#!/bin/sh\n{answer}\n")
    project.work()
    assert (why(project), project.task(1)["attempts"]) == ("machine", 0)
    assert said in problems(project)[0] and said in project.task(1)["why"]


def test_a_node_that_cannot_write_is_no_machine(project, node):
    on_node(project, node, WRITE)
    (node.folder / ".local").touch()
    project.ok("worker", "reload")
    assert "cannot write in" in problems(project)[0]


def test_a_shared_folder_is_refused_with_the_reason(project, node):
    on_node(project, node, WRITE, workspace="shared")
    project.work()
    assert project.task(1)["runs"] == [] and "needs `workspace: worktree`" in project.task(1)["why"]
    assert "cannot work in home's folder" in problems(project)[0]


def test_so_is_git_lfs(project, node):
    (project.root / ".gitattributes").write_text("*.txt filter=lfs\n")
    on_node(project, node, WRITE, limits={"attempts": 1})
    project.work()
    assert "uses Git LFS" in problems(project)[0] and "uses Git LFS" in project.task(1)["why"]
