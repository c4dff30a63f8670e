import pytest

from support import Project, save


@pytest.fixture
def make_board(tmp_path):
    """A project whose board, in the given folder, holds the given files."""
    made = []

    def make(folder, files):
        project = Project(tmp_path / "project", folder)
        project.board.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            path = project.board / name
            path.parent.mkdir(parents=True, exist_ok=True)
            save(path, text)
        made.append(project)
        return project

    yield make
    for project in made:
        project.close()
