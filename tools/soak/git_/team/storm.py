"""One team soak from start to verdict."""

from collections.abc import Callable

from soak.git_.checks import never_happened
from soak.git_.project import deal
from soak.git_.storm import GitStorm
from soak.git_.team import checks, project
from soak.git_.team.operator import TeamOperator
from soak.git_.team.teammate import Teammate
from soak.site import Site
from soak.storm import report


class TeamStorm(GitStorm):
    operator_type = TeamOperator

    def _bystanders(self) -> list[Callable[[], None]]:
        return [*super()._bystanders(), Teammate(self.site, self.over).work]


def team_soak(site: Site, tasks: int, *, patience: float) -> bool:
    dealt = deal(site, tasks)
    project.build(site, dealt)
    storm = TeamStorm(site, dealt, patience)
    stuck = storm.weather()
    evidence = checks.Evidence(site)
    missing = never_happened(evidence, storm.planned()) + checks.never_happened(evidence)
    verdict = {"it never got stuck": stuck, "every misdeed and deed happened": missing}
    return report(storm, evidence, verdict | checks.judge(evidence))
