"""The Codex preset's command lines, and the turns of its protocol that a real run cannot time."""

import json
import tomllib

import pytest

from muster.agents.conversation import Request
from muster.agents.events import Usage
from muster.agents.presets import Call, codex


@pytest.fixture
def call(tmp_path):
    for name in ("main/board/.muster", "main/.git", "work/.codex", "home"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "work/.git").write_text(f"gitdir: {tmp_path}/main/.git/worktrees/work\n")
    board, env = f"{tmp_path}/main/board", {"CODEX_HOME": f"{tmp_path}/home"}
    protected = [f"{board}/{name}" for name in (".muster", "muster.yml")]
    return Call(f"{tmp_path}/work", board, f"{board}/.muster/1", "", env=env, protected=protected)


def settings_of(launch):
    pairs = zip(launch.argv, launch.argv[1:], strict=False)
    values = dict(value.split("=", 1) for flag, value in pairs if flag == "--config")
    return tomllib.loads("\n".join(map("=".join, values.items())))


def profile_of(call):
    return settings_of(codex.command(call))["permissions"]["muster-run"]


def test_only_the_relay_is_added_to_the_sandbox(call):
    launch = codex.command(call)
    assert (launch.argv[1], launch.relayed) == ("app-server", True)
    files = {f"{call.run_dir}/relay": "write", call.board: "read"}
    assert profile_of(call) == {"extends": ":workspace", "filesystem": files}
    assert "approval_policy" not in settings_of(launch)


def test_a_board_that_is_the_workdir_has_its_existing_parts_closed(call):
    call.workdir = call.board
    closed = [path for path, access in profile_of(call)["filesystem"].items() if access == "read"]
    assert closed == [f"{call.board}/.muster"]


def test_the_users_older_sandbox_settings_are_carried_over(call, tmp_path):
    (tmp_path / "home/config.toml").write_text(
        '[sandbox_workspace_write]\nexclude_slash_tmp = true\nwritable_roots = ["/cache"]'
    )
    call.args = ["-c", "sandbox_workspace_write.network_access=true", "--add-dir=../more"]
    profile = profile_of(call)
    expected = {"/cache": "write", f"{tmp_path}/more": "write", ":slash_tmp": "read"}
    assert expected.items() <= profile["filesystem"].items()
    assert profile["network"] == {"enabled": True}


@pytest.mark.parametrize(("trust", "base"), [("trusted", "theirs"), ("untrusted", ":read-only")])
def test_a_projects_settings_count_only_if_its_main_checkout_is_trusted(
    call, tmp_path, trust, base
):
    own = f'sandbox_mode = "read-only"\nprojects."{tmp_path}/main".trust_level = "{trust}"'
    (tmp_path / "home/config.toml").write_text(own)
    (tmp_path / "work/.codex/config.toml").write_text('default_permissions = "theirs"')
    assert profile_of(call)["extends"] == base


def test_only_args_can_lift_the_sandbox(call, tmp_path):
    (tmp_path / "home/config.toml").write_text('sandbox_mode = "danger-full-access"')
    assert profile_of(call)["extends"] == ":workspace"
    call.args = ["--dangerously-bypass-approvals-and-sandbox"]
    launch = codex.command(call)
    assert (launch.argv[1], launch.relayed) == ("app-server", False)
    assert settings_of(launch)["sandbox_mode"] == "danger-full-access"


def test_args_that_only_exec_takes_make_it_one_way(call, tmp_path):
    (tmp_path / "home/safe.config.toml").write_text('sandbox_mode = "read-only"')
    call.args, call.resume = ["-psafe", "--ephemeral"], "t1"
    argv = codex.command(call).argv
    assert (argv[1], argv[-4:]) == ("exec", ["resume", "--", "t1", "-"])
    assert profile_of(call)["extends"] == ":read-only"
    assert "--profile" in codex.why_one_way(call)
    opened = codex.interactive(call)
    assert (opened.argv[1], opened.argv[-1], opened.relayed) == ("resume", "t1", False)
    assert ("safe" in opened.argv, "--ephemeral" in opened.argv) == (True, False)


