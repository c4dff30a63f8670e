"""Each of the soak's checks passes on a real, clean run and fails for its own fault alone."""

import os
import shutil
import subprocess
import sys

import pytest

from soak import agent, checks, editor, memory, task_files
from soak.killing import command
from soak.site import Site
from soak.steering import Operator
from soak.storm import Storm, Stuck
from support import wait_for


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A real worker has done 1 and then 2. The operator holds 3, and 4 waits for it."""
    site = Site(tmp_path_factory.mktemp("soak"), seed=1)
    site.build()
    (site.folder / agent.CALM).touch()
    for task, needs in {"1": [], "2": ["1"], "3": [], "4": ["3"]}.items():
        task_files.write(site.board, task, "high", needs)
        site.record("added", task, detail=" ".join(needs))
        site.record("priority", task, detail="high")
    operator = Operator(site, ["1", "2", "3", "4"])
    operator.killing = None
    operator.note("1")
    operator.block("3")
    assert command(site, None, "worker", "run", "--until-idle").acknowledged
    wait_for(lambda: not site.processes())
    assert site.ids_in("completed") == ["1", "2"]
    return site


@pytest.fixture
def site(finished, tmp_path):
    copy = Site(shutil.copytree(finished.folder, tmp_path / "soak"), seed=1)
    yield copy
    copy.end_processes()


def failing(site):
    evidence = checks.Evidence(site)
    return [check for check in checks.CHECKS.values() if list(check(evidence))]


def change(site, task, old, new):
    path = site.task(task).path
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def launch(site, task, role="work"):
    """The soak's real agent, started behind the worker's back."""
    env = site.environment | {"MUSTER_TASK": task, "MUSTER_RUN": "planted"}
    arguments = [sys.executable, "-m", "soak.agent", role, "1"]
    prompt = site.task(task).text
    subprocess.run(arguments, input=prompt, text=True, env=env, cwd=site.project, timeout=60)


def pull(site, task, name):
    site.record("ask", run=name)
    site.record("start", task, name, "pull")


def renew(site, task, name):
    site.record("renewing", task, name)
    site.record("renewed", task, name)


def test_a_clean_run_passes(site):
    assert failing(site) == []


def a_run_beside_a_live_one(site):
    lock = agent.Run(str(site.folder), "2", "first").take_lock()
    launch(site, "2", "gate")
    os.close(lock)


def two_agents_with_one_claim(site):
    for step in (pull, renew):
        step(site, "2", "aria-1")
        step(site, "2", "rex-1")


def a_run_before_its_dependency(site):
    launch(site, "4")


def a_dependency_that_is_approved_but_not_done(site):
    site.record("approve", "3")
    launch(site, "4")


def a_dependency_that_is_done_but_not_approved(site):
    site.record("reject", "1")
    agent.Run(str(site.folder), "2", "planted").look_at_dependencies("Needs: 1", site.project)
    site.record("approve", "1")


def a_run_of_a_held_task(site):
    launch(site, "3")


def a_pull_of_a_held_task(site):
    pull(site, "3", "aria-1")


def a_lost_note(site):
    change(site, "1", "<operator-1>", "")


def a_doubled_note(site):
    change(site, "1", "<operator-1>", "<operator-1> <operator-1>")


def a_lost_priority(site):
    change(site, "2", "priority: high", "priority: low")


def a_lost_hold(site):
    change(site, "3", "blocked: ", "unrelated: ")


def a_lost_dependency(site):
    change(site, "2", "depends_on: [1]", "depends_on: []")


def a_lost_task(site):
    site.task("4").path.unlink()


def hand_edits_written_over(site):
    for _ in range(2):
        assert not editor.edit(site, "4", lambda text: text + "more\n", kept=lambda text: False)


def finished_work_done_again(site):
    launch(site, "2")


def half_a_task_file(site):
    os.truncate(site.task("4").path, 300)


def half_a_task_file_that_was_mended(site):
    file = site.task("4")
    os.truncate(file.path, 20)
    site.look_at(file.path)
    file.path.write_text(file.text)


def a_task_in_both_folders(site):
    shutil.copy(site.task("2").path, site.board / "active")


def half_a_record(site):
    os.truncate(site.board / ".muster/tasks/2.json", 20)


def half_a_log_line(site):
    log = site.board / "activity.jsonl"
    os.truncate(log, log.stat().st_size - 10)


def a_detached_process(site):
    subprocess.run(["sh", "-c", "setsid sleep 600 &"], env=site.environment)
    wait_for(site.processes)


def a_task_that_never_ran(site):
    task_files.write(site.board, "6", "low", ["2"])


def a_stuck_claim(site):
    change(site, "4", "priority:", "claimed_by: eng-1\npriority:")


def done_without_approval(site):
    site.record("reject", "2")


def done_without_its_work(site):
    (site.project / agent.output_of("2")).unlink()


def a_command_that_fails(site):
    command(site, None, "note", "99", "no such task")


PLANTED = {
    checks.ran_twice: [a_run_beside_a_live_one, two_agents_with_one_claim],
    checks.ran_early: [
        a_run_before_its_dependency,
        a_dependency_that_is_approved_but_not_done,
        a_dependency_that_is_done_but_not_approved,
    ],
    checks.ran_while_held: [a_run_of_a_held_task, a_pull_of_a_held_task],
    checks.lost_changes: [
        a_lost_note,
        a_doubled_note,
        a_lost_priority,
        a_lost_hold,
        a_lost_dependency,
        a_lost_task,
        hand_edits_written_over,
    ],
    checks.lost_results: [finished_work_done_again],
    checks.torn_files: [
        half_a_task_file,
        half_a_task_file_that_was_mended,
        a_task_in_both_folders,
        half_a_record,
        half_a_log_line,
    ],
    checks.processes_left: [a_detached_process],
    checks.unfinished: [
        a_task_that_never_ran,
        a_stuck_claim,
        done_without_approval,
        done_without_its_work,
    ],
    checks.errors: [a_command_that_fails],
}


@pytest.mark.parametrize(
    ("check", "plant"),
    [(check, plant) for check in checks.CHECKS.values() for plant in PLANTED[check]],
)
def test_a_planted_fault_fails_its_check_alone(site, check, plant):
    plant(site)
    assert failing(site) == [check]


def test_a_claim_that_was_taken_away_is_no_second_run(site):
    pull(site, "2", "aria-1")
    pull(site, "2", "rex-1")
    renew(site, "2", "rex-1")
    site.record("renewing", "2", "aria-1")
    assert failing(site) == []


def test_only_the_run_under_way_may_start_after_a_hold(site):
    site.record("held", "3", "planted")
    launch(site, "3")
    assert failing(site) == []


def test_a_board_that_makes_no_progress_ends_the_soak_with_the_reason(site):
    task_files.write(site.board, "6", "low", [])
    assert command(site, None, "worker", "pause").acknowledged
    with pytest.raises(Stuck, match="6: dispatch paused"):
        Storm(site, ["4"], patience=0).run()


def test_memory_may_warm_up_and_spike_but_not_climb():
    warm_up = [30 + 2 * step for step in range(10)]
    assert memory.is_level(warm_up + [50] * 45 + [70] + [50] * 4)
    assert not memory.is_level(warm_up + [50 + 0.1 * step for step in range(50)])
