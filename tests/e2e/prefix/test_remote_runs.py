"""A run on another machine is like any other."""

from pathlib import Path

import pytest

from nodes import await_output, on_node, places, runs
from repositories import WRITE, landed, why
from support import wait_for
from talker import outcomes, talker

pytestmark = pytest.mark.e2e


def test_the_gate_can_be_kept_at_home_or_sent_away_alone(project, node):
    gate = f'echo "$MUSTER_TASK ${{MUSTER_MACHINE:-home}}" >> {project.root.parent}/trace'
    on_node(
        project,
        node,
        WRITE,
        agents={"local": {"command": WRITE}},
        gate=gate,
        gate_machine="home",
        projects={"far": {"gate_machine": "Box"}},
    )
    project.write(1, "assignee: eng")
    project.write(2, "assignee: local\nproject: far\ndepends_on: [1]")
    project.work()
    assert project.trace() == ["1 home", "1 home", "2 box", "2 box"]


def test_a_red_gate_there_goes_back_to_the_author_with_the_work_so_far(project, node):
    script = "if grep -q 'lacks second'; then test -e first && touch second; else touch first; fi"
    gate = "test ! -e first || test -e second || { echo lacks  second; exit 1; }"
    on_node(project, node, f"[ $MUSTER_TASK = 1 ] && touch zero || {script}", gate=gate)
    project.write(2, "depends_on: [1]")
    project.work()
    assert landed(project) == ["first", "second", "shared.txt", "zero"]
    assert ("baseline", "box") in places(project, 2) and project.task(2)["attempts"] == 1


def test_verbs_work_there_and_the_task_file_follows_the_board(project, node):
    script = """
        assert muster("note", task, "From afar") == muster("spend", task, "--cost", "0.25") == 0
        open("/".join([os.environ["HOME"], "plan.md"]), "w").write("## A part\\n")
        assert muster("add", "--from", "~/plan.md") == muster("add", "A follow-up") == 0
        subprocess.run(["muster", "note", task, "-"], input=b"piped in", check=True)
        open("new", "w").write("a line\\n")
        assert b"+a line" in subprocess.check_output(["muster", "diff", task])
        assert os.getcwd() in subprocess.check_output(["muster", "show", task], text=True)
        print("waiting")
        while "Use v2" not in open(os.environ["MUSTER_TASK_FILE"]).read():
            time.sleep(0.02)
        muster("block", task, "Which key?")
    """
    on_node(project, node, project.script("eng", script))
    project.start_worker()
    await_output(project, "waiting")
    assert project.json("why", 1)["why"] == "eng is working on it, on box"
    project.ok("worker", "pause")
    project.ok("note", 1, "Use v2")
    wait_for(lambda: why(project) == "held")
    text = project.path(1).read_text()
    assert "From afar" in text and "piped in" in text and project.task(1)["cost"] == 0.25
    assert {project.task(2)["title"], project.task(3)["title"]} == {"A part", "A follow-up"}


def test_it_asks_is_told_and_goes_on_with_its_conversation(project, node):
    turn = """
        trace(resumed, "v2" in prompt)
        if "v2" in prompt:
            return open("told", "w").close()
        if resumed:
            return open("again", "w").close()
        pay(0.5)
        trace(ask("make deploy"), ask("make deploy"))
        return until_cancelled()
    """
    agent = talker(project, turn)
    on_node(project, node, agent["command"], agent=agent, review="human")
    project.start_worker()
    wait_for(lambda: why(project) == "asking")
    assert project.task(1)["cost"] == 0.5
    project.ok("allow", 1, "--always")
    wait_for(lambda: "True True" in project.trace())
    project.ok("tell", 1, "Use v2")
    wait_for(lambda: why(project) == "needs_review")
    assert [run["kind"] for run in runs(project)] == ["work", "gate"]
    project.ok("reject", 1, "Once more")
    wait_for(lambda: len(project.trace()) == 4)
    assert project.trace()[-1].startswith("True")


def test_the_days_budget_counts_what_runs_elsewhere_spend(project, node):
    agent = talker(project, "pay(0.6); return until_cancelled()", count=2)
    on_node(project, node, agent["command"], agent=agent, limits={"daily_cost": 1})
    project.write(2)
    project.work()
    assert outcomes(project) == outcomes(project, 2) == [("work", "budget")]
    assert project.json("status")["today"]["cost"] == 1.2


def test_stop_ends_it_there_and_its_work_comes_home(project, node):
    on_node(project, node, "touch half; setsid sleep 600 & echo begun; sleep 600")
    project.start_worker()
    await_output(project, "begun")
    project.ok("stop", 1)
    wait_for(lambda: outcomes(project) == [("work", "stopped")])
    assert not [one for one in node.processes() if one.name() == "sleep"]
    assert (Path(project.task(1)["workdir"]) / "half").exists()


def test_stop_ends_it_there_with_no_worker(project, node):
    on_node(project, node, "echo begun; sleep 600")
    project.start_worker()
    await_output(project, "begun")
    project.ok("worker", "stop")
    project.ok("stop", 1)
    wait_for(lambda: not [one for one in node.processes() if one.name() == "sleep"])
    project.work()
    assert outcomes(project) == [("work", "stopped")]


def test_the_run_time_holds_there(project, node):
    on_node(project, node, "sleep 600", limits={"run_time": "1s", "attempts": 1})
    project.work()
    assert "ran longer than limits.run_time" in project.task(1)["why"]


def test_each_machine_has_slots_of_its_own(project, node):
    wait = project.script("eng", "trace(task); wait_until('go')")
    agents, limits = {"local": {"command": wait, "count": 2}}, {"running": 1}
    on_node(project, node, wait, {"running": 2}, {"count": 3}, agents=agents, limits=limits)
    for number in range(2, 5):
        project.write(number)
    project.start_worker()
    wait_for(lambda: len(project.trace()) == 3)
    assert {one["name"]: len(one["runs"]) for one in project.json("machines")} == {
        "home": 1,
        "box": 2,
    }
    assert "box is full" in project.ok("status") and project.status(4) == "todo"
    assert "1/1 busy and 2 on other machines" in project.ok("status")


def test_a_gate_that_fails_on_one_machine_makes_the_target_red_only_there(project, node):
    local = {"command": project.script("local", "trace('is red' in sys.stdin.read())")}
    on_node(project, node, WRITE, agents={"local": local}, gate='test -z "$MUSTER_MACHINE"')
    project.write(1, "assignee: local")
    project.write(2, "assignee: eng\ndepends_on: [1]")
    project.work()
    project.write(3, "assignee: local")
    project.work()
    assert "main is red on box: " in project.task(2)["why"] and project.task(2)["attempts"] == 0
    assert project.trace() == ["False", "False"] and project.status(3) == "done"


def test_a_revert_is_gated_where_its_task_was(project, node):
    on_node(project, node, WRITE, gate=f'test "$HOME" = {node.folder}')
    project.work()
    project.ok("revert", 1)
    project.work()
    assert project.status(2) == "done" and landed(project) == ["shared.txt"]
