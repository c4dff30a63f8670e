"""What a customer pays in the first year."""

from decimal import Decimal

from billing.prices import PER_YEAR, SETUP


def discount(sites: int) -> Decimal:
    """The share that is taken off."""
    if sites >= 20:
        return Decimal("0.10")
    return Decimal(0)


def first_year(sites: int) -> Decimal:
    if sites < 1:
        raise ValueError("a quote needs a site")
    full = sites * (PER_YEAR + SETUP)
    return full * (1 - discount(sites))
