import json
import os
import signal
import time

import pytest

from muster.rules.board_state import BoardState
from muster.rules.dispatch import next_start
from repositories import repository
from support import alive, wait_for

TRACE = 'echo "$MUSTER_TASK" >> ../trace'


def test_work_goes_by_priority_then_id_and_down_the_chain(project):
    project.settings(agents={"rex": {"command": TRACE}}, review="none")
    project.add("Low", "--priority", "low")
    project.add("Medium")
    project.add("Child", "--priority", "critical", "--depends-on", "2")
    project.add("Medium too")
    project.work()
    assert project.trace() == ["2", "3", "4", "1"]
    assert project.json("list") == []


def test_the_agent_gets_its_claim_prompt_and_variables(project):
    agent = project.script(
        "rex",
        """
        import json
        seen = {"prompt": sys.stdin.read(), "cwd": os.getcwd(), "board": os.environ["MUSTER_BOARD"],
                "file": open(os.environ["MUSTER_TASK_FILE"]).read(), "argv": sys.argv[1:]}
        trace(json.dumps(seen))
        muster("submit", task, "--note", "Found 50 leads")
    """,
    )
    (project.board / "rex.md").write_text("Be brief.")
    project.settings(
        agents={"rex": {"command": agent, "prompt": "rex.md", "args": ["-v"]}}, review="none"
    )
    project.add("Parent")
    project.add(r"Save $(touch pwned) \g<0> {id}", "--depends-on", "1", "--body", "The body")
    project.work()
    seen = json.loads(project.trace()[1])
    assert "status: in-progress" in seen["file"]
    assert "claimed_by: rex" in seen["file"]
    assert (seen["cwd"], seen["board"], seen["argv"]) == (
        str(project.root),
        str(project.board),
        ["-v"],
    )
    assert seen["prompt"].startswith(r"# Task 2: Save $(touch pwned) \g<0> {id}")
    for words in ("Be brief.", "The body", "Found 50 leads", "active/002-", "muster submit 2"):
        assert words in seen["prompt"]
    assert not (project.root / "pwned").exists()


def test_a_failed_launch_is_retried_then_held_while_others_go_on(project):
    project.settings(
        agents={"bad": {"command": ["no-such-program"]}, "rex": {"command": TRACE}},
        review="none",
        retry_delay="50ms",
    )
    project.add("A", "--assignee", "bad")
    project.add("B", "--assignee", "rex")
    project.work()
    task = project.task(1)
    assert (
        task["blocked"]
        == "gave up after 3 attempts: cannot start no-such-program: program not found"
    )
    assert (len(task["runs"]), project.status(2)) == (3, "done")
    assert project.json("status")["needs_you"][0]["kind"] == "gave_up"


def test_a_crash_is_retried_after_a_delay_that_doubles(project):
    project.settings(agents={"rex": {"command": "echo boom >&2; exit 7"}}, retry_delay="100s")
    project.add()
    worker = project.start_worker()
    wait_for(lambda: "retry in" in project.task(1)["why"])
    assert "exit 7: boom" in project.task(1)["why"]
    path = project.board / ".muster/tasks/1.json"
    first = json.loads(path.read_text())
    worker.terminate()
    worker.wait()
    path.write_text(json.dumps(first | {"retry_at": 1}))
    project.start_worker()
    second = wait_for(lambda: (r := json.loads(path.read_text()))["attempts"] == 2 and r)
    assert [round(r["retry_at"] - r["runs"][-1]["ended"]) for r in (first, second)] == [100, 200]


def test_a_hand_edit_unblocks_the_chain_and_refreshes_the_pages(project):
    project.settings(agents={"rex": {"command": TRACE}}, review="none")
    project.add("By hand", "--assignee", "me")
    project.add("Next", "--depends-on", "1")
    project.start_worker()
    project.hand_edit(1, "status: todo", "status: done")
    wait_for(lambda: "## Done (2)" in (project.board / "BOARD.md").read_text())
    assert (project.trace(), project.path(1).parent.name) == (["2"], "completed")


def test_holds_are_never_lifted(project):
    project.settings(agents={"rex": {"command": TRACE}}, review="none")
    project.write(1)
    project.write(2, "status: blocked")
    project.write(3, "status: blocked\nblocked_by: [1]\nblocked: ask legal")
    project.write(4, "status: blocked\ndepends_on: [1]")
    project.write(5, "status: in-progress\nclaimed_by: ghost\nblocked: ask legal")
    project.work()
    for _ in range(100):
        assert project.run("next", "--as", "aria").status == 3
    project.work()
    assert project.trace() == ["1"]
    assert [task["blocked"] for task in project.json("list")] == [
        "no reason given",
        "ask legal",
    ] * 2


def test_an_idle_worker_writes_no_task_file_and_launches_nothing_all_day(project):
    project.settings(agents={"rex": {"command": TRACE}})
    files = [
        project.write(1, "Status: In Review\ntitle: a: b\nstatus: In Review"),
        project.write(2, "blocked: legal"),
        project.write(3, "depends_on: #2"),
        project.write(4, "status: tood"),
        project.write(5, "status: Done\nclaimed_by: ghost", folder="completed"),
    ]
    before = [(path.read_bytes(), path.stat().st_mtime_ns) for path in files]
    project.work()
    project.work()
    assert [(path.read_bytes(), path.stat().st_mtime_ns) for path in files] == before
    board, now = project.store().load(), time.time()
    assert not any(next_start(BoardState(board, now + 60 * minute)) for minute in range(1440))
    assert project.trace() == []


