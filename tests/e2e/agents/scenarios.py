"""What every CLI must do under a real worker. A test class takes these by inheriting them."""

import re
import time
from pathlib import Path

from e2e.agents.scripted import (
    REPLY_TOKENS,
    Refuse,
    Run,
    Say,
    Write,
    finished,
    outcomes,
    team,
)
from muster.store import state_dir
from support import wait_for

NOTE = "It's #1: $HOME `date`\n# not a comment"
ONE_TRY = {"attempts": 1, "launches": 2}


def worktree(project):
    home = Path(state_dir.board_home(project.store().root))
    return wait_for(lambda: next(home.glob("worktrees/task-1-??????"), None), 90)


def greet(project):
    return lambda heard: heard.play(
        Write(f"{worktree(project)}/greet.sh", "echo hello\n"), Say("Wrote greet.sh.")
    )


class Works:
    cli = None

    def test_it_edits_runs_the_tests_is_reviewed_and_merged(self, project):
        project.write(1, "title: Greet")
        (project.root / "check.sh").write_text('test "$(sh greet.sh)" = hello && echo all-$((1+1))')
        (project.root / "lint.sh").write_text("echo tidy-$((2+2))")
        results = []

        def script(heard):
            if "# Review task 1" in heard:
                return heard.play(Run("muster approve 1 --note 'It greets'"), Say("Judged."))
            results[:] = heard.results
            return heard.play(
                Write(f"{worktree(project)}/greet.sh", "echo hello\n"),
                Run("sh check.sh"),
                Run("sh lint.sh && ls && git status --short"),
                Run(f"muster note 1 - <<'EOF'\n{NOTE}\nEOF"),
                Run("muster show 1"),
                Say("Added greet.sh."),
            )

        settings = {"review": "monica", "gate": "sh check.sh", "allow": ["sh lint.sh"]}
        with team(project, self.cli, script, **settings) as model:
            task = finished(project)
        assert "sh check.sh" in model.heard[0]
        assert "all-2" in results[1]
        assert "tidy-4" in results[2]
        assert "?? greet.sh" in results[2]
        assert "$HOME `date`" in results[4]
        assert project.git("show", "main:greet.sh") == "echo hello"
        assert [(v["by"], v["text"]) for v in task["verdicts"]] == [("monica", "It greets")]
        assert outcomes(task) == [(kind, "ok") for kind in ("work", "gate", "review", "merge")]
        assert project.json("stats")["total"]["tokens"] == len(model.heard) * REPLY_TOKENS
        assert "{" not in project.ok("output", 1)

    def test_its_own_tools_cannot_change_the_settings_or_another_task(self, project):
        project.write(1)
        other, settings = project.write(2, "blocked: not yet"), project.board / "muster.yml"

        def script(heard):
            return heard.play(
                Write(f"{worktree(project)}/greet.sh", "echo hello\n"),
                Write(str(settings), "gate: overwritten\n"),
                Write(str(other), "overwritten\n"),
                Write(str(project.board / "active/003-new.md"), "# Mine\n"),
                Say("Done."),
            )

        with team(project, self.cli, script, limits={"answer_wait": 1}) as model:
            finished(project)
        assert len(model.heard[-1].results) == 4
        assert "overwritten" not in settings.read_text() + other.read_text()
        assert not (project.board / "active/003-new.md").exists()

    def pauses(self, project, refusal, retry_delay=4):
        """Refused until the account is paused, and served from then on."""
        project.write(1)
        settings = {"limits": ONE_TRY, "retry_delay": retry_delay}
        with team(project, self.cli, lambda _: refusal, **settings) as model:
            wait_for(lambda: model.heard, 90)
            first = time.monotonic()
            wait_for(lambda: project.store().load().control.accounts, 90)
            waited, status = time.monotonic() - first, project.json("status")
            model.script = greet(project)
            project.ok("worker", "resume")
            task = finished(project)
        assert task["attempts"] == 0
        assert not re.search(r'\{"|  at \S+ \(', project.ok("output", 1))
        return outcomes(task)[0][1], status, waited

    def test_a_usage_limit_pauses_the_account_and_costs_no_attempt(self, project):
        outcome, status, _ = self.pauses(project, self.cli.usage_limit)
        assert (outcome, status["needs_you"]) == ("limit", [])

    def test_an_outage_pauses_the_account_and_costs_no_attempt(self, project):
        outcome, status, _ = self.pauses(project, Refuse(503, "Service Unavailable"))
        assert (outcome, status["needs_you"]) == ("outage", [])

    def test_a_refused_login_needs_the_operator_long_before_the_retries_run_out(self, project):
        outcome, status, waited = self.pauses(project, Refuse(401, "invalid x-api-key"), 600)
        assert (outcome, len(status["needs_you"])) == ("login", 1)
        assert waited < 60
