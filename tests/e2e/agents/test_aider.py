"""The aider preset against the real program, where that is installed."""

import json
import os
import subprocess
from pathlib import Path
from typing import ClassVar

import pytest

from e2e.agents.scripted import (
    INPUT_TOKENS,
    MODEL,
    OUTPUT_TOKENS,
    REPLY_TOKENS,
    TOOLS,
    Cli,
    Heard,
    Refuse,
    Reply,
    Say,
    scripted,
)
from muster.agents.events import Outcome, Usage
from muster.agents.presets import Call, command_for, reader_for

AIDER = Path(os.environ.get("MUSTER_TEST_AIDER_BIN", TOOLS / "aider/bin"), "aider")
pytestmark = [pytest.mark.e2e, pytest.mark.skipif(not AIDER.exists(), reason="no aider installed")]


class Aider(Cli):
    """It speaks unstreamed Chat Completions, and has no tools."""

    programs: ClassVar = {"aider": AIDER}

    def home(self, folder, url):
        # With a fresh price list and LITELLM_LOCAL_MODEL_COST_MAP, aider downloads neither.
        (folder / ".aider/caches").mkdir(parents=True)
        prices = {"input_cost_per_token": 0.001, "output_cost_per_token": 0.01, "mode": "chat"}
        model = prices | {"max_input_tokens": 99999, "litellm_provider": "openai"}
        for name in (".aider/caches/model_prices_and_context_window.json", "models.json"):
            (folder / name).write_text(json.dumps({f"openai/{MODEL}": model}))
        return {
            "OPENAI_API_BASE": f"{url}/v1",
            "OPENAI_API_KEY": "not-a-secret",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }

    def hear(self, path, body):
        return Heard(
            [one["content"] for one in body["messages"] if one["role"] == "user"], [], body
        )

    def reply(self, number, step):
        if isinstance(step, Refuse):
            error = {"message": step.message, **step.details}
            return Reply(json.dumps({"error": error}), "application/json", step.status)
        message = {"role": "assistant", "content": step.text}
        usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
        completion = {
            "id": f"completion-{number}",
            "object": "chat.completion",
            "created": 0,
            "model": MODEL,
            "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
            "usage": usage | {"total_tokens": REPLY_TOKENS},
        }
        return Reply(json.dumps(completion), "application/json")


@pytest.fixture
def call(tmp_path):
    workdir, board = tmp_path / "work dir", tmp_path / "board"
    run_dir = board / ".muster/runs/1"
    run_dir.mkdir(parents=True)
    workdir.mkdir()
    (run_dir / "prompt.md").write_text("# Task\nCreate hello.txt\n")
    return Call(str(workdir), str(board), str(run_dir), str(run_dir / "prompt.md"))


def run_aider(call, tmp_path, step):
    call.model = f"openai/{MODEL}"
    call.args = ["--model-metadata-file", str(tmp_path / "home/models.json"), *call.args]
    with scripted(Aider(), lambda _: step, tmp_path) as model:
        call.env = model.env
        launch = command_for("aider", call)
        done = subprocess.run(
            launch.argv,
            input=Path(call.prompt_file).read_text(),
            cwd=call.workdir,
            env=launch.prepare(call.run_dir, {}, model.env),
            capture_output=True,
            text=True,
            timeout=170,
        )
    print(done.stdout, done.stderr)
    reader, events = launch.conversation or reader_for("aider", call.run_dir), []
    for stream, text in (("err", done.stderr), ("out", done.stdout)):
        for line in text.splitlines():
            events += reader.feed(line, stream)
    return reader.finish(done.returncode), reader.usage, events


def git(call, *args):
    env = {"PATH": os.defpath, "HOME": call.run_dir}
    return subprocess.check_output(["git", *args], cwd=call.workdir, env=env, text=True)


def test_aider_edits_and_leaves_git_nothing_else(call, tmp_path):
    git(call, "init", "-q")
    Path(call.workdir, "shop.py").write_text("def total():\n    return 1\n")
    git(call, "add", ".")
    git(call, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Start")
    call.args = ["--map-tokens", "1024"]
    reply = "litellm.RateLimitError: 429 is handled now.\n\nhello.txt\n```\nhi\n```"
    outcome, usage, events = run_aider(call, tmp_path, Say(reply))
    assert outcome == Outcome(True, reply)
    assert usage == Usage(100, None, 20, pytest.approx(0.3))
    assert "edit hello.txt" in [event.text for event in events]
    assert git(call, "status", "--porcelain") == "AM hello.txt\n"
    assert "user." not in git(call, "config", "--local", "--list")


def test_aider_reviews_without_editing_or_creating_a_repository(call, tmp_path):
    call.reviewer = True
    reply = "hello.txt\n```\nhi\n```\nREJECT: " + "the greeting is missing, " * 9 + "so add it"
    outcome, *_ = run_aider(call, tmp_path, Say(reply))
    assert outcome == Outcome(True, reply)
    assert os.listdir(call.workdir) == []


def test_aider_fails_on_a_bad_key_though_it_exits_cleanly(call, tmp_path):
    refusal = Refuse(401, "Mock rejects this key", {"type": "authentication_error"})
    outcome, *_ = run_aider(call, tmp_path, refusal)
    assert (outcome.ok, outcome.fault) == (False, "login")


def test_aider_reports_a_rate_limit_once_its_retries_run_out(call, tmp_path):
    refusal = Refuse(429, "Mock says slow down", {"type": "rate_limit_error"})
    outcome, *_ = run_aider(call, tmp_path, refusal)
    assert (outcome.ok, outcome.fault) == (False, "limit")
