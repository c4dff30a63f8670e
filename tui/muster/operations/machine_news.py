"""Taking note of a machine that cannot take runs, or that can again."""

from msgspec.structs import replace

from muster.rules.outages import noted
from muster.store.transaction import Transaction


def forget(tx: Transaction, name: str) -> None:
    """No run goes there any more."""
    control = tx.board.control
    tx.set_control(replace(control, machines=noted(control.machines, name, None, tx.now)))


def note_reach(tx: Transaction, name: str, cause: str | None) -> None:
    """`cause` is None if it has answered."""
    control = tx.board.control
    tx.set_control(replace(control, machines=noted(control.machines, name, cause, tx.now)))
    if bool(cause) != (name in control.machines):
        news = f"cannot be reached: {cause}" if cause else "answers again"
        tx.log("machine", None, f"{name} {news}")
