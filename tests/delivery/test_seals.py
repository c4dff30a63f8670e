"""What was reviewed is what ships."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from repositories import (
    WRITE,
    committing,
    for_pulling,
    landed,
    pull,
    repository,
    sh,
    why,
    worktrees,
)
from support import MUSTER, wait_for


def test_the_operators_fix_needs_a_new_revision_and_its_own_approval(project):
    for_pulling(project)
    workdir = pull(project, "echo one > a")
    project.ok("approve", 1)
    (workdir / "fix").write_text("mine\n")
    project.work()
    assert (why(project), landed(project)) == ("changed", ["shared.txt"])
    assert [need["kind"] for need in project.json("status")["needs_you"]] == ["changed"]
    assert "muster submit 1" in project.run("doctor").out
    assert project.json("submit", 1)["why"].startswith("needs your review")
    assert [one["path"] for one in project.json("diff", 1)["files"]] == ["a", "fix"]
    assert project.refused("submit", 1)["code"] == "wrong_step"
    project.ok("approve", 1)
    project.work()
    assert (project.status(1), landed(project)) == ("done", ["a", "fix", "shared.txt"])
    assert len(project.git("for-each-ref", "refs/muster/").splitlines()) == 1


@pytest.mark.parametrize("workspace", ["worktree", "shared"])
@pytest.mark.parametrize("change", ["echo two > code", "echo two > out/report", "touch out/more"])
def test_work_that_changed_cannot_be_approved_until_it_is_put_back(project, workspace, change):
    (project.root / ".gitignore").write_text("out/\n")
    for_pulling(project, workspace=workspace)
    script = "mkdir -p out; rm -f out/more; echo one | tee code out/report"
    workdir = pull(project, script, "--artifact", "out")
    sh(workdir, change)
    assert (why(project), project.refused("approve", 1)["code"]) == ("changed", "changed")
    shown = project.json("diff", 1)
    assert ("+one" in shown["diff"], Path(shown["artifacts"][0]["copy"]).read_text()) == (
        True,
        "one\n",
    )
    sh(workdir, script)
    project.ok("approve", 1)


def test_an_artifact_that_changes_after_approval_does_not_ship(project):
    project.settings(on_approved='cat "$MUSTER_ARTIFACTS/mail" >> ../trace')
    project.add()
    pull(project, "echo approved > mail", "--artifact", "mail")
    project.ok("approve", 1)
    (project.root / "mail").write_text("never read\n")
    project.work()
    assert (project.trace(), why(project)) == ([], "changed")
    (project.root / "mail").write_text("approved\n")
    project.work()
    assert (project.trace(), project.status(1)) == (["approved"], "done")


def test_a_change_during_the_merges_gate_stops_the_merge(project):
    for_pulling(project, review="none", gate="true")
    workdir = pull(project, "echo one > a")
    project.settings(
        workspace="worktree",
        review="none",
        gate=f"case $PWD in */merge-*) touch {workdir}/late;; esac",
    )
    project.work()
    assert (why(project), landed(project), project.task(1)["attempts"]) == (
        "changed",
        ["shared.txt"],
        0,
    )


def test_an_ignored_artifact_outlives_rework_the_merge_and_git_clean(project):
    (project.root / ".gitignore").write_text("out/\n")
    for_pulling(project, agents={"rex": {"command": f"cat > {project.root}/../trace"}, "aria": {}})
    pull(project, "mkdir out; echo findings > out/report", "--artifact", "out/report")
    project.ok("reject", 1, "Add code")
    pull(project, "echo x > code")
    project.ok("approve", 1)
    project.add("Act on it", "--depends-on", "1", "--assignee", "rex")
    project.work()
    named = next(line for line in project.trace() if "File: out/report" in line)
    sh(project.root, "git add board; git commit -qm board; git clean -qfdx")
    assert project.task(1)["hand_in"]["artifacts"] == ["out/report"]
    assert Path(named.split()[-1].rstrip(")")).read_text() == "findings\n"
    assert len(worktrees(project)) == 1  # task 2's


def test_what_is_left_out_is_named_to_the_reviewer_and_kept(project):
    agents = {
        "eng": {"command": f"echo A=1 > .env; {WRITE}"},
        "monica": {
            "command": f"cat > {project.root}/../trace; touch hers; echo APPROVE",
            "role": "reviewer",
        },
    }
    repository(project, WRITE)
    project.settings(
        agents=agents, workspace="worktree", review="monica", gate="echo x >> shared.txt"
    )
    project.work()
    assert "- Left out: .env (looks like a secret)" in project.trace()
    assert not any("A=1" in line for line in project.trace())
    assert (landed(project), project.git("show", "main:shared.txt")) == (
        ["file-1", "shared.txt"],
        "start",
    )
    (kept,) = project.json("status")["kept"]
    assert {".env", "hers"} & set(os.listdir(kept["path"])) == {".env"}
    assert kept["path"] in project.ok("status")


def test_unfit_work_goes_back_with_the_cause_and_then_lands(project):
    nested = "mkdir web; git init -q web; echo x > web/app"
    repository(
        project, f"if grep -q 'web is a git repository'; then rm -rf web/.git; else {nested}; fi"
    )
    project.work()
    assert (landed(project), project.task(1)["attempts"]) == (["shared.txt", "web/app"], 1)


def test_no_change_says_so_and_is_not_logged_as_merged(project):
    for_pulling(project)
    pull(project, "true")
    assert "no change was handed in" in project.task(1)["why"]
    project.ok("approve", 1)
    project.work()
    assert "merge" not in [entry["action"] for entry in project.json("log")]
    assert (project.status(1), worktrees(project)) == ("done", [])
    assert project.git("log", "--format=%s", "main") == "Start"


def test_a_commit_dropped_from_the_target_does_not_come_back(project):
    for_pulling(project)
    sh(project.root, "echo x > oops; git add oops; git commit -qm mistake")
    pull(project, "echo x > mine")
    project.git("reset", "-q", "--keep", "HEAD~")
    project.ok("approve", 1)
    project.work()
    assert (landed(project), worktrees(project)) == (["mine", "shared.txt"], [])
    assert "mistake" not in project.git("log", "main")
    assert project.task(1)["hand_in"]["commit"] in project.git("log", "-1", "main")


def test_a_merge_that_is_taken_off_the_target_does_not_ship_and_doctor_tells(project):
    for_pulling(project, review="none", on_approved="echo $MUSTER_COMMIT >> ../trace")
    hook = project.root / ".git/hooks/post-merge"
    hook.write_text('#!/bin/sh\nrm "$0"; git reset -q --keep ORIG_HEAD\n')
    hook.chmod(0o755)
    pull(project, "echo x > mine")
    project.work()
    assert (project.trace(), "no longer in main" in project.task(1)["blocked"]) == ([], True)
    project.ok("retry", 1)
    project.work()
    assert project.trace() == [project.git("rev-parse", "main")]
    sh(
        project.root,
        "git reset -q --keep HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now",
    )
    assert "task 1 is done, but no longer in main" in project.ok("doctor")
    assert "+x" in project.ok("diff", 1)


def merging_with_no_worker(project):
    """Its gate waits for the signal `go`."""
    root = project.root.parent
    wait = f"echo > {root}/trace; until test -e {root}/go; do sleep 0.05; done"
    for_pulling(project, gate=f"test -e moved || exit 0; {wait}")
    pull(project, "echo x > mine")
    project.work()
    sh(project.root, "touch moved; git add moved; git commit -qm Moved")
    project.ok("approve", 1)
    project.start_worker()
    wait_for(project.trace)
    project.ok("worker", "stop")


def test_calling_off_a_merge_with_no_worker_promises_nothing(project):
    merging_with_no_worker(project)
    assert "unless it has landed, in which case the log says so once a" in project.ok("archive", 1)


@pytest.mark.parametrize("then", [("archive", 1), ("reject", 1, "No"), ("move", 1, "todo")])
def test_calling_off_work_that_landed_with_no_worker_says_so(project, then):
    merging_with_no_worker(project)
    project.signal("go")
    wait_for(lambda: "mine" in landed(project) and not worktrees(project))
    said = f"its work had landed as {project.git('rev-parse', 'main'):.10}"
    assert said in project.ok("block", 1, "Wait")
    assert said in project.ok("stop", 1)
    assert said in project.ok(*then)


def test_the_advice_for_a_held_task_that_has_landed_finishes_it(project):
    merging_with_no_worker(project)
    project.signal("go")
    wait_for(lambda: "mine" in landed(project) and not worktrees(project))
    project.ok("block", 1, "Wait")
    assert "`muster unblock 1` goes on" in project.ok("stop", 1)
    assert project.ok("unblock", 1).strip() == "1 is done"


@pytest.mark.parametrize("column", ["todo", "review"])
def test_reopening_says_that_the_work_of_a_forced_task_is_not_taken_up(project, column):
    for_pulling(project)
    where = f"with its files in {pull(project, 'echo x > mine')}"
    assert f"muster/1 is kept, unmerged, {where}" in project.ok("move", 1, "done", "--force")
    assert f"anew, and branch muster/1 is kept, {where}" in project.ok("move", 1, column)
    project.ok("move", 1, "done", "--force")
    project.git("worktree", "remove", "--force", worktrees(project)[0].split()[0])
    project.git("branch", "-D", "muster/1")
    assert "is kept" not in project.ok("move", 1, column)


def test_a_merge_waits_out_the_operators_rebase_at_no_cost(project):
    for_pulling(project, review="none")
    pull(project, "echo x > mine")
    sh(
        project.root,
        """git add board; git commit -qm board; git checkout -qb other; echo a > shared.txt
        git commit -qam a; git checkout -q main; echo b > shared.txt; git commit -qam b
        ! git rebase other""",
    )
    project.start_worker()
    wait_for(lambda: "wait" in [entry["action"] for entry in project.json("log")])
    assert "git rebase --abort" in project.task(1)["why"]
    project.git("rebase", "--abort")
    wait_for(lambda: project.status(1) == "done")
    assert (landed(project), project.task(1)["attempts"]) == (["mine", "shared.txt"], 0)


def test_a_stop_lets_the_checkouts_update_finish(project):
    for_pulling(project, review="none")
    pull(project, "echo x | tee a z.slow")
    wait = "touch ../reached; until [ -e ../go ]; do sleep 0.02; done"
    sh(project.root, "echo '*.slow filter=slow' > .git/info/attributes")
    project.git("config", "filter.slow.smudge", f"if [ -d .git ]; then {wait}; fi; cat")
    project.start_worker()
    wait_for((project.root.parent / "reached").exists)
    project.ok("stop", 1)
    project.signal("go")
    wait_for(lambda: project.task(1)["hand_in"]["landed"])
    assert project.git("status", "--porcelain", "--", ".", ":!board") == ""
    assert project.json("retry", 1)["status"] == "done"


def test_with_worktrees_no_gate_runs_in_the_operators_checkout(project):
    for_pulling(project, gate=f"pwd >> {project.root}/../trace")
    project.hand_edit(1, "status: todo", "status: review")
    project.add("Moved by command")
    project.ok("move", 2, "in-progress")
    project.ok("move", 2, "review")
    project.work()
    assert [Path(line).is_relative_to(project.root) for line in project.trace()] == [False, False]


def test_a_shared_folders_diff_is_whole_and_is_the_tasks_alone(project):
    for_pulling(project, workspace="shared")
    sh(project.root, "echo mine > staged; git add staged; echo mine > loose")
    index = (project.root / ".git/index").read_bytes()
    pull(
        project,
        "for n in $(seq 70); do echo $n > new-$n; done; echo A=1 > .env",
        "--artifact",
        "new-1",
    )
    shown = project.json("diff", 1)
    assert {one["path"] for one in shown["files"]} == {f"new-{n}" for n in range(1, 71)}
    assert ("+70" in shown["diff"], shown["remarks"]) == (
        True,
        ["Left out: .env (looks like a secret)"],
    )
    assert (project.root / ".git/index").read_bytes() == index
    (project.root / "loose").write_text("still mine")
    assert project.json("approve", 1)["status"] == "done"


@pytest.mark.parametrize("together", [True, False])
def test_in_a_shared_folder_another_tasks_edit_counts_only_if_they_took_turns(project, together):
    for_pulling(project, workspace="shared")
    project.add("Second")
    project.ok("next", "--as", "aria")
    if together:
        project.ok("next", "--as", "rex")
    sh(project.root, "echo one > code")
    project.ok("submit", 1, "--as", "aria")
    if not together:
        project.ok("next", "--as", "rex")
    sh(project.root, "echo two > code")
    assert why(project) == ("needs_review" if together else "changed")
    assert ("may be theirs" in project.ok("diff", 1)) == together


PEAK = """
import os, subprocess, sys
print(os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)[2].ru_maxrss)
"""


def test_a_large_file_is_never_held_in_memory(project):
    monica = {"command": f"wc -c > {project.root}/../trace; echo APPROVE", "role": "reviewer"}
    for_pulling(project, agents={"monica": monica, "aria": {}}, review="monica")
    script = "truncate -s 120M big out; git add big; git commit -qm big; seq 900000 > long"
    script += "; seq 90000 > text"
    pull(project, script, "--artifact", "out")
    worker = [*MUSTER, "--board", project.board, "worker", "run", "--until-idle"]
    kilobytes = subprocess.check_output([sys.executable, "-c", PEAK, *worker]).split()[-1]
    assert (300_000 < int(project.trace()[0]) < 400_000, project.status(1)) == (True, "done")
    assert int(kilobytes) < 100 * 1024 * (1024 if sys.platform == "darwin" else 1)


@pytest.mark.parametrize("hands_it_in", [True, False])
def test_a_fix_made_while_the_gate_ran_is_never_deleted(project, hands_it_in):
    fix = "case $PWD in */task-*) [ -e fix ] || echo mine > fix;; esac"  # as if by the operator
    for_pulling(project, gate=f"touch litter; {fix}")
    workdir = pull(project, "echo x > a")
    project.work()
    assert "commit it in the worktree first" in project.refused("submit", 1)["error"]
    if hands_it_in:
        sh(workdir, "git add fix")
        project.ok("submit", 1)
        project.work()
    project.ok("approve", 1)
    project.work()
    assert landed(project) == ["a", *["fix"] * hands_it_in, "shared.txt"]
    assert (workdir / "fix").exists() != hands_it_in


@pytest.mark.parametrize(
    "setting",
    [
        "git config pull.twohead ours",
        "git config merge.ours.driver true; echo 'list merge=ours' > .git/info/attributes",
    ],
)
def test_no_setting_of_gits_drops_reviewed_work(project, setting):
    (project.root / "list").write_text("1\n2\n3\n4\n5\n")
    for_pulling(project, review="none")
    pull(project, "echo mine >> list")
    sh(
        project.root,
        f"{setting}; (echo theirs; cat list) > new; mv new list; git commit -qm x list",
    )
    project.work()
    driven = "driver" in setting
    assert (project.status(1), "mine" in project.git("show", "main:list")) == (
        ("todo", False) if driven else ("done", True)
    )


def test_a_file_that_no_diff_showed_stays_out_of_the_targets_history(project):
    for_pulling(project, review="none")
    pull(
        project, "echo KEY=1 > .env; git add .env; git commit -qm oops; git rm -q .env; echo x > a"
    )
    project.work()
    assert (landed(project), "KEY" in project.git("log", "-p", "main")) == (
        ["a", "shared.txt"],
        False,
    )


def test_work_that_was_tried_and_reverted_by_hand_still_lands(project):
    for_pulling(project, review="none")
    pull(project, "echo x > a")
    sh(project.root, "git merge -q --no-ff muster/1 -m try; git revert -m1 --no-edit HEAD")
    project.work()
    assert landed(project) == ["a", "shared.txt"]


def test_a_task_whose_file_goes_during_the_merges_gate_does_not_land(project):
    away = 'case $PWD in */merge-*) rm "$MUSTER_TASK_FILE";; esac'
    for_pulling(project, review="none", gate=away)
    pull(project, "echo x > a")
    project.work()
    assert (landed(project), len(project.json("status")["kept"])) == (["shared.txt"], 1)


@pytest.mark.parametrize(
    "script",
    [
        "git switch -qd; touch b; git add b; git commit -qm b; git switch -q -; touch a",
        "mkdir out; echo report > out/forgotten",
    ],
)
def test_a_worktree_that_may_hold_the_only_copy_is_kept(project, script):
    (project.root / ".gitignore").write_text("out/\n")
    for_pulling(project, review="none")
    workdir = pull(project, script)
    project.work()
    assert (project.status(1), project.json("status")["kept"][0]["path"]) == ("done", str(workdir))


def test_a_link_among_the_artifacts_is_sealed_as_what_it_leads_to(project):
    project.add()
    project.ok("next", "--as", "aria")
    sh(
        project.root,
        "mkdir out; echo one > real; ln -s $PWD/real out/latest; ln -s /etc/passwd odd",
    )
    assert (
        project.refused("submit", 1, "--as", "aria", "--artifact", "odd")["code"] == "bad_artifact"
    )
    project.ok("submit", 1, "--as", "aria", "--artifact", "out/latest")
    (project.root / "real").write_text("two\n")
    (artifact,) = project.json("diff", 1)["artifacts"]
    assert (artifact["path"], Path(artifact["copy"]).read_text()) == ("out/latest", "one\n")
    assert project.refused("approve", 1)["code"] == "changed"


def test_artifacts_add_up_and_those_of_an_earlier_finish_are_kept(project):
    agent = (
        "n=$(ls | wc -l); for f in a$n b$n; do echo $f > $f; muster submit 1 --artifact $f; done"
    )
    project.settings(agents={"rex": {"command": agent}}, review="none")
    project.add()
    project.add("Next", "--depends-on", "1", "--assignee", "aria")
    project.work()
    first = project.task(2)["inputs"][0]["copies"]
    project.ok("move", 1, "todo")
    project.work()
    assert project.task(1)["hand_in"]["artifacts"] == ["a3", "b3"]
    assert [Path(copy).read_text() for copy in first] == ["a1\n", "b1\n"]


def test_rework_in_a_shared_folder_keeps_its_own_changes_and_no_others(project):
    for_pulling(project, workspace="shared")
    pull(project, "echo x > first", "--artifact", "first")
    sh(project.root, "echo pulled >> shared.txt; git commit -qm theirs shared.txt")
    project.ok("reject", 1, "More")
    pull(project, "echo x > second", "--artifact", "second")
    shown = project.json("diff", 1)
    for listed in (shown["files"], shown["artifacts"]):
        assert sorted(one["path"] for one in listed) == ["first", "second"]


def test_an_artifact_that_is_gone_by_the_end_of_the_run_sends_the_work_back(project):
    agent = "grep -q 'artifact a is missing' || { touch a; muster submit 1 --artifact a; rm a; }"
    project.settings(agents={"rex": {"command": agent}}, review="none")
    project.add()
    project.work()
    assert (project.status(1), project.task(1)["attempts"]) == ("done", 1)


def test_a_shared_board_in_a_repository_works_without_git_itself(project, monkeypatch):
    for_pulling(project, workspace="shared")
    monkeypatch.setenv("PATH", "/nowhere")
    project.ok("next", "--as", "aria")
    project.ok("submit", 1, "--as", "aria")
    assert "git is not installed" in project.ok("diff", 1)
    assert project.json("approve", 1)["status"] == "done"


def test_merges_wait_behind_one_that_found_the_checkout_busy(project):
    for_pulling(project, review="none")
    project.add()
    for task in (1, 2):
        pull(project, f"touch file-{task}", task=task)
    project.git("bisect", "start")
    project.work()
    assert [why(project, task) for task in (1, 2)] == ["checkout_busy"] * 2
    assert [need["task"] for need in project.json("status")["needs_you"]] == ["1"]
    project.git("bisect", "reset")
    project.work()
    assert landed(project) == ["file-1", "file-2", "shared.txt"]


@pytest.mark.parametrize("verdict", [("approve", 1), ("reject", 1, "No")])
@pytest.mark.parametrize(("judge", "look"), [("operator", ("diff", 1)), ("mo", ("next",))])
def test_a_verdict_does_not_go_to_a_revision_that_came_after_the_look(
    project, verdict, judge, look
):
    seat = "human" if judge == "operator" else judge
    for_pulling(project, agents={"mo": {"role": "reviewer"}}, review=[seat])
    who = () if judge == "operator" else ("--as", judge)
    workdir = pull(project, "echo seen > a")
    project.ok(*look, *who)
    (workdir / "a").write_text("unseen\n")
    project.ok("submit", 1, "--as", "aria")
    for named in ((), ("--revision", 1)):
        error = project.refused(*verdict, *named, *who)["error"]
        assert f"revision 2, not 1; look at it with `{' '.join(['muster diff 1', *who])}`" in error
    project.ok(*look, *who)
    project.ok(*verdict, *who)


def test_after_a_rejection_the_operator_looks_again_but_an_agent_need_not(project):
    for_pulling(project, agents={"mo": {"role": "reviewer"}}, review=["mo", "human"])
    pull(project, "echo one > a")
    for who in ((), ("--as", "mo")):
        project.ok("diff", 1, *who)
        project.ok("reject", 1, "No", *who)
        pull(project, "echo more >> a")
    project.ok("approve", 1, "--as", "mo")
    assert project.refused("approve", 1)["code"] == "changed"
    project.ok("approve", 1, "--revision", 3)


def test_the_operators_own_revision_needs_no_second_look(project):
    for_pulling(project)
    workdir = pull(project, "echo one > a")
    assert project.ok("diff", 1).startswith("Revision 1\n")
    (workdir / "a").write_text("two\n")
    project.ok("submit", 1)
    project.ok("approve", 1)


@pytest.mark.parametrize("end", ["false", "true"])
def test_the_operator_hands_in_what_an_agent_gave_up_on(project, end):
    settings = {"gate": "test -e fix", "review": ["human"], "limits": {"attempts": 1}}
    repository(project, f"echo x > half; {end}", **settings)
    project.work()
    assert "finish it in its worktree (merge main if it needs that)" in project.ok("why", 1)
    sh(project.task(1)["workdir"], "echo x > fix")
    assert project.json("submit", 1)["blocked"] is None
    project.work()
    project.ok("approve", 1)
    project.work()
    assert (project.status(1), landed(project)) == ("done", ["fix", "half", "shared.txt"])


def test_the_operator_hands_in_a_fix_after_a_rejection_but_not_past_a_hold(project):
    for_pulling(project)
    workdir = pull(project, "echo one > a")
    project.ok("reject", 1, "No")
    (workdir / "a").write_text("two\n")
    assert project.refused("submit", 1, "--as", "aria")["code"] == "not_claimed"
    project.ok("block", 1, "Not yet")
    assert project.refused("submit", 1)["code"] == "held"
    project.ok("unblock", 1)
    assert project.ok("submit", 1).startswith("Handed in as revision 2")
    assert "+two" in project.ok("diff", 1)


def test_the_operators_unfit_fix_is_refused_at_once_and_costs_nothing(project):
    for_pulling(project)
    workdir = pull(project, "echo one > a")
    sh(workdir, "git checkout -q --detach HEAD~")
    assert "checkout muster/1`" in project.ok("why", 1)
    assert "Run `git checkout muster/1`" in project.refused("submit", 1)["error"]
    sh(workdir, "git checkout -q muster/1")
    project.ok("approve", 1, "--revision", 1)


def test_the_diff_of_unfit_work_says_that_it_is_not_sealed(project):
    repository(project, "echo x > a; git bisect start", limits={"attempts": 1})
    project.work()
    assert "not been sealed: held: gave up after 1 attempt: a bisect" in project.ok("diff", 1)


def test_a_task_waits_at_no_cost_for_the_operators_commit_in_its_worktree(project):
    root = project.root.parent
    wait = f"until test -e {root}/go; do sleep 0.05; done"
    repository(project, f"echo $PWD >> {root}/trace; {wait}", review="none")
    project.start_worker()
    (folder,) = wait_for(project.trace)
    sh(folder, "echo mine > shared.txt")
    with committing(folder, "--all"):
        project.signal("go")
        wait_for(lambda: "waits for your git" in project.task(1)["why"])
        assert project.task(1)["attempts"] == 0
    wait_for(lambda: project.status(1) == "done")
    assert project.git("show", "main:shared.txt") == "mine"
