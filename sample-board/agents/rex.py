"""Rex keeps the lead list."""

from campaign import opt_outs, read_rows, work, write_rows
from kit import say

POINTS_A_SITE = {"seafood": 4, "dairy": 4, "grocery": 3}


def enrich(path: str) -> str:
    raw, barred = read_rows("leads/raw.csv"), opt_outs()
    directory = {row["domain"]: row for row in read_rows("reference/directory.csv")}
    say(f"Looking up {len(raw)} leads in the directory")
    leads = []
    for number, lead in enumerate(raw, 1):
        lead |= directory[lead["domain"]]
        points = int(lead["sites"]) * POINTS_A_SITE.get(lead["sector"], 2)
        lead["score"] = 0 if lead["domain"] in barred else points
        leads.append(lead)
        say(f"{number:2} {lead['company']:22} {lead['score'] or 'opted out'}", 0.28)
    leads.sort(key=lambda lead: -lead["score"])
    write_rows(path, leads)
    out = sum(not lead["score"] for lead in leads)
    return f"Enriched {len(leads)} leads; {out} opted out. The best is {leads[0]['company']}."


def verify(path: str) -> str:
    say("No vendor here: checking by rule")
    rows, barred = [], opt_outs()
    for lead in read_rows("leads/enriched.csv"):
        mailbox, _, domain = lead["email"].partition("@")
        good = domain == lead["domain"] and domain not in barred and mailbox != "info"
        rows.append({"email": lead["email"], "result": "ok" if good else "skip"})
        say(f"{rows[-1]['result']:4} {lead['email']}", 0.15)
    write_rows(path, rows)
    return f"{sum(row['result'] == 'ok' for row in rows)} of {len(rows)} addresses can be used."


def group_by_region(path: str) -> str:
    leads, rows = read_rows("leads/enriched.csv"), []
    for region in sorted({lead["region"] for lead in leads}):
        sites = [int(lead["sites"]) for lead in leads if lead["region"] == region]
        rows.append({"region": region, "leads": len(sites), "sites": sum(sites)})
        say(f"{region}: {len(sites)} leads, {sum(sites)} sites", 3.5)
    write_rows(path, rows)
    return f"The {max(rows, key=lambda row: row['sites'])['region']} has the most sites."


def export(path: str) -> str:
    rows = []
    for lead in read_rows("leads/enriched.csv"):
        if lead["domain"] not in opt_outs():
            first, last = lead["contact"].split()
            rows.append({"first": first, "last": last, "email": lead["email"]})
            say(f"{last}, {first}", 0.12)
    write_rows(path, rows)
    return f"{len(rows)} contacts, ready to import."


work(
    {
        "leads/enriched.csv": enrich,
        "leads/verified.csv": verify,
        "leads/regions.csv": group_by_region,
        "leads/crm-import.csv": export,
    }
)
