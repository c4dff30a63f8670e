import copy
import json
import time

import pytest

from agents.transcripts import Replay, Stderr
from muster.agents.events import Outcome, Usage

ALARM = "429 Too Many Requests: usage limit, 401 Unauthorized"
FINAL = f"Handled {ALARM}.\nAPPROVE"


def claude_reply(reply_id, block, **more):
    usage = {"input_tokens": 5, "cache_read_input_tokens": 100, "output_tokens": 1}
    message = {"id": reply_id, "content": [block], "usage": usage}
    return {"type": "assistant", "message": message, **more}


def claude_result(text, is_error, **more):
    return {"type": "result", "subtype": "success", "is_error": is_error, "result": text, **more}


def claude_limit(**info):
    return {"type": "rate_limit_event", "rate_limit_info": info}


def codex_item(stage, kind, **fields):
    return {"type": f"item.{stage}", "item": {"type": kind, **fields}}


def gemini_says(text):
    return {"type": "message", "role": "assistant", "content": text, "delta": True}


def opencode_step(reason, cost=0.25):
    tokens = {"input": 90, "output": 20, "reasoning": 5, "cache": {"read": 50, "write": 10}}
    return {"type": "step_finish", "part": {"reason": reason, "cost": cost, "tokens": tokens}}


COMMAND = {"command": "pytest -q"}
SUCCESS = {
    "claude": [
        {"type": "system", "subtype": "init"},
        claude_limit(status="allowed", overageStatus="rejected"),
        claude_reply("a", {"type": "tool_use", "name": "Bash", "input": COMMAND}),
        {"type": "user", "message": {"content": [{"type": "tool_result", "content": ALARM}]}},
        claude_reply("b", {"type": "text", "text": FINAL}),
        claude_result(
            FINAL,
            False,
            total_cost_usd=0.5,
            usage={"input_tokens": 1},
            modelUsage={
                "big": {"inputTokens": 100, "cacheReadInputTokens": 100, "outputTokens": 40},
                "small": {"inputTokens": 60, "cacheCreationInputTokens": 40, "outputTokens": 10},
            },
        ),
    ],
    "codex": [
        {"type": "error", "message": "Reconnecting... 1/5 (unexpected status 401 Unauthorized)"},
        codex_item("started", "command_execution", command="/bin/bash -lc 'pytest -q'"),
        codex_item("completed", "command_execution", aggregated_output=ALARM, exit_code=0),
        codex_item("completed", "agent_message", text=FINAL),
        {
            "type": "turn.completed",
            "usage": {"input_tokens": 300, "cached_input_tokens": 100, "output_tokens": 50},
        },
    ],
    "gemini": [
        {"type": "message", "role": "user", "content": "the prompt"},
        {"type": "tool_use", "tool_name": "run_shell_command", "parameters": COMMAND},
        {"type": "tool_result", "status": "success", "output": ALARM},
        gemini_says(FINAL[:5]),
        gemini_says(FINAL[5:-3]),
        gemini_says(FINAL[-3:]),
        {
            "type": "result",
            "status": "success",
            "stats": {"input_tokens": 300, "cached": 100, "output_tokens": 50},
        },
    ],
    "opencode": [
        {
            "type": "tool_use",
            "part": {"tool": "bash", "state": {"input": COMMAND, "output": ALARM}},
        },
        opencode_step("tool-calls"),
        {"type": "step_start"},
        {"type": "text", "part": {"text": FINAL}},
        opencode_step("stop"),
    ],
    "openclaw": [
        {
            "ok": True,
            "final": FINAL,
            "usage": {"input": 200, "cacheRead": 100, "output": 50},
            "costUsd": 0.5,
        }
    ],
}
STREAMING = [preset for preset in SUCCESS if preset != "openclaw"]


