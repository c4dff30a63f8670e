import json
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from muster.delivery.launcher import launch
from muster.runs import processes
from muster.store.transaction import transaction
from muster.worker import loop
from support import Project, alive, run_mark, save, wait_for

# Holds a lock while it lives, so a second live run of the task shows itself.
EXCLUSIVE = """
    import fcntl, signal
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # so that it outlives its runner
    lock = open(f"{root}/lock-{task}", "w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        trace("twice", to="faults")
    open("work.txt", "a").write("progress\\n")
    trace(os.getpid(), os.getppid())
    wait_until("go")
    print("The result")
"""


@pytest.fixture
def running(project):
    """A worker with task 1 under way, and the pids of all three."""
    project.settings(agents={"eng": {"command": project.script("eng", EXCLUSIVE), "count": 2}})
    project.add()
    worker = project.start_worker()
    agent, runner = map(int, wait_for(project.trace)[0].split())
    return {"worker": worker.pid, "runner": runner, "agent": agent}


@pytest.mark.parametrize(
    ("victims", "launches"),
    [("worker", 1), ("runner", 2), ("agent", 2), ("worker runner", 2), ("worker runner agent", 2)],
)
def test_killing_anything_gives_one_live_run_and_one_result(project, running, victims, launches):
    for victim in victims.split():
        os.kill(running[victim], signal.SIGKILL)
    if "worker" in victims:
        wait_for(lambda: not alive(running["worker"]))
        project.start_worker()
    wait_for(lambda: len(project.trace()) == launches)
    project.signal("go")
    wait_for(lambda: project.status(1) == "review")
    assert (len(project.trace()), project.trace("faults")) == (launches, [])
    assert project.task(1)["hand_in"]["note"] == "The result"


@pytest.mark.parametrize("verb", [("stop", 1), ("block", 1, "Wait"), ("archive", 1)])
def test_a_run_is_called_off_though_the_worker_is_suspended(project, running, verb):
    with transaction(project.store(), "operator"):  # so that it is not suspended in a pass
        os.kill(running["worker"], signal.SIGSTOP)
        wait_for(lambda: psutil.Process(running["worker"]).status() == psutil.STATUS_STOPPED)
    try:
        project.ok(*verb)
        wait_for(lambda: not alive(running["agent"]))
    finally:
        os.kill(running["worker"], signal.SIGCONT)


def test_a_run_that_is_called_off_before_its_runner_starts_does_nothing(project, monkeypatch):
    project.settings(agents={"eng": {"command": f"echo ran >> {project.root}/../trace"}})
    project.add()
    runners = []

    def launch_late(*arguments):
        project.ok("block", 1, "Wait")
        runners.append(launch(*arguments))
        return runners[0]

    monkeypatch.setattr(loop, "launch", launch_late)
    worker = loop.Worker(project.store())
    worker._pass()  # its last
    wait_for(lambda: worker.supervisor.ended)
    assert (len(runners), project.trace()) == (1, [])


def test_a_run_that_ends_with_no_worker_is_not_lost(project, running):
    project.ok("worker", "stop")
    project.signal("go")
    wait_for(lambda: not alive(running["runner"]))
    project.work()
    assert (project.status(1), len(project.trace())) == ("review", 1)


@pytest.fixture
def elsewhere(tmp_path):
    """Where a test copies or moves the project."""
    other = Project(tmp_path / "elsewhere")
    yield other
    other.close()


def test_the_worker_of_a_copy_leaves_the_originals_run_alone(project, running, elsewhere):
    subprocess.run(["cp", "-a", project.root, elsewhere.root])  # a temporary file may vanish
    elsewhere.settings(agents={"eng": {"command": "echo The copy"}})
    elsewhere.work()
    assert elsewhere.task(1)["hand_in"]["note"] == "The copy"
    assert (alive(running["runner"]), alive(running["agent"])) == (True, True)
    project.signal("go")
    wait_for(lambda: project.status(1) == "review")
    assert len(project.trace()) == 1


