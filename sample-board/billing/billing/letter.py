"""The quote as the customer reads it."""

from datetime import date

from billing.quote import first_year


def letter(company: str, sites: int, day: date) -> str:
    lines = [
        f"Quote for {company}, {day}",
        f"Sites: {sites}",
        f"First year: ${first_year(sites):,.2f}",
    ]
    return "\n".join(lines)
