"""Ten times the board costs about ten times as much, counted in lines run rather than seconds."""

import time
from functools import partial

import pytest

from bench import history, verbs
from bench.shaped_boards import LINKS, linked, write_settings, write_task
from counting import Lines, loaded, outgrown
from muster.model.spelling import rfc3339
from muster.operations.reconcile import reconcile
from muster.rules.attention import needs
from muster.rules.dispatch import next_start
from muster.rules.timers import next_deadline
from muster.store.pages import write_pages
from muster.store.transaction import transaction
from support import Project


@pytest.fixture
def growth(tmp_path):
    """What `work` outgrows, on boards that `write` makes of a size and of ten times that."""

    def compare(write, work, size=15):
        found = []
        for one in (size, 10 * size):
            project, lines = Project(tmp_path / str(one) / "project"), Lines()
            write(project.board, one)
            work(project, one, lines)
            found.append(lines)
        return outgrown(*found)

    return compare


def a_pass(project, _, lines):
    store = loaded(project)
    with lines("a pass"), transaction(store, "worker") as tx:
        reconcile(tx)
        write_pages(store, tx.state)
        next_start(tx.state), next_deadline(tx.state), needs(tx.state)


def command(*words):
    def work(project, _, lines):
        with lines(words[0]):
            project.ok(*words)

    return work


def with_history(board):
    project = Project(board.parent)
    project.git_init()
    project.git("commit", "--allow-empty", "-m", "More")
    history.make_up(board)


def a_fifth_in_review(board, size):
    write_settings(board)
    for number in range(1, size + 1):
        first = number <= size // 5
        fields = {"status": "review"} if first else {"depends_on": [number - size // 5]}
        write_task(board, number, **fields)


WRITERS = {name: partial(linked, links) for name, links in LINKS.items()}


@pytest.mark.parametrize("shape", [*WRITERS, "a fifth in review"])
def test_commands_and_a_pass_are_about_linear(growth, monkeypatch, shape):
    def work(project, size, lines):
        agents = {"rex": {"command": "true", "tags": ["other"]}, "aria": {}}
        project.settings(agents=agents, limits={"awaiting_review": "off"})
        steps = [step.words for step in verbs.looking(size)]
        steps += [["add", "Free"], ["add", "Waits", "--depends-on", size]]
        steps += [["edit", size + 2, "--depends-on", size - 1], ["next", "--as", "aria"]]
        monkeypatch.setattr("muster.cli.session.Session.store", loaded(project))
        for number, words in enumerate(steps):
            with lines(f"{number} {words[0]}"):
                ran = project.run(*words)
            assert ran.status == (words == ["doctor"] and "cycle" in shape), ran
            assert "--json" in words or max(map(len, ran.out.splitlines())) < 400, words
        a_pass(project, size, lines)

    size = 40 if shape == "one cycle" else 15  # each of its tasks searches as far as that
    assert growth(WRITERS.get(shape, a_fifth_in_review), work, size) == {}


def test_so_is_finishing_a_task_that_frees_all_the_others(growth):
    def work(project, size, lines):
        with lines("move"):
            said = project.ok("move", 1, "done", "--force")
        assert said.endswith(f"({size - 11} more), {size - 1}, {size}\n")

    assert growth(WRITERS["fan-out"], work) == {}


def test_so_is_cancelling_a_goal_whose_tasks_wait_on_one_another(growth):
    def write(board, size):
        write_settings(board)
        write_task(board, 1, muster_kind="goal")
        for number in range(2, size + 1):
            write_task(board, number, [number - 1] if number > 2 else [], parent=1)

    assert growth(write, command("archive", 1), 12) == {}


def test_so_is_a_pass_that_ends_many_claims(growth):
    def write(board, size):
        write_settings(board)
        for number in range(1, size + 1):
            write_task(board, number, status="in-progress", claimed_by="gone")

    assert growth(write, a_pass, 10) == {}


def test_so_is_the_report_of_a_task_that_has_repeated_daily(growth, monkeypatch):
    def write(board, days):
        write_settings(board)
        fields = history.done_at(time.time()) | {"created": rfc3339(time.time() - days * 86400)}
        write_task(board, 1, cron_schedule="0 9 * * *", **fields)
        with_history(board)

    monkeypatch.setattr("muster.operations.report._COUNTED", 1)  # each takes git
    assert growth(write, command("report", "--since", "400d"), 10) == {}


def test_so_is_the_doctor_on_many_projects(growth, monkeypatch):
    def write(board, size):
        write_settings(board, {f"p{number}": {} for number in range(size)})
        for number in range(10 * size):
            write_task(board, number + 1, project=f"p{number // 10}", **history.done_at(1e9))
        with_history(board)

    monkeypatch.setattr("muster.operations.git_doctor._RECENT", 1)  # each takes git
    assert growth(write, command("doctor"), 4) == {}


def test_the_benchmark_measures_every_command_or_says_why_not():
    assert verbs.unaccounted() == set()
