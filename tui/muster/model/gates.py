"""What a board knows of a gate, apart from any one task."""

from msgspec import Struct


class Trial(Struct, frozen=True, omit_defaults=True, gc=False):
    """The gate, run on a commit of the target alone."""

    commit: str
    failure: str | None = None  # the failing test, or else the cause
    machine: str | None = None  # with its node, in a fleet; None at home
    node: str | None = None  # whose failure it was to explain


class GateNotes(Struct, frozen=True, omit_defaults=True):
    """A gate has these once it has passed."""

    trials: tuple[Trial, ...] = ()  # the latest few
    red: Trial | None = None  # the target's tip, while that fails
    red_since: float = 0

    def trial_of(self, commit: str, node: str | None) -> Trial | None:
        return next((one for one in self.trials if (one.commit, one.node) == (commit, node)), None)


class Doubt(Struct, frozen=True, omit_defaults=True, gc=False):
    """A failed gate that nobody is blamed for until the target has been tried alone."""

    gate: str  # by `rules.gates.key_of`
    commit: str  # of the target, which is to be tried
    output: str
    cause: str
    merged: bool = False  # it failed on the merged result
    in_setup: bool = False
    node: str | None = None  # of a fleet, which may itself be what is broken
    excused: bool = False  # the target failed too, so the task waits for one that passes
