"""Which remotes or machines are out of reach, and since when."""

from collections.abc import Mapping

from muster.model.board import Outage


def noted(
    outages: Mapping[str, Outage], name: str, cause: str | None, now: float
) -> dict[str, Outage]:
    """With no `cause`, the outage is over. One that goes on keeps the time at which it began."""
    if not cause:
        return {one: outage for one, outage in outages.items() if one != name}
    before = outages.get(name)
    return {**outages, name: Outage(cause, before.since if before else now)}
