import json
import time

import pytest

from agents.transcripts import Replay, Stderr
from muster.agents.events import Outcome, Usage

TOKENS = "Tokens: 1.2k sent, 56 received."
RATE_LIMIT = [
    "litellm.RateLimitError: RateLimitError: OpenAIException - Slow down, try again in 20s",
    "The API provider has rate limited you. Try again later or check your quotas.",
    "Retrying in 0.2 seconds...",
]


def write_logs(run_dir, *replies, cost=0.25):
    model_log = usage_log = ""
    for reply in replies:
        model_log += "TO LLM 2026-12-25T10:00:00\nASSISTANT an example\nUSER the task\n"
        model_log += "LLM RESPONSE 2026-12-25T10:00:01\n"
        model_log += "".join(f"ASSISTANT {line}\n" for line in reply.splitlines())
        counts = {"prompt_tokens": 1234, "completion_tokens": 56, "cost": cost}
        usage_log += json.dumps({"event": "message_send", "properties": counts}) + "\n"
    (run_dir / "aider-model.log").write_text(model_log)
    (run_dir / "aider-usage.jsonl").write_text(usage_log + '{"event": "cut sho')


def test_message_is_the_last_reply_without_aiders_own_lines(tmp_path):
    write_logs(tmp_path, "Show me a.py", "Fine.\n\nAPPROVE")
    lines = ["Aider v0.86.2", "Show me a.py", TOKENS, "Fine.", "APPROVE", TOKENS]
    run = Replay("aider", [*lines, "Applied edit to a.py"], run_dir=tmp_path)
    assert run.outcome == Outcome(True, "Fine.\n\nAPPROVE")
    assert run.usage == Usage(2468, None, 112, 0.5)
    assert run.shown[-1] == ("tool", "edit a.py")


def test_an_error_before_a_reply_or_inside_it_is_no_fault(tmp_path):
    write_logs(tmp_path, "Done", cost=0)
    run = Replay("aider", [*RATE_LIMIT, "Done", TOKENS], run_dir=tmp_path)
    assert run.outcome == Outcome(True, "Done")
    assert run.usage.cost is None
    assert Replay("aider", [*RATE_LIMIT, TOKENS], 1, tmp_path).verdict == (False, None)


def test_limit_after_some_work(tmp_path):
    write_logs(tmp_path, "Show me a.py", "")
    run = Replay("aider", [TOKENS, *RATE_LIMIT], run_dir=tmp_path)
    assert run.verdict == (False, "limit")
    assert run.outcome.resets_at
    assert not any(event.progress for event in run.events[1:])


@pytest.mark.parametrize(
    ("last", "fault"),
    [
        ("litellm.AuthenticationError: OpenAIException - no", "login"),
        ('litellm.BadRequestError: {"error": {"message": "credit balance is low"}}', "login"),
        ("litellm.APIConnectionError: refused", "outage"),
        ("litellm.ServiceUnavailableError: ServiceUnavailableError: Oops", "outage"),
        ("litellm.APIError: APIError: OpenAIException - Busy", "outage"),
        ("litellm.Timeout: no answer", "outage"),
        ("litellm.APIError: APIError: OpenAIException - Insufficient Balance", "login"),
        ("litellm.PermissionDeniedError: Nope", "login"),
        ("litellm.BadRequestError: OpenAIException - Odd", None),
        ("Only 3 reflections allowed, stopping.", None),
        ("Model openai/small has hit a token limit!", None),
    ],
)
def test_failures_with_a_clean_exit(tmp_path, last, fault):
    write_logs(tmp_path, "An edit")
    run = Replay("aider", ["An edit", TOKENS, last], run_dir=tmp_path)
    assert run.verdict == (False, fault)
    assert "{" not in run.outcome.cause


def test_no_reply_is_no_success():
    run = Replay("aider", ["\0\ufffd", "x" * 2**20, "Unable to read prompt.md"])
    assert run.outcome == Outcome(False, "", "no reply from the model. Unable to read prompt.md")


def test_waiting_for_a_sign_in_is_a_stall():
    run = Replay("aider", ["No LLM model was specified and no API keys were provided."], -15)
    assert run.parser.stalled
    assert run.outcome.fault == "login"


def test_retries_are_cut_short_at_once_for_a_login_and_in_time_for_the_rest(monkeypatch):
    empty = "litellm.RateLimitError: OpenAIException - You exceeded your current quota"
    assert Replay("aider", [empty, empty]).parser.stalled
    parser = Replay("aider", RATE_LIMIT * 2).parser
    assert not parser.stalled
    later = time.monotonic() + parser.patience
    monkeypatch.setattr(time, "monotonic", lambda: later)
    parser.feed(RATE_LIMIT[0], "out")
    assert parser.stalled


def test_a_crash_is_logged_without_its_stack():
    trace = ["Traceback (most recent call last):", '  File "main.py", line 1', "    go()", "Bad: x"]
    run = Replay("aider", map(Stderr, trace), 1)
    assert (run.shown, run.outcome.cause) == ([("notice", "Bad: x")], "exit 1: Bad: x")