def failure(preset, text, status=None):
    return {
        "claude": claude_result(text, True, api_error_status=status),
        "codex": {"type": "turn.failed", "error": {"message": text}},
        "gemini": {"type": "result", "status": "error", "error": {"message": text}},
        "opencode": {"type": "error", "error": {"data": {"message": text, "statusCode": status}}},
        "openclaw": {"ok": False, "final": ALARM, "error": {"message": text, "kind": "exception"}},
    }[preset]


@pytest.mark.parametrize("preset", SUCCESS)
def test_success_whatever_it_mentions(preset):
    run = Replay(preset, SUCCESS[preset])
    assert run.outcome == Outcome(True, FINAL)
    assert run.usage == Usage(300, 100, 50, None if preset in ("codex", "gemini") else 0.5)
    assert "\n".join(text for kind, text in run.shown if kind == "said") == FINAL
    assert "limit" not in dict(run.shown)
    assert not run.parser.stalled


@pytest.mark.parametrize("preset", STREAMING)
def test_tool_calls_read_alike(preset):
    assert {("tool", "run  pytest -q"), ("result", ALARM)} <= {
        *Replay(preset, SUCCESS[preset]).shown
    }


@pytest.mark.parametrize("preset", SUCCESS)
def test_success_needs_both_the_final_event_and_a_clean_exit(preset):
    assert Replay(preset, SUCCESS[preset], 1).outcome == Outcome(False, FINAL, "exit 1")
    assert Replay(preset, SUCCESS[preset][:-1], 0).verdict == (False, None)
    assert Replay(preset, [failure(preset, "broke")], 0).verdict == (False, None)


@pytest.mark.parametrize("preset", STREAMING)
def test_the_models_words_and_its_tools_output_are_no_fault(preset):
    work = [*SUCCESS[preset][:-1], Stderr(f"ERROR command failed: {ALARM}")]
    assert Replay(preset, work, 1).verdict == (False, None)
    assert Replay(preset, work, -9).outcome == Outcome(False, FINAL, "killed by SIGKILL")
    run = Replay(preset, [*work, failure(preset, "server broke", 400)], 1)
    assert (run.outcome.cause, run.outcome.fault) == ("server broke", None)


@pytest.mark.parametrize("preset", SUCCESS)
def test_limit_with_its_reset_time(preset):
    before = time.time()
    run = Replay(preset, [failure(preset, "Rate limit reached. Try again in 20s.")], 1)
    assert run.verdict == (False, "limit")
    assert before + 20 <= run.outcome.resets_at <= time.time() + 20
    assert ("limit", run.outcome.cause) in run.shown
    assert run.usage == Usage()


@pytest.mark.parametrize("preset", SUCCESS)
def test_login_without_its_secret(preset):
    text = 'status 401 {"error":{"message":"Bad key sk-hunter2hunter2"}}'
    run = Replay(preset, [failure(preset, text)], 1)
    assert (run.outcome.fault, run.outcome.cause) == ("login", "status 401 Bad key ***")
    assert Replay(preset, [Stderr("Error: not logged in"), Stderr("  at x")], 1).outcome.fault


def mutations(value):
    """Copies of a JSON value with one part of the wrong shape."""
    yield from (None, True, -1, 1e999, 10**30, "\ud800", [], [[None]], {"type": {}})
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for part in mutations(value[key]):
                changed = copy.copy(value)
                changed[key] = part
                yield changed


@pytest.mark.parametrize("preset", SUCCESS)
def test_garbage_neither_raises_nor_shows_as_json(preset):
    transcript = [*SUCCESS[preset], failure(preset, "broke")]
    lines = [line for event in transcript for line in mutations(event) if isinstance(line, dict)]
    lines += [json.dumps(event)[:-2] for event in transcript]
    lines += ['{"a":' * 100_000, '{"n":' + "9" * 5000 + "}", '[{"type":"x"}]', "null", "\0\ufffd"]
    lines += [{"type": "new", "text": "x"}, '{"text":"' + "x" * 2**20, Stderr('{"level":"warn"}')]
    for line in lines:
        run = Replay(preset, [line], 1)
        for text in (run.outcome.message, run.outcome.cause, *(text for _, text in run.shown)):
            assert b'{"' not in text.encode()
    assert Replay(preset, [*lines, *SUCCESS[preset]]).outcome.ok


