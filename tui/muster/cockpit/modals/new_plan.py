"""The form for a template: its params, above the tasks that they would make."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Label

from muster.cockpit import ink
from muster.cockpit.lines import plans
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.lookups import Lookups
from muster.cockpit.modals.dialog import Dialog, framed
from muster.cockpit.modals.prompt import LineBox
from muster.cockpit.text import fit, joined, line, rule, wrap
from muster.cockpit.widgets.rows import Block, Page
from muster.model.errors import MusterError
from muster.model.plan import Plan
from muster.model.settings import OPERATOR
from muster.model.task import Task
from muster.model.text import count
from muster.operations import adding, planning
from muster.operations.planning import Order
from muster.rules.outline import Row, tree
from muster.store.store import Store
from muster.store.transaction import transaction

# With a space, which no param's name has.
_OPTIONS = {"In project": "project", "All due": "due"}


def fields_of(plan: Plan) -> list[str]:
    return [*plan.params, *_OPTIONS]


def _stated(plan: Plan, name: str) -> str:
    found = (plan.fields | (plan.goal.fields if plan.goal else {})).get(name)
    return found.value.strip("\"'") if found else ""


def _defaults(plan: Plan, project: str) -> dict[str, str]:
    """The cockpit's project goes to a plan that names none, or to the param that names it."""
    own = _stated(plan, "project")
    found = {name: value or "" for name, value in plan.params.items()}
    if project and own.startswith("{") and (param := own.strip("{ }")) in found:
        found[param] = project
    return found | {"In project": "" if own else project, "All due": ""}


def _preview(store: Store, snapshot: Snapshot, order: Order) -> list[Block]:
    """A param that is still empty stands for itself, so that the tree shows from the start."""
    values = {name: value or f"{{{name}}}" for name, value in order.values.items()}
    try:
        with transaction(store, OPERATOR) as tx:
            tasks = planning.preview(tx, order._replace(values=values))
            slips = adding.unknown_names(tx, tasks) if all(order.values.values()) else []
    except MusterError as error:
        return [partial(wrap, (error.message.removeprefix("nothing was added. "), ink.WARN))]

    def row(one: Row, room: int) -> list[Content]:
        return [plans.tree_row(one, snapshot, tasks[0].project, room)]

    warnings = [partial(wrap, (slip, ink.WARN)) for slip in slips]
    return [partial(_heading, tasks), *warnings, *(partial(row, one) for one in tree(tasks))]


def _heading(tasks: list[Task], room: int) -> list[Content]:
    adds = line((f"Adds {count(len(tasks), 'task')}", ink.SOFT))
    return [fit(joined([adds, plans.project_name(tasks[0].project, 40)], " to "), room)]


class NewPlan(Dialog[Order]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "save", priority=True),
        Binding("tab,down", "go(1)", priority=True),
        Binding("shift+tab,up", "go(-1)", priority=True),
        Binding("pageup", "turn(-1)", priority=True),
        Binding("pagedown", "turn(1)", priority=True),
    ]
    AUTO_FOCUS = "LineBox"
    TAKES_TEXT = True

    def __init__(
        self,
        store: Store,
        snapshot: Snapshot,
        title: str,
        plan: Plan,
        draft: Mapping[str, str],
        keep: Callable[[str, str], None],
        project: str,
        error: str = "",
    ) -> None:
        super().__init__(classes="form")
        self._title, self._plan, self._keep = title, plan, keep
        self._look, self._lookups = partial(_preview, store, snapshot), Lookups(self)
        self._defaults = _defaults(plan, project)
        empty = {label: _stated(plan, name) or "none" for label, name in _OPTIONS.items()}
        self._fields = {
            name: LineBox(draft.get(name, ""), default or empty.get(name, "needed"))
            for name, default in self._defaults.items()
        }
        self._complaint = Label(line(error), id="complaint")
        self._complaint.display = bool(error)
        self._tree = Page(can_focus=False)
        self._tree.head = lambda room: [rule(room)]

    def compose(self) -> ComposeResult:
        rows = [Horizontal(Label(line(name)), field) for name, field in self._fields.items()]
        hints = (("enter", "add"), ("esc", "put aside"), ("tab", "next"), ("pgdn", "scroll"))
        box = Vertical(self._complaint, *rows, self._tree)
        yield framed(box, f"New from {self._title}", *hints)

    def on_mount(self) -> None:
        self.on_resize()
        self.on_input_changed()

    def on_resize(self) -> None:
        """Fixed, so that the box does not jump as the preview comes and goes."""
        spare = self.app.size.height * 4 // 5 - len(self._fields) - 4
        self._tree.styles.height = max(4, min(len(self._plan.steps) + 5, spare))

    @property
    def _order(self) -> Order:
        typed = {
            name: one.value.strip() or self._defaults[name] for name, one in self._fields.items()
        }
        options = {name: typed[label] for label, name in _OPTIONS.items() if typed[label]}
        return Order(self._plan, {name: typed[name] for name in self._plan.params}, options)

    def on_input_changed(self) -> None:
        for name, field in self._fields.items():
            self._keep(name, field.value)
        order = self._order
        self._lookups.ask("preview", order, partial(self._look, order), self._tree.show)

    def action_go(self, step: int) -> None:
        fields = list(self._fields.values())
        at = next((n for n, field in enumerate(fields) if field is self.focused), 0)
        self.set_focus(fields[(at + step) % len(fields)])

    def action_turn(self, step: int) -> None:
        self._tree.turn_page(step)

    def action_save(self) -> None:
        """Enter goes on to a param that is still needed."""
        order = self._order
        if missing := [name for name, value in order.values.items() if not value]:
            self._complaint.update(line(f"Fill in {missing[0]} first"))
            self._complaint.display = self._fields[missing[0]] is self.focused
            self.set_focus(self._fields[missing[0]])
        else:
            self.close(order)
