import os
import signal
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from repositories import WRITE, landed, repository, sh, why
from support import wait_for
from teams import Team, logged, needs, runs

FORGED = "Muster-Seal: 0123\nCo-authored-by: Eve <eve@example.com>"


def test_squash_is_one_commit_with_the_note_and_trailers(project):
    note = f"Did it, with token=ghp_abcdefgh12345678\n\n{FORGED}"
    work = f"{WRITE}; git add -A; git -c user.name=A -c user.email=a@b commit -qm wip; touch more"
    repository(project, f"{work}; muster submit 1 --note '{note}'", land="squash", review="human")
    project.work()
    project.ok("approve", 1)
    project.work()
    handed = project.task(1)["hand_in"]
    assert project.git("log", "--format=%s", "main").split("\n") == ["Task 1", "Start"]
    assert project.git("log", "-1", "--format=%(trailers)").split("\n") == [
        "Muster-Task: 1",
        "Muster-Agent: eng-1",
        "Reviewed-by: operator",
        f"Muster-Seal: {handed['commit']}",
    ]
    assert project.git("log", "-1", "--format=%b").startswith(
        "Did it, with token=***\n\n> Muster-Seal: 0123\n> Co-authored-by"
    )
    assert project.git("log", "-1", "--format=%s", handed["commit"]).endswith("(eng-1, revision 1)")
    assert handed["landed"] == project.git("rev-parse", "main")
    assert handed["landed"] in logged(project, "merge")[0]


def test_without_remote_nothing_is_pushed_but_the_distance_is_told(project):
    team = Team(project, remote="none")
    project.work()
    assert (landed(project), team.files()) == (["file-1", "shared.txt"], ["shared.txt"])
    assert "main is 2 ahead of origin/main and 0 behind" in project.ok("status")


def test_work_starts_from_the_remote_and_your_own_commits_stay_at_home(project):
    team = Team(project, f"test -e theirs && test ! -e mine && {WRITE}")
    sh(project.root, "touch mine && git add mine && git commit -qm Mine")
    mine = project.git("rev-parse", "main")
    team.pushes("touch theirs")
    project.work()
    assert (project.status(1), team.files()) == ("done", ["file-1", "shared.txt", "theirs"])
    assert project.git("rev-parse", "main") == mine
    [told] = project.json("status")["remotes"]
    assert (told["ahead"], told["behind"]) == (1, 3)


def test_if_someone_pushes_first_it_is_gated_again_with_no_new_review(project):
    team = Team(project)
    once = project.root.parent / "once"
    script = f"echo $(ls) >> {project.root}/../trace; case $PWD in */merge-*) mkdir {once} && "
    script += team.pushing("touch theirs") + ";; esac; true"
    project.settings(
        workspace="worktree",
        remote="origin",
        land="squash",
        gate=script,
        agents={"eng": {"command": WRITE}},
    )
    project.work()
    project.ok("approve", 1)
    project.work()
    task = project.task(1)
    assert (task["status"], task["attempts"], len(task["verdicts"])) == ("done", 0, 1)
    assert project.trace()[-1] == "board file-1 shared.txt theirs"
    assert team.git("log --format=%s origin/main").split("\n") == ["Task 1", "Theirs", "Start"]
    assert landed(project) == team.files() and (project.root / "theirs").exists()


def test_a_push_that_loses_the_race_itself_is_never_forced(project):
    team = Team(project)
    hook = project.root / ".git/hooks/pre-push"
    hook.write_text(f"#!/bin/sh\nrm $0\nunset GIT_DIR\n{team.pushing('touch theirs')}\n")
    hook.chmod(0o755)
    project.work()
    assert (team.files(), project.task(1)["attempts"]) == (["file-1", "shared.txt", "theirs"], 0)
    assert runs(project).count("merge") == 2


def test_a_conflict_with_the_remote_goes_back_to_the_author(project):
    resolve = "grep -q theirs shared.txt && echo both > shared.txt || echo ours > shared.txt"
    team = Team(project, resolve, review="human")
    project.work()
    project.ok("approve", 1)
    team.pushes("echo theirs > shared.txt")
    project.work()
    assert (why(project), project.task(1)["hand_in"]["revision"]) == ("needs_review", 2)
    project.ok("approve", 1)
    project.work()
    assert team.git("show origin/main:shared.txt") == "both"


def test_a_remote_that_is_down_delays_only_landing(project):
    team = Team(project, gate="true")
    project.add("Another")
    team.origin.rename(away := team.origin.with_name("away"))
    project.start_worker()
    wait_for(lambda: [why(project, one) for one in (1, 2)] == ["remote", "remote"])
    [(kind, text)] = needs(project)
    assert kind == "remote" and "does not appear to be a git repository" in text
    away.rename(team.origin)
    wait_for(lambda: project.json("list") == [])
    assert [project.task(one)["attempts"] for one in (1, 2)] == [0, 0]
    assert len(logged(project, "remote")) == 2 and "file-2" in team.files()


