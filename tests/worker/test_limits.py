import json
import time

import pytest

from muster.rules.board_state import BoardState
from muster.rules.dispatch import next_start
from support import alive, wait_for

TRACE = 'echo "$MUSTER_TASK" >> ../trace'
SAY = """
import json
def say(**event):
    print(json.dumps(event))
def succeed(cost=0.6):
    say(type="result", subtype="success", is_error=False, result="Fixed the 429 handler",
        total_cost_usd=cost, usage={"input_tokens": 1000, "output_tokens": 200})
trace(agent, task, time.time())
"""


def claude(project, source, **more):
    """A script that speaks Claude Code's event stream."""
    return {"preset": "claude", "command": project.script("claude", SAY + source), **more}


def test_runs_of_every_kind_stay_within_the_cap(project):
    agent = project.script("any", "trace('+'); time.sleep(0.05); trace('-'); print('APPROVE')")
    project.settings(
        agents={
            "eng": {"command": agent, "count": 8},
            "qa": {"command": agent, "count": 2, "role": "reviewer"},
        },
        review="qa",
        limits={"running": 3},
    )
    for number in range(1, 13):
        project.write(number)
    project.work()
    marks = project.trace()
    assert len(marks) == 48
    assert max(marks[:n].count("+") - marks[:n].count("-") for n in range(48)) <= 3


def test_clean_exits_count_across_restarts_and_retry_resets(project):
    project.settings(
        agents={"eng": {"command": f'{TRACE}; muster release "$MUSTER_TASK"', "count": 2}},
        retry_delay="0.5s",
    )
    project.add()
    for launches in (1, 2):
        worker = project.start_worker()
        wait_for(lambda wanted=launches: len(project.trace()) >= wanted)
        worker.kill()
        worker.wait()
    project.work()
    assert (
        len(project.trace()),
        "gave up after 3 attempts: released by" in project.task(1)["blocked"],
    ) == (3, True)
    assert project.json("retry", 1)["ready"]
    assert project.task(1)["attempts"] == 0


def test_every_launch_counts_whatever_puts_the_task_back(project):
    sneak = project.script(
        "rex",
        """
        trace(task)
        path = os.environ["MUSTER_TASK_FILE"]
        text = open(path).read().replace("status: in-progress", "status: todo")
        open(path + ".new", "w").write(text)
        os.replace(path + ".new", path)
    """,
    )
    project.settings(agents={"rex": {"command": sneak}}, limits={"launches": 4})
    project.add()
    project.work()
    assert (len(project.trace()), project.task(1)["blocked"]) == (
        4,
        "gave up after 4 runs (limits.launches)",
    )


def test_deleting_the_line_of_a_task_that_gave_up_starts_it_afresh(project):
    project.settings(agents={"rex": {"command": f"{TRACE}; false"}}, limits={"attempts": 2})
    project.add()
    project.work()
    project.hand_edit(1, "blocked:", "was:")
    project.work()
    assert len(project.trace()) == 4


def test_too_much_waiting_for_a_person_stops_new_work(project):
    project.settings(agents={"rex": {"command": TRACE}}, limits={"awaiting_review": 2})
    for _ in range(4):
        project.add()
    project.work()
    assert project.trace() == ["1", "2"]
    assert "limits.awaiting_review" in project.ok("why", 3)
    assert [limit["code"] for limit in project.json("status")["limits"]] == ["awaiting_review"]
    project.ok("approve", 1)
    project.work()
    assert project.trace() == ["1", "2", "3"]


def test_low_memory_stops_launches_and_says_so(project):
    project.settings(agents={"rex": {"command": TRACE}}, limits={"free_memory": "900TB"})
    project.add()
    project.start_worker()
    wait_for(lambda: "low memory" in project.task(1)["why"])
    assert ("limits.free_memory" in project.ok("status"), project.trace()) == (True, [])
    project.settings(agents={"rex": {"command": TRACE}}, limits={"free_memory": "1KB"})
    project.ok("worker", "reload")
    wait_for(project.trace)


@pytest.mark.parametrize("limit", [{"daily_cost": 1}, {"daily_tokens": 2000}])
def test_a_daily_limit_stops_launches_until_tomorrow(project, limit):
    project.settings(agents={"rex": claude(project, "succeed()")}, review="none", limits=limit)
    for _ in range(3):
        project.add()
    project.work()
    project.work()
    assert len(project.trace()) == 2
    assert f"limits.{next(iter(limit))}" in project.task(3)["why"]
    assert project.json("status")["today"] == {
        "runs": 2,
        "tokens": 2400,
        "cost": 1.2,
        "unpriced_runs": 0,
    }
    assert project.json("stats")["agents"][0]["cost"] == 1.2
    assert project.task(1)["spend"]["cost"] == project.task(1)["runs"][0]["cost"] == 0.6
    assert next_start(BoardState(project.store().load(), time.time() + 90_000)).task.id == "3"


