"""The real Codex under a real worker."""

import json
import shlex
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from e2e.agents.codex_cli import Codex, configure, unsandboxed
from e2e.agents.scenarios import ONE_TRY, Works, worktree
from e2e.agents.scripted import (
    REPLY_TOKENS,
    CallTool,
    Refuse,
    Run,
    Say,
    Write,
    finished,
    outcomes,
    settled,
    team,
)
from e2e.agents.talking import Talks
from muster.agents.presets import Call
from muster.agents.presets.codex import why_one_way
from support import wait_for

pytestmark = pytest.mark.e2e

GREET = Run("echo 'echo hello' > greet.sh")
ONE_WAY = ["--color", "never"]
both_ways = pytest.mark.parametrize("args", [[], ONE_WAY], ids=["two-way", "one-way"])
RULES = """\
prefix_rule(pattern=["rm"], decision="forbidden")
prefix_rule(pattern=["uname"], decision="prompt")
"""


class TestCodex(Works, Talks):
    cli = Codex()


def codex(project, script, *args, own="", before=lambda home: None, **settings):
    """A team at work on task 1. `own` is added to the user's config.toml."""
    project.write(1)
    cli = Codex()
    cli.agent = cli.agent | {"args": list(args)}

    def prepare(home):
        configure(home, own)
        before(home)

    return team(project, cli, script, prepare, **settings)


def playing(*steps):
    return lambda heard: heard.play(*steps, Say("Done."))


def asked(project, text):
    wait_for(lambda: any(one["text"].startswith(text) for one in project.task(1)["requests"]))
    assert project.json("status")["needs_you"]


def first_run(project):
    wait_for(lambda: (runs := project.task(1)["runs"]) and runs[0]["outcome"], 90)
    return project.task(1)["runs"][0]


# The sandbox


@both_ways
def test_in_a_shared_folder_commands_reach_the_board_only_through_muster(project, args):
    (project.board / "docs").mkdir()
    script = playing(
        Run("echo gate: x >> board/muster.yml; touch board/active/9.md board/.muster/x; ls board"),
        Run("mkdir board/completed; echo hi > board/docs/plan.md"),
        Run("mkdir out && cd out && echo hi > a.md && muster submit 1 --artifact a.md"),
    )
    with codex(project, script, *args, workspace="shared", review="human") as model:
        wait_for(lambda: project.status(1) == "review")
    assert project.task(1)["hand_in"]["artifacts"] == ["out/a.md"]
    assert (project.board / "docs/plan.md").exists()
    assert model.heard[-1].results[0].count("Read-only file system") == 3
    assert not (project.board / "completed").exists()


def test_a_reviewer_runs_the_gate_and_nothing_that_it_writes_lands(project):
    results = []

    def script(heard):
        if "# Review task 1" not in heard:
            return playing(GREET)(heard)
        results[:] = heard.results
        steps = Run("sh greet.sh"), Run("touch mine && ls"), Write("greet.sh", "echo bye\n")
        return heard.play(*steps, Say("APPROVE"))

    with codex(project, script, review="monica", gate="sh greet.sh"):
        finished(project)
    assert "hello" in results[0]
    assert "mine" in results[1].split()
    assert project.git("show", "main:greet.sh") == "echo hello"
    assert not (project.root / "mine").exists()


@pytest.mark.parametrize(
    ("own", "args"), [('sandbox_mode = "read-only"', []), ("", ["-s", "read-only", *ONE_WAY])]
)
def test_the_users_read_only_sandbox_stands_and_muster_still_works(project, own, args):
    with codex(project, playing(GREET, Run("muster note 1 stuck")), *args, own=own) as model:
        task = settled(project)
    assert "Read-only file system" in model.heard[-1].results[0]
    assert "eng: stuck" in task["body"]
    assert args or "greet.sh" in task["blocked"]  # `exec` may not say what its sandbox stopped


@both_ways
def test_the_users_own_profile_rules_and_environment_stand(project, args):
    secret = project.root.parent / "private.txt"
    secret.write_text("for-my-eyes")
    own = f"""\
default_permissions = "mine"
permissions.mine = {{extends = ":workspace", filesystem = {{"{secret}" = "deny"}}}}
shell_environment_policy.inherit = "core"
"""

    def rules(home):
        (home / ".codex/rules").mkdir()
        (home / ".codex/rules/default.rules").write_text(RULES)

    steps = Run(f"cat {secret}"), Run("rm board/muster.yml"), Run("uname"), Run("muster note 1 hi")
    settings = {"allow": ["rm", "uname"], "limits": {"answer_wait": 1}}
    with codex(project, playing(*steps), *args, own=own, before=rules, **settings) as model:
        task = settled(project)
    read, removed, named, noted = model.heard[-1].results
    assert "for-my-eyes" not in read
    assert "rejected" in removed
    assert "Linux" not in named
    assert "Noted" in noted
    assert "rm board/muster.yml" in task["blocked"]
    assert "{" not in project.ok("output", 1)