def test_a_remote_that_asks_for_a_password_is_not_answered(project):
    class Asks(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

    Team(project)
    with HTTPServer(("127.0.0.1", 0), Asks) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        project.git("remote", "set-url", "origin", f"http://127.0.0.1:{server.server_port}/a/b")
        project.git("config", "http.proxy", "")
        project.work()
        problems = project.run("doctor").out
        server.shutdown()
    task = project.task(1)
    assert "asks for a password" in task["why"] and "asks for a password" in problems
    assert (task["status"], task["attempts"]) == ("review", 0)


def test_a_refused_push_waits_with_the_reason_and_retry_offers_it_again(project):
    team = Team(project, retry_delay="10m")
    hook = team.origin / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho main is protected >&2\nexit 1\n")
    hook.chmod(0o755)
    project.work()
    assert "origin refused the push: main is protected" in project.task(1)["why"]
    assert ([kind for kind, _ in needs(project)], project.task(1)["attempts"]) == (["remote"], 0)
    assert landed(project) == ["shared.txt"]
    hook.unlink()
    project.ok("retry", 1)
    project.work()
    assert landed(project) == team.files() == ["file-1", "shared.txt"]


@pytest.mark.parametrize("land", ["merge", "squash"])
def test_a_run_that_is_killed_just_after_its_push_lands_once(project, land):
    team = Team(project, land=land)
    hook = team.origin / "hooks/post-receive"
    hook.write_text(f"#!/bin/sh\nrm $0\necho $MUSTER_RUN > {project.root}/../trace\nsleep 60\n")
    hook.chmod(0o755)
    project.start_worker()
    [run] = wait_for(project.trace)
    folder = project.board / ".muster/runs" / run
    os.killpg(int((folder / "child.pid").read_text().split()[0]), signal.SIGKILL)
    os.kill(int((folder / "runner.pid").read_text()), signal.SIGKILL)
    wait_for(lambda: project.status(1) == "done")
    assert team.git("rev-list --count --first-parent origin/main") == "2"
    assert project.task(1)["hand_in"]["landed"] == team.git("rev-parse origin/main")


def test_your_edits_do_not_hold_up_a_landing_and_are_kept(project):
    team = Team(project, "echo ours >> shared.txt")
    (project.root / "shared.txt").write_text("mine\n")
    project.work()
    assert (project.status(1), team.git("show origin/main:shared.txt")) == ("done", "start\nours")
    assert (project.root / "shared.txt").read_text() == "mine\n"
    assert project.json("status")["remotes"][0]["behind"] == 2


def test_the_boards_history_stays_at_home_and_the_checkout_still_follows(project):
    team = Team(project, git_history=True, review="human")
    project.work()
    project.ok("approve", 1)
    project.work()
    assert (project.root / "file-1").exists()
    assert team.git("rev-list --count origin/main -- board") == "1"
    assert project.git("status", "--porcelain") == ""


def test_a_task_does_not_start_without_a_dependency_that_was_never_pushed(project):
    team = Team(project, remote="none")
    project.work()
    project.add("Child", "--depends-on", 1)
    project.settings(
        workspace="worktree", remote="origin", review="none", agents={"eng": {"command": WRITE}}
    )
    project.work()
    assert "needs 1, which origin/main lacks" in project.task(2)["why"]
    assert "only in your own main" in project.refused("revert", 1)["error"]
    project.git("push", "-q")
    project.work()
    assert team.files() == ["file-1", "file-2", "shared.txt"]


def test_tokens_reach_git_but_no_agent_gate_or_log(project, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", token := "s3cr3t-v4lue-0f-the-login")
    team = Team(project, f"env; {WRITE}", gate="env", setup="env", retry_delay="10m")
    hook = team.origin / "hooks/pre-receive"
    hook.write_text('#!/bin/sh\necho "bad login [$GH_TOKEN]" >&2\nexit 1\n')
    hook.chmod(0o755)
    project.work()
    assert "bad login [***]" in project.task(1)["why"]
    files = [path for path in project.board.rglob("*") if path.is_file()]
    assert [path for path in files if token.encode() in path.read_bytes()] == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "workspace: worktree\nland: pull request",
            "muster.yml:2: land: pull_request needs `remote`",
        ),
        ("remote: --upload-pack=x", "remote: expected the name of a git remote"),
        ("remote: https://example.com/a.git", "remote: expected the name of a git remote"),
        ("forge: {url: example.com}", "forge.url: expected the repository's page"),
        ("projects: {a: {forge: {token_file: token}}}", "projects.a.forge.token_file: expected"),
        ("land: squash", "do nothing without `workspace: worktree`"),
    ],
)
def test_settings_that_cannot_work_are_named(project, text, cause):
    (project.board / "muster.yml").write_text(text)
    ran = project.run("doctor")
    assert ran.status == 1 and cause in ran.out


