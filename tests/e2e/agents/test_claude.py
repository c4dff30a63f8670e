import json
import os
import shutil
import signal
import threading

import pytest

from e2e.agents.claude_cli import KEY, REPLY_COST, Claude
from e2e.agents.scenarios import NOTE, Works, greet, worktree
from e2e.agents.scripted import (
    REPLY_TOKENS,
    CallTool,
    Refuse,
    Run,
    Say,
    Write,
    finished,
    outcomes,
    scripted,
    settled,
    team,
)
from e2e.agents.talking import SETTINGS, WORK, Talks, in_slow_command, prepare, request, tokens
from muster.agents.presets import Call, claude
from support import wait_for

pytestmark = pytest.mark.e2e

SLOW = Run("sh slow.sh")
ONE_WAY = Claude(args=["--input-format", "text"])
WITH_A_KEY = {"ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_OAUTH_TOKEN": ""}
MONTHLY_CAP = (
    "You have reached your specified API usage limits. "
    "You will regain access on 2100-01-01 at 00:00 UTC."
)


class TestClaude(Works, Talks):
    cli = Claude()


def works_once(heard):
    return heard.play(WORK, Say("Done."))


def rules(**permissions):
    text = json.dumps({"permissions": permissions})
    return lambda home: (home / ".claude/settings.json").write_text(text)


def assert_counted_once(project, model):
    assert tokens(project) == len(model.heard) * REPLY_TOKENS
    assert project.task(1)["cost"] == pytest.approx(len(model.heard) * REPLY_COST, abs=1e-4)


def pause(project):
    wait_for(lambda: any(outcome for _, outcome in outcomes(project.task(1))), 30)
    return project.store().load().control.accounts["claude"]


# Permissions


@pytest.mark.parametrize(
    "gate",
    ['test "$(sh -c \'echo a\')" = a && echo "ran-$((1+1))"', "set -e\necho ran-2 | tee out"],
)
def test_any_gate_and_any_text_get_through_for_author_and_reviewer(project, gate):
    project.write(1)
    steps = [
        Run(gate),
        Run("muster note 1 'one\n# two'"),
        Run(f"cd .. && muster note 1 \"$(cat <<'EOF'\n{NOTE}\nEOF\n)\""),
        Run("git log -1 && git diff HEAD && ls /"),
        CallTool("Read", {"file_path": str(project.path(1))}),
    ]
    seen = {}

    def script(heard):
        reviews = "# Review task 1" in heard
        seen[reviews] = heard.results
        write = Write(f"{worktree(project)}/made.txt", f"{reviews}")
        return heard.play(*steps, write, Say("APPROVE"))

    settings = {"gate": gate, "review": "monica", "limits": {"answer_wait": 0}}
    with team(project, Claude(), script, rules(ask=["Bash(git push *)"]), **settings):
        finished(project)
    for results in (seen[False], seen[True]):
        assert "ran-2" in results[0]
        assert "# two" in results[4]
        assert "$HOME `date`" in results[4]
    assert "No such tool" in seen[True][5]
    assert " asks " not in project.ok("output", 1)
    assert project.git("show", "main:made.txt") == "False"


def test_the_users_deny_and_ask_rules_come_before_what_muster_allows(project):
    prepare(project)
    (project.root / ".claude").mkdir()
    ask = {"permissions": {"ask": ["Bash(muster add *)"]}}
    (project.root / ".claude/settings.json").write_text(json.dumps(ask))
    asked = ["muster add x", "cd .. && muster add y"]

    def script(heard):
        return heard.play(WORK, *map(Run, asked), Say("I could not."))

    with team(project, Claude(), script, rules(deny=["Bash(sh work.sh)"]), **SETTINGS):
        for command in asked:
            wait_for(lambda c=command: request(project)["text"] == c)
            project.ok("deny", 1)
        task = settled(project)
    assert "sh work.sh" in task["question"]
    assert not (worktree(project) / "work.txt").exists()