@pytest.mark.parametrize(("name", "args"), [("board [old]", []), ("board", ["--approve-for-me"])])
def test_where_codex_takes_no_profile_a_worktree_still_cannot_write_the_board(project, name, args):
    project.board = project.board.rename(project.root / name)
    steps = GREET, Run('touch "$MUSTER_BOARD/x"'), Run("muster note 1 hi")
    with codex(project, playing(*steps), *args):
        assert "eng: hi" in finished(project)["body"]
    assert not (project.board / "x").exists()


def test_muster_mcp_works_beside_the_sandbox(project):
    server = {
        "command": sys.executable,
        "args": ["-m", "muster", "mcp"],
        "env_vars": ["MUSTER_AGENT", "MUSTER_BOARD", "MUSTER_RELAY", "XDG_STATE_HOME"],
        "required": True,
        "tools.submit.approval_mode": "prompt",
    }
    args = [f"--config=mcp_servers.muster.{key}={json.dumps(v)}" for key, v in server.items()]
    script = playing(GREET, CallTool("mcp__muster.submit", {"id": "1", "note": "--as is"}))
    with codex(project, script, *args):
        asked(project, "muster: ")
        assert 'note="--as is"' in project.ok("show", 1)
        project.ok("allow", 1)
        handed = finished(project)["hand_in"]
    assert (handed["author"], handed["note"]) == ("eng", "--as is")


# Talking


def test_leaving_the_sandbox_needs_a_person_even_for_an_allowed_command(project):
    outside = project.root.parent / "outside"
    command = f'touch {outside}-1 "{outside}-it\'s"'
    steps = unsandboxed(command), Write(f"{outside}-2", "two\n"), unsandboxed(f"touch {outside}-3")
    with codex(project, playing(*steps, GREET), allow=["touch"]) as model:
        for text in (command, f"write {outside}-2"):
            asked(project, text)
            project.ok("allow", 1)
        asked(project, f"touch {outside}-3")
        wait_for(lambda: f"{outside}-3" in project.ok("show", 1))
        project.ok("deny", 1, "Two are plenty")
        finished(project)
    made = sorted(path.name for path in outside.parent.glob("outside-*"))
    assert made == ["outside-1", "outside-2", "outside-it's"]
    assert "Two are plenty" in model.heard[3]


def test_its_question_is_answered(project):
    options = [{"label": label, "description": label} for label in ("Red", "Blue")]
    question = {"id": "colour", "header": "Colour", "question": "Which colour?", "options": options}
    ask = CallTool("message_user.request_user_input", {"questions": [question]})
    with codex(project, playing(ask, GREET)) as model:
        asked(project, "Which colour?")
        project.ok("answer", 1, "Teal")
        finished(project)
    assert "Teal" in model.heard[-1].results[0]


def test_a_message_that_a_usage_limit_overtakes_reaches_the_resumed_thread(project):
    told = threading.Event()

    def script(heard):
        if told.is_set():
            return playing(GREET)(heard)
        told.wait(60)
        return Codex.usage_limit

    with codex(project, script, retry_delay=1) as model:
        wait_for(lambda: model.heard)
        project.ok("tell", 1, "Use tabs")
        wait_for(lambda: "Use tabs" in project.ok("output", 1))
        told.set()
        finished(project)
    assert "The operator says: Use tabs" in model.heard[-1]


def test_a_subagents_tokens_count_and_its_end_is_not_the_runs(project):
    def script(heard):
        if "Count the files" in heard:
            return Say("There are three.")
        if len(heard.results) == 1:
            targets = [json.loads(heard.results[0])["agent_id"]]
            return CallTool("multi_agent_v1.wait_agent", {"targets": targets})
        spawn = CallTool("multi_agent_v1.spawn_agent", {"message": "Count the files"})
        return heard.play(spawn, None, GREET, Say("Greeted."))

    with codex(project, script) as model:
        assert finished(project)["hand_in"]["note"] == "Greeted."
    assert project.json("stats")["total"]["tokens"] == 5 * REPLY_TOKENS
    assert len(model.heard) == 5


