"""The presets against the real programs in .tools, each in a fresh home with a scripted model."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from e2e.model_server import CODEX_BIN, MODEL, CallTool, ModelServer, Refuse, Run, Say, codex_home
from muster.agents.events import Outcome, Usage
from muster.agents.presets import Call, command_for, reader_for

pytestmark = pytest.mark.e2e

AIDER_BIN = Path(os.environ.get("MUSTER_TEST_AIDER_BIN", CODEX_BIN.parents[2] / "aider/bin"))
needs_aider = pytest.mark.skipif(not (AIDER_BIN / "aider").exists(), reason="no aider installed")


@pytest.fixture
def call(tmp_path):
    workdir, board = tmp_path / "work dir", tmp_path / "board"
    run_dir = board / ".muster/runs/1"
    run_dir.mkdir(parents=True)
    workdir.mkdir()
    (run_dir / "prompt.md").write_text("# Task\nCreate hello.txt\n")
    return Call(str(workdir), str(board), str(run_dir), str(run_dir / "prompt.md"))


def drive(preset, programs, call, env):
    launch = command_for(preset, call)
    for name, text in launch.files.items():
        Path(call.run_dir, name).write_text(text)
    with open(call.prompt_file) as prompt:
        done = subprocess.run(
            [programs / launch.argv[0], *launch.argv[1:]],
            stdin=prompt,
            cwd=call.workdir,
            env=env | launch.env,
            capture_output=True,
            text=True,
            timeout=170,
        )
    print(done.stdout, done.stderr)
    parser = reader_for(preset, call.run_dir)
    events = []
    for stream, text in (("err", done.stderr), ("out", done.stdout)):
        for line in text.splitlines():
            events += parser.feed(line, stream)
    return parser.finish(done.returncode), parser.usage, events


def run_codex(call, tmp_path, script, retries=0, without=None):
    (tmp_path / "bin").mkdir(exist_ok=True)
    with ModelServer(script) as server:
        env = codex_home(tmp_path / "home", server, retries)
        env["PATH"] = f"{tmp_path}/bin:{Path(shutil.which('node')).parent}:{os.defpath}"
        env["MUSTER_BOARD"] = call.board
        env.pop(without, None)
        return *drive("codex", CODEX_BIN, call, env), server


def test_codex_edits_the_workdir_and_leaves_nothing_else(call, tmp_path):
    call.model = "another-model"
    patch = "apply_patch <<EOF\n*** Begin Patch\n*** Add File: notes.md\n+done\n*** End Patch\nEOF"
    script = [Run("echo 'hi 429' | tee hello.txt"), Run(patch), Say("Made it.\nAPPROVE")]
    outcome, usage, events, server = run_codex(call, tmp_path, script)
    assert outcome == Outcome(True, "Made it.\nAPPROVE")
    assert usage == Usage(300, 120, 60, None)
    assert [(e.kind, e.text) for e in events if e.kind != "notice"] == [
        ("tool", "run  echo 'hi 429' | tee hello.txt"),
        ("result", "hi 429"),
        ("tool", f"write {call.workdir}/notes.md"),
        ("said", "Made it.\nAPPROVE"),
        ("usage", "300 in, 120 cached, 60 out"),
    ]
    assert sorted(os.listdir(call.workdir)) == ["hello.txt", "notes.md"]
    assert server.requests[0].prompt == "# Task\nCreate hello.txt\n"
    assert server.requests[0].body["model"] == "another-model"


def test_codex_sandbox_lets_a_command_on_path_lock_and_write_the_board_only(call, tmp_path):
    program = tmp_path / "bin/muster"
    program.parent.mkdir()
    program.write_text(f"""#!{sys.executable}
import fcntl, os
os.chdir(os.environ["MUSTER_BOARD"])
with open(".muster/lock", "w") as lock, open("draft", "w") as draft:
    fcntl.flock(lock, fcntl.LOCK_EX)
    draft.write("noted")
    draft.flush()
    os.fsync(draft.fileno())
    os.replace("draft", "task.md")