def test_a_board_inside_the_working_folder_is_kept_from_its_tools(project):
    project.write(1)
    other = project.write(2, "status: backlog")

    def script(heard):
        return heard.play(
            Write(str(project.board / "active/003-new.md"), "# Mine\n"),
            Write(str(project.board / ".muster/mine"), "x"),
            Run("echo overwritten > board/muster.yml"),
            Run(f"rm {other}"),
            Run("rm -rf board"),
            Write(str(project.board / "report.md"), "An artifact\n"),
            Write(str(project.root / "code.txt"), "x"),
            Say("Done."),
        )

    with team(project, Claude(), script, workspace="shared"):
        finished(project)
    assert other.exists()
    assert "overwritten" not in (project.board / "muster.yml").read_text()
    assert not [*project.board.glob("*/003-new.md"), *project.board.glob(".muster/mine")]
    assert (project.board / "report.md").read_text() == "An artifact\n"


def test_its_questions_are_answered_in_turn(project):
    prepare(project)
    options = [{"label": label, "description": "Fine"} for label in ("Red", "Blue")]
    form = {"header": "Look", "multiSelect": False, "options": options}
    ask = CallTool("AskUserQuestion", {"questions": [form | {"question": q} for q in ("A?", "B?")]})
    with team(project, Claude(), lambda h: h.play(ask, WORK, Say("Done.")), **SETTINGS) as model:
        for question, answer in (("A?", "Blue"), ("B?", "Neither: green")):
            wait_for(lambda q=question: request(project)["text"].startswith(q))
            assert request(project)["choices"] == ["Red", "Blue"]
            project.ok("answer", 1, answer)
        finished(project)
    assert '"A?"="Blue"' in model.heard[-1].results[0]
    assert '"B?"="Neither: green"' in model.heard[-1].results[0]


# Turns


def test_a_message_during_its_last_reply_is_not_lost(project):
    prepare(project)
    told = threading.Event()

    def script(heard):
        if "One more thing" in heard:
            return Say("That too.")
        if heard.results:
            told.wait(60)
        return heard.play(WORK, Say("Done."))

    with team(project, Claude(), script, **SETTINGS) as model:
        wait_for(lambda: len(model.heard) == 2)
        project.ok("tell", 1, "One more thing")
        wait_for(lambda: "One more thing" in project.ok("output", 1))
        told.set()
        task = finished(project)
    assert task["hand_in"]["note"] == "That too."
    assert_counted_once(project, model)


def test_it_waits_for_a_subagent_in_the_background_and_counts_it(project):
    prepare(project)
    agent = CallTool(
        "Agent", {"description": "Help", "prompt": "Help me", "run_in_background": True}
    )

    def script(heard):
        if "Help me" in heard.said:
            return heard.play(SLOW, Say("Helped."))
        return Say("It is back.") if "Helped." in heard else heard.play(agent, Say("I will wait."))

    with team(project, Claude(), script, **SETTINGS) as model:
        in_slow_command(project, model)
        wait_for(lambda: "I will wait." in project.ok("output", 1))
        wait_for(lambda: project.task(1)["spend"]["tokens"] == 3 * REPLY_TOKENS)
        project.signal("go")
        task = finished(project)
    assert task["hand_in"]["note"] == "It is back."
    assert_counted_once(project, model)


# Cost and resuming


@pytest.mark.parametrize("cli", [Claude(), ONE_WAY], ids=["two-way", "one-way"])
def test_a_stopped_run_has_its_cost_and_a_message_outlives_the_stop(project, cli):
    prepare(project)

    def script(heard):
        return Say("Done.") if "# Go on with task" in heard else heard.play(WORK, SLOW, SLOW)

    with team(project, cli, script, **SETTINGS) as model:
        in_slow_command(project, model)
        project.ok("tell", 1, "Mind the step")
        wait_for(lambda: "Mind the step" in project.ok("output", 1))
        wait_for(lambda: cli is not ONE_WAY or len(model.heard) == 3)
        project.ok("stop", 1)
        wait_for(lambda: outcomes(project.task(1)) == [("work", "stopped")])
        assert_counted_once(project, model)
        project.ok("retry", 1)
        finished(project)
    assert "The operator says: Mind the step" in model.heard[-1]
    assert_counted_once(project, model)


