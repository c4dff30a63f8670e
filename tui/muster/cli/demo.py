"""`muster demo`."""

from muster.cli.session import Session, verb
from muster.model.errors import MusterError


@verb("demo", "muster demo")
def demo(session: Session) -> None:
    """Copy the sample board and run it."""
    raise MusterError("not_built", "the sample board is not part of this build")
