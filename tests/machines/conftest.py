import pytest

from nodes import Node


@pytest.fixture
def node(tmp_path, project):
    made = Node(tmp_path / "box")
    yield made
    project.close()  # or its worker would attach again
    made.kill()
