import pytest

from e2e.agents.claude_cli import Claude
from e2e.agents.scenarios import Works

pytestmark = pytest.mark.e2e


class TestClaude(Works):
    cli = Claude()
