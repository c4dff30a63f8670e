"""One git soak from start to verdict."""

import threading
from collections.abc import Callable
from functools import partial

from soak.git_ import checks, project
from soak.git_.ambush import ambush
from soak.git_.operator import GitOperator
from soak.git_.repository import GitFailed
from soak.site import Site
from soak.storm import Storm, Stuck, report


class GitStorm(Storm):
    operator_type = GitOperator

    def __init__(self, site: Site, dealt: dict[str, str], patience: float) -> None:
        super().__init__(site, list(dealt), patience)
        self.dealt = dealt
        self.git_operator = self.operator_type(site, dealt, patience)
        self.killer.longest_pause = 4  # a run with git takes about twice as long

    def run(self) -> None:
        try:
            super().run()
        except GitFailed as error:
            raise Stuck(f"the operator cannot go on: {error}") from None

    def planned(self) -> set[str]:
        return {*self.dealt.values(), *(deed.__name__ for deed in self.git_operator.deeds)}

    def _faults(self) -> list[Callable[[threading.Event], None]]:
        return [self.git_operator.steer, self.killer.rage]

    def _bystanders(self) -> list[Callable[[], None]]:
        """Nobody watches for torn files here, since git itself writes them in place."""
        return [partial(ambush, self.site, self.over)]

    def _goal(self) -> set[str]:
        return set(self.dealt)

    def _keep_going(self) -> None:
        self.killer.revive_worker()
        self.git_operator.tender.killing = None
        self.git_operator.look_after()


def git_soak(site: Site, tasks: int, *, patience: float) -> bool:
    dealt = project.deal(site, tasks)
    project.build(site, dealt)
    storm = GitStorm(site, dealt, patience)
    stuck = storm.weather()
    evidence = checks.Evidence(site)
    verdict = {
        "it never got stuck": stuck,
        "every misdeed and deed happened": checks.never_happened(evidence, storm.planned()),
    }
    return report(storm, evidence, verdict | checks.judge(evidence))
