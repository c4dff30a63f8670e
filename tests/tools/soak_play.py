"""Playing Muster's part for the git soak's real agents, which write the journal."""

import subprocess
import sys

from soak import agent
from soak.git_ import checks, project, tokens
from soak.git_.checkout import Checkout
from soak.git_.repository import Repository
from soak.site import Site
from support import run_mark


class Play:
    """One task's way through a real repository, with no Muster."""

    build = staticmethod(project.build)
    agents = "soak.git_.agent"

    def __init__(self, folder, misdeed):
        self.site = Site(folder, seed=1)
        self.build(self.site, {"1": misdeed})
        (self.site.folder / agent.CALM).touch()
        self.main = Checkout(self.site, patience=0)
        self.worktree = self.site.folder / "worktree"
        self.seal = self.site.board / ".muster/seals/1"
        self.main("worktree", "add", "-b", "task", str(self.worktree))
        self.git = Repository(self.worktree)

    def launch(self, role, prompt="", cwd=None, stderr=None, **env):
        env = self.site.environment | {"MUSTER_TASK": "1", "MUSTER_RUN": run_mark()} | env
        return subprocess.run(
            [sys.executable, "-S", "-m", self.agents, role, "1"],
            input=prompt,
            text=True,
            env=env,
            cwd=cwd or self.worktree,
            stderr=stderr,
            timeout=60,
        ).returncode

    def work(self):
        assert self.launch("work", self.site.task("1").text) == 0

    def commit(self, *paths):
        self.git("add", "--", *(paths or ["output-1.txt"]))
        self.git("commit", "-qm", "Work")

    def review(self, also=""):
        self.launch("review", f"{self.git('diff', 'main...HEAD')}\n{also}")

    def merge(self):
        self.main("merge", "--no-ff", "--no-edit", "task")

    def ship(self):
        commit = self.git("rev-parse", "HEAD")
        self.launch("on_approved", MUSTER_COMMIT=commit, MUSTER_ARTIFACTS=str(self.seal))

    def finish(self):
        file = self.site.task("1")
        file.path.unlink()
        done = file.text.replace("status: todo", "status: done")
        (self.site.board / "completed" / file.path.name).write_text(done)

    def hand_in(self):
        """Work, secrets that stay behind and an artifact that is copied."""
        self.work()
        self.commit()
        artifact = tokens.append(str(self.seal / "report.txt"), tokens.new(tokens.ARTIFACT, "1"))
        self.site.record("offer", "1", detail=artifact)
        self.evidence = f"Left out: .env, id_ed25519\n{artifact}"

    def failing(self):
        evidence = checks.Evidence(self.site)
        return {check for check in checks.CHECKS.values() if list(check(evidence))}
