import re


def listed(page, heading):
    section = page.read_text().split(f"## {heading}")[1].split("\n## ")[0]
    return re.findall(r"(?m)^(?:-|\d+\.) #(\d+)", section)


def test_pages_follow_every_command(project):
    project.settings(agents={"rex": {}, "aria": {"tags": ["copy"]}})
    project.add("Low", "--priority", "low")
    project.add("Hers", "--assignee", "aria")
    project.add("High", "--priority", "high")
    project.add("Later", "--assignee", "aria", "--depends-on", "1")
    assert listed(project.board / "queues/rex.md", "Up next") == ["3", "1"]
    project.ok("edit", 1, "--priority", "critical")
    assert listed(project.board / "queues/rex.md", "Up next") == ["1", "3"]
    project.ok("next", "--as", "aria")
    project.ok("block", 3, "legal")
    assert listed(project.board / "queues/aria.md", "Working on") == ["2"]
    assert listed(project.board / "BOARD.md", "Blocked") == ["3", "4"]
    assert "| aria | 0 | 1 | 1 | 0 |" in (project.board / "STATS.md").read_text()


def test_a_page_is_rewritten_only_when_it_changes(project):
    project.add()
    before = (project.board / "BOARD.md").stat()
    project.ok("note", 1, "nothing that shows")
    assert (project.board / "BOARD.md").stat().st_ino == before.st_ino


def test_a_users_own_page_is_kept(project):
    (project.board / "BOARD.md").write_text("# Mine\n")
    project.add()
    assert (project.board / "BOARD.md").read_text() == "# Mine\n"
    assert listed(project.board / ".muster/BOARD.md", "Todo") == ["1"]


def test_text_cannot_shape_a_page_or_a_path(project):
    project.write(1, 'title: "x\\n## Done\\n<img> [a](b)"\nassignee: "../../a|b"')
    project.add()
    board = (project.board / "BOARD.md").read_text()
    assert "- #1 x ## Done \\<img\\> \\[a\\](b) (" in board
    assert "| ../../a\\|b |" in (project.board / "STATS.md").read_text()
    assert not list(project.root.parent.rglob("a|b*"))
