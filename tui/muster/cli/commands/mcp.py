"""`muster mcp`."""

from importlib.util import find_spec

from muster.cli.session import Session, verb
from muster.model.errors import MusterError, UsageError
from muster.rules.permissions import is_agent


@verb("mcp", "muster mcp --as aria --board /srv/shop")
def mcp(session: Session) -> None:
    """Offer an agent's verbs as MCP tools, over stdio.

    A reviewer also gets approve, reject and edit. Needs the `mcp` extra.
    """
    if not is_agent(session.actor):
        raise UsageError("no_agent", "`mcp` acts for an agent: say who with --as NAME")
    if find_spec("mcp") is None:
        advice = "`pipx inject muster-cockpit mcp`, or install again from `'.[mcp]'` in a clone"
        raise MusterError("missing_extra", f"the mcp extra is not installed; run {advice}")
    from muster.cli.mcp_server import serve

    serve(session)
