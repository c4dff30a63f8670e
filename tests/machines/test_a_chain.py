"""The whole way, on another machine. `tests/e2e/prefix` has the slower cases."""

import subprocess
import sys

from nodes import on_node, output, places
from repositories import landed, worktrees
from support import wait_for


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
