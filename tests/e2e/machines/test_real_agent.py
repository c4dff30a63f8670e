"""Claude Code on a node, against a scripted model at home."""

import shutil
import threading

import pytest

from e2e.agents.claude_cli import REPLY_COST, Claude
from e2e.agents.scripted import Model, Run, Say
from nodes import runs
from repositories import landed, repository, why
from support import wait_for

pytestmark = pytest.mark.e2e


def script(heard):
    if "Review task" in heard:
        task = 2 if "Review task 2" in heard else 1
        return heard.play(Run(f"muster approve {task}"), Say("Fine."))
    if "Task 2:" in heard:
        return heard.play(Run("cp first second"), Say("Copied."))
    again = [Run("touch reworked"), Say("Reworked.")] if "Once more" in heard else []
    steps = [Run("touch first"), Run("sh -c 'uname -n > where'"), Run("muster note 1 'From afar'")]
    return heard.play(*steps, *(again or [Say("Made it.")]))


@pytest.mark.parametrize("machine", [{"ssh": "n1"}, {"nomad": {}}], ids=["ssh", "nomad"])
def test_a_chain_with_a_request_rework_and_a_reviewer(home, fleet, machine):
    cli = Claude()
    assert cli.programs["claude"].exists(), "`make e2e` installs claude"
    with Model(cli, script, fleet.home_address) as model:
        threading.Thread(target=model.serve_forever, args=(0.02,), daemon=True).start()
        for node in fleet.nodes:
            shutil.rmtree(node.home / ".claude", ignore_errors=True)
            env = cli.home(node.home, model.url) | {"CLAUDE_CODE_TMPDIR": "/tmp"}
            (node.home / "bin").mkdir(exist_ok=True)
            (node.home / "bin/claude").unlink(missing_ok=True)
            (node.home / "bin/claude").symlink_to(cli.programs["claude"])
        agent = cli.agent | {"machine": "far", "env": env}
        repository(home, "true")
        home.write(2, "depends_on: [1]")
        home.settings(
            agents={"eng": agent, "monica": agent | {"role": "reviewer"}},
            machines={"far": machine},
            workspace="worktree",
            review=["monica", "human"],
            gate="test -e first",
        )
        home.start_worker()
        try:
            wait_for(lambda: why(home) == "asking", 90)
            home.ok("allow", 1)
            wait_for(lambda: why(home) == "needs_review", 90)
            home.ok("reject", 1, "Once more")
            for task in (1, 2):
                wait_for(lambda task=task: why(home, task) == "needs_review", 90)
                home.ok("approve", task)
            wait_for(lambda: home.status(2) == "done")
        finally:
            model.shutdown()

    # A new conversation would have made the note again.
    assert landed(home) == ["first", "reworked", "second", "shared.txt", "where"]
    assert (home.root / "where").read_text().strip() == machine.get("ssh", runs(home)[0]["node"])
    assert home.path(1).read_text().count("From afar") == 1
    cost = home.task(1)["cost"] + home.task(2)["cost"]
    assert cost == pytest.approx(len(model.heard) * REPLY_COST, abs=1e-4)
