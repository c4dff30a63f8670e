"""A project in git whose tasks get worktrees."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Test"), ("EMAIL", "test@example.com"))
}
WRITE = 'echo "$MUSTER_TASK" > "file-$MUSTER_TASK"'


def repository(project, command, count=1, **settings):
    (project.root / "shared.txt").write_text("start\n")
    agents = {"eng": {"command": command, "count": count}}
    project.settings(agents=agents, workspace="worktree", **{"review": "none", **settings})
    project.write(1)
    project.git_init()


def worktrees(project):
    return project.git("worktree", "list").splitlines()[1:]


def sh(folder, script):
    """As someone would type it there. Only the last command has to succeed."""
    done = subprocess.run(
        ["sh", "-c", script], cwd=folder, capture_output=True, env=os.environ | AUTHOR
    )
    assert done.returncode == 0, done.stderr
    return os.fsdecode(done.stdout).strip()


def pull(project, script, *options, task=1):
    """A pulling agent does the task with this script, and hands it in. Returns its workdir."""
    claimed = project.json("next", "--as", "aria")
    assert claimed["id"] == str(task)
    sh(claimed["workdir"], script)
    project.ok("submit", task, "--as", "aria", *options)
    return Path(claimed["workdir"])


def for_pulling(project, **settings):
    """A repository with task 1, whose settings are accepted and launch no agent."""
    (project.root / "shared.txt").write_text("start\n")
    project.settings(**{"workspace": "worktree", **settings})
    project.add("Task 1")
    project.git_init()
    project.ok("worker", "reload")


def landed(project, branch="main"):
    """The project's files on a branch, without the board's."""
    names = sh(project.root, f"git ls-tree -rz --name-only {branch}").split("\0")
    return sorted(name for name in names if name and not name.startswith("board/"))


def why(project, task=1):
    return project.json("why", task)["code"]


@contextmanager
def committing(folder, *options):
    """The operator's `git commit` has its editor open meanwhile, and succeeds afterwards."""
    editor = "core.editor=echo open; read line; echo Mine >"
    identity = ["-c", "user.name=Me", "-c", "user.email=me@example.com"]
    command = ["git", *identity, "-c", editor, "commit", "--quiet", *options]
    env = {name: value for name, value in os.environ.items() if name != "GIT_EDITOR"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, env=env, **pipes) as git:
        assert git.stdout.readline() == b"open\n"
        yield
    assert git.returncode == 0
