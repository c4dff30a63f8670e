import pytest

from boards import LAUNCHED, NOW, REVIEWER, handed_in, record, running, state, task
from muster.model.record import GateResult, RunKind, Verdict
from muster.rules import stages

GREEN = {"commit": "abc", "gate": GateResult(ok=True, output="")}
RED = {"commit": "abc", "gate": GateResult(ok=False, output="")}
EVERY_STAGE = {"gate": "true", "review": ("qa", "human"), "on_approved": "true"}


def approvals(*seats, revision=1):
    return tuple(
        Verdict(by=seat, seat=seat, approved=True, revision=revision, at=NOW) for seat in seats
    )


def due(one, **settings):
    s = state(task(1, "review"), agents={"eng": LAUNCHED, "qa": REVIEWER}, **settings)
    found = stages.due(s.board, s.board.get("1"), one)
    return found and (found.stage.kind, found.seat)


@pytest.mark.parametrize(
    ("fields", "wanted"),
    [
        ({"branch": "b"}, ("gate", None)),
        ({"branch": "b", "hand_in": RED, "verdicts": approvals("qa", "human")}, ("gate", None)),
        ({"branch": "b", "hand_in": GREEN}, ("review", "qa")),
        ({"branch": "b", "hand_in": GREEN, "verdicts": approvals("qa")}, ("review", "human")),
        ({"branch": "b", "hand_in": GREEN, "verdicts": approvals("qa", "human")}, ("merge", None)),
        ({"hand_in": GREEN, "verdicts": approvals("qa", "human")}, ("on_approved", None)),
        ({"hand_in": GREEN | {"shipped": True}, "verdicts": approvals("qa", "human")}, None),
        ({"hand_in": GREEN, "verdicts": approvals("qa", "human", revision=0)}, ("review", "qa")),
    ],
)
def test_the_first_stage_that_is_not_passed_is_due(fields, wanted):
    assert due(handed_in(**fields), **EVERY_STAGE) == wanted


def test_with_nothing_set_only_a_branch_has_stages():
    assert due(handed_in(), review=()) is None
    assert due(handed_in(branch="b"), review=()) == ("gate", None)


def test_a_person_judges_what_nobody_else_may():
    assert due(handed_in(author="qa"), review=("qa",)) == ("review", "human")
    assert due(record(), review=()) == ("review", "human")  # moved to review by hand


def test_every_stage_has_a_row_and_only_on_approved_is_irrevocable():
    as_work = [kind for kind in RunKind if stages.stage_of(running(kind)).kind != kind]
    assert as_work == [RunKind.TAKE, RunKind.PULLED]
    fixed = [kind for kind in RunKind if not stages.can_be_called_off(running(kind))]
    assert fixed == [RunKind.ON_APPROVED]
