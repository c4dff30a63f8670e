"""Steps of the clock, pauses of the machine, and the cap on launches in an hour."""

import json
import os
import signal
import subprocess
import time
from types import SimpleNamespace

import psutil
import pytest

from muster.model.spelling import rfc3339
from muster.runs import awake, birth, processes
from muster.store import run_layout as layout
from muster.worker import daemon
from muster.worker.loop import Worker
from muster.worker.skips import Skips
from support import alive, save, wait_for

on_linux = pytest.mark.skipif(birth.boot() is None, reason="start times follow the clock on Linux")


@pytest.fixture(params=[86400, -86400], ids=["forward", "back"])
def step_clock(request, monkeypatch):
    """As on Linux, where the boot's time and so every start time move with the clock."""

    def step():
        started, booted = psutil.Process.create_time, psutil.boot_time()
        monkeypatch.setattr(psutil.Process, "create_time", lambda p: started(p) + request.param)
        monkeypatch.setattr(psutil, "boot_time", lambda: booted + request.param)

    return step


@pytest.fixture
def bystander():
    with subprocess.Popen(["sleep", "999"], start_new_session=True) as process:
        yield process
        process.kill()


def test_the_worker_can_be_stopped_after_a_step(project, step_clock):
    project.settings()
    worker = project.start_worker()
    step_clock()
    project.ok("worker", "stop")
    assert worker.wait() == 0


def test_a_process_with_the_last_workers_pid_is_not_the_worker(project, bystander):
    project.settings()
    worker = project.start_worker()
    found = [daemon._is_the_worker(project.store(), one.pid) for one in (worker, bystander)]
    assert found == [True, False]


@on_linux
def test_a_dead_runners_agent_is_found_after_a_step(project, step_clock):
    unmarked = "trap '' TERM; echo $$ $PPID >> ../trace; exec env -i sleep 999"
    project.settings(agents={"rex": {"command": unmarked}})
    project.add()
    project.start_worker()
    agent, runner = map(int, wait_for(project.trace)[0].split())
    project.ok("worker", "stop")
    wait_for(lambda: psutil.Process(agent).cmdline() == ["sleep", "999"])
    os.kill(runner, signal.SIGKILL)
    wait_for(lambda: not alive(runner))
    step_clock()
    (folder,) = project.board.glob(".muster/runs/*")
    assert [process.pid for process in processes.of_run(str(folder))] == [agent]
    assert len((folder / layout.CHILD).read_text().split()) == 3  # all that release 1 can read


