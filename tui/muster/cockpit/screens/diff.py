"""The desk for any one task: running, held, in review or done."""

from collections.abc import Sequence

from muster.cockpit.scene import Scene
from muster.cockpit.screens.plan_desk import PlanDesk
from muster.cockpit.screens.view import Hint
from muster.model.task import Task
from muster.store.store import Store


class DiffView(PlanDesk):
    VIEW = "diff"

    def __init__(self, store: Store, scene: Scene, tab: str, task: Task) -> None:
        super().__init__(store, scene, tab)
        self.opened = task

    @property
    def selected(self) -> Task | None:
        return self.snapshot.current(self.opened)

    def hints(self) -> Sequence[Hint]:
        return (
            super().hints() if self.diff.selected_from is not None else ["back", *super().hints()]
        )

    def rebuild(self) -> None:
        self.opened = self.selected or self.opened
        super().rebuild()
        if self.selected is None:
            self.diff.empty = ("This task's file is gone", "It shows again if it returns.")
            self.diff.repaint()
