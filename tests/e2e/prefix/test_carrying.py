"""What travels between a task's worktree and its clone, and what becomes of the rest."""

import os
import subprocess
from pathlib import Path

import pytest

from nodes import await_output, on_node, output
from repositories import WRITE, landed, sh, why
from support import wait_for
from talker import outcomes

pytestmark = pytest.mark.e2e


def test_a_failed_runs_work_is_there_for_the_next(project, node):
    (project.root / ".gitignore").write_text("*.log\n")
    script = """
        if [ -e loose ]; then
            test "$(git status -s | xargs)" = "D shared.txt A staged ?? link ?? loose" &&
                test -x loose -a -L link -a -e a.log
        else
            touch loose staged a.log; chmod +x loose; ln -s loose link; git add staged
            rm shared.txt; exit 1
        fi
    """
    on_node(project, node, script)
    project.work()
    assert outcomes(project)[:2] == [("work", "failed"), ("work", "ok")]
    assert landed(project) == [".gitignore", "link", "loose", "staged"]


@pytest.mark.parametrize(
    ("theirs", "ours", "resolve"),
    [
        ("echo theirs > shared.txt", "echo ours > shared.txt", "echo both > shared.txt"),
        ("printf 'a\\0' > shared.txt", "printf 'b\\0' > shared.txt", "touch shared.txt"),
        ("git rm -q shared.txt", "echo ours > shared.txt", "git add shared.txt"),
    ],
)
def test_a_conflict_travels_there_and_is_resolved_only_once_it_is_touched(
    project, node, theirs, ours, resolve
):
    turn = project.root.parent / "turn"
    script = f"""
        echo . >> {turn}
        case $(wc -l < {turn}) in
            1) {ours} ;;
            2) git rev-parse -q --verify MERGE_HEAD && git ls-files -u | grep -q shared.txt ;;
            *) {resolve}; touch resolved ;;
        esac
    """
    on_node(project, node, script, review="human", limits={"attempts": 5})
    project.work()
    sh(project.root, f"{theirs}; git commit -qm Theirs shared.txt")
    project.ok("approve", 1)
    project.work()
    assert turn.read_text().count(".") == 3
    project.ok("approve", 1)
    project.work()
    assert landed(project) == ["resolved", "shared.txt"]


def test_what_is_left_out_is_named_and_kept_at_home(project, node):
    script = "echo KEY=1 > .env; head -c 3000 /dev/zero > big; touch work"
    on_node(project, node, script, limits={"file_size": 2000}, review="human")
    project.work()
    remarks = project.json("diff", 1)["remarks"]
    assert [one.split()[2] for one in remarks] == [".env", "big"]
    assert (Path(project.task(1)["workdir"]) / ".env").read_text() == "KEY=1\n"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo x >> shared.txt; git stash -q", "part of the work is in git's stash"),
        ("git init -q inner; touch inner/x", "inner is a git repository of its own"),
        (
            "touch x; git add x; git commit -qm x; git checkout -q main",
            "lacks the work on muster/1",
        ),
        ("git bisect start", "a bisect is unfinished"),
        ("rm -rf .git", ".git was deleted"),
        ("mkdir git~1; touch git~1/x", "git does not take the name git~1/x"),
    ],
)
def test_work_that_cannot_come_home_whole_fails_and_stays_there(project, node, script, cause):
    on_node(project, node, script, limits={"attempts": 1})
    project.work()
    assert cause in project.task(1)["why"]
    (kept,) = wait_for(lambda: node.glob("kept/*"))
    assert str(kept) in "\n".join(output(project))
    assert "1 clone with work that did not come home" in project.ok("doctor")


def test_only_new_objects_travel_after_the_first_run(project, node):
    sh(project.root, "head -c 2000000 /dev/urandom > history")
    on_node(project, node, 'head -c 500000 /dev/urandom > "file-$MUSTER_TASK"', gate="true")
    project.git("tag", "-am", "One", "v1")
    node.prefix.write_text(node.prefix.read_text().replace("exec env", 'tee -a "$here/sent" | env'))
    project.write(2, "depends_on: [1]")
    project.work()
    assert project.status(2) == "done"
    assert 2_000_000 < (node.folder / "sent").stat().st_size < 3_200_000


