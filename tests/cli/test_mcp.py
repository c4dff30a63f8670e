"""`muster mcp` as a real subprocess, through the SDK's own client."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from mcp import Client, StdioServerParameters

from muster.rules.permissions import AGENT_VERBS, READ_VERBS
from support import MUSTER

GUIDE = (Path(__file__).parents[2] / "docs/remote-agents.md").read_text()


@pytest.fixture(autouse=True)
def board(project):
    project.settings(agents={"aria": {}, "monica": {"role": "reviewer"}}, review="monica")
    project.write(1, "title: Write the intro")


def connect(project, name, **options):
    env = os.environ | {"MUSTER_AGENT": name, "MUSTER_BOARD": str(project.board)}
    server = StdioServerParameters(command=MUSTER[0], args=[*MUSTER[1:], "mcp"], env=env)
    return Client(server, **options)


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result.content
    return json.loads(result.content[-1].text)


async def test_the_guides_configuration_takes_a_task_to_review(project):
    entry = json.loads(re.search(r"(?s)```json\n(.*?)```", GUIDE)[1])["mcpServers"]["muster"]
    args = [str(project.board) if word == "/srv/shop" else word for word in entry["args"]]
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    (project.root / "intro.md").write_text("Hello")
    async with Client(StdioServerParameters(command=entry["command"], args=args, env=env)) as aria:
        assert (await call(aria, "next"))["claimed_by"] == "aria"
        assert (await call(aria, "heartbeat", id=1))["message"] == "aria still holds 1"
        await call(aria, "submit", id="1", note="Drafted", artifact=["intro.md"])
        assert (await call(aria, "next"))["code"] == "nothing_to_do"
    handed = project.task(1)["hand_in"]
    assert (handed["author"], handed["note"]) == ("aria", "Drafted")
    assert handed["artifacts"] == ["intro.md"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_agent_is_offered_its_verbs_and_no_way_to_be_anyone_else(project, mode):
    async with connect(project, "aria", mode=mode) as aria:
        tools = {tool.name: tool for tool in (await aria.list_tools()).tools}
        assert (await call(aria, "show", id="1"))["title"] == "Write the intro"
    assert tuple(tools) == AGENT_VERBS
    for name, tool in tools.items():
        Draft202012Validator.check_schema(tool.input_schema)
        assert not tool.input_schema["properties"].keys() & {"as", "board", "fix", "follow"}
        assert tool.annotations.read_only_hint == (name in READ_VERBS)
        assert tool.description
        assert "standard input" not in json.dumps(tool.input_schema)
        assert f"`{name}`" in GUIDE
    assert tools["note"].input_schema["required"] == ["id", "text"]


async def test_results_and_refusals_are_the_commands_json(project):
    project.write(2, "depends_on: [1]\ntags: [api]")
    async with connect(project, "aria") as aria:
        for tool in ("list", "log", "status", "stats", "graph", "doctor"):
            assert await call(aria, tool) == project.json(tool)
        for tool in ("show", "why"):
            assert await call(aria, tool, id="#2") == project.json(tool, 2)
        assert [one["id"] for one in await call(aria, "list", tag=["api"], ready=False)] == ["2"]
        assert [one["id"] for one in await call(aria, "list", ready=True, tag=None)] == ["1"]
        refusal = await call(aria, "submit", id="1", fails=True)
        assert refusal == project.refused("submit", 1, "--as", "aria")
        refusal = await call(aria, "add", title="Ship", status="done", fails=True)
        assert refusal == project.refused("add", "Ship", "--status", "done", "--as", "aria")

        project.write(3, "depends_on: [99]")
        report, verdict = (await aria.call_tool("doctor", {})).content
        assert json.loads(report.text)["problems"][0]["task"] == "3"
        assert json.loads(verdict.text)["code"] == "problems"


async def test_a_reviewer_also_judges_assigns_and_prioritises(project):
    project.ok("next", "--as", "aria")
    project.ok("submit", 1, "--as", "aria")
    project.write(2)
    async with connect(project, "monica") as monica:
        names = {tool.name for tool in (await monica.list_tools()).tools}
        assert names - {*AGENT_VERBS} == {"approve", "reject", "comment", "edit"}
        assert (await call(monica, "next"))["id"] == "1"
        refused = await monica.call_tool("comment", {"id": "1", "location": "a:1", "text": "-"})
        assert json.loads(refused.content[0].text)["code"] == "bad_path"
        assert (await call(monica, "reject", id="1", reason="-"))["status"] == "todo"
        assert project.json("next", "--as", "aria")["feedback"].endswith("\n-")
        project.ok("submit", 1, "--as", "aria")
        assert (await call(monica, "approve", id="1"))["status"] == "done"
        edited = await call(monica, "edit", id="2", priority="high", assignee="aria")
        assert (edited["priority"], edited["assignee"]) == ("high", "aria")
        assert (await call(monica, "edit", id="2", assignee=""))["assignee"] is None

        project.settings(agents={"monica": {}})
        refusal = await call(monica, "edit", id="2", priority="low", fails=True)
        assert refusal["code"] == "not_allowed"


async def test_text_stays_text(project):
    async with connect(project, "aria") as aria:
        for text in ("-", "--", "--help", "-h", "--as=monica", "--board", "- a list", "a=b ✓"):
            added = await call(aria, "add", title=text, body=text)
            await call(aria, "note", id=added["id"], text=text)
            task = project.task(added["id"])
            assert task["title"] == text
            assert text in task["body"].splitlines()
            assert task["body"].endswith(f"aria: {text}\n")
        assert (await call(aria, "show", id="--help", fails=True))["code"] != "usage"


async def test_bad_calls_get_a_reason_and_change_nothing(project):
    project.ok("next", "--as", "aria")
    (project.root.parent / "secret").write_text("made up")
    before = project.json("log")
    async with connect(project, "aria") as aria:
        for tool, arguments, cause in [
            ("approve", {"id": "1"}, "no tool 'approve'"),
            ("next", {"as": "monica"}, "no argument 'as'"),
            ("doctor", {"fix": True}, "no argument 'fix'"),
            ("add", {"titel": "x"}, "did you mean 'title'? See its schema"),
            ("add", {"title": "x", "due": "zz"}, "due: 'zz'"),
            ("note", {"text": "1 x"}, "needs 'id'"),
            ("note", {"id": "1", "text": ["a"]}, "must be text"),
            ("note", {"id": "1", "text": "x" * 1_000_000}, "over 100,000"),
            ("list", {"all": "false"}, "true or false"),
            ("log", {"limit": -1}, "--limit takes a whole number"),
            ("submit", {"id": "1", "artifact": ["../secret"]}, "no file"),
            ("submit", {"id": "1", "artifact": ["a\0b"]}, "NUL"),
        ]:
            assert cause in (await call(aria, tool, fails=True, **arguments))["error"]
    assert project.json("log") == before


async def test_calls_made_at_once_each_get_their_own_answer(project):
    titles = [f"Lead {number}" for number in range(12)]
    async with connect(project, "aria") as aria:
        added = await asyncio.gather(*(call(aria, "add", title=title) for title in titles))
    assert [task["title"] for task in added] == titles
    assert len({task["id"] for task in added}) == len(titles)


def test_it_never_acts_as_the_operator(project):
    assert project.refused("mcp", status=2)["code"] == "no_agent"
    assert project.refused("mcp", "--as", "operator", status=2)["code"] == "bad_name"


def test_without_the_extra_it_says_how_to_install_it(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    ran = project.run("mcp", "--as", "aria")
    assert (ran.status, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert "pipx inject muster-cockpit mcp" in ran.err
    assert "pipx inject muster-cockpit mcp" in ran.err


@pytest.mark.parametrize("interrupted", [False, True])
def test_it_outlives_a_bad_line_and_ends_with_its_input_or_on_ctrl_c(project, interrupted):
    server = project.spawn("mcp", "--as", "aria", stdin=subprocess.PIPE)
    server.stdin.write('not json\n{"jsonrpc": "2.0", "id": 7, "method": "ping"}\n')
    server.stdin.flush()
    assert any(json.loads(line).get("id") == 7 for line in server.stdout)
    if interrupted:
        server.send_signal(signal.SIGINT)
    else:
        server.stdin.close()
    assert server.wait(30) == (-signal.SIGINT if interrupted else 0)
    assert "Traceback" not in server.stderr.read()
