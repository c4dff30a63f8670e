"""What a two-way CLI must do under a real worker. A test class takes these by inheriting them.

Its `cli` also needs:

- `asks(command)`, the step that makes it ask for leave to run that command.
- `converse(terminal, text)`, which gets past the interactive program's opening questions and types
  `text` to the model, and `leave(terminal)`, which then ends the program.
"""

import os
import signal
from pathlib import Path

from cockpit.terminals import Terminal
from e2e.agents.scenarios import worktree
from e2e.agents.scripted import (
    REPLY_TOKENS,
    Run,
    Say,
    finished,
    outcomes,
    settled,
    start_worker,
    team,
)
from support import MUSTER, wait_for

# A cent for each token, so that a reply costs the same in every CLI.
PRICES = {"input": 10_000, "cached": 10_000, "output": 10_000}
REPLY_COST = REPLY_TOKENS / 100
WORK = Run("sh work.sh")
SETTINGS = {"allow": ["sh work.sh", "sh slow.sh"]}


def prepare(project):
    project.write(1)
    (project.root / "work.sh").write_text("echo line >> work.txt\n")
    go = project.root.parent / "go"
    waits = f"until [ -e '{go}' ]; do echo >> begun; sleep 0.1; done"
    (project.root / "slow.sh").write_text(f"touch begun\n{waits}\n")


def in_slow_command(project, model):
    wait_for(lambda: project.task(1)["runs"] and (worktree(project) / "begun").exists(), 90)
    wait_for(lambda: model.cli.has_saved(Path(model.env["HOME"]), "sh slow.sh"))


def request(project):
    return wait_for(lambda: project.task(1)["requests"], 90)[0]


def runner_pid(project):
    run = project.task(1)["runs"][-1]["id"]
    return int((project.board / ".muster/runs" / run / "runner.pid").read_text())


def tokens(project):
    return project.json("stats")["total"]["tokens"]


