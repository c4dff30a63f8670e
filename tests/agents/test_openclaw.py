import json
import os
import re
import subprocess
import time

import pytest

from agents.transcripts import Replay, Stderr
from muster.agents.presets import Call, command_for


def launch(home, env=(), **more):
    program = home / "openclaw"
    program.write_text('#!/bin/sh\necho "$1 $OPENCLAW_STATE_DIR" >&2; [ "$1" = agent ]')
    program.chmod(0o755)
    env = {"HOME": str(home), "PATH": str(home), **dict(env)}
    return command_for("openclaw", Call("/work", "/board", str(home), "/p", env=env, **more))


def failure(message):
    return {"ok": False, "error": {"message": message, "kind": "exception"}}


def test_the_config_that_the_agents_env_names_is_read_over_musters(tmp_path):
    own = tmp_path.resolve() / "own.json"
    own.write_text("{}")
    env = {"OPENCLAW_CONFIG_PATH": "~/own.json", "OPENCLAW_INCLUDE_ROOTS": "/more"}
    started = launch(tmp_path, env, reviewer=True)
    defaults, last = json.loads(started.files["openclaw.json"])["$include"]
    tools = json.loads(started.files[defaults])["tools"]
    assert tools == {"exec": {"mode": "auto"}, "deny": ["write", "edit", "apply_patch"]}
    assert (last, started.merged["OPENCLAW_INCLUDE_ROOTS"]) == (str(own), f"{own.parent}:/more")
    assert "deny" not in launch(tmp_path).files[defaults]


@pytest.mark.parametrize(
    ("program", "arguments", "listed"),
    [
        ("muster", "note 1 a\n# b", True),
        ("make", "test -j2", True),
        ("/work/lint.sh", "", True),
        ("git", "diff HEAD", True),
        ("make", "test-and-deploy", False),
        ("git", "push", False),
        ("git", "diff --output=x", False),
        ("git", "diff /etc/a b", False),
    ],
)
def test_allowlist(tmp_path, program, arguments, listed):
    files = launch(tmp_path, allow=["make test && ./lint.sh", "echo 'unclosed"]).files
    entries = json.loads(files["openclaw-approvals.json"])["agents"]["*"]["allowlist"]
    patterns = [one.get("argPattern", "") for one in entries if one["pattern"] == program]
    assert any(re.match(one, arguments) for one in patterns) == listed


def test_the_allowlist_goes_to_the_runs_own_state_and_never_to_the_operators(tmp_path):
    env = {"PATH": f"{tmp_path}:{os.defpath}", "OPENCLAW_STATE_DIR": "/own"}
    ran = subprocess.run(launch(tmp_path).argv, env=env, capture_output=True, text=True, check=True)
    assert ran.stderr.splitlines() == [f"approvals {tmp_path}/openclaw-state", "agent /own"]
    for args in (["--state-dir=/own"], ["--isolated"]):
        assert launch(tmp_path, args=args).argv[:2] == ["openclaw", "agent"]
    assert launch(tmp_path, {"PATH": "/nowhere"}).argv[0] == "openclaw"


def test_a_limit_ends_when_its_header_says():
    run = Replay("openclaw", [failure("429 Slow down; Retry-After: 7200 seconds")], 1)
    assert run.outcome.fault == "limit"
    assert run.outcome.resets_at == pytest.approx(time.time() + 7200, abs=60)


def test_only_failures_are_logged_and_a_529_is_an_outage_however_it_is_worded():
    lines = [
        '[session-sqlite] slow SQLite reclamation Worker operation error="inputs changed"',
        "[agent/embedded] [trace:embedded-run] prep stages: runId=1",
        '[tools] exec failed: exec denied: security=deny raw_params={"command":{"omitted":true}}',
        "[agent/embedded] embedded run agent end: runId=1 isError=true model=m provider=p "
        "error=Not now. rawError=529 Busy",
    ]
    run = Replay("openclaw", [*map(Stderr, lines), failure("Not now.")], 1)
    shown = [text for _, text in run.shown if text]
    assert shown == ["exec failed: exec denied: security=deny", "529 Busy", "Not now."]
    assert (run.outcome.fault, run.parser.refused) == ("outage", ["exec denied: security=deny"])
