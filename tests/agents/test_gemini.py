import json
import re
import signal
import tomllib
from itertools import pairwise

import pytest

from agents.transcripts import Replay, Stderr
from muster.agents.events import Usage
from muster.agents.presets import Call, gemini

SESSION = "7d2a4f68-9f31-4a71-bb49-427e08263c90"
INIT = {"type": "init", "session_id": SESSION}
LS = {
    "type": "tool_use",
    "tool_name": "run_shell_command",
    "tool_id": "1",
    "parameters": {"command": "ls"},
}
STACK = Stderr("    at async Turn.run (file:///gemini/chunk.js:354084:24) {")


def call(home, **more):
    return Call(f"{home}/work", "/board", "/run", "/run/sent.md", env={"HOME": str(home)}, **more)


def policies(launch):
    return [value for flag, value in pairwise(launch.argv) if flag == "--policy"]


def failure(message, kind="Error"):
    return {"type": "result", "status": "error", "error": {"type": kind, "message": message}}


def test_the_users_policies_come_before_the_runs(tmp_path):
    launch = gemini.command(call(tmp_path, args=["--policy", "mine.toml"]))
    assert policies(launch) == [
        "mine.toml",
        f"{tmp_path}/.gemini/policies",
        "/run/gemini-policy.toml",
    ]


def test_policies_named_in_the_users_and_the_projects_settings_are_kept(tmp_path):
    for folder, path in ((tmp_path, "$HOME/a//b"), (tmp_path / "work", "rules")):
        (folder / ".gemini").mkdir(parents=True)
        text = f'/* mine */ {{"policyPaths": ["{path}"] // too\n}}'
        (folder / ".gemini/settings.json").write_text(text)
    assert policies(gemini.command(call(tmp_path)))[:-1] == [f"{tmp_path}/a//b", "rules"]


def test_no_text_of_the_operators_makes_gemini_skip_a_rule(tmp_path):
    odd = call(tmp_path, allow=["a '(b*)+' \"é🙂\" && c $(d)"], protected=["/x (1+)*/muster.yml"])
    rules = tomllib.loads(gemini.command(odd).files["gemini-policy.toml"])["rule"]
    for rule in rules:
        pattern = rule.get("commandRegex") or rule["argsPattern"]
        assert re.compile(pattern)
        assert not re.search(r"\([^)]*[*+?{].*\)[*+?{]", pattern)
    assert {rule["priority"] for rule in rules if rule["decision"] == "allow"} == {0}


def test_it_does_not_start_without_its_policy():
    with pytest.raises(OSError, match="comma"):
        gemini.command(Call("/w", "/a,b", "/a,b/run", "/p"))


def test_it_resumes_unless_the_operator_chooses_the_session(tmp_path):
    for start in (gemini.command, gemini.interactive):
        launch = start(call(tmp_path, resume=SESSION))
        assert launch.resumes
        assert ("--resume", SESSION) in pairwise(launch.argv)
        assert not start(call(tmp_path, resume=SESSION, args=["-r", "latest"])).resumes


def test_a_session_is_resumable_only_once_the_model_has_replied():
    assert Replay("gemini", [INIT]).parser.id is None
    assert Replay("gemini", [INIT, LS]).parser.id == SESSION
    gone = Replay("gemini", [Stderr("Error resuming session: No previous sessions found")], 42)
    assert gone.parser.misfire == "no_conversation"


@pytest.mark.parametrize(
    ("status", "fault"),
    [(401, "login"), (403, "login"), (429, "limit"), (500, "outage"), (404, None)],
)
def test_the_status_is_read_from_a_dump_that_is_not_logged(status, fault):
    dump = ["Error when talking to Gemini API Full report", STACK, f"  status: {status}", "}"]
    lines = [Stderr("Ripgrep is not available."), INIT, *map(Stderr, dump)]
    run = Replay("gemini", [*lines, failure("[API Error: no]")], 1)
    assert run.verdict == (False, fault)
    assert [text for _, text in run.shown if text] == ["no"]


@pytest.mark.parametrize("read_first", [0, 1, 2])
def test_the_status_counts_though_the_result_overtakes_it(read_first):
    dump = ["Error when talking to Gemini API Full report", STACK, "  status: 403", "}"]
    lines = [Stderr(line) for line in dump]
    lines.insert(read_first, failure("[API Error: no]"))
    assert Replay("gemini", [INIT, *lines], 1).verdict == (False, "login")


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ('failed with status 503. Retrying with backoff... {"message":"busy"}', "outage"),
        ("failed. Retrying with backoff... Error: exception TypeError: fetch failed", "outage"),
        ("failed: Slow down. Retrying after 5000ms...", "limit"),
    ],
)
def test_retries_are_cut_short_and_keep_their_cause(line, fault):
    run = gemini.reader("/run")
    run.patience = 0
    for number in (1, 2):
        run.feed(f"Attempt {number} {line}", "err")
    assert run.stalled
    run.feed(json.dumps(failure("Operation cancelled.", "FatalCancellationError")), "out")
    assert run.finish(130).fault == fault


def test_a_missing_key_is_named():
    lines = ["You must specify the GEMINI_API_KEY variable.", "Update your environment and retry"]
    outcome = Replay("gemini", map(Stderr, lines), 41).outcome
    assert (outcome.fault, "GEMINI_API_KEY" in outcome.cause) == ("login", True)


@pytest.mark.parametrize(("kind", "refused"), [("policy_violation", ["ls"]), ("other", [])])
def test_refusals_are_listed(kind, refused):
    result = {"type": "tool_result", "tool_id": "1", "status": "error", "error": {"type": kind}}
    assert Replay("gemini", [LS, result]).parser.refused == refused


def test_thinking_counts_as_output():
    stats = {"total_tokens": 120, "input_tokens": 100, "output_tokens": 15, "cached": 40}
    assert Replay("gemini", [{"type": "result", "stats": stats}]).usage == Usage(100, 40, 20)


def test_each_new_reply_in_the_sessions_files_counts_once(tmp_path):
    def reply(key, year):
        tokens = {"input": 100, "output": 15, "cached": 40, "thoughts": 5}
        return json.dumps({"id": key, "timestamp": f"{year}-01-01T00:00:00Z", "tokens": tokens})

    run = gemini.command(call(tmp_path)).conversation
    run.feed(json.dumps(INIT), "out")
    assert (run.interrupt(), run.stop_signal) == (False, signal.SIGINT)
    chats = tmp_path / ".gemini/tmp/work/chats"
    (chats / SESSION).mkdir(parents=True)
    (chats / SESSION / "subagent.jsonl").write_text(reply("sub", 2999) + "\n")
    file = chats / f"session-today-{SESSION[:8]}.jsonl"
    lines = [reply("old", 2001), reply("a", 2999), reply("a", 2999), reply("b", 2999)]
    file.write_text("\n".join(lines)[:-9])
    run.feed(json.dumps(LS), "out")
    assert run.usage == Usage(200, 80, 40)
    file.write_text("\n".join(lines) + "\n")
    assert (run.interrupt(), run.stop_signal) == (False, signal.SIGKILL)
    run.finish(-signal.SIGKILL)
    assert run.usage == Usage(300, 120, 60)


def test_a_run_that_it_breaks_off_as_a_loop_has_failed():
    loop = {"type": "error", "severity": "warning", "message": "Loop detected, stopping execution"}
    outcome = Replay("gemini", [INIT, LS, loop, {"type": "result", "status": "success"}]).outcome
    assert (outcome.ok, outcome.cause, outcome.fault) == (False, loop["message"], None)
