"""Taking note of a machine that cannot take runs, or that can again."""

from msgspec.structs import replace

from muster.model.board import Outage
from muster.store.transaction import Transaction


def forget(tx: Transaction, name: str) -> None:
    """No run goes there any more."""
    control = tx.board.control
    others = {one: outage for one, outage in control.machines.items() if one != name}
    tx.set_control(replace(control, machines=others))


def note_reach(tx: Transaction, name: str, cause: str | None) -> None:
    """`cause` is None if it has answered."""
    control = tx.board.control
    outages, before = dict(control.machines), control.machines.get(name)
    if cause:
        outages[name] = Outage(cause, before.since if before else tx.now)
    else:
        outages.pop(name, None)
    tx.set_control(replace(control, machines=outages))
    if bool(cause) != bool(before):
        news = f"cannot be reached: {cause}" if cause else "answers again"
        tx.log("machine", None, f"{name} {news}")