def test_what_the_operator_edits_at_home_meanwhile_is_not_lost(project, node):
    script = "print('begun'); wait_until('go'); open('shared.txt', 'w').write('agent')"
    on_node(project, node, project.script("eng", script), review="human")
    project.start_worker()
    await_output(project, "begun")
    worktree = Path(project.task(1)["workdir"])
    sh(worktree, "echo mine > shared.txt; touch other; git add other; git commit -qm Mine")
    project.signal("go")
    wait_for(lambda: why(project) == "needs_review")
    assert [one["path"] for one in project.json("diff", 1)["files"]] == ["other", "shared.txt"]
    assert (worktree / "shared.txt").read_text() == "agent"
    assert [one.read_text() for one in Path(f"{worktree}.kept").iterdir()] == ["mine\n"]
    assert f"the files in {worktree}.kept" in project.ok("diff", 1)
    project.ok("approve", 1)
    wait_for(lambda: f"see {worktree}.kept" in project.ok("status"))


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("git checkout -qb side; git commit -q --allow-empty -m x; git checkout -q -", "side"),
        (
            "git checkout -q --detach; git commit -q --allow-empty -m x; git checkout -q -",
            "commit ",
        ),
        ("mkdir node_modules; touch node_modules/x.js", "node_modules"),
    ],
)
def test_what_would_keep_a_worktree_keeps_the_clone_and_is_named(project, node, script, named):
    on_node(project, node, f"{script}; {WRITE}", review="human")
    project.work()
    (kept,) = wait_for(lambda: node.glob("kept/*"))
    (remark,) = project.json("diff", 1)["remarks"]
    assert remark.startswith(f"Left behind: {named}") and f"kept in {kept} on box" in remark
    assert f"left behind {remark.partition(': ')[2]}" in " ".join(project.ok("show", 1).split())
    wait_for(lambda: not node.processes())
    assert kept.exists()


@pytest.mark.parametrize(("also", "kept"), [(WRITE, 0), ("true", 1)])
def test_an_ignored_folder_travels_whole_or_not_at_all(project, node, also, kept):
    """If nothing else was handed in, it may be the work itself."""
    (project.root / ".gitignore").write_text("out/\n")
    on_node(project, node, f"mkdir out; (cd out; seq 2001 | xargs touch); {also}", review="human")
    project.work()
    assert "Left behind: out did not travel" in project.ok("diff", 1)
    assert not (Path(project.task(1)["workdir"]) / "out").exists()
    wait_for(lambda: not node.processes())
    assert len(node.glob("kept/*")) == kept


def test_the_gate_and_the_next_run_have_the_authors_loose_files(project, node):
    (project.root / ".gitignore").write_text("*.o\n")
    script = "[ -e big ] && touch again || { head -c 3000 /dev/zero > big; touch a.o; }"
    gate = "test -e big -a -e a.o -a shared.txt -nt a.o"
    on_node(project, node, script, gate=gate, review="human", limits={"file_size": 2000})
    project.work()
    project.ok("reject", 1, "Again")
    project.work()
    assert why(project) == "needs_review" and project.task(1)["attempts"] == 0
    assert {"again", "big"} <= set(os.listdir(project.task(1)["workdir"]))


def test_the_operators_own_ignores_hold_there(project, node):
    on_node(project, node, "touch work scratch a.swp; git add -A; git commit -qm All")
    (project.root / ".git/info/exclude").write_text("scratch")
    (folder := Path(os.environ["XDG_CONFIG_HOME"]) / "git").mkdir(parents=True)
    (folder / "ignore").write_text("*.swp")
    project.work()
    assert landed(project) == ["shared.txt", "work"]


def test_a_damaged_store_of_objects_is_mended(project, node):
    on_node(project, node, WRITE, poll_every="0.1s")
    project.work()
    wait_for(lambda: not node.processes())
    for path in node.glob("objects/*/objects/pack/*") + node.glob("objects/*/HEAD"):
        path.chmod(0o600)
        path.write_bytes(b"")
    project.write(2)
    project.start_worker()
    wait_for(lambda: project.status(2) == "done")
    assert project.task(2)["attempts"] == 0


def test_work_comes_home_unasked_while_the_agent_is_at_it(project, node):
    on_node(project, node, "touch half; echo begun; sleep 600")
    project.start_worker()
    await_output(project, "begun")
    wait_for(lambda: (Path(project.task(1)["workdir"]) / "half").exists(), 90)
    assert [one["path"] for one in project.json("diff", 1)["files"]] == ["half"]


def test_a_full_disk_at_home_holds_the_work_back_whole(project, node, monkeypatch, tmp_path):
    small = tmp_path / "small"
    small.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=12m", "none", small]).returncode:
        pytest.skip("it cannot mount a small disk")
    try:
        monkeypatch.setenv("XDG_STATE_HOME", str(small))
        script = "print('begun'); wait_until('go'); open('new', 'w').write('x' * 3_000_000)"
        on_node(project, node, project.script("eng", script))
        project.start_worker()
        await_output(project, "begun")
        (small / "ballast").write_bytes(bytes(10 * 2**20))
        project.signal("go")
        wait_for(lambda: why(project) == "disk_full")
        assert not (Path(project.task(1)["workdir"]) / "new").exists()
        (small / "ballast").unlink()
        wait_for(lambda: project.status(1) == "done")
        assert (project.root / "new").stat().st_size == 3_000_000
        assert project.task(1)["attempts"] == 0
    finally:
        project.close()
        subprocess.run(["umount", "--lazy", small], check=True)