def test_what_a_dead_runner_left_is_ended_after_a_move(project, running, elsewhere):
    project.ok("worker", "stop")
    os.kill(running["runner"], signal.SIGKILL)
    project.root.rename(elsewhere.root)
    elsewhere.settings(agents={"eng": {"command": "echo Moved"}})
    elsewhere.work()
    assert not alive(running["agent"])


def test_a_reused_pid_is_not_signalled(tmp_path):
    bystander = subprocess.Popen(["sleep", "999"], start_new_session=True)
    try:
        record = tmp_path / "child.pid"
        record.write_text(f"{bystander.pid} {bystander.pid} {time.time() - 30}")
        assert processes.of_run(str(tmp_path)) == []
        record.write_text(f"{bystander.pid} {bystander.pid} {time.time()}")
        assert [process.pid for process in processes.of_run(str(tmp_path))] == [bystander.pid]
    finally:
        bystander.kill()
        bystander.wait()


@pytest.mark.parametrize("how", ["block", "stop", "by hand"])
def test_holding_a_running_task_ends_its_run_and_keeps_its_work(project, running, how):
    if how == "by hand":
        project.hand_edit(1, "status:", "blocked: wait\nstatus:")
    else:
        project.ok(how, 1, *(["wait"] if how == "block" else []))
    wait_for(lambda: project.task(1)["runs"][0]["outcome"] == "stopped")
    task = project.task(1)
    assert (alive(running["agent"]), task["status"], task["claimed_by"], task["attempts"]) == (
        False,
        "todo",
        None,
        0,
    )
    assert (project.root / "work.txt").read_text() == "progress\n"
    project.signal("go")
    project.ok("unblock", 1)
    wait_for(lambda: project.status(1) == "review")


@pytest.mark.parametrize("damage", ["missing", "broken"])
def test_a_result_waits_for_a_file_that_is_away_or_broken(project, running, damage):
    path = project.path(1)
    text = path.read_text()
    path.unlink() if damage == "missing" else save(path, "---\nid: 1\n<<<<<<< HEAD\n---\n")
    project.signal("go")
    wait_for(lambda: project.store().load().records["1"].in_review)
    save(path, text)
    wait_for(lambda: project.status(1) == "review")
    assert (len(project.trace()), "The result" in path.read_text()) == (1, True)


def test_removing_the_private_folder_starts_no_second_run(project, running):
    shutil.rmtree(project.board / ".muster")
    wait_for(lambda: len(project.trace()) == 2)
    assert (project.trace("faults"), alive(running["agent"])) == ([], False)
    assert project.json("worker", "status")["pid"] == running["worker"]


def test_nor_does_removing_it_while_no_worker_runs(project, running):
    project.ok("worker", "stop")
    shutil.rmtree(project.board / ".muster")
    project.start_worker()
    wait_for(lambda: len(project.trace()) == 2)
    assert (project.trace("faults"), alive(running["agent"])) == ([], False)


def test_an_interrupted_on_approved_is_never_repeated(project):
    ship = project.script("ship", "trace(os.getppid()); time.sleep(999)")
    project.settings(agents={"rex": {"command": "true"}}, review="none", on_approved=ship)
    project.add()
    project.start_worker()
    os.kill(int(wait_for(project.trace)[0]), signal.SIGKILL)
    assert (
        wait_for(lambda: project.task(1)["blocked"]) == "on_approved failed: its runner was killed"
    )
    project.ok("worker", "stop")
    project.work()
    assert len(project.trace()) == 1


FULL_DISK = """
import errno, os, sys
from muster.cli.main import main
fsync, flag = os.fsync, sys.argv.pop(1)
def maybe_full(descriptor):
    if os.path.exists(flag):
        raise OSError(errno.ENOSPC, "No space left on device")
    fsync(descriptor)
os.fsync = maybe_full
main()
"""