def test_a_claim_by_nobody_returns_but_a_live_lease_stays(project):
    project.settings(agents={"rex": {"command": TRACE}}, review="none")
    project.write(1)
    project.ok("next", "--as", "visitor")
    project.write(2, "status: in-progress\nclaimed_by: ghost")
    project.write(3, "status: in-progress\nclaimed_by: rex")
    project.write(4, "status: in-progress")
    project.work()
    assert (project.trace(), project.task(1)["claimed_by"]) == (["2", "3"], "visitor")


def test_the_worker_takes_back_an_expired_lease_by_itself(project):
    project.settings(agents={"rex": {"command": TRACE}}, review="none", limits={"lease": "1s"})
    project.add()
    project.ok("next", "--as", "visitor")
    project.start_worker()
    wait_for(lambda: project.trace() == ["1"])


def test_the_worker_is_detached_and_there_is_only_one(project):
    project.settings(agents={"rex": {"command": TRACE}}, review="none")
    starters = [project.spawn("worker", "start", "--json") for _ in range(2)]
    pids = {json.loads(starter.communicate()[0])["pid"] for starter in starters}
    (pid,) = pids
    assert os.getsid(pid) != os.getsid(0)
    os.kill(pid, signal.SIGHUP)
    second = project.spawn("worker", "run", "--until-idle")
    assert ("already running" in second.communicate()[1], second.returncode) == (True, 1)
    project.add()
    wait_for(lambda: project.status(1) == "done")
    project.ok("worker", "stop")
    wait_for(lambda: not alive(pid))
    assert project.trace() == ["1"]


def test_only_accepted_settings_run(project):
    project.settings(agents={"rex": {"command": "echo accepted >> ../trace"}})
    unaccepted = project.spawn("worker", "run", "--accepted")
    assert "not been accepted" in unaccepted.communicate()[1]
    project.start_worker()
    project.settings(agents={"rex": {"command": "echo changed >> ../trace"}}, review="none")
    assert project.json("status")["settings_changed"]
    project.add()
    wait_for(lambda: project.status(1) == "review")
    project.ok("worker", "reload")
    project.add()
    wait_for(lambda: project.status(2) == "done")
    assert project.trace() == ["accepted", "changed"]


def test_broken_settings_do_not_stop_a_running_worker(project):
    project.settings(agents={"rex": {"command": TRACE}}, review="none")
    project.start_worker()
    (project.board / "muster.yml").write_text("agnets: {}")
    assert "agnets" in project.json("status")["warning"]
    assert project.refused("worker", "reload")["code"] == "bad_settings"
    project.add()
    wait_for(lambda: project.status(1) == "done")


@pytest.mark.parametrize("who", [[], ["rex"]])
def test_pause_survives_a_restart(project, who):
    project.settings(agents={"rex": {"command": TRACE}}, review="none")
    project.add()
    project.ok("worker", "pause", *who)
    project.work()
    assert (project.trace(), "paused" in project.task(1)["why"]) == ([], True)
    project.ok("worker", "resume", *who)
    project.work()
    assert project.trace() == ["1"]


def test_an_agents_question_holds_the_task_and_hands_nothing_in(project):
    project.settings(
        agents={"rex": {"command": 'muster block "$MUSTER_TASK" "Which key?"; echo bye'}},
        review="none",
    )
    project.add()
    project.work()
    assert (project.status(1), project.task(1)["blocked"]) == ("todo", "Which key?")
    assert project.json("status")["needs_you"] == [
        {"kind": "question", "task": "1", "why": "rex asks: Which key?"}
    ]
    assert "bye" in project.ok("output", 1)


def test_a_mention_reaches_that_agent_once_and_no_other(project):
    command = 'cat > "../prompt-$MUSTER_TASK"'
    project.settings(
        agents={"aria": {"command": command}, "rex": {"command": command}}, review="none"
    )
    for name in ("rex", "aria", "aria"):
        project.add("Task", "--assignee", name)
    project.ok("note", 1, "@Aria, use the blue logo (mail rex@example.com)")
    assert [
        "blue logo" in (project.board / f"queues/{n}.md").read_text() for n in ("aria", "rex")
    ] == [True, False]
    project.work()
    assert ["blue logo" in "".join(project.trace(f"prompt-{n}")) for n in "123"] == [
        False,
        True,
        False,
    ]


def test_an_agent_with_its_own_path_still_has_muster(project):
    command = 'muster note 1 "Path: ${PATH#*:}"'
    project.settings(agents={"rex": {"command": command, "env": {"PATH": "/usr/bin:/bin"}}})
    project.add()
    project.work()
    assert "Path: /usr/bin:/bin" in project.task(1)["body"]


def test_output_follows_a_live_run(project):
    agent = project.script("rex", "print('first'); wait_until('go'); print('second')")
    project.settings(agents={"rex": {"command": agent}})
    project.add()
    project.start_worker()
    wait_for(lambda: "first" in project.run("output", 1).out)
    follower = project.spawn("output", 1, "-f", "--json")
    assert json.loads(follower.stdout.readline())["text"] == "first"
    project.signal("go")
    assert json.loads(follower.communicate(timeout=60)[0])["text"] == "second"


def test_output_follows_from_each_run_to_the_next(project):
    work = "trace('ran'); open('f', 'a').write('x'); print('working'); wait_until('go')"
    repository(project, project.script("rex", work), gate="grep xxxxx f", limits={"attempts": 5})
    project.start_worker()
    wait_for(project.trace)
    follower = project.spawn("output", 1, "-f", "--json")
    assert json.loads(follower.stdout.readline())["text"] == "working"
    project.signal("go")
    followed = [json.loads(line) for line in follower.stdout]
    assert (follower.wait(), len(project.trace())) == (0, 5)
    assert followed == project.json("output", 1)[1:]