class Talks:
    cli = None

    def test_tell_reaches_it_within_the_same_run(self, project):
        prepare(project)

        def script(heard):
            if "Use the blue one" in heard:
                return Say("Blue it is.")
            return heard.play(Run("sh slow.sh"), Say("Red."))

        with team(project, self.cli, script, **SETTINGS) as model:
            in_slow_command(project, model)
            project.ok("tell", 1, "Use the blue one")
            wait_for(lambda: "Use the blue one" in project.ok("output", 1))
            rounds = worktree(project) / "begun"
            told_at = rounds.stat().st_size
            wait_for(lambda: rounds.stat().st_size > told_at + 15)  # its command is not cut short
            project.signal("go")
            task = finished(project)
        assert task["hand_in"]["note"] == "Blue it is."
        assert [kind for kind, _ in outcomes(task)].count("work") == 1
        assert "Use the blue one" in task["body"]

    def test_a_command_is_denied_with_a_reason_then_allowed_for_good(self, project):
        prepare(project)
        outside = project.root.parent / "outside.txt"
        command = f"python3 -c 'print(6 * 7)' >> {outside}"
        ask = self.cli.asks(command)

        def script(heard):
            return heard.play(WORK, ask, ask, ask, Say("Done."))

        with team(project, self.cli, script, **SETTINGS) as model:
            assert request(project)["text"] == command
            assert [need["kind"] for need in project.json("status")["needs_you"]] == ["permission"]
            project.ok("deny", 1, "Not on a Friday")
            wait_for(lambda: [one for one in project.task(1)["requests"] if one["number"] == 2])
            assert not outside.exists()
            project.ok("allow", 1, "--always")
            finished(project)
        assert outside.read_text() == "42\n42\n"
        assert "Not on a Friday" in " ".join(model.heard[-1].said + model.heard[-1].results)

    def test_with_nobody_there_it_is_denied_and_becomes_a_question_that_resumes_it(self, project):
        prepare(project)
        ask = self.cli.asks(f"touch {project.root.parent}/outside.txt")

        def script(heard):
            if "Do without it" in heard:
                return heard.play(None, None, WORK, Say("Did without."))
            return heard.play(ask, ask, Say("I could not."))

        with team(project, self.cli, script, limits={"answer_wait": 1}, **SETTINGS) as model:
            assert "outside.txt" in settled(project)["question"]
            project.ok("answer", 1, "Do without it")
            task = finished(project)
        assert not (project.root.parent / "outside.txt").exists()
        assert task["hand_in"]["note"] == "Did without."
        assert tokens(project) == len(model.heard) * REPLY_TOKENS

    def test_rework_resumes_the_conversation_and_counts_nothing_twice(self, project):
        prepare(project)

        def script(heard):
            if "One more line" in heard:
                return heard.play(Say("I have forgotten."), WORK, Say("Two lines."))
            return heard.play(WORK, Say("One line."))

        with team(project, self.cli, script, review="human", **SETTINGS) as model:
            wait_for(lambda: "needs your review" in project.task(1)["why"], 90)
            project.ok("reject", 1, "One more line")
            wait_for(lambda: project.task(1)["hand_in"]["revision"] == 2, 90)
            task = project.task(1)
        assert task["hand_in"]["note"] == "Two lines."
        assert tokens(project) == len(model.heard) * REPLY_TOKENS == 4 * REPLY_TOKENS

    def test_task_cost_stops_it_within_a_reply_and_keeps_its_work(self, project):
        prepare(project)
        agents = {"eng": self.cli.agent | {"prices": PRICES}}
        limits = {"task_cost": 2.5 * REPLY_COST}
        with team(project, self.cli, lambda _: WORK, agents=agents, limits=limits, **SETTINGS) as m:
            task = settled(project)
        assert "limits.task_cost" in task["blocked"]
        assert (outcomes(task), task["attempts"]) == ([("work", "budget")], 0)
        assert 3 * REPLY_COST - 0.01 < task["cost"] < 4 * REPLY_COST + 0.01
        assert len(m.heard) <= 4
        assert (worktree(project) / "work.txt").read_text().startswith("line\n")

    def test_cost_shows_as_it_grows_and_a_stopped_run_keeps_it(self, project):
        prepare(project)
        agents = {"eng": self.cli.agent | {"prices": PRICES}}

        def script(heard):
            return heard.play(WORK, Run("sh slow.sh"))

        with team(project, self.cli, script, agents=agents, **SETTINGS) as model:
            in_slow_command(project, model)
            wait_for(lambda: (project.json("status")["today"]["cost"] or 0) >= REPLY_COST)
            project.ok("stop", 1)
            wait_for(lambda: outcomes(project.task(1)) == [("work", "stopped")])
        assert tokens(project) == len(model.heard) * REPLY_TOKENS

    def test_it_is_taken_over_and_given_back_in_one_conversation(self, project):
        prepare(project)

        def script(heard):
            if "Yours again" in heard:
                return Say("Heard you." if "Typed by hand" in heard else "I missed that.")
            if "Typed by hand" in heard:
                return Say("Same conversation." if heard.results else "A new one.")
            return heard.play(WORK, Run("sh slow.sh"))

        with team(project, self.cli, script, **SETTINGS) as model:
            in_slow_command(project, model)
            clean = [f"{name}={value}" for name, value in model.env.items()]
            take = [*MUSTER, "--board", str(project.board), "take", "1"]
            terminal = Terminal(["env", "-i", "TERM=xterm-256color", *clean, *take])
            try:
                self.cli.converse(terminal, "Typed by hand")
                terminal.sees("Same conversation.")
                self.cli.leave(terminal)
                terminal.sees("[g]ive it back")
                terminal.send("g\nYours again\n")
                assert terminal.exit_status() == 0
            finally:
                terminal.close()
            task = finished(project)
        assert task["hand_in"]["note"] == "Heard you."
        assert outcomes(task)[:3] == [("work", "stopped"), ("take", "ok"), ("work", "ok")]
        assert project.git("show", "main:work.txt") == "line"

    def test_it_can_be_answered_with_the_worker_killed(self, project):
        prepare(project)
        ask = self.cli.asks(f"touch {project.root.parent}/outside.txt")
        with team(
            project, self.cli, lambda h: h.play(WORK, ask, Say("Done.")), **SETTINGS
        ) as model:
            request(project)
            model.worker.kill()
            model.worker.wait()
            project.ok("allow", 1)
            wait_for((project.root.parent / "outside.txt").exists)
            start_worker(project, model)
            task = finished(project)
        assert outcomes(task)[:2] == [("work", "ok"), ("gate", "ok")]
        assert tokens(project) == len(model.heard) * REPLY_TOKENS

    def test_it_goes_on_in_the_same_conversation_with_its_runner_killed(self, project):
        prepare(project)

        def script(heard):
            if "its runner was killed" in heard:
                return Say("Went on." if heard.results else "Began again.")
            return heard.play(WORK, Run("sh slow.sh"))

        with team(project, self.cli, script, **SETTINGS) as model:
            in_slow_command(project, model)
            wait_for(lambda: project.task(1)["spend"]["tokens"])
            os.kill(runner_pid(project), signal.SIGKILL)
            task = finished(project)
        assert task["hand_in"]["note"] == "Went on."
        assert outcomes(task)[:2] == [("work", "failed"), ("work", "ok")]
        assert (len(model.heard) - 1) * REPLY_TOKENS <= tokens(project)
        assert tokens(project) <= len(model.heard) * REPLY_TOKENS
