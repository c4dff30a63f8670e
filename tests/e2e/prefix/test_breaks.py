"""Links that break, and machines that die: never two runs of a task, and no line lost."""

import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from nodes import await_output, kill_home, on_node, output, runs
from repositories import WRITE, landed, why
from support import MUSTER, Project, alive, wait_for
from talker import outcomes

pytestmark = pytest.mark.e2e

COUNTER = """
    number = 0
    while not os.path.exists(f"{root}/go"):
        print("line", number := number + 1)
        trace(number)
        time.sleep(0.01)
    open("counted", "w").write(str(number))
"""
# A later run finds out for itself whether any process of the first still lives.
FIRST_HANGS = """
    if traced():
        living = any(os.path.exists(f"/proc/{pid}/cwd") for pid in traced()[0].split())
        trace("overlap" if living else "alone")
        sys.exit()
    open("half", "w").close()
    deaf = subprocess.Popen("trap '' TERM; exec sleep 600", shell=True, start_new_session=True)
    trace(os.getpid(), deaf.pid)
    print("begun")
    wait_until("never")
"""


def goes_on_counting(project):
    so_far = len(project.trace())
    wait_for(lambda: len(project.trace()) > so_far + 20)


def assert_whole(project):
    project.signal("go")
    wait_for(lambda: project.status(1) == "done")
    lines = [line for line in output(project) if line.startswith("line")]
    last = int((project.root / "counted").read_text())
    assert lines == [f"line {number}" for number in range(1, last + 1)]
    assert outcomes(project)[0] == ("work", "ok") and project.task(1)["attempts"] == 0


def test_a_short_break_loses_neither_the_run_nor_a_line(project, node):
    on_node(project, node, project.script("eng", COUNTER), {"lease": "12s"})
    project.start_worker()
    await_output(project, "line 5")
    node.cut()
    wait_for(lambda: why(project) == "cut_off")
    assert project.json("machines")[1]["runs"][0]["state"] == "cut_off"
    goes_on_counting(project)
    node.heal()
    assert_whole(project)


def test_nor_does_a_restart_of_home(project, node):
    on_node(project, node, project.script("eng", COUNTER))
    for _ in range(2):
        worker, seen = project.start_worker(), len(project.trace())
        await_output(project, f"line {seen + 5}")
        kill_home(project, worker)
        goes_on_counting(project)
    project.start_worker()
    assert_whole(project)


def test_the_signal_of_a_reboot_stops_no_run(project, node):
    on_node(project, node, project.script("eng", COUNTER))
    project.start_worker()
    await_output(project, "line 5")
    (pid_file,) = project.board.glob(".muster/runs/*/runner.pid")
    os.kill(first := int(pid_file.read_text()), signal.SIGTERM)
    wait_for(lambda: not alive(first))
    assert_whole(project)


def test_a_result_waits_on_the_node_for_longer_than_the_lease(project, node):
    on_node(project, node, project.script("eng", COUNTER), {"lease": "6s"})
    worker = project.start_worker()
    await_output(project, "line 5")
    kill_home(project, worker)
    project.signal("go")
    wait_for(lambda: node.glob("visits/*/ended.json"))
    node.kill()
    node.heal()
    project.start_worker()
    assert_whole(project)


def test_a_verb_waits_out_a_break_and_is_carried_out_once(project, node):
    script = "print('begun'); wait_until('go'); trace('asks'); trace(muster('note', task, 'Once'))"
    on_node(project, node, project.script("eng", script), {"lease": "12s"})
    project.start_worker()
    await_output(project, "begun")
    node.cut()
    project.signal("go")
    wait_for(lambda: node.glob("visits/*/runs/*/relay/*.ask"))
    node.heal()
    wait_for(lambda: project.status(1) == "done")
    assert project.trace() == ["asks", "0"] and project.path(1).read_text().count("Once") == 1