def test_so_is_the_group_of_a_runner_of_release_1(tmp_path, step_clock):
    env = os.environ | {layout.RUN_VARIABLE: tmp_path.name}
    script = "(env -i sh -c 'echo $$; exec sleep 999' &); exec sleep 999"
    options = {"env": env, "start_new_session": True, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", script], **options) as leader:
        try:
            orphan = int(leader.stdout.readline())
            (tmp_path / layout.CHILD).write_text(f"{leader.pid} {leader.pid} {time.time()}")
            step_clock()
            assert {one.pid for one in processes.of_run(str(tmp_path))} >= {leader.pid, orphan}
        finally:
            os.killpg(leader.pid, signal.SIGKILL)


@on_linux
def test_a_pid_reused_later_or_after_a_reboot_is_not_the_runs(tmp_path, bystander):
    (tmp_path / layout.CHILD).write_text(f"{bystander.pid} {bystander.pid} {time.time()}")
    boot, ticks = birth.boot(), birth.ticks(bystander.pid)
    for born, found in ((f"{boot} {ticks}", 1), (f"{boot} {ticks - 1}", 0), (f"other {ticks}", 0)):
        (tmp_path / birth.FILE).write_text(born)
        assert len(processes.of_run(str(tmp_path))) == found


@pytest.mark.parametrize("limit", ["silence", "run_time"])
def test_a_pause_counts_towards_no_limit(project, limit):
    agent = "echo $$ $PPID >> ../trace; until [ -e ../go ]; do sleep 0.02; done; sleep 0.2"
    limits = {limit: "3s", "attempts": 1}
    project.settings(agents={"rex": {"command": agent}}, review="none", limits=limits)
    project.add()
    worker = project.spawn("worker", "run", "--until-idle")
    pids = [int(pid) for pid in wait_for(project.trace)[0].split()]
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    past_the_limit = time.monotonic() + 3.5
    wait_for(lambda: time.monotonic() > past_the_limit)
    project.signal("go")
    for pid in pids:
        os.kill(pid, signal.SIGCONT)
    worker.wait()
    assert [(run["outcome"], run["cause"]) for run in project.task(1)["runs"]] == [("ok", None)]


@pytest.mark.parametrize(
    ("steady", "wall"),
    [(9000, 9000), (0, 9000), (0, -9000)],
    ids=["frozen", "suspended or set forward", "set back"],
)
def test_an_edit_keeps_its_age_across_a_pause_or_a_step(monkeypatch, steady, wall):
    now = SimpleNamespace(steady=0, wall=10**9)
    fake = SimpleNamespace(monotonic=lambda: now.steady, time=lambda: now.wall)
    monkeypatch.setattr(awake, "time", fake)
    clock = awake.AwakeClock(tick=1)

    def a_minute():
        for _ in range(60):
            now.steady, now.wall = now.steady + 1, now.wall + 1
            clock.now()
        return now.wall - 10

    before = a_minute()
    now.steady, now.wall = now.steady + steady, now.wall + wall
    after = a_minute()
    readings = (clock.now(), clock.at(before), clock.at(after))
    assert readings == pytest.approx((120, 50, 110), abs=2)
    assert clock.at(2 * 10**9) is None


def test_a_schedule_starts_afresh_when_its_last_run_is_far_ahead(project):
    project.settings(agents={"rex": {"command": "echo run >> ../trace"}}, review="none")
    ahead = rfc3339(time.time() + 400 * 86400)
    project.write(1, f"status: done\ncron_schedule: '* * * * * *'\ncron_last_run: {ahead}")
    project.start_worker()
    wait_for(project.trace)
    assert project.store().load().get("1").cron_last_run <= time.time()


def test_nothing_resets_the_launches_of_an_hour(project):
    limits = {"launches_per_hour": 2, "attempts": 2}
    project.settings(agents={"rex": {"command": "echo run >> ../trace; false"}}, limits=limits)
    project.add()
    project.work()
    for steps in ([("retry", 1)], [("move", 1, "done", "--force"), ("move", 1, "todo")]):
        for step in steps:
            project.ok(*step)
        project.work()
        why = project.json("why", 1)
        assert (len(project.trace()), why["code"], why["blocked"]) == (2, "launches_per_hour", None)
    assert "limits.launches_per_hour is 2" in project.ok("status")


def test_a_repeating_task_is_capped_and_goes_on_by_itself_when_the_hour_is_up(project):
    agents = {"rex": {"command": "echo run >> ../trace"}}
    project.settings(agents=agents, review="none", limits={"launches_per_hour": 1})
    project.add("Every second", "--cron", "* * * * * *")
    project.start_worker()
    wait_for(lambda: "launched too often" in project.run("why", 1).out)
    project.ok("worker", "stop")
    assert len(project.trace()) == 1
    path = project.board / ".muster/tasks/1.json"
    stored = json.loads(path.read_text())
    stored["runs"][0]["started"] = time.time() - 3600 + 3
    save(path, json.dumps(stored))
    project.start_worker()
    wait_for(lambda: len(project.trace()) == 2)


def test_a_pause_does_not_end_a_lease(project):
    project.settings(agents={"aria": {}}, limits={"lease": "5s"})
    project.add()
    worker = project.start_worker()
    project.ok("next", "--as", "aria")
    renewed = lease_of(project).renewed
    wait_for(lambda: time.time() > renewed + 1.5)  # it now sleeps until the lease is up
    worker.send_signal(signal.SIGSTOP)
    wait_for(lambda: time.time() > renewed + 8)
    worker.send_signal(signal.SIGCONT)
    wait_for(lambda: lease_of(project).renewed > renewed)


def test_nor_does_one_that_falls_just_before_a_pass(project, monkeypatch):
    project.settings(agents={"aria": {}}, limits={"lease": "1h"})
    project.add()
    project.ok("next", "--as", "aria")
    worker, renewed, clock = Worker(project.store()), lease_of(project).renewed, time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 9000)
    worker._pass()
    assert lease_of(project).renewed >= renewed + 9000


@pytest.mark.parametrize(
    ("passed", "spared"),
    [(61, []), (100, [100]), (-9000, [-9060])],
    ids=["on time", "paused at any point of it", "set back"],
)
def test_what_a_lease_is_spared_after_a_sleep_of_a_minute(monkeypatch, passed, spared):
    monkeypatch.setattr(time, "time", lambda: 10**9)
    skips = Skips()
    skips.notice(10**9 + passed, slept=60)
    assert [seconds for _, seconds in skips.owed] == spared


def lease_of(project):
    return project.store().load().records["1"].lease
