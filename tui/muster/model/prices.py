"""Tokens to dollars. Runners import this, so it imports nothing."""


def cost_of(
    prices: dict[str, float | None] | None, read: int | None, cached: int | None, wrote: int | None
) -> float | None:
    """`read` includes `cached`. None with no prices, or no tokens."""
    if prices is None or (read is None and wrote is None):
        return None
    price, cached = prices["input"] or 0, cached or 0
    cached_price = price if prices["cached"] is None else prices["cached"]
    cost = max(0, (read or 0) - cached) * price + cached * cached_price
    return (cost + (wrote or 0) * (prices["output"] or 0)) / 1e6