@pytest.mark.parametrize("fault", ["cut", "kill"])
def test_past_the_lease_the_task_goes_elsewhere_for_a_launch_but_no_attempt(project, node, fault):
    script = project.script("eng", FIRST_HANGS)
    on_node(project, node, script, {"lease": "3s"}, agents={"local": {"command": script}})
    project.write(1, "assignee: eng")
    project.start_worker()
    await_output(project, "begun")
    getattr(node, fault)()
    project.hand_edit(1, "assignee: eng\n", "")
    project.ok("worker", "pause", "eng")
    wait_for(lambda: project.status(1) == "done")
    assert project.trace()[1:] == ["alone"]
    assert outcomes(project)[:2] == [("work", "lost"), ("work", "ok")]
    record = project.store().load().records["1"]
    assert (record.attempts, record.launches) == (0, 2)


def test_a_node_that_is_back_says_that_the_run_is_over_and_sends_its_work(project, node):
    on_node(project, node, project.script("eng", FIRST_HANGS), {"lease": "20s"})
    project.start_worker()
    await_output(project, "begun")
    node.kill()
    node.heal()
    wait_for(lambda: project.status(1) == "done")
    assert project.trace()[1:] == ["alone"] and "half" in landed(project)
    assert "lost on box: the node was restarted" in runs(project)[0]["cause"]


def test_with_its_keeper_killed_a_run_ends_though_no_link_is_left(project, node):
    on_node(project, node, project.script("eng", FIRST_HANGS))
    project.start_worker()
    await_output(project, "begun")
    node.cut()
    (begun,) = node.glob("visits/*/begun")
    os.kill(int(begun.read_text()), signal.SIGKILL)
    wait_for(lambda: not any(map(alive, project.trace()[0].split())))


def test_a_hand_in_that_was_acknowledged_survives_its_node(project, node):
    script = "touch work; muster submit 1 --note Done && echo acknowledged; sleep 600"
    on_node(project, node, script, {"lease": "3s"})
    project.start_worker()
    await_output(project, "acknowledged")
    node.kill()
    wait_for(lambda: project.status(1) == "done")
    assert landed(project) == ["shared.txt", "work"]


def test_a_stop_with_no_link_waits_for_the_lease(project, node):
    on_node(project, node, project.script("eng", FIRST_HANGS), {"lease": "3s"})
    project.start_worker()
    await_output(project, "begun")
    node.cut()
    project.ok("stop", 1)
    wait_for(lambda: runs(project)[0]["outcome"])
    assert not any(map(alive, project.trace()[0].split()))


@pytest.mark.parametrize("folder_stays", [False, True])
def test_git_clean_at_home_does_not_double_the_run(project, node, folder_stays):
    script = project.script("eng", FIRST_HANGS)
    on_node(project, node, script, {"lease": "3s"}, agents={"local": {"command": script}})
    project.write(1, "assignee: eng")
    project.start_worker()
    await_output(project, "begun")
    node.cut()
    (folder,) = project.board.glob(".muster/runs/*")
    subprocess.run(["find", folder, "-mindepth", str(int(folder_stays)), "-delete"])
    project.ok("edit", 1, "--assignee", "local")
    wait_for(lambda: project.status(1) == "done")
    assert project.trace()[1:] == ["alone"]


def test_a_second_copy_of_the_job_does_nothing(project, node, tmp_path):
    on_node(project, node, project.script("eng", COUNTER))
    project.start_worker()
    await_output(project, "line 5")
    (visit,) = node.glob("visits/*")
    command = [*MUSTER, "node", "keep", visit.parents[1].name, visit.name]
    subprocess.run(command, env={"HOME": str(node.folder)}, check=True, timeout=60)
    with subprocess.Popen(command, env={"HOME": str(tmp_path)}) as elsewhere:
        wait_for(lambda: list(tmp_path.glob(".local/state/muster/node/*/visits/*/begun")))
        goes_on_counting(project)
        assert psutil.Process(elsewhere.pid).children() == []
        elsewhere.terminate()
    assert_whole(project)


