"""Each of the team soak's checks passes on a good history and fails for its own fault."""

import itertools

import pytest

from soak.git_ import checks as git_checks
from soak.git_ import tokens
from soak.git_.repository import origin
from soak.git_.team import checks, project
from soak.git_.team.agent import failing_test
from soak.git_.team.clone import Clone
from tools.soak_play import Play


class TeamPlay(Play):
    build = staticmethod(project.build)
    agents = "soak.git_.team.agent"

    def __init__(self, folder):
        super().__init__(folder, "secrets")
        self.teammate, self.origin = Clone(self.site), origin(self.site.folder)
        self._numbers = itertools.count()

    def run_of(self, kind):
        return f"when-1-{kind}-{next(self._numbers)}"

    def begin(self, role, kind=None):
        run = self.run_of(kind or role)
        self.site.record("start", "1", run, role)
        return run

    def try_alone(self):
        """The gate on origin's tip. Returns the run and its exit status."""
        run = self.run_of("baseline")
        scratch = self.site.folder / run
        self.origin("worktree", "add", "--detach", str(scratch), "main")
        return run, self.launch("gate", cwd=scratch, MUSTER_RUN=run)

    def meet_red(self):
        self.site.record("broken", "1", self.begin("gate", "merge"))

    def meet_an_outage(self):
        self.site.record("away")
        self.site.record("back")

    def approve(self):
        self.hand_in()
        self.begin("gate")
        self.review(self.evidence)

    def merge(self):
        self.main("pull", "-q", "--no-rebase", "--ff", "--no-edit")
        super().merge()
        self.push()

    def push(self, *options):
        self.main("push", "-q", "--no-verify", *options, "origin", "main")

    def land(self):
        for step in (self.merge, self.ship, self.finish):
            step()

    def failing(self):
        evidence = checks.Evidence(self.site)
        return {check for check in checks.CHECKS.values() if list(check(evidence))}


@pytest.fixture
def play(tmp_path):
    return TeamPlay(tmp_path)


def main_is_forced_back_and_restored(play):
    play.approve()
    play.land()
    play.main("push", "-q", "--no-verify", "--force", "origin", "main^:main")
    play.push()


def the_teammates_commit_is_overwritten(play):
    play.teammate.push_token()
    play.push("--force")


def a_landing_undoes_the_teammates_work(play):
    play.teammate.push_token()
    play.main("pull", "-q")
    play.main("revert", "--no-edit", "HEAD")
    play.push()


def the_operators_commit_is_pushed(play):
    play.main.commit_own()
    play.push()


def the_operators_commit_hides_in_a_merged_branch(play):
    _, path = play.main.commit_own()
    play.git("merge", "main")
    play.git("rm", path)
    play.git("commit", "-qm", "Work")
    play.main("reset", "--keep", "HEAD^")
    play.merge()


def a_commit_of_the_board_is_pushed(play):
    (play.site.board / "active/notes.txt").write_text("A note\n")
    play.main("add", "board")
    play.main("commit", "-qm", "The board")
    play.push()


def work_lands_on_red(play):
    play.approve()
    play.teammate.break_main()
    play.land()
    play.teammate.mend_main()


def red_sends_it_back(play):
    play.approve()
    play.meet_red()
    play.begin("work")


def red_sends_it_back_and_that_run_was_killed(play):
    red_sends_it_back(play)
    play.site.record("killed", "1", checks.Evidence(play.site).of("broken")[0].run)


def red_costs_its_approval(play):
    play.approve()
    play.meet_red()
    play.begin("review")


def an_outage_sends_it_back(play):
    play.approve()
    play.meet_an_outage()
    play.begin("work")


def an_outage_costs_its_approval(play):
    play.approve()
    play.meet_an_outage()
    play.begin("review")


def red_uses_up_its_attempts(play):
    hold = f"gave up after 5 attempts: {failing_test(tokens.new(tokens.TEAM))}"
    play.site.record("answering", "1", detail=hold)


def its_author_is_given_the_red_output(play):
    play.teammate.break_main()
    said = play.site.folder / "said"
    with said.open("w") as file:
        play.launch("gate", cwd=play.teammate.path, stderr=file, MUSTER_RUN=play.run_of("merge"))
    play.launch("work", f"{play.site.task('1').text}\n{said.read_text()}")