@both_ways
@pytest.mark.parametrize("forgotten", [False, True], ids=["kept", "forgotten"])
def test_rework_resumes_the_thread_if_it_is_there_and_counts_it_once(project, args, forgotten):
    with codex(project, playing(GREET), *args, review="human") as model:
        wait_for(lambda: project.status(1) == "review")
        home = Path(model.env["CODEX_HOME"])
        config = (home / "config.toml").read_text()
        for path in [*home.glob("sessions/**/*.jsonl"), *home.glob("*.sqlite*")] * forgotten:
            path.unlink()
        earlier = [] if forgotten else [None]
        model.script = playing(*earlier, Run("echo '# Hi' >> greet.sh; muster note 1 again"))
        project.ok("reject", 1, "Add a comment")
        wait_for(lambda: project.status(1) == "review" and project.task(1)["review_rounds"])
    assert "Add a comment" in model.heard[2]
    assert len(model.heard[2].results) == len(earlier)
    assert "eng: again" in project.task(1)["body"]
    assert project.task(1)["attempts"] == 0
    assert project.json("stats")["total"]["tokens"] == 4 * REPLY_TOKENS
    assert (home / "config.toml").read_text() == config  # it has trusted no folder


@both_ways
def test_a_resumed_thread_loses_the_full_access_that_a_person_gave_it(project, args):
    own = 'approval_policy = "on-request"'
    with codex(project, playing(GREET), *args, own=own, review="human") as model:
        wait_for(lambda: project.status(1) == "review")
        by_hand = ["codex", "exec", "--yolo", "resume", "--last", "Go on"]
        subprocess.run(by_hand, cwd=worktree(project), env=model.env, input=b"", check=True)
        model.script = playing(GREET, Run(f"touch {project.board}/x"), unsandboxed("uname"))
        project.ok("reject", 1, "Try again")
        wait_for(lambda: len(model.heard[-1].results) > 1)
        assert "Go on" in model.heard[-1]
        assert not (project.board / "x").exists()
        if not args:
            asked(project, "uname")


def test_a_version_without_the_server_runs_one_way(project):
    def without_server(home):
        program = home.parent / "bin/codex"
        real = shlex.quote(str(program.resolve()))
        program.unlink()
        program.write_text(f'#!/bin/sh\n[ $1 = exec ] || set -- no-server\nexec {real} "$@"\n')
        program.chmod(0o755)

    with codex(project, playing(GREET), before=without_server) as model:
        assert outcomes(finished(project))[0] == ("work", "ok")
    assert "this version" in why_one_way(Call("", "", "", "", env=model.env))
    assert "runs one-way" in project.ok("output", 1)


# Faults


@pytest.mark.parametrize(
    ("refusal", "outcome"),
    [
        (Refuse(429), "limit"),
        (Refuse(429, details={"type": "insufficient_quota"}), "login"),
        (Refuse(403, "Incorrect API key provided: sk-abcdef0123456789"), "login"),
        (Refuse(400, "This organization has been disabled."), "login"),
        (Refuse(400, "The prompt is 429 tokens too long"), "failed"),
    ],
)
def test_a_refusal_is_the_accounts_or_the_tasks(project, refusal, outcome):
    with codex(project, lambda _: refusal, limits=ONE_TRY, retry_delay=600):
        assert first_run(project)["outcome"] == outcome
    shown = project.ok("output", 1) + project.ok("log") + project.ok("status")
    assert "abcdef" not in shown
    assert "{" not in shown


@pytest.mark.parametrize(
    ("args", "outcome", "cause"),
    [
        (["-c", "model_providers.scripted.env_key=UNSET"], "login", "UNSET"),
        (["--full-auto"], "failed", "--full-auto"),
        (["-c", "approval_policy=sometimes"], "failed", "sometimes"),
    ],
)
def test_a_start_that_fails_says_why(project, args, outcome, cause):
    with codex(project, playing(GREET), *args, limits=ONE_TRY, retry_delay=600) as model:
        run = first_run(project)
    assert (run["outcome"], model.heard) == (outcome, [])
    assert cause in run["cause"]
    assert "one-way" not in project.ok("output", 1)


def test_a_server_that_has_gone_is_an_outage(project):
    with codex(project, playing(GREET), retry_delay=1) as model:
        model.shutdown()
        model.server_close()
        assert first_run(project)["outcome"] == "outage"


@both_ways
def test_a_usage_limit_lasts_until_its_reset_time(project, args):
    resets_at = int(time.time()) + 3 * 86400
    refusal = Refuse(429, details={"type": "usage_limit_reached", "resets_at": resets_at})
    with codex(project, lambda _: refusal, *args):
        accounts = wait_for(lambda: project.store().load().control.accounts)
    assert resets_at <= accounts["codex"].until <= resets_at + 120


def test_it_recovers_from_a_passing_refusal(project):
    def script(heard):
        model.script = playing(GREET)
        return Refuse(429, headers={"Retry-After": 1})

    with codex(project, script, "--model", "another-model", retry_delay=30) as model:
        assert outcomes(finished(project))[0] == ("work", "ok")
    assert model.heard[0].body["model"] == "another-model"
    assert why_one_way(Call("", "", "", "", env=model.env)) is None
