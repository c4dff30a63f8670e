"""Paul prices things. He gives a discount only when a reviewer tells him of one."""

import re
from functools import partial

from campaign import prices, recipients, total_of, work, write_rows
from kit import feedback, read, say, write

PROPOSALS = [f"proposals/lead-{number}.md" for number in (1, 2, 3)]
WIN_RATE = 0.25


def propose(place: int, path: str) -> str:
    lead, price = recipients()[place], prices()
    sites = int(lead["sites"])
    say(f"Aria wrote to {lead['company']}", 1.5)
    items = {
        f"Monitoring, {sites} sites": sites * price["site_per_year"],
        f"Set-up, {sites} sites": sites * price["setup_per_site"],
    }
    if asked := re.search(r"(\d+)% volume discount", feedback()):
        items[f"Volume discount, {asked[1]}%"] = -(sum(items.values()) * int(asked[1]) // 100)
    lines = [f"# Frostline for {lead['company']}", "", f"For {lead['contact']}", ""]
    for item, amount in items.items():
        lines.append(f"- {item}: {'-' * (amount < 0)}${abs(amount):,}")
        say(lines[-1], 1.8)
    total = sum(items.values())
    write(path, "\n".join([*lines, "", f"First-year total: ${total:,}", ""]))
    change = f", now with the {asked[0]}" if asked else ""
    return f"{lead['company']}: {sites} sites, ${total:,} in the first year{change}."


def payback(path: str) -> str:
    price, rows = prices(), []
    for sites in range(1, 16):
        cost = sites * (price["site_per_year"] + price["setup_per_site"])
        lost = sites * price["stock_lost_per_site_per_year"]
        rows.append({"sites": sites, "cost": cost, "stock_lost": lost})
        say(f"{sites:2} x site: ${cost:,} to save ${lost:,}", 1.1)
    write_rows(path, rows)
    return f"The sensors pay for themselves in {12 * cost / lost:.1f} months."


def forecast(path: str) -> str:
    lines = ["# Pipeline", ""]
    for proposal in PROPOSALS:
        company = read(proposal).splitlines()[0].removeprefix("# Frostline for ")
        lines.append(f"- {company}: ${total_of(proposal):,}")
        say(lines[-1], 2)
    total = sum(map(total_of, PROPOSALS))
    expected = f"Expected, at one in four: ${total * WIN_RATE:,.0f}"
    write(path, "\n".join([*lines, "", f"First-year total: ${total:,}", expected, ""]))
    return f"${total:,} is on offer. {expected}."


work(
    {path: partial(propose, place) for place, path in enumerate(PROPOSALS)}
    | {"marketing/payback.csv": payback, "reports/forecast.md": forecast}
)
