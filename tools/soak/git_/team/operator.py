"""The git soak's operator, who never pushes.

Every deed stays, since Muster still updates this checkout when it follows origin. Only the rival
commits are left to the teammate: one that is not pushed conflicts with nothing.
"""

import threading
from collections.abc import Callable

from soak.git_ import tokens
from soak.git_.operator import GitOperator
from soak.git_.project import keeps_history
from soak.git_.repository import TARGET


class TeamOperator(GitOperator):
    wishes = "leave_the_target *"

    def _do(self, deed: Callable[[], bool], calm: threading.Event) -> bool:
        done = super()._do(deed, calm)
        if self.dice.random() < 0.7:
            self._take_back_own_commits()
        return done

    def _take_back_own_commits(self) -> None:
        """Or the first of them would keep the branch from ever following origin again."""
        self.git.expect_clean()
        tip = self.git("rev-parse", TARGET)
        fork = self.git("merge-base", tip, f"origin/{TARGET}")
        own = [one for one in self.git.tokens_at(tip) if tokens.sort_of(one) == tokens.OWN]
        if tip == fork or (keeps_history(self.site) and not own):  # Muster follows past those
            return
        draft = self.site.folder / "taking-back-index"
        index = {"GIT_INDEX_FILE": str(draft)}
        with self.git.index_lock():  # in one step, as Muster may follow as soon as it can
            if not self.git.works("update-ref", "-m", "taken back", "HEAD", fork, tip):
                return
            self.site.record("dropped", detail=" ".join(own))
            self.git("read-tree", fork, **index)  # the board's files stay as they are
            self.git("clean", "-fdq", "own", **index)
            self.git.run("update-index", "-q", "--refresh", **index)
            draft.rename(self.git.git_dir / "index")
        self.site.count("operator: took back unpushed commits")