def a_commit_is_tried_twice(play):
    play.try_alone()
    play.try_alone()


PLANTED = {
    checks.rewritten: [main_is_forced_back_and_restored],
    checks.teammates_work_lost: [
        the_teammates_commit_is_overwritten,
        a_landing_undoes_the_teammates_work,
    ],
    checks.unpushed_but_there: [
        the_operators_commit_is_pushed,
        the_operators_commit_hides_in_a_merged_branch,
        a_commit_of_the_board_is_pushed,
    ],
    checks.landed_on_red: [work_lands_on_red],
    checks.blamed_for_others: [
        red_sends_it_back,
        red_sends_it_back_and_that_run_was_killed,
        red_costs_its_approval,
        an_outage_sends_it_back,
        an_outage_costs_its_approval,
        red_uses_up_its_attempts,
        its_author_is_given_the_red_output,
    ],
    checks.tried_twice: [a_commit_is_tried_twice],
}


def test_a_good_history_passes(play):
    play.approve()
    play.teammate.push_token()
    play.teammate.break_main()
    play.meet_red()
    play.try_alone()
    play.teammate.mend_main()
    play.try_alone()
    play.meet_an_outage()
    play.land()
    play.main.commit_own()
    assert not any(checks.judge(checks.Evidence(play.site)).values())


@pytest.mark.parametrize(
    ("check", "plant"),
    [(check, plant) for check in checks.CHECKS.values() for plant in PLANTED[check]],
)
def test_a_planted_fault_fails_its_check(play, check, plant):
    plant(play)
    also = {checks.rewritten} if plant is the_teammates_commit_is_overwritten else set()
    assert play.failing() == {check} | also


def test_work_that_is_only_on_the_operators_branch_has_not_landed(play):
    play.approve()
    play.push = lambda: None
    play.land()
    assert list(git_checks.reviewed_but_missing(checks.Evidence(play.site)))


@pytest.mark.parametrize("sort", [tokens.WORK, tokens.OWN, tokens.TEAM])
def test_only_what_the_teammate_pushed_needs_no_review(play, sort):
    token = tokens.append(str(play.worktree / "more.txt"), tokens.new(sort, "1"))
    if sort == tokens.OWN:
        play.site.record("committed", detail=token)
    play.commit("more.txt")
    play.merge()
    assert list(git_checks.unreviewed(checks.Evidence(play.site)))


@pytest.mark.parametrize("reason", ["red", "reject", "killed", "rival"])
def test_work_may_go_back_for_another_reason(play, reason):
    play.approve()
    play.meet_red()
    play.site.record(reason, "1", play.run_of("merge"))
    play.begin("work")
    assert not play.failing()


def test_a_killed_trial_may_be_repeated(play):
    run, _ = play.try_alone()
    play.site.record("killed", "1", run)
    play.try_alone()
    assert not play.failing()


def test_the_target_alone_fails_only_while_it_is_broken(play):
    gate_runs = 0
    while not checks.Evidence(play.site).of("red"):  # the dice go by the number of the run
        play.launch("gate", MUSTER_RUN=play.run_of("gate"))
        gate_runs += 1
    (play.site.folder / "locks/1").write_text("." * (gate_runs - 1))
    assert play.try_alone()[1] == 0
    play.teammate.break_main()
    assert play.try_alone()[1] == 1


HAPPENINGS = {
    "a red main": ("teammate", "-", "-", "broke_main"),
    "a mend": ("teammate", "-", "-", "mended_main"),
    "an outage": ("teammate", "-", "-", "took_origin_away"),
    "a race lost at the gate": ("outrun", "1", "-", "gate"),
    "a race lost at the push": ("outrun", "1", "-", "push"),
    "a task that waited on red": ("waited", "1"),
}


def test_each_thing_that_never_happened_is_reported(play):
    play.meet_red()
    for done, event in enumerate(HAPPENINGS.values()):
        assert checks.never_happened(checks.Evidence(play.site)) == list(HAPPENINGS)[done:]
        play.site.record(*event)
    assert not checks.never_happened(checks.Evidence(play.site))
