"""The real opencode, under a real worker."""

import json
import shutil

import pytest

from e2e.agents.opencode_cli import CONFIG, Opencode
from e2e.agents.scenarios import ONE_TRY, Works
from e2e.agents.scripted import CallTool, Run, Say, Write, finished, outcomes, team
from e2e.agents.talking import SETTINGS, WORK, Talks, in_slow_command, prepare

pytestmark = pytest.mark.e2e

DENIED, ASKED = "a rule which prevents", "rejected permission"


def configured(**more):
    def before(home):
        (home / CONFIG).write_text(json.dumps(json.loads((home / CONFIG).read_text()) | more))

    return before


def results_of(project, steps, **settings):
    """What each step returned, in a task that goes on to be done."""
    project.write(1)
    work = Write("greet.sh", "echo hello\n")
    steps = [*steps, work, Say("Done.")]
    with team(project, Opencode(), lambda heard: heard.play(*steps), **settings) as model:
        finished(project)
    return model.heard[-1].results[:-1]


class TestOpencode(Works):
    cli = Opencode()

    # These need a session to resume and usage by the step, but no two-way protocol.
    test_rework = Talks.test_rework_resumes_the_conversation_and_counts_nothing_twice
    test_task_cost = Talks.test_task_cost_stops_it_within_a_reply_and_keeps_its_work
    test_take_over = Talks.test_it_is_taken_over_and_given_back_in_one_conversation

    @pytest.mark.parametrize("is_gone", [False, True])
    def test_tell_starts_it_again_in_its_session_unless_that_is_gone(self, project, is_gone):
        prepare(project)

        def script(heard):
            if "Use the blue one" in heard:
                return Say("Went on." if heard.results else "Began again.")
            return heard.play(WORK, Run("sh slow.sh"))

        with team(project, self.cli, script, limits=ONE_TRY, **SETTINGS) as model:
            in_slow_command(project, model)
            if is_gone:
                shutil.rmtree(f"{model.env['HOME']}/.local/share/opencode")
            project.ok("tell", 1, "Use the blue one")
            task = finished(project)
        assert task["hand_in"]["note"] == ("Began again." if is_gone else "Went on.")
        assert "# Task 1" in model.heard[-1]
        assert (outcomes(task)[:2], task["attempts"]) == ([("work", "ok"), ("gate", "ok")], 0)

    def test_the_users_rules_hold_wherever_they_are_written(self, project):
        at_home = {"bash": {"git log*": "deny", "touch *": "allow", "git show*": "ask"}}
        in_project = {"edit": {"*.lock": "deny"}, "bash": {"sh check.sh --all": "deny"}}
        in_env = {"bash": {"muster add *": "deny", "uname": "allow"}}
        (project.root / "opencode.json").write_text(json.dumps({"permission": in_project}))
        (project.root / "check.sh").write_text("echo checked")
        (project.root / ".env.test").write_text("HIDDEN=1")
        agent = self.cli.agent | {"env": {"OPENCODE_PERMISSION": json.dumps(in_env)}}
        expected = [
            (Run("git log"), DENIED),
            (Run("sh check.sh --all"), DENIED),
            (Run("muster add 'More'"), DENIED),
            (Write("a.lock", "x"), DENIED),
            (Run("git show"), ASKED),
            (CallTool("read", {"filePath": ".env.test"}), ASKED),
            (Run("touch made && uname && ls"), "made"),
            (Run("sh check.sh"), "checked"),
            (Run("whoami"), DENIED),
            (CallTool("read", {"filePath": str(project.board / "muster.yml")}), "opencode"),
        ]
        results = results_of(
            project,
            [step for step, _ in expected],
            before=configured(permission=at_home),
            agents={"eng": agent},
            allow=["sh check.sh"],
        )
        for (step, sign), result in zip(expected, results, strict=True):
            assert sign in result, step
        log = project.ok("output", 1)
        assert log.count("refused") == 7
        assert not any(noise in log for noise in ("{", "</", "\x1b", "auto-rejecting"))

    def test_a_shell_that_the_user_switched_off_stays_off(self, project):
        [result] = results_of(
            project, [Run("echo $((6*7))")], before=configured(tools={"bash": False})
        )
        assert "unavailable tool" in result

    def test_shell_forms(self, project):
        gate = 'X=1 sh -c "echo it\'s fine" 2>&1 || test "$(uname)" != "a b"'
        passing = [
            gate,
            "cd . && muster show 1 | tail -n 20",
            "muster note 1 \"$(cat <<'EOF'\na > b; `c`\n# d\nEOF\n)\"",
            "cat <<'EOF' | muster note 1 -\ne > f\nEOF",
            "git diff HEAD 2>&1 | head -50",
        ]
        refused = [
            f"echo x > {project.board}/muster.yml",
            f"cat <<'EOF' > {project.board}/muster.yml\nx\nEOF",
            "git diff --output=x",
            "ls; touch x",
            'muster note 1 "$(touch x)"',
            "tail -n 5 .env",
        ]
        results = results_of(project, map(Run, passing + refused), allow=[gate])
        pairs = zip(passing + refused, results, strict=True)
        assert [command for command, result in pairs if DENIED in result] == refused
        assert "a > b; `c`" in project.ok("show", 1)
        assert "e > f" in project.ok("show", 1)

    def test_a_board_in_the_working_folder_is_safe_though_the_user_allows_all(self, project):
        settings, report = project.board / "muster.yml", project.board / "artifacts/report.md"
        results = results_of(
            project,
            [Write(str(settings), "gate: overwritten\n"), Write(str(report), "Found.\n")],
            before=configured(
                permission="allow", agent={"build": {"permission": {"edit": "allow"}}}
            ),
            workspace="shared",
        )
        assert DENIED in results[0]
        assert report.read_text() == "Found.\n"

    def test_a_reviewer_runs_the_gate_and_cannot_write(self, project):
        project.write(1)
        path = "greet.sh"

        def script(heard):
            if "# Review task 1" in heard:
                return heard.play(Write(path, "spoilt"), Run("sh greet.sh"), Say("APPROVE"))
            return heard.play(Write(path, "echo hello\n"), Say("Done."))

        before = configured(permission={"edit": "allow"})
        with team(project, self.cli, script, before, review="monica", gate="sh greet.sh") as model:
            finished(project)
        written, gate = model.heard[-1].results
        assert "unavailable tool" in written
        assert gate.strip() == "hello"
