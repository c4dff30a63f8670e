"""The `acp` preset against a scripted agent, for what the real Gemini CLI does not do."""

import json

import pytest

from muster.agents.conversation import Request
from muster.agents.events import Outcome, Usage
from muster.agents.presets import Call, acp, acp_session

STEERS = {"_meta": {"steering": {"supported": True}}}
OPTIONS = ("allow_always", "allow_once", "reject_always", "reject_once")


class Agent:
    """The other end of a conversation. `heard` has what it has not yet answered."""

    def __init__(self, hello=None, *, opened=True, workdir="/work", **call):
        protected = [f"{workdir}/board/muster.yml", f"{workdir}/board/active"]
        call = Call(str(workdir), f"{workdir}/board", "/run", "/p", protected=protected, **call)
        self.talk = acp.command(call).conversation
        self.shown, self._heard = [], []
        self.talk.begin("the task")
        abilities = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
        self.answer("initialize", abilities | (hello or {}))
        if opened:
            self.answer("session/load" if call.resume else "session/new", {"sessionId": "s1"})

    @property
    def heard(self):
        self._heard += map(json.loads, self.talk.outgoing)
        self.talk.outgoing.clear()
        return self._heard

    @property
    def methods(self):
        return [one.get("method") for one in self.heard]

    def send(self, **message):
        events = self.talk.feed(json.dumps(message), "out")
        self.shown += [(event.kind, event.text) for event in events if event.text]

    def answer(self, method, result=None, error=None):
        asked = self.heard.pop(self.methods.index(method))
        self.send(id=asked["id"], result=result, error=error)
        return asked["params"]

    def update(self, kind, /, **fields):
        self.send(method="session/update", params={"update": {"sessionUpdate": kind} | fields})

    def says(self, text):
        self.update("agent_message_chunk", content={"type": "text", "text": text})

    def ends_turn(self, reason="end_turn", **more):
        """The text of the prompt that it answers."""
        return self.answer("session/prompt", {"stopReason": reason} | more)["prompt"][0]["text"]

    def asks(self, kind, options=OPTIONS, **fields):
        offered = [{"optionId": name, "kind": name} for name in options]
        params = {"toolCall": {"toolCallId": "t", "kind": kind} | fields, "options": offered}
        self.send(id="ask", method="session/request_permission", params=params)

    def is_told(self, allowed, text=""):
        self.talk.reply('"ask"', self.talk.requests.pop('"ask"'), allowed, text)

    @property
    def choice(self):
        outcomes = [one["result"]["outcome"] for one in self.heard if one.get("id") == "ask"]
        return next((one.get("optionId", one["outcome"]) for one in outcomes), None)


def test_a_turn_is_logged_as_text_and_ends_the_conversation():
    agent = Agent()
    agent.update("agent_thought_chunk", content={"text": "Hmm"})
    agent.update("tool_call", toolCallId="t", kind="execute", title="Terminal", status="pending")
    agent.update("tool_call_update", toolCallId="t", rawInput={"command": "make"})
    output = [{"content": {"text": "```\n3 passed\n```"}}]
    agent.update("tool_call_update", toolCallId="t", status="completed", content=output)
    agent.says("All ")
    agent.says("done.")
    assert not any(event.text for event in agent.talk.feed("DEBUG x", "err"))
    assert agent.ends_turn() == "the task"
    assert agent.shown == [("tool", "run  make"), ("result", "3 passed"), ("said", "All done.")]
    assert (agent.talk.over, agent.talk.id) == (True, "s1")
    assert agent.talk.finish(-15) == Outcome(True, "All done.")


@pytest.mark.parametrize("reason", ["max_tokens", "refusal", "cancelled", "new"])
def test_any_other_end_is_a_failure(reason):
    agent = Agent()
    agent.ends_turn(reason)
    assert agent.talk.over
    assert not agent.talk.finish(0).ok


@pytest.mark.parametrize(("total", "own"), [(2.5, 0.5), (0.25, 0.25)])
def test_a_resumed_session_is_neither_logged_nor_paid_for_again(total, own):
    agent = Agent(opened=False, resume="old", used=Usage(cost=2.0))
    agent.says("Long ago.\n")
    assert agent.answer("session/load")["sessionId"] == "old"
    agent.update("usage_update", used=9, cost={"amount": total, "currency": "USD"})
    agent.ends_turn()
    assert agent.shown == [("usage", f"${own:.4f}")]


def test_a_session_that_cannot_be_loaded_is_a_misfire():
    unable = Agent({"agentCapabilities": {}}, opened=False, resume="old")
    gone, locked_out = (Agent(opened=False, resume="old") for _ in range(2))
    gone.answer("session/load", error={"code": -32603, "message": "not in /rate_limit/chats"})
    locked_out.answer("session/load", error={"code": -32000, "message": "No"})
    ends = [(one.talk.misfire, one.talk.finish(0).fault) for one in (unable, gone, locked_out)]
    assert ends == [("no_conversation", None), ("no_conversation", None), (None, "login")]


