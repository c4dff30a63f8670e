"""From anywhere in a project, a board is found, and always by the same root."""

import pytest

from muster.model.errors import MusterError
from muster.store.discovery import find_board

TASK = "---\nstatus: todo\n---\n"
KANBAN = "statuses: [todo, done]\nnext_id: 2\n"
BACKLOG = 'project_name: "Shop"\n'
LAYOUTS = {
    "own": ("board", "Plain", {"board/active/1.md": TASK, "board/completed/2.md": TASK}),
    "flat": (".", "Plain", {"tasks/1.md": TASK}),
    "folders": (".", "Plain", {"tasks/active/1.md": TASK, "tasks/completed/2.md": TASK}),
    "epics": (".", "Plain", {"tasks/shed/active/1.md": TASK, "tasks/shed/tasks/2.md": TASK}),
    "kanban": ("kanban", "KanbanMd", {"kanban/config.yml": KANBAN, "kanban/tasks/1.md": TASK}),
    "kanban at the top": (".", "KanbanMd", {"config.yml": KANBAN, "tasks/1.md": TASK}),
    "kanban with settings": (
        "kanban", "KanbanMd", {"kanban/config.yml": KANBAN, "kanban/muster.yml": ""},
    ),
    "batty": (".batty/team_config/board", "Batty", {".batty/team_config/board/tasks/1.md": TASK}),
    "batty short": (
        ".batty/board", "Batty", {".batty/board/tasks/1.md": TASK, ".batty/board/archive/2.md": ""},
    ),
    "batty phase": (".batty/kanban/one", "Batty", {".batty/kanban/one/tasks/1.md": TASK}),
    "batty oldest": ("kanban/one", "Batty", {"kanban/one/tasks/1.md": TASK, ".batty/x": ""}),
    "backlog": (
        "backlog", "BacklogMd",
        {"backlog/config.yml": BACKLOG, "backlog/archive/tasks/task-1.md": TASK},
    ),
    "backlog hidden": (".backlog", "BacklogMd", {".backlog/config.yaml": BACKLOG}),
    "backlog configured": (
        "docs/plan", "BacklogMd",
        {
            "backlog.config.yml": BACKLOG + 'backlog_directory: "docs/plan"\n',
            "docs/plan/tasks/task-1.md": TASK,
        },
    ),
}  # fmt: skip


@pytest.mark.parametrize(("folder", "kind", "files"), LAYOUTS.values(), ids=LAYOUTS)
def test_every_folder_leads_to_one_root(make_board, monkeypatch, folder, kind, files):
    project = make_board(".", files | {"src/tasks/jobs.py": "", "src/config.yml": "port: 1\n"})
    project.git_init()
    project.board = project.root / folder
    for start in [project.root, *project.root.rglob("*")]:
        if start.is_dir() and ".git" not in start.parts:
            monkeypatch.chdir(start)
            assert find_board() == str(project.board.resolve()), start
    store = project.store()
    store.load()
    assert type(store.dialect).__name__ == kind


def test_a_project_inside_a_folder_named_tasks_is_its_own(make_board):
    root = make_board(".", {"tasks/shop/tasks/1.md": TASK}).root.resolve() / "tasks/shop"
    assert find_board(str(root)) == find_board(str(root / "tasks")) == str(root)


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({f".batty/kanban/{n}/tasks/1.md": TASK for n in "ab"}, "several boards"),
        ({"muster.yml": "", "kanban/config.yml": KANBAN}, "move it to .*/kanban"),
        ({"tasks/muster.yml": "", "tasks/1.md": TASK}, "move it to .*/project"),
        ({"tasks/jobs.py": ""}, "holds no board"),
    ],
)
def test_what_is_unclear_is_refused(make_board, files, advice):
    with pytest.raises(MusterError, match=advice):
        find_board(str(make_board(".", files).root))
