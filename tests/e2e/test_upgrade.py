"""The first release, from git's history, is upgraded in the middle of each kind of run."""

import shutil
import subprocess
from pathlib import Path

import pytest

from repositories import landed, sh, worktrees
from support import wait_for

pytestmark = pytest.mark.e2e
CHECKOUT = Path(__file__).parents[2]
RELEASE = "4861ed7"


@pytest.mark.parametrize("restarts", ["at once", "after the run"])
@pytest.mark.parametrize("during", ["setup", "work", "gate", "review", "merge", "ship"])
def test_a_run_under_way_carries_on(project, tmp_path, monkeypatch, during, restarts):
    installed = tmp_path / "tui"
    archive = subprocess.run(["git", "archive", RELEASE, "tui"], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        pytest.skip("this clone lacks the first release's commit")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    monkeypatch.setenv("PYTHONPATH", str(installed))

    def step(name):
        wait = f"until [ -e {tmp_path}/go ]; do sleep 0.02; done" if name == during else "true"
        return f"echo {name} >> {tmp_path}/trace; {wait}"

    work = "mkdir out; echo x | tee code out/report; muster submit 1 --artifact out/report"
    work += "; sleep 999 &"  # which makes the runner look for what is left
    project.settings(
        agents={
            "eng": {"command": f"{step('work')}; {work}"},
            "monica": {"command": f"{step('review')}; echo APPROVE", "role": "reviewer"},
        },
        workspace="worktree",
        review="monica",
        setup=f"touch built; case $PWD in */task-*) {step('setup')};; esac",
        gate=f"touch litter; case $PWD in */task-*) {step('gate')};; *) {step('merge')};; esac",
        on_approved=step("ship"),
    )
    project.write(1)
    (project.root / ".gitignore").write_text("out/\n")
    project.git_init()
    old = project.start_worker()
    wait_for(lambda: during in project.trace())
    (run,) = (
        one for one in project.board.glob(".muster/runs/*") if not (one / "result.json").exists()
    )
    assert "muster.worker.git_steps" in (run / "spec.json").read_text() or during in (
        "review",
        "ship",
    )

    shutil.rmtree(installed)
    shutil.copytree(CHECKOUT / "tui", installed)
    if restarts == "after the run":
        project.ok("worker", "pause")
        project.signal("go")
        wait_for(lambda: project.task(1)["runs"][-1]["outcome"])
    project.ok("worker", "stop")
    old.wait()
    project.ok("worker", "resume")
    project.signal("go")
    project.work()

    assert project.trace() == ["setup", "work", "gate", "review", "merge", "ship"]
    assert (project.status(1), project.task(1)["attempts"]) == ("done", 0)
    assert landed(project) == [".gitignore", "code"]
    if during == "ship":
        return  # the first release has already merged it, and deleted the artifact
    if (during, restarts) == ("merge", "after the run"):  # the old worker sealed nothing
        assert sh(project.json("status")["kept"][0]["path"], "cat out/report") == "x"
    else:
        assert Path(project.json("diff", 1)["artifacts"][0]["copy"]).read_text() == "x\n"
        assert worktrees(project) == []
