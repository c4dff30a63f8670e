"""Running the gate again, and taking back what has landed."""

from functools import partial

from muster.cockpit import ink
from muster.cockpit.handlers.base import Handler, selected, targets
from muster.cockpit.scene import Refusal, Selection
from muster.cockpit.text import line
from muster.operations import regating
from muster.rules.explain import explain


class Landing(Handler):
    def do_gate(self, chosen: Selection) -> None:
        self.apply(targets(chosen), regating.gate_again)

    def do_revert(self, chosen: Selection) -> None:
        from muster.operations import reverting

        task, snapshot = selected(chosen), chosen.scene.snapshot
        handed = snapshot.board.record(task).hand_in
        if not (handed and handed.commit) or snapshot.board.record(task).branch:
            raise Refusal(f"#{task.id} has not landed: {explain(snapshot.s, task).text}")
        self.writer.aside(partial(reverting.fetch_first, self.store, task.id), lambda _: None)
        self.prompt(
            *("Revert", "Why? Its author is told, if it is worked on again"),
            *([task], reverting.revert),
            about=[line(("A new task takes it off the target, and this one is held", ink.WARN))],
            optional=True,
            final="archiving the new task calls a revert off, until that has landed",
        )
