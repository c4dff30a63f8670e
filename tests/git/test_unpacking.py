import pytest

from muster.git.unpacking import Difference, change_files, differences
from muster.git.workspace import Workspace
from muster.git.worktree import Worktree
from muster.model.errors import MusterError
from repositories import sh


def test_files_that_cannot_all_be_written_are_left_as_they_were(project):
    top = str(project.root)
    sh(top, "echo old > changed; echo old > deleted")
    project.git_init()
    sh(top, "echo new > changed; echo new > added; rm deleted; git add -A; git commit -qm New")
    changes = differences(top, "HEAD~", "HEAD")
    sh(top, "git reset -q --hard HEAD~")
    tree = Worktree(Workspace(top, "main", "main", top, "", ".", (), "1", ""))
    with pytest.raises(MusterError):
        change_files(tree, [*changes, Difference("unreadable", None, f"100644 {'1' * 40}")])
    assert sh(top, "git status --short") == ""
