"""How a year's total is paid."""

from decimal import Decimal

CENT = Decimal("0.01")


def payments(total: Decimal) -> list[Decimal]:
    """All at once."""
    return [total.quantize(CENT)]