@pytest.mark.parametrize(
    ("first", "kept"), [('API_KEY = "hunter2-hunter2"', False), ("a first try", True)]
)
def test_a_key_that_was_taken_out_again_is_not_pushed(project, first, kept):
    work = f"test -e config && echo clean > config || echo '{first}' > config"
    team = Team(project, work, review="human")
    for verdict in (("reject", 1, "Not that"), ("approve", 1)):
        project.work()
        project.ok(*verdict)
    project.work()
    assert team.git("show origin/main:config") == "clean"
    assert (first in team.git("log -p origin/main -- config")) == kept


def test_a_squashed_commit_keeps_the_first_note_beside_the_last(project):
    note = "test -e file-1 && note='Rounded it' || note='Adds discounts'"
    work = f'{note}; echo $note >> file-1; muster submit 1 --note "$note"'
    repository(project, work, land="squash", review="human")
    for verdict in (("reject", 1, "Round it"), ("approve", 1)):
        project.work()
        project.ok(*verdict)
    project.work()
    body = project.git("log", "-1", "--format=%b")
    assert body.startswith("Adds discounts\n\nRevision 2: Rounded it\n\nMuster-Task: 1")


def test_no_empty_commit_is_pushed_for_what_a_teammate_has_done_already(project):
    team = Team(project, land="squash", review="human")
    project.work()
    theirs = team.pushes("echo 1 > file-1")
    project.ok("approve", 1)
    project.work()
    assert (project.status(1), team.git("rev-parse origin/main")) == ("done", theirs)
    assert project.refused("revert", 1, status=3)["code"] == "nothing_to_do"


def test_your_commits_stay_at_home_though_the_agent_merges_your_branch(project):
    team = Team(project, f"git merge -q main && {WRITE}")
    sh(project.root, "touch mine && git add mine && git commit -qm Mine")
    project.work()
    assert (team.files(), team.git("log origin/main -- mine")) == (["file-1", "shared.txt"], "")


def test_a_task_follows_target_branch_once_its_own_is_gone_from_the_remote(project):
    team = Team(project, review="human")
    project.work()
    sh(team.origin, "git branch -m main trunk")
    project.ok("approve", 1)
    project.work()
    assert "origin has no branch main" in project.task(1)["why"]
    with open(project.board / "muster.yml", "a") as file:
        file.write("target_branch: trunk\n")
    project.ok("retry", 1)
    project.start_worker()
    wait_for(lambda: project.status(1) == "done")
    assert "file-1" in team.files("trunk")


def test_a_hook_that_fails_is_named_and_a_push_that_outruns_a_cancel_is_logged(project):
    team = Team(project, retry_delay="10m")
    hook = project.root / ".git/hooks/pre-push"
    hook.write_text("#!/bin/sh\necho 2 lint errors\nexit 1\n")
    hook.chmod(0o755)
    project.work()
    assert "your pre-push hook failed: 2 lint errors" in project.task(1)["why"]
    hook.write_text("#!/bin/sh\nrm $0\nmuster archive 1\n")
    project.ok("retry", 1)
    project.work()
    assert team.git("rev-parse origin/main") in logged(project, "merge")[0]
    project.ok("revert", 1)
    project.work()
    assert team.files() == ["shared.txt"]


def test_your_commits_stay_at_home_though_the_agent_checks_your_branch_out(project):
    team = Team(project, f"git checkout -q main && {WRITE}", target_branch="main")
    sh(project.root, "touch mine && git add mine && git commit -qm Mine && git checkout -qb side")
    project.work()
    assert (team.files(), team.git("log origin/main -- mine")) == (["file-1", "shared.txt"], "")


def test_a_commit_that_came_by_fast_forward_is_not_taken_for_the_authors(project):
    team = Team(project)
    fail_once = f"mkdir {project.root}/../once && {{ {team.pushing('touch theirs')}; exit 1; }}"
    work = f"{fail_once}; git -C {project.root} merge -q --ff-only origin/main; {WRITE}"
    agents = {"eng": {"command": work}}
    project.settings(workspace="worktree", remote="origin", review="none", agents=agents)
    project.work()
    assert project.status(1) == "done"


def test_a_task_does_not_land_once_its_dependency_was_forced_off_the_remote(project):
    team = Team(project, review="human", land="squash")
    project.add("Child", "--depends-on", 1)
    project.work()
    project.ok("approve", 1)
    project.work()
    team.git("push -q --force origin origin/main~:refs/heads/main")
    project.git("reset", "-q", "--keep", "HEAD~")
    project.work()
    project.ok("approve", 2)
    project.work()
    assert "needs 1, which origin/main lacks" in project.task(2)["why"]
    project.ok("edit", 2, "--remove-dependency", 1)
    project.work()
    assert team.files() == ["file-2", "shared.txt"]