class Server:
    """Plays the app server, as far as the start of the first turn."""

    def __init__(self, call):
        self.talk = codex.command(call).conversation
        self.talk.begin("The task")
        self.answer(result={})
        self.answer(result={"thread": {"id": "t1"}})
        self.notify("turn/started", turn={"id": "u1"})

    @property
    def last(self):
        return json.loads(self.talk.outgoing[-1])

    def answer(self, **response):
        self.talk.feed(json.dumps({"id": self.last["id"], **response}), "out")

    def notify(self, method, id=None, **params):
        message = {"id": id, "method": method, "params": {"threadId": "t1", **params}}
        return self.talk.feed(json.dumps(message), "out")

    def record(self, text):
        self.notify("item/completed", item={"type": "userMessage", "content": [{"text": text}]})

    def complete(self):
        self.notify("turn/completed", turn={"status": "completed"})


@pytest.mark.parametrize("fate", ["refused", "dropped", "recorded"])
def test_a_message_that_the_turn_ends_without_answering_starts_another(call, fate):
    server = Server(call)
    assert server.talk.say("Use tabs")
    server.answer(**({"error": {"message": "no turn"}} if fate == "refused" else {"result": {}}))
    if fate == "recorded":
        server.record("Use tabs")
    server.complete()
    assert (server.last["method"], server.talk.over) == ("turn/start", False)
    assert server.last["params"]["input"] == [{"type": "text", "text": "Use tabs"}]
    server.notify("turn/started", turn={"id": "u2"})
    server.complete()
    assert server.talk.finish(0).ok
    assert not server.talk.say("Too late")


def test_a_message_that_was_answered_is_not_repeated(call):
    server = Server(call)
    server.talk.say("Use tabs")
    server.record("Use tabs")
    server.notify("item/started", item={"type": "agentMessage"})
    server.complete()
    assert server.talk.over


def test_a_total_that_is_told_again_is_not_counted_again(call):
    server = Server(call)
    for turn, total in (("earlier", 500), ("u1", 500), ("u1", 600), ("u1", 600)):
        counts = {"total": {"inputTokens": total}, "last": {"inputTokens": 100}}
        server.notify("thread/tokenUsage/updated", turnId=turn, tokenUsage=counts)
    assert server.talk.usage == Usage(100)


@pytest.mark.parametrize(
    ("command", "folder", "shown"),
    [
        ("/bin/bash -c 'make test'", "/else where", "cd '/else where' && make test"),
        ("./bash -c 'make test'", "", "./bash -c 'make test'"),
    ],
)
def test_a_request_hides_nothing_and_can_be_withdrawn(call, command, folder, shown):
    server = Server(call)
    server.notify("item/commandExecution/requestApproval", id=0, command=command, cwd=folder)
    assert list(server.talk.requests.values()) == [
        Request("command", shown, warning="outside its sandbox")
    ]
    server.notify("serverRequest/resolved", requestId=0)
    assert server.talk.requests == {}


def test_several_questions_get_one_response(call):
    server = Server(call)
    questions = [{"id": name, "question": f"{name}?"} for name in ("who", "when")]
    server.notify("item/tool/requestUserInput", id="q", questions=questions)
    for key, request in reversed(server.talk.requests.items()):
        assert "result" not in server.last
        server.talk.reply(key, request, True, request.text.upper())
    answers = {"who": {"answers": ["WHO?"]}, "when": {"answers": ["WHEN?"]}}
    assert (server.last["id"], server.last["result"]) == ("q", {"answers": answers})


def test_an_unknown_request_is_refused_rather_than_left_waiting(call):
    server = Server(call)
    server.notify("something/new", id=7)
    assert (server.last["id"], server.last["error"]["code"]) == (7, -32601)
