"""The `gemini` preset, with the real Gemini CLI."""

import json
import shutil
import threading
from pathlib import Path

import pytest

from e2e.agents.gemini_cli import SETTINGS, Gemini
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
    settled,
    team,
)
from support import wait_for

pytestmark = pytest.mark.e2e

DENIED = "denied by policy"


def rule(prefix, decision):
    return (
        f'[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "{prefix}"\n'
        f'decision = "{decision}"\npriority = 0\n'
    )


def replace(path, old):
    change = {"old_string": old, "new_string": "overwritten", "instruction": "Change it"}
    return CallTool("replace", {"file_path": str(path)} | change)


def tokens(project):
    return project.json("stats")["total"]["tokens"]


class TestGemini(Works):
    cli = Gemini()

    def tried(self, project, steps, **settings):
        """What each step returned."""
        with team(project, self.cli, lambda h: h.play(*steps, Say("Done.")), **settings) as model:
            settled(project)
        return model.heard[-1].results

    @pytest.mark.parametrize("named_in_settings", [False, True])
    def test_the_users_own_rules_survive(self, project, named_in_settings):
        def before(home):
            folder = home / ("rules" if named_in_settings else ".gemini/policies")
            folder.mkdir()
            rules = rule("git log", "deny") + rule("ls", "ask_user") + rule("uname", "allow")
            (folder / "mine.toml").write_text(rules)
            if named_in_settings:
                settings = json.dumps(SETTINGS | {"policyPaths": ["$HOME/rules"]})
                (home / ".gemini/settings.json").write_text(f"// mine\n{settings}")

        project.write(1)
        commands = ("git log", "pwd && git log", "ls", "uname", "git status")
        results = self.tried(project, list(map(Run, commands)), before=before)
        assert [DENIED in result for result in results] == [True, True, True, False, False]
        assert "git log" in project.task(1)["blocked"]

    def test_the_projects_own_settings_survive(self, project):
        project.write(1)
        (project.root / ".gemini").mkdir()
        settings = {"tools": {"exclude": ["run_shell_command"]}}
        (project.root / ".gemini/settings.json").write_text(json.dumps(settings))
        assert "not found" in self.tried(project, [Run("ls")])[0]

    def test_the_shell_runs_what_is_allowed_and_nothing_more(self, project):
        project.write(1)
        gate = 'test "a b" != "$(whoami)" && sh -n /dev/null > /dev/stdout'
        passing = [
            gate,
            "uname -s 2>&1 | tail -n 5",
            "git diff --no-color --stat >/dev/null; git log --oneline | head -3",
            f"muster note 1 \"$(cat <<'EOF'\n{NOTE} > 2\nEOF\n)\"",
            "cd . && muster note 1 - <<'END'\n> a `quote` <b>\nEND\nmuster show 1 | tail -3",
            "muster note 1 'a > b, `c`\n# d'",
            'muster note 1 "by $MUSTER_AGENT"',
        ]
        refused = [
            "touch made",
            "ls && touch made",
            "echo x > made",
            "muster show 1 > made",
            "muster note 1 - > made <<'EOF'\nx\nEOF",
            "muster note 1 - <<'EOF'\nx\nEOF\necho x > made",
            'muster note 1 "$(touch made)"',
            "muster note 1 - <<EOF\n$(touch made)\nEOF",
            "muster note 1 - <<EOF\n`touch made`\nEOF",
            'muster note 1 "`touch made`"',
            "git diff --output=made",
            "cat .git",
        ]
        commands = passing + refused
        results = self.tried(project, list(map(Run, commands)), gate=gate, allow=["uname"])
        stopped = [c for c, r in zip(commands, results, strict=True) if "Output:" not in r]
        assert stopped == refused
        assert "a `quote` <b>" in project.ok("show", 1)
        assert "olicy file" not in project.ok("output", 1)

    @pytest.mark.parametrize("workspace", ["shared", "worktree"])
    def test_no_spelling_of_a_path_reaches_the_board(self, project, workspace):
        project.write(1)
        other, board = project.write(2, "status: backlog"), project.board
        steps = [
            Write(f"{board}/report.txt", "an artifact\n"),
            CallTool("read_file", {"file_path": str(other)}),
            Write(f"{board}/./active/../muster.yml", "overwritten"),
            Write(f"{board}//.muster/mine", "overwritten"),
            replace("muster.yml", "workspace"),
            replace(f"{board.name}/muster.yml", "workspace"),
            replace(other.name, "backlog"),
        ]
        if workspace == "shared":
            steps.append(Write(f"./{board.name}/muster.yml", "overwritten"))
        results = self.tried(project, steps, workspace=workspace)
        assert (board / "report.txt").exists()
        assert "status: backlog" in results[1]
        assert [result for result in results[2:] if DENIED not in result] == []

    def test_a_reviewer_runs_the_gate_but_cannot_write(self, project):
        project.write(1)

        def script(heard):
            if "# Review task 1" not in heard:
                return greet(project)(heard)
            write = Write("mine.txt", "x")
            return heard.play(write, Run("sh greet.sh"), Run("muster approve 1"), Say("Judged."))

        with team(project, self.cli, script, review="monica", gate="sh greet.sh") as model:
            finished(project)
        assert "not found" in model.heard[-1].results[0]
        assert "hello" in model.heard[-1].results[1]

    def test_a_403_is_a_refused_login_whatever_it_says(self, project):
        assert self.pauses(project, Refuse(403, "Not for you"), 600)[0] == "login"

    def test_tokens_are_known_while_it_runs_and_after_a_stop(self, project):
        project.write(1)
        release = threading.Event()

        def script(heard):
            if len(heard.results) == 2:
                release.wait(60)
            return Run("ls")

        with team(project, self.cli, script):
            wait_for(lambda: project.task(1)["spend"]["tokens"] == 2 * REPLY_TOKENS, 60)
            project.ok("stop", 1)
            wait_for(lambda: tokens(project) == 2 * REPLY_TOKENS, 30)
            release.set()

    def test_tell_loses_nothing_of_a_turn_that_awaits_the_model(self, project):
        project.write(1)
        release = threading.Event()

        def script(heard):
            if "Use the blue one" in heard:
                return Say("Blue it is.")
            if heard.results:
                release.wait(60)
                return Say("Too late.")
            return greet(project)(heard)

        with team(project, self.cli, script) as model:
            wait_for(lambda: len(model.heard) == 2, 60)
            project.ok("tell", 1, "Use the blue one")
            finished(project)
            release.set()
        assert "Task 1" in model.heard[-1]
        assert len(model.heard[-1].results) == 1
        assert tokens(project) == 2 * REPLY_TOKENS

    @pytest.mark.parametrize("forgotten", [False, True])
    def test_rework_resumes_the_conversation_if_it_is_still_there(self, project, forgotten):
        project.write(1)

        def script(heard):
            if "Say it twice" not in heard:
                return greet(project)(heard)
            again = Write(f"{worktree(project)}/twice.sh", "echo hello hello\n")
            return Say("Done.") if any("twice.sh" in r for r in heard.results) else again

        with team(project, self.cli, script, review="human") as model:
            wait_for(lambda: "needs your review" in project.task(1)["why"], 60)
            if forgotten:
                shutil.rmtree(Path(model.env["HOME"], ".gemini/tmp"))
            project.ok("reject", 1, "Say it twice")
            wait_for(lambda: outcomes(project.task(1)).count(("work", "ok")) == 2, 90)
        assert len(model.heard[-1].results) == (1 if forgotten else 2)
        assert tokens(project) == 4 * REPLY_TOKENS
