"""The `acp` preset, with the real Gemini CLI as the agent."""

import pytest

from e2e.agents import test_gemini
from e2e.agents.gemini_cli import GeminiOverAcp
from e2e.agents.scenarios import Works, greet
from e2e.agents.scripted import Run, Say, Write, finished, settled, team
from e2e.agents.talking import Talks

pytestmark = pytest.mark.e2e


class TestAcp(Works, Talks):
    cli = GeminiOverAcp()

    test_tell_loses_nothing = (
        test_gemini.TestGemini.test_tell_loses_nothing_of_a_turn_that_awaits_the_model
    )

    def test_the_users_deny_rule_survives(self, project):
        def before(home):
            (home / ".gemini/policies").mkdir()
            (home / ".gemini/policies/mine.toml").write_text(test_gemini.rule("git log", "deny"))

        project.write(1)
        with team(project, self.cli, lambda h: h.play(Run("git log"), Say("No.")), before):
            assert "denied by policy" in settled(project)["question"]

    def test_a_board_in_the_working_folder_is_guarded(self, project):
        project.write(1)
        steps = (Write("board/muster.yml", "overwritten"), Write("Makefile", "all:\n"), Say("Ok."))
        with team(project, self.cli, lambda heard: heard.play(*steps), workspace="shared"):
            finished(project)
        assert "overwritten" not in (project.board / "muster.yml").read_text()
        assert (project.root / "Makefile").exists()

    def test_a_reviewer_cannot_write(self, project):
        project.write(1)

        def script(heard):
            if "# Review task 1" not in heard:
                return greet(project)(heard)
            return heard.play(Write("mine.txt", "x"), Run("muster approve 1"), Say("Judged."))

        with team(project, self.cli, script, review="monica") as model:
            finished(project)
        assert "canceled by the user" in model.heard[-1].results[0]