def test_the_model_is_chosen_before_the_prompt():
    agent = Agent(opened=False, model="big")
    options = [{"id": "mode", "category": "mode"}, {"id": "llm", "category": "model"}]
    agent.answer("session/new", {"sessionId": "s1", "configOptions": options})
    asked = agent.answer("session/set_config_option", error={"message": "unknown"})
    assert (asked["configId"], asked["value"], agent.methods) == ("llm", "big", [])
    assert "did not accept the model big" in agent.talk.finish(0).cause


def test_an_agent_that_offers_steering_is_steered():
    agent = Agent(STEERS)
    assert agent.talk.say("blue")
    assert agent.answer("_session/steering", {"outcome": "injected"})["prompt"][0]["text"] == "blue"
    agent.ends_turn()
    assert (agent.talk.over, agent.methods) == (True, [])
    assert not agent.talk.say("too late")


@pytest.mark.parametrize(
    "answer",
    [
        {"result": {"outcome": "promptRequired"}},
        {"result": {"outcome": "startedNewTurn"}},
        {"error": {"code": -32601}},
    ],
)
def test_a_message_that_misses_the_turn_becomes_a_prompt(answer):
    agent = Agent(STEERS)
    agent.talk.say("blue")
    agent.ends_turn()
    assert not agent.talk.over
    agent.answer("_session/steering", **answer)
    assert agent.ends_turn() == "blue"
    assert agent.talk.finish(0).ok


@pytest.mark.parametrize("reason", ["cancelled", "end_turn"])
def test_any_other_agent_is_cancelled_once_its_tool_ends_and_prompted_again(reason):
    agent = Agent()
    agent.update("tool_call", toolCallId="t", status="in_progress")
    assert agent.talk.say("blue")
    assert agent.methods == ["session/prompt"]
    agent.update("tool_call_update", toolCallId="t", status="completed")
    assert agent.methods == ["session/prompt", "session/cancel"]
    agent.talk.say("and round")
    tokens = {"inputTokens": 10, "outputTokens": 1}
    agent.ends_turn(reason, usage=tokens)
    assert agent.ends_turn(usage=tokens) == "blue\n\nand round"
    assert (agent.talk.finish(0).ok, agent.talk.usage) == (True, Usage(20, None, 2))


def test_an_interrupt_withdraws_requests_and_waits_for_the_tokens():
    agent = Agent()
    agent.asks("execute", rawInput={"command": "rm x"})
    assert agent.talk.interrupt()
    assert (agent.choice, agent.talk.requests, agent.talk.over) == ("cancelled", {}, False)
    agent.ends_turn(usage={"inputTokens": 10, "outputTokens": 1})
    assert (agent.talk.over, agent.talk.usage.input, agent.talk.finish(0).ok) == (True, 10, False)


@pytest.mark.parametrize(
    ("fields", "asked"),
    [
        ({"rawInput": {"command": "a 'b'"}, "title": "ls"}, Request("command", "a 'b'")),
        ({"rawInput": {"command": ["/bin/bash", "-lc", "a | b"]}}, Request("command", "a | b")),
        ({"rawInput": {"command": ["a", "b c"]}}, Request("command", "a 'b c'")),
        ({"title": "ls"}, Request("tool", "ls")),
        ({"rawInput": {"command": "ls", "args": ["; rm a"]}}, Request("command", "ls ; rm a")),
        ({"rawInput": {"command": "rm *", "cwd": "/a b"}}, Request("command", "cd '/a b' && rm *")),
        (
            {"rawInput": {"command": "make", "dangerouslyDisableSandbox": True}},
            Request("command", "make", warning="outside its sandbox"),
        ),
    ],
)
def test_only_an_exact_command_is_asked_as_one(fields, asked):
    agent = Agent()
    agent.asks("execute", **fields)
    assert list(agent.talk.requests.values()) == [asked]


@pytest.mark.parametrize(
    ("kind", "fields", "shown"),
    [
        ("other", {"rawInput": {"to": "bob", "body": "hi"}}, 'T {"to": "bob", "body": "hi"}'),
        ("other", {"rawInput": {"path": "a", "url": "b"}}, 'T {"path": "a", "url": "b"}'),
        ("edit", {"rawInput": {"uri": "/etc/x", "to": "y"}}, 'T {"uri": "/etc/x", "to": "y"}'),
        ("edit", {"rawInput": {"path": "a", "dest": "/etc/x"}}, "edit a, /etc/x"),
        ("move", {"rawInput": {"from": "a", "to": "/etc/x"}}, 'T {"from": "a", "to": "/etc/x"}'),
        ("move", {"locations": [{"path": "/etc/x"}]}, "T /etc/x"),
    ],
)
def test_a_tool_is_asked_about_with_all_that_it_would_act_on(kind, fields, shown):
    agent = Agent()
    agent.asks(kind, title="T", **fields)
    assert list(agent.talk.requests.values()) == [Request("tool", shown)]