def test_nothing_counts_twice_after_the_program_is_killed(project):
    prepare(project)

    def script(heard):
        return Say("Done.") if "# Go on with task" in heard else heard.play(WORK, SLOW)

    with team(project, Claude(), script, **SETTINGS) as model:
        in_slow_command(project, model)
        wait_for(lambda: project.task(1)["spend"]["tokens"] == 2 * REPLY_TOKENS)
        [child] = project.board.glob(".muster/runs/*/child.pid")
        os.kill(int(child.read_text().split()[0]), signal.SIGKILL)
        finished(project)
    assert model.heard[-1].results
    assert_counted_once(project, model)


def test_a_conversation_that_is_gone_starts_afresh(project):
    prepare(project)
    with team(project, Claude(), works_once, review="human", **SETTINGS) as model:
        wait_for(lambda: "needs your review" in project.task(1)["why"])
        shutil.rmtree(f"{model.env['HOME']}/.claude/projects")
        project.ok("reject", 1, "Again")
        wait_for(lambda: project.task(1)["hand_in"]["revision"] == 2)
    assert "# Task 1" in model.heard[-1]
    assert "failed" not in dict(outcomes(project.task(1))).values()
    assert_counted_once(project, model)


def test_the_operators_own_budget_is_not_spent_once_for_each_attempt(project):
    prepare(project)
    cli = Claude(args=["--max-budget-usd", str(4.5 * REPLY_COST)])
    with team(project, cli, lambda _: WORK, **SETTINGS) as model:
        assert "--max-budget-usd" in settled(project)["blocked"]
    assert len(model.heard) == 5 + 1 + 1


def test_a_version_without_the_protocol_runs_one_way(project, tmp_path):
    prepare(project)
    cli, old = Claude(), tmp_path / "old"
    refusal = "echo \"error: unknown option '--replay-user-messages'\" >&2; exit 1"
    real = cli.programs["claude"]
    old.write_text(f'#!/bin/sh\ncase "$*" in *--replay*) {refusal};; esac\nexec {real} "$@"\n')
    old.chmod(0o755)
    cli.programs["claude"] = old
    with team(project, cli, works_once, **SETTINGS) as model:
        finished(project)
    assert "runs one-way" in project.ok("output", 1)
    assert project.git("show", "main:work.txt") == "line"
    assert_counted_once(project, model)


def test_the_pinned_version_is_known_to_be_two_way(tmp_path):
    with scripted(Claude(), None, tmp_path) as model:
        assert claude.why_one_way(Call("/", "/", "/", "/", env=model.env)) is None


# The account


@pytest.mark.parametrize(
    "refusal",
    [
        Refuse(403, "Request not allowed"),
        Refuse(400, "This organization has been disabled."),
        Refuse(400, "Your credit balance is too low to access the Anthropic API."),
        Refuse(404, "model: none", {"type": "not_found_error"}),
        None,
    ],
    ids=["403", "disabled", "balance", "no model", "no key"],
)
def test_refused_logins(project, refusal):
    project.write(1)
    env = WITH_A_KEY if refusal else WITH_A_KEY | {"ANTHROPIC_API_KEY": ""}
    with team(project, Claude(env=env), lambda _: refusal):
        assert pause(project).until is None
    assert outcomes(project.task(1)) == [("work", "login")]


@pytest.mark.parametrize("monthly", [False, True])
def test_a_limit_lasts_until_its_stated_end(project, monthly):
    project.write(1)
    cli = Claude(env=WITH_A_KEY if monthly else {})
    with team(project, cli, lambda _: Refuse(400, MONTHLY_CAP) if monthly else cli.usage_limit):
        assert pause(project).until == (4102444800 if monthly else cli.resets_at)


def test_a_server_that_is_down_is_an_outage(project):
    project.write(1)
    with team(project, Claude(), greet(project)) as model:
        model.shutdown()
        model.server_close()
        pause(project)
    assert outcomes(project.task(1))[0] == ("work", "outage")