def test_claude_limit_takes_the_exact_reset_time():
    lines = [
        claude_limit(status="rejected", resetsAt=1798220000),
        claude_result("You've hit your session limit · resets 6pm", True, api_error_status=429),
    ]
    outcome = Replay("claude", lines, 1).outcome
    assert (outcome.fault, outcome.resets_at) == ("limit", 1798220000)


def test_claude_keeps_the_class_of_an_error_whose_text_says_little():
    reply = claude_reply("a", {"type": "text", "text": "No access"}, error="billing_error")
    assert Replay("claude", [reply, claude_result("No access", True)], 1).outcome.fault == "login"


def test_claude_out_of_turns_is_the_tasks_failure():
    result = {"type": "result", "subtype": "error_max_turns", "is_error": True}
    run = Replay("claude", [claude_limit(status="rejected"), result], 1)
    assert run.outcome == Outcome(False, "", "error max turns")


def test_claude_counts_each_reply_once_while_running():
    text = {"type": "text", "text": "hm"}
    run = Replay("claude", [claude_reply(name, text) for name in "aaba"], -15)
    assert run.usage == Usage(210, 200, None, None)


@pytest.mark.parametrize(
    ("preset", "retry"),
    [
        ("codex", {"type": "error", "message": "Reconnecting... 1/5 (last status: 429)"}),
        ("claude", {"type": "system", "subtype": "api_retry", "error_status": 429}),
    ],
)
def test_retries_are_no_progress_and_explain_a_stopped_run(preset, retry):
    run = Replay(preset, [retry, retry], -15)
    assert {event.progress for event in run.events} == {False}
    assert run.outcome.fault == "limit"


def test_words_before_a_tool_call_are_not_the_final_message():
    lines = [gemini_says("APPROVE"), SUCCESS["gemini"][1], SUCCESS["gemini"][-1]]
    assert Replay("gemini", lines).outcome == Outcome(True, "")


def test_gemini_without_a_login():
    assert Replay("gemini", [Stderr("Please set an Auth method")], 41).verdict == (False, "login")


def test_opencode_cut_short_and_unpriced():
    run = Replay("opencode", [opencode_step("length", cost=0)])
    assert run.outcome == Outcome(False, "", "the model's reply was cut short: length")
    assert run.usage.cost is None


def opencode_logs(status, message, small="false"):
    body = json.dumps({"error": {"message": message}})
    error = {"requestBodyValues": {"prompt": ALARM}, "statusCode": status, "responseBody": body}
    error = json.dumps({"error": error}, separators=(",", ":"))
    return (
        f"ERROR 2026-12-25T10:00:00 +3ms service=llm small={small} error={error} stream error",
        f'timestamp=2026-12-25T10:00:00Z level=ERROR run=1 message="stream error" small={small} '
        f'error.error="AI_APICallError: {message}"',
    )


@pytest.mark.parametrize("line", opencode_logs(429, "Usage limit reached"))
def test_opencode_asleep_on_a_limit_is_stalled(line):
    run = Replay("opencode", [{"type": "step_start"}, Stderr(line)], -15)
    assert run.parser.stalled
    assert run.outcome.fault == "limit"
    assert run.outcome.cause.endswith("Usage limit reached")


@pytest.mark.parametrize(
    "line", [*opencode_logs(400, "Odd"), *opencode_logs(429, "Rate limit", small="true")]
)
def test_opencode_goes_on_after_other_logged_errors(line):
    run = Replay("opencode", [Stderr(line), *SUCCESS["opencode"]])
    assert run.outcome.ok
    assert not run.parser.stalled


def test_openclaw_report_over_many_lines():
    run = Replay("openclaw", json.dumps(SUCCESS["openclaw"][0], indent=2).splitlines())
    assert run.outcome == Outcome(True, FINAL)
    assert [kind for kind, _ in run.shown] == ["said", "usage"]