def test_a_full_disk_is_reported_and_the_result_is_kept_for_later(project, running):
    project.ok("worker", "stop")
    flag = project.root / "full"
    command = [sys.executable, "-c", FULL_DISK, flag, "--board", project.board, "worker", "run"]
    worker = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    try:
        wait_for(project.store().worker_state)
        flag.touch()
        project.signal("go")
        wait_for(lambda: "No space left on device" in project.ok("status"))
        flag.unlink()
        wait_for(lambda: project.status(1) == "review")
    finally:
        worker.kill()
        worker.wait()
    assert len(project.trace()) == 1


def test_the_copy_that_a_killed_writer_left_is_removed_and_nothing_else(project):
    project.settings()
    names = [".muster-abandoned.tmp", ".mine.tmp", ".muster-being-written.tmp"]
    paths = [project.board / "active" / name for name in names]
    for path in paths:
        path.write_text("half")
    for path in paths[:2]:
        os.utime(path, (0, 0))
    project.work()
    assert [path.exists() for path in paths] == [False, True, True]


@pytest.mark.parametrize("when", ["listed", "found"])
def test_a_child_that_is_forked_during_the_search_is_ended_too(tmp_path, monkeypatch, when):
    folder = tmp_path / run_mark()
    parent = subprocess.Popen(
        ["sh", "-c", "read go; sleep 999 >/dev/null & echo $!"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"MUSTER_RUN": folder.name},
    )
    children = []

    def then_fork_and_exit(look):
        def wrapped(*arguments):
            seen = look(*arguments)
            if not children:
                children.append(int(parent.communicate(b"\n")[0]))
            return seen

        return wrapped

    owner, name = (psutil, "pids") if when == "listed" else (processes, "of_run")
    monkeypatch.setattr(owner, name, then_fork_and_exit(getattr(owner, name)))
    processes.end_all(lambda: processes.of_run(str(folder)))
    escaped = alive(children[0])
    if escaped:
        os.kill(children[0], 9)
    assert not escaped


@pytest.fixture
def orphan(project):
    """The pid of task 1's agent, whose run has outlived its worker."""
    command = project.script("rex", "trace(os.getpid()); wait_until('never')")
    project.settings(agents={"rex": {"command": command}})
    project.add()
    project.start_worker()
    (pid,) = wait_for(project.trace)
    project.ok("worker", "stop")
    return pid


def test_stop_ends_a_run_that_has_outlived_its_worker(project, orphan):
    assert "no worker is running" in project.ok("why", 1)
    assert project.ok("stop", 1).startswith("1 is held; ")
    assert not alive(orphan) and project.task(1)["runs"][-1]["outcome"] == "stopped"


@pytest.mark.parametrize("words", ["block 1 wait", "archive 1", "move 1 backlog", "release 1"])
def test_so_does_every_verb_that_calls_a_run_off(project, orphan, words):
    project.ok(*words.split())
    wait_for(lambda: not alive(orphan))
    project.ok("worker", "pause")
    project.work()
    task = project.task(1)
    assert ([run["outcome"] for run in task["runs"]], task["attempts"]) == (["stopped"], 0)


def test_a_second_request_to_stop_does_not_cut_the_tidying_short(tmp_path):
    # By the time that a second word is in the log, the runner has acted on the signal.
    heard = "echo word$n; until grep -q word$n output.log; do sleep 0.01; done"
    asks = f"kill $PPID; for n in 1 2; do {heard}; done"
    scripts = {"kill $PPID; exec sleep 999": False, f"{asks}; touch tidied": True}
    steps = [
        {"name": "step", "argv": ["sh", "-c", script], "cwd": str(tmp_path), "always": always}
        for script, always in scripts.items()
    ]
    spec = {"steps": steps, "run_time": 60, "log_size": 9999, "ignored": []}
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    subprocess.run([sys.executable, "-m", "muster.runs.runner", tmp_path], check=True)
    assert json.loads((tmp_path / "result.json").read_text())["stopped"]
    assert (tmp_path / "tidied").exists()
