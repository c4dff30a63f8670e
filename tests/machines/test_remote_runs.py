"""A run on another machine is like any other."""

import subprocess
import sys
from pathlib import Path

from nodes import await_output, on_node, output, runs
from repositories import WRITE, landed, why, worktrees
from support import wait_for
from talker import outcomes, talker


def places(project, task=1):
    return [(run["kind"], run["machine"]) for run in runs(project, task)]


def test_a_chain_is_worked_gated_and_reviewed_there_and_lands_at_home(project, node):
    (project.root / ".gitignore").write_text("out/\n")
    script = """
        prompt = sys.stdin.read()
        assert os.getcwd().startswith(os.environ["HOME"]) and os.path.exists("made-by-setup")
        assert "the body of it" in open(os.environ["MUSTER_TASK_FILE"]).read()
        assert f"Its file is {os.environ['MUSTER_TASK_FILE']}" in prompt
        if task == "1":
            open("committed", "w").write("1")
            subprocess.run("git add -A && git commit -qm Mine", shell=True, check=True)
            os.mkdir("out")
            open("out/leads.csv", "w").write("fifty")
            assert muster("submit", task, "--note", "Found them", "--artifact", "out") == 0
        else:
            copy = prompt.split("as it was approved: ")[1].split(")")[0]
            assert copy.startswith(os.environ["HOME"]) and os.path.exists("committed")
            open("from-leads", "w").write(open(f"{copy}/leads.csv").read())
    """
    judge = """
        assert os.getcwd().startswith(os.environ["HOME"]) and os.path.exists("made-by-setup")
        assert task != "1" or open("out/leads.csv").read() == "fifty"
        assert muster("comment", task, "shared.txt:1", "Fine") == muster("approve", task) == 0
    """
    monica = {"command": project.script("judge", judge), "role": "reviewer", "machine": "box"}
    on_node(
        project,
        node,
        project.script("eng", script),
        agents={"monica": monica},
        review="monica",
        setup="touch made-by-setup",
        gate='test -e made-by-setup && test "$MUSTER_MACHINE" = box',
    )
    project.write(1, body="the body of it")
    project.write(2, "depends_on: [1]", "the body of it")
    project.work()

    assert project.status(2) == "done", (output(project), output(project, 2))
    assert landed(project) == [".gitignore", "committed", "from-leads", "shared.txt"]
    assert (project.root / "from-leads").read_text() == "fifty"
    assert places(project) == [(kind, "box") for kind in ("work", "gate", "review", "merge")]
    assert worktrees(project) == []
    wait_for(lambda: not node.processes())
    assert node.glob("visits/*") + node.glob("kept/*") + node.glob("tasks/*/") == []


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


def test_a_board_with_no_machines_imports_none_of_it(project, monkeypatch):
    project.settings(agents={"eng": {"command": "true"}}, review="none")
    project.write(1)
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    said = project.work()
    said += "".join(one.read_text() for one in project.board.glob(".muster/runs/*/lock"))
    command = [sys.executable, "-m", "muster", "--board", project.board, "doctor"]
    said += subprocess.run(command, capture_output=True, text=True).stderr
    assert "muster.runs.liaison" in said and "muster.worker.preflight" in said
    assert not [n for n in ("runs.machines", "runs.node", "runs.wire", "websocket") if n in said]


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