def test_a_copy_of_the_board_leaves_the_run_to_the_original(project, node, tmp_path):
    on_node(project, node, project.script("eng", COUNTER))
    project.start_worker()
    await_output(project, "line 5")
    copy = Project(tmp_path / "copy")
    subprocess.run(["cp", "-a", project.root, copy.root])
    copy.ok("worker", "pause")
    copy.work()
    assert outcomes(copy) == [("work", "lost")]
    assert_whole(project)


def test_a_machine_that_is_out_of_reach_costs_nothing_and_is_tried_again(project, node):
    on_node(project, node, WRITE, {"lease": "2s"}, poll_every="0.2s")
    node.cut()
    project.start_worker()
    wait_for(lambda: why(project) == "machine" and not project.json("status")["busy"])
    assert "No route to host" in project.json("why", 1)["why"]
    assert "box (command): 0/4 busy, cannot be reached: ssh: connect" in project.ok("machines")
    assert [one["kind"] for one in project.json("status")["needs_you"]] == ["machine"]
    record = project.store().load().records.get("1")
    assert not record or (record.attempts, record.launches) == (0, 0)
    node.heal()
    wait_for(lambda: project.status(1) == "done")


def test_output_past_the_logs_size_keeps_its_end(project, node):
    on_node(project, node, "seq 30000", limits={"log_size": 8192})
    project.work()
    (log,) = project.board.glob(".muster/runs/*work*/output.log")
    assert Path(log).stat().st_size <= 8192
    numbers = [int(line) for line in output(project) if line.isdecimal()]
    assert numbers == list(range(numbers[0], 30001))


def test_a_machine_is_tried_again_after_a_lost_run_but_never_hammered(project, node):
    on_node(project, node, project.script("eng", FIRST_HANGS), {"lease": "3s"}, poll_every="1s")
    node.prefix.write_text(node.prefix.read_text().replace("[ -e", 'echo >> "$here/tries"; [ -e'))
    project.start_worker()
    await_output(project, "begun")
    node.cut()
    wait_for(lambda: runs(project)[0]["outcome"] == "lost")
    assert len((node.folder / "tries").read_text()) < 40
    node.heal()
    wait_for(lambda: project.status(1) == "done")


def test_a_project_that_is_moved_ends_its_run_and_says_so(project, node, tmp_path):
    on_node(project, node, project.script("eng", FIRST_HANGS), {"lease": "3s"})
    worker = project.start_worker()
    await_output(project, "begun")
    worker.kill()
    moved = Project(project.root.rename(tmp_path / "moved"))
    moved.work()
    assert runs(moved)[0]["cause"] == "the board was moved while it ran"
    assert project.trace()[1:] == ["alone"] and not project.root.exists()
    assert "1 clone with work" in moved.ok("doctor")


def test_a_run_on_a_machine_that_is_no_longer_listed_is_still_shown(project, node):
    on_node(project, node, project.script("eng", COUNTER))
    project.start_worker()
    await_output(project, "line 5")
    settings = project.board / "muster.yml"
    settings.write_text(settings.read_text().replace("box:", "new:").replace(": box", ": new"))
    project.ok("worker", "reload")
    assert [len(one["runs"]) for one in project.json("machines")] == [0, 0, 1]
    assert_whole(project)


def test_what_outlived_muster_on_a_node_is_ended_once_that_is_in_reach(project, node):
    script = "(exec sleep 600) | (echo begun; exec cat)"
    on_node(project, node, script, {"lease": "2s"}, limits={"launches": 1}, poll_every="0.2s")
    project.start_worker()
    await_output(project, "begun")
    (orphan,) = wait_for(lambda: [one for one in node.processes() if one.name() == "sleep"])
    node.kill(spared="sleep")
    wait_for(lambda: outcomes(project) == [("work", "lost")])
    assert alive(orphan.pid)
    node.heal()
    wait_for(lambda: not alive(orphan.pid))
