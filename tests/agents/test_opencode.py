import json
import re
import time

import pytest

from agents.transcripts import Replay, Stderr
from muster.agents.presets import Call, command_for, opencode


@pytest.fixture
def call(tmp_path):
    (tmp_path / "work/.git").mkdir(parents=True)

    def make(env=(), **more):
        env = {"HOME": str(tmp_path), **dict(env)}
        return Call(f"{tmp_path}/work", f"{tmp_path}/work/board", "/run", "/run/p", env=env, **more)

    return make


def tables(call):
    merged = command_for("opencode", call).merged
    return (json.loads(merged[f"OPENCODE_{name}"]) for name in ("CONFIG_CONTENT", "PERMISSION"))


def logged(message):
    return Stderr(
        'timestamp=2026-12-25T10:00:00Z level=ERROR run=1 message="stream error" small=false '
        f'error.error="AI_APICallError: {message}"'
    )


def used(tool, subject, **state):
    state = {"input": subject, "status": "error" if "error" in state else "completed", **state}
    return {"type": "tool_use", "sessionID": "ses_1", "part": {"tool": tool, "state": state}}


def test_the_agents_own_variables_are_kept_and_the_bans_come_last(call, tmp_path):
    env = {
        "OPENCODE_PERMISSION": '{"edit": "allow", "bash": {"rm *": "deny"}}',
        "OPENCODE_CONFIG_CONTENT": '{"model": "a//b", /* mine */ "agent": {"build": {"permission":'
        ' "ask",}}} // end',
    }
    config, permission = tables(call(env, protected=[f"{tmp_path}/work/board/active"]))
    assert config["model"] == "a//b"
    assert list(config["agent"]["build"]["permission"]) == ["*", "edi?"]
    assert (permission["edit"], permission["bash"]) == ("allow", {"rm *": "deny"})
    assert permission.popitem()[1]["board/active/*"] == "deny"


def test_a_config_that_cannot_be_added_to_is_not_replaced(call):
    with pytest.raises(OSError, match="OPENCODE_CONFIG_CONTENT"):
        command_for("opencode", call({"OPENCODE_CONFIG_CONTENT": "[1"}))


@pytest.mark.parametrize(
    "path",
    [".config/opencode/opencode.jsonc", "work/opencode.json", "work/.opencode/opencode.json"],
)
def test_a_tool_that_the_user_switched_gets_no_defaults(call, tmp_path, path):
    file = tmp_path / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text('{"agent": {"docs": {"tools": {"bash": false}}}}')
    assert "bas?" in list(tables(call()))[1]
    file.write_text('\ufeff{"tools": {"bash": false, "x": {env:X},}, // off\n}')
    config, permission = tables(call())
    assert "bas?" not in {*config["tools"], *permission}
    assert "webfetc?" in permission


def test_a_star_in_an_allowed_command_is_no_wildcard(call):
    _, permission = tables(call(allow=["rm *.tmp"]))
    assert [rule for rule in permission["bas?"] if rule[:2] == "rm"] == ["rm ?.tmp *", "rm ?.tmp"]


def test_it_resumes_unless_the_operator_names_a_session(call):
    launch = command_for("opencode", call(resume="ses_1"))
    assert (launch.argv[-2:], launch.resumes) == (["--session", "ses_1"], True)
    launch = command_for("opencode", call(resume="ses_1", args=["--continue"]))
    assert not launch.resumes
    assert "ses_1" not in launch.argv
    assert opencode.interactive(call(resume="ses_1")).argv[-2:] == ["--session", "ses_1"]


def test_a_session_that_is_gone_is_a_misfire():
    run = Replay("opencode", [Stderr("\x1b[91m\x1b[1mError: \x1b[0mSession not found")], 1)
    assert run.parser.misfire == "no_conversation"
    assert run.shown == [("notice", "Error: Session not found")]


def test_refusals_are_listed_and_results_are_readable():
    rules = 'The user has specified a rule which prevents you. Rules [{"permission":"*"}]'
    run = Replay(
        "opencode",
        [
            used("bash", {"command": "make"}, error=rules),
            used("read", {"filePath": ".env"}, error="The user rejected permission to use this."),
            used("bash", {"command": "ls x"}, output=rules[:49], metadata={"exit": 2}),
            used("task", {"description": "Look"}, output='<task id="1">\nFound.\n</task>'),
        ],
    )
    assert (run.parser.id, run.parser.refused) == ("ses_1", ["make", "read .env"])
    results = [text for kind, text in run.shown if kind == "result"]
    assert results[2:] == [f"exit 2: {rules[:49]}", "Found."]
    assert not re.search("[{<]", "".join(results))


def test_a_short_wait_is_sat_out_and_a_silent_long_one_is_not(monkeypatch):
    run = Replay("opencode", [logged("Rate limit reached")], -2)
    recovered = Replay("opencode", [logged("Rate limit reached"), {"type": "step_start"}], -2)
    assert not run.parser.stalled
    later = time.monotonic() + run.parser.patience
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert (run.parser.stalled, run.outcome.fault) == (True, "limit")
    assert (recovered.parser.stalled, recovered.outcome.fault) == (False, None)


@pytest.mark.parametrize("message", ["Rate limit. Try again in 2h", "Insufficient balance"])
def test_a_wait_that_is_known_to_be_long_ends_the_run_at_once(message):
    assert Replay("opencode", [logged(message)], -2).parser.stalled


@pytest.mark.parametrize(("status", "fault"), [(400, None), (403, "login"), (429, "limit")])
def test_a_failed_request_is_an_outage_until_its_status_is_known(status, fault):
    assert Replay("opencode", [logged("Oops")], -2).outcome.fault == "outage"
    data = {"message": "Oops", "statusCode": status, "responseHeaders": {"retry-after": "900"}}
    trace = Stderr('timestamp=1 level=ERROR message=process error=Oops stack="Oops\\n    at x"')
    run = Replay("opencode", [logged("Oops"), trace, {"type": "error", "error": {"data": data}}], 1)
    assert run.outcome.fault == fault
    assert bool(run.outcome.resets_at) == (fault == "limit")
    assert [text for _, text in run.shown if text] == ["Oops"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("error", "fault"),
    [("ProviderModelNotFoundError: Model not found: a/b", "login"), ("Disk full: a/b", None)],
)
def test_a_failure_of_its_own_server_is_no_outage(error, fault, order):
    event = {
        "type": "error",
        "error": {"data": {"message": "Unexpected server error. Check logs."}},
    }
    line = Stderr(f'timestamp=1 level=ERROR message=failed error="{error}" cause="x\\n    at y"')
    outcome = Replay("opencode", [line, event][::order], 1).outcome
    assert (outcome.fault, outcome.cause[-3:]) == (fault, "a/b")


def test_a_logged_error_that_is_read_late_does_not_overrule_the_event():
    event = {"type": "error", "error": {"data": {"message": "Odd", "statusCode": 400}}}
    assert Replay("opencode", [event, logged("Odd")], 1).verdict == (False, None)