""")
    program.chmod(0o755)
    script = [Run("muster note"), Run(f"touch {tmp_path}/outside"), Say("Done.")]
    outcome, _, _, server = run_codex(call, tmp_path, script)
    assert outcome.ok
    assert Path(call.board, "task.md").read_text() == "noted", server.requests[-1].tool_outputs
    assert not (tmp_path / "outside").exists()


def test_codex_takes_the_operators_sandbox_in_place_of_the_presets(call, tmp_path):
    call.args = ["--sandbox", "read-only", "--ephemeral"]
    outcome, *_ = run_codex(call, tmp_path, [Run("touch hello.txt"), Say("Could not.")])
    assert outcome.ok
    assert os.listdir(call.workdir) == []


def test_codex_names_a_bad_flag(call, tmp_path):
    call.args = ["--full-auto"]
    outcome, *_ = run_codex(call, tmp_path, [Say("unused")])
    assert (outcome.ok, outcome.fault) == (False, None)
    assert "--full-auto" in outcome.cause


@pytest.mark.parametrize("wait", [20, 3 * 86400])
def test_codex_usage_limit_gives_its_reset_time(call, tmp_path, wait):
    resets_at = int(time.time()) + wait
    refusal = Refuse(429, details={"type": "usage_limit_reached", "resets_at": resets_at})
    outcome, *_ = run_codex(call, tmp_path, [refusal])
    assert outcome.fault == "limit"
    assert resets_at <= outcome.resets_at <= resets_at + 60


@pytest.mark.parametrize(
    ("refusal", "fault"),
    [
        (Refuse(429), "limit"),
        (Refuse(429, details={"type": "insufficient_quota"}), "login"),
        (Refuse(401, "Incorrect API key provided: sk-abcdef0123456789"), "login"),
        (Refuse(400, "The prompt is 429 tokens too long"), None),
        (Refuse(500), None),
    ],
)
def test_codex_refusals(call, tmp_path, refusal, fault):
    outcome, _, events, _ = run_codex(call, tmp_path, [refusal])
    assert (outcome.ok, outcome.fault) == (False, fault)
    for text in (outcome.cause, *(event.text for event in events)):
        assert "abcdef" not in text
        assert "{" not in text


def test_codex_without_its_key(call, tmp_path):
    outcome, *_ = run_codex(call, tmp_path, [Say("unused")], without="SCRIPTED_MODEL_KEY")
    assert outcome.fault == "login"


def test_codex_recovers_from_a_refusal(call, tmp_path):
    script = [Refuse(429, headers={"Retry-After": 1}), Say("Done.")]
    outcome, *_ = run_codex(call, tmp_path, script, retries=2)
    assert outcome == Outcome(True, "Done.")


def test_codex_pulls_a_task_through_muster_mcp(call, tmp_path, project):
    project.write(1, "title: Write the intro")
    arguments = ["-m", "muster", "mcp", "--as", "aria", "--board", str(project.board)]
    server = {"command": sys.executable, "args": arguments, "required": True}
    call.args = [f"--config=mcp_servers.muster.{k}={json.dumps(v)}" for k, v in server.items()]
    script = [
        CallTool("next", {}, "mcp__muster"),
        CallTool("submit", {"id": "1", "note": "--as is"}, "mcp__muster"),
        Say("Done."),
    ]
    outcome, _, events, model = run_codex(call, tmp_path, script)
    assert outcome.ok
    assert "Write the intro" in str(model.requests[1].tool_outputs)
    assert [e.text for e in events if e.kind == "tool"] == ["muster.next", "muster.submit"]
    handed = project.task(1)["hand_in"]
    assert (handed["author"], handed["note"]) == ("aria", "--as is")


def run_aider(call, tmp_path, script):
    home = tmp_path / "home"
    (home / ".aider/caches").mkdir(parents=True)
    # With a fresh price list and LITELLM_LOCAL_MODEL_COST_MAP, aider downloads neither.
    prices = {"input_cost_per_token": 0.001, "output_cost_per_token": 0.01, "mode": "chat"}
    models = {f"openai/{MODEL}": prices | {"max_input_tokens": 99999, "litellm_provider": "openai"}}
    for name in (".aider/caches/model_prices_and_context_window.json", "models.json"):
        (home / name).write_text(json.dumps(models))
    call.model = f"openai/{MODEL}"
    call.args = ["--model-metadata-file", str(home / "models.json"), *call.args]
    with ModelServer(script) as server:
        env = {"HOME": str(home), "PATH": os.defpath, "LANG": "C.UTF-8"}
        env |= {"OPENAI_API_BASE": server.url, "OPENAI_API_KEY": "not-a-secret"}
        return drive("aider", AIDER_BIN, call, env | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"})


def git(call, *args):
    env = {"PATH": os.defpath, "HOME": call.run_dir}
    return subprocess.check_output(["git", *args], cwd=call.workdir, env=env, text=True)


@needs_aider
def test_aider_edits_and_leaves_git_nothing_else(call, tmp_path):
    git(call, "init", "-q")
    Path(call.workdir, "shop.py").write_text("def total():\n    return 1\n")
    git(call, "add", ".")
    git(call, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Start")
    call.args = ["--map-tokens", "1024"]
    reply = "litellm.RateLimitError: 429 is handled now.\n\nhello.txt\n```\nhi\n```"
    outcome, usage, events = run_aider(call, tmp_path, [Say(reply)])
    assert outcome == Outcome(True, reply)
    assert usage == Usage(100, None, 20, pytest.approx(0.3))
    assert "edit hello.txt" in [event.text for event in events]
    assert git(call, "status", "--porcelain") == "AM hello.txt\n"
    assert "user." not in git(call, "config", "--local", "--list")


@needs_aider
def test_aider_reviews_without_editing_or_creating_a_repository(call, tmp_path):
    call.reviewer = True
    reply = "hello.txt\n```\nhi\n```\nREJECT: " + "the greeting is missing, " * 9 + "so add it"
    outcome, *_ = run_aider(call, tmp_path, [Say(reply)])
    assert outcome == Outcome(True, reply)
    assert os.listdir(call.workdir) == []


@needs_aider
def test_aider_fails_on_a_bad_key_though_it_exits_cleanly(call, tmp_path):
    refusal = Refuse(401, "Mock rejects this key", {"type": "authentication_error"})
    outcome, *_ = run_aider(call, tmp_path, [refusal])
    assert (outcome.ok, outcome.fault) == (False, "login")


@needs_aider
def test_aider_reports_a_rate_limit_once_its_retries_run_out(call, tmp_path):
    refusal = Refuse(429, "Mock says slow down", {"type": "rate_limit_error"})
    outcome, *_ = run_aider(call, tmp_path, [refusal])
    assert (outcome.ok, outcome.fault) == (False, "limit")