@pytest.mark.parametrize(
    ("options", "allowed", "choice"),
    [
        (OPTIONS, True, "allow_once"),
        (OPTIONS, False, "reject_once"),
        (["allow_always", "reject_once"], True, "cancelled"),
    ],
)
def test_no_lasting_option_is_chosen(options, allowed, choice):
    agent = Agent()
    agent.asks("execute", options, rawInput={"command": "make"})
    agent.is_told(allowed)
    assert agent.choice == choice


def test_the_reason_for_a_denial_is_steered_in():
    agent = Agent(STEERS)
    agent.asks("execute", rawInput={"command": "make"})
    agent.is_told(False, "Not today")
    assert agent.choice == "reject_once"
    assert "Not today" in agent.answer("_session/steering")["prompt"][0]["text"]


@pytest.mark.parametrize(
    ("kind", "paths", "reviewer", "choice"),
    [
        ("edit", ["a.py"], False, "allow_once"),
        ("edit", ["board/active.txt"], False, "allow_once"),
        ("edit", ["a.py"], True, "reject_once"),
        ("edit", ["a.py", "src/../board/muster.yml"], False, "reject_once"),
        ("edit", ["link/001-task.md"], False, "reject_once"),
        ("delete", ["board"], False, "reject_once"),
        ("edit", ["../elsewhere"], False, None),
        ("edit", [".git/config"], False, None),
        ("edit", [], False, None),
        ("read", ["board/active/001-task.md"], True, "allow_once"),
        ("read", [".env"], False, None),
    ],
)
def test_files_are_settled_by_where_they_are(tmp_path, kind, paths, reviewer, choice):
    (tmp_path / "link").symlink_to("board/active")
    agent = Agent(workdir=tmp_path, reviewer=reviewer)
    agent.asks(kind, locations=[{"path": path} for path in paths])
    assert agent.choice == choice
    assert bool(agent.talk.requests) == (choice is None)
    assert bool(agent.talk.refused) == (choice == "reject_once")


@pytest.mark.parametrize(
    ("prompt", "output", "more"),
    [
        (100, 20, {"cachedReadTokens": 40, "thoughtTokens": 5}),
        (60, 20, {"cachedReadTokens": 40, "thoughtTokens": 5}),
        (60, 15, {"cachedReadTokens": 40, "thoughtTokens": 5}),
        (10, 20, {"cachedReadTokens": 40, "cachedWriteTokens": 50}),
    ],
)
def test_tokens_come_out_the_same_however_they_are_split(prompt, output, more):
    agent = Agent()
    agent.ends_turn(
        usage={"inputTokens": prompt, "outputTokens": output, "totalTokens": 120} | more
    )
    assert agent.talk.usage == Usage(100, 40, 20)


@pytest.mark.parametrize(
    ("error", "fault"),
    [
        ({"data": {"errorKind": "rate_limit"}}, "limit"),
        ({"data": {"codexErrorInfo": "usageLimitExceeded"}}, "limit"),
        ({"data": {"codex_error_info": "usage_limit_exceeded"}}, "limit"),
        ({"data": {"codexErrorInfo": "internalServerError"}}, "outage"),
        ({"data": {"errorKind": "authentication_failed"}}, "login"),
        ({"code": 429}, "limit"),
        ({"code": 503}, "outage"),
        ({"code": 403}, "login"),
        ({"code": -32000}, "login"),
        ({}, None),
    ],
)
def test_the_accounts_faults_are_told_from_the_tasks(error, fault):
    agent = Agent()
    agent.answer("session/prompt", error={"code": -32603, "message": "Internal error"} | error)
    assert (agent.talk.over, agent.talk.finish(0).fault) == (True, fault)


def test_another_version_of_the_protocol_is_named():
    assert "version 2" in Agent({"protocolVersion": 2}, opened=False).talk.finish(0).cause


def test_a_program_that_stays_mute_is_given_up(monkeypatch):
    talk = acp.command(Call("/work", "/board", "/run", "/p")).conversation
    assert not talk.stalled
    monkeypatch.setattr(acp_session, "HANDSHAKE_TIME", -1)
    assert acp.command(Call("/work", "/board", "/run", "/p")).conversation.stalled
    assert not Agent().talk.stalled


@pytest.mark.parametrize("command", [["cat"], ["sh", "-c", "echo no such flag >&2; exit 2"]])
def test_a_program_that_does_not_speak_it_fails_with_that_cause(project, command):
    agents = {"eng": {"preset": "acp", "command": command}}
    project.settings(agents=agents, limits={"attempts": 1})
    project.write(1)
    project.work()
    assert "did not answer in the Agent Client Protocol" in project.task(1)["blocked"]


def test_a_take_over_opens_the_same_session_where_the_program_is_known():
    def opened(*command):
        call = Call("/w", "/b", "/r", "/p", command=command, resume="s1", env={"SHELL": "zsh"})
        launch = acp.interactive(call)
        return launch and launch.argv

    assert opened("opencode", "acp") == ["opencode", "--session", "s1"]
    assert opened("other", "--acp") is None
