"""A file past a limit, or no file at all, is refused alone. Text never steers anything."""

import os
import re
import sys

import pytest

from muster.store import task_files

ALIASES = "a: &a [x]\n" + "".join(f"k{n}: [*a, *a]\n" for n in range(60))
REFUSED = {
    "size": (b"---\n---\n" + b"x" * 2**20, "limit of 1 MiB"),
    "header": (b"---\na: " + b"x" * 2**16 + b"\n---\n", "limit of 64 KiB"),
    "nesting": (b"---\na: " + b"[" * 9000 + b"]" * 9000 + b"\n---\n", "limit of 20 levels"),
    "aliases": (f"---\n{ALIASES}---\n".encode(), "limit of 100"),
    "latin-1": (b"---\ntitle: caf\xe9\n---\n", ":2: the file is not UTF-8"),
    "utf-16": ("---\nstatus: done\n---\n".encode("utf-16"), "not UTF-8"),
    "utf-16 unmarked": ("---\nstatus: done\n---\n".encode("utf-16-le"), "not UTF-8"),
    "path as id": (b"---\nid: ../../x\n---\n", ":2: an id is"),
    "option as id": (b"---\nid: --force\n---\n", ":2: an id is"),
}


@pytest.fixture
def board(project, monkeypatch):
    monkeypatch.setattr(task_files, "SETTLING", 0)
    project.write(1)
    project.write(3, "depends_on: [2]")
    return project


def assert_only_two_is_broken(board, cause):
    listed = {one["id"]: one for one in board.json("list")}
    assert [listed[key]["ready"] for key in "123"] == [True, False, False]
    assert cause in listed["2"]["problems"][0]
    assert board.add() == "4"


@pytest.mark.parametrize(("data", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_refused_file_keeps_its_id_and_its_bytes(board, data, cause):
    path = board.board / "active/002-it.md"
    path.write_bytes(data)
    assert_only_two_is_broken(board, cause)
    board.refused("edit", 2, "--priority", "low")
    assert path.read_bytes() == data


def test_a_large_real_file_is_read(board):
    board.write(2, body="A line of notes.\n" * 20_000)
    assert board.task(2)["ready"]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "not a regular file"),
        (lambda path: os.symlink(path, path), "symbolic links"),
        (lambda path: os.symlink("gone", path), "No such file"),
    ],
    ids=["fifo", "loop", "dangling"],
)
def test_what_is_no_file_hangs_nothing(board, make, cause):
    make(board.board / "active/002-it.md")
    os.symlink("..", board.board / "active/up")
    assert_only_two_is_broken(board, cause)


@pytest.mark.skipif(sys.platform == "darwin", reason="its file systems refuse such names")
def test_a_name_that_is_not_utf8(board):
    (board.board / os.fsdecode(b"active/002-caf\xe9.md")).write_text("# Menu\n")
    assert_only_two_is_broken(board, "name is not UTF-8")


def test_an_unreadable_file_or_folder(board):
    path = board.write(2)
    path.chmod(0)
    if os.access(path, os.R_OK):
        pytest.skip("root reads everything")
    assert_only_two_is_broken(board, "Permission denied")
    (board.board / "active/epic").mkdir(0)
    assert "active/epic:1: cannot be read" in board.task("epic")["problems"][0]
    (board.board / "active/epic").rmdir()


TITLES = ["../../../x", "/etc/x", "-rf", "a\n## B\n| c |", "\x1b]0;x\x07<b>[x](y)", "𠀀" * 300, "…"]
CONFIGS = {
    "board": {"muster.yml": ""},
    "kanban": {"config.yml": "statuses: [todo, done]\nnext_id: 1\n"},
    "backlog": {"config.yml": "project_name: x\n"},
}


@pytest.mark.parametrize("folder", CONFIGS)
def test_a_title_steers_no_path_page_or_terminal(make_board, folder):
    board = make_board(folder, CONFIGS[folder])
    for title in TITLES:
        path = board.path(board.json("add", "--", title)["id"])
        assert path.parent.parent == board.board and re.fullmatch(r"\w[\w -]*\.md", path.name)
    page = next(board.board.rglob("BOARD.md")).read_text()
    assert len(re.findall("(?m)^- #", page)) == len(TITLES)
    assert not re.search(r"(?m)^## B$|(?<!\\)[|\[]|<b>", page)
    assert "\x1b" not in page + board.ok("list")


def test_an_id_steers_no_branch(project):
    project.write("x", "title: Odd").write_text("---\nid: a..b.lock\nstatus: todo\n---\n")
    project.settings(agents={"rex": {"command": "echo 1 > made"}}, workspace="worktree")
    project.git_init()
    project.work()
    assert project.status("a..b.lock") == "review"
    assert project.git("branch", "--format=%(refname:short)").split() == [
        "main",
        "muster/a%2e%2eb%2elock",
    ]