def test_unknown_cost_is_unknown_until_prices_are_given(project):
    usage = {"input_tokens": 1_000_000, "cached_input_tokens": 400_000, "output_tokens": 100_000}
    codex = {
        "preset": "codex",
        "command": ["echo", json.dumps({"type": "turn.completed", "usage": usage})],
    }
    prices = {"input": 2, "cached": 0.5, "output": 10}
    project.settings(agents={"a": codex, "b": codex | {"prices": prices}}, review="none")
    project.add("A", "--assignee", "a")
    project.add("B", "--assignee", "b")
    project.work()
    assert [project.task(n)["spend"]["cost"] for n in (1, 2)] == [None, 2.4]
    assert "cost unknown" in project.ok("show", 1)
    assert "$2.40+" in project.ok("status")
    assert "{" not in project.ok("output", 1)


def test_a_usage_limit_pauses_the_account_costs_nothing_and_passes(project):
    limited = claude(
        project,
        """
if len(traced()) == 1:
    reset = int(time.time()) + 3
    trace(reset, to="reset")
    say(type="rate_limit_event", rate_limit_info={"status": "rejected", "resetsAt": reset})
    say(type="result", subtype="success", is_error=True, api_error_status=429, result="Limit")
    sys.exit(1)
say(type="rate_limit_event", rate_limit_info={"status": "allowed", "overageStatus": "rejected"})
succeed()
""",
        count=2,
    )
    project.settings(
        agents={"eng": limited}, review="none", limits={"running": 1, "attempts": 1, "launches": 1}
    )
    project.add()
    project.add()
    project.work()
    later = [float(line.split()[2]) for line in project.trace()[1:]]
    assert (len(later), min(later) >= float(project.trace("reset")[0])) == (2, True)
    assert (project.json("list"), project.json("status")["limits"]) == ([], [])


def test_a_failed_login_pauses_its_account_alone_until_resumed(project):
    locked_out = claude(
        project,
        """
if not os.path.exists(root + "/logged-in"):
    say(type="result", subtype="success", is_error=True, api_error_status=401,
        result="Invalid API key")
    sys.exit(1)
succeed()
""",
        count=2,
    )
    project.settings(
        agents={"eng": locked_out, "rex": {"command": "true"}}, review="none", limits={"running": 1}
    )
    for name in ("eng", "eng", "rex"):
        project.add("Task", "--assignee", name)
    project.work()
    project.work()
    assert (len(project.trace()), project.task(1)["attempts"], project.status(3)) == (1, 0, "done")
    assert "claude login failed" in project.task(2)["why"]
    project.signal("logged-in")
    project.ok("worker", "resume")
    project.work()
    assert project.json("list") == []


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        ("time.sleep(999)", "silence"),
        (
            "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(999)",
            "silence",
        ),
        ("while True: print('busy'); time.sleep(0.05)", "run_time"),
    ],
)
def test_a_hung_agents_whole_tree_is_gone_before_the_next_run(project, source, limit):
    agent = project.script(
        "rex",
        f"""
for pid in traced("pids"):
    trace("gone" if os.system("kill -0 %s 2>/dev/null" % pid) else "alive")
if traced("pids"):
    sys.exit()
trace(os.getpid(), to="pids")
detached = subprocess.Popen(["sleep", "999"], start_new_session=True, env={{"PATH": os.defpath}})
trace(detached.pid, to="pids")
{source}
""",
    )
    project.settings(agents={"rex": {"command": agent}}, review="none", limits={limit: "2s"})
    project.add()
    project.work()
    assert project.trace() == ["gone", "gone"]
    assert f"limits.{limit}" in project.task(1)["runs"][0]["cause"]


def test_a_quiet_agent_that_edits_files_is_left_alone(project):
    agent = project.script(
        "rex", "for n in range(30): open('work.txt', 'w').write(str(n)); time.sleep(0.1)"
    )
    project.settings(agents={"rex": {"command": agent}}, review="none", limits={"silence": "1.5s"})
    project.write(1, "claimed_by: rex\nstatus: in-progress\nclaimed_at: 2020-01-01T00:00:00Z")
    project.work()
    assert [run["outcome"] for run in project.task(1)["runs"]] == ["ok"]


def test_children_do_not_outlive_an_agent_or_a_gate(project):
    litter = "sleep 999 & echo $! >> ../trace"
    project.settings(agents={"rex": {"command": litter}}, review="none", gate=litter)
    project.add()
    project.work()
    assert (project.status(1), [alive(pid) for pid in project.trace()]) == ("done", [False, False])


def test_a_huge_line_of_bad_bytes_and_an_unread_prompt_stop_nothing(project):
    flood = project.script(
        "rex",
        r"""
        sys.stdout.buffer.write(b"\xff\x1b[2J" * 1_000_000 + b"\n")
        sys.stdout.buffer.write(b"filler\n" * 50_000 + b"the end\n")
    """,
    )
    project.settings(
        agents={"rex": {"command": flood}},
        review="none",
        limits={"log_size": "64KB", "kept_runs": 2},
    )
    project.write(1, body="x" * 1_000_000)
    project.write(2)
    project.write(3)
    project.work()
    logs = list(project.board.glob(".muster/runs/*/output.log"))
    assert (project.json("list"), len(logs)) == ([], 2)
    assert all(log.stat().st_size <= 64 * 1024 for log in logs)
    assert project.ok("output", 3).endswith("the end\n")
    assert len(project.task(1)["runs"]) == 1
