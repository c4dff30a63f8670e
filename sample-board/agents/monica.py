"""Monica reviews the others' files against the project's sources, and reports to the client."""

import json
import re
from collections import Counter
from functools import partial
from pathlib import Path

import kit
from campaign import deliverable, emails, opt_outs, prices, read_rows, recipients, total_of, work
from kit import check, read, say, write


def check_leads(path: str) -> None:
    leads, raw = read_rows(path), read_rows("leads/raw.csv")
    same = sorted(lead["domain"] for lead in leads) == sorted(lead["domain"] for lead in raw)
    check(f"all {len(raw)} leads, no gaps", same and all(all(lead.values()) for lead in leads))
    barred = [lead["score"] for lead in leads if lead["domain"] in opt_outs()]
    check("opt-outs score 0", set(barred) <= {"0"})
    scores = [int(lead["score"]) for lead in leads]
    check("sorted best first", scores == sorted(scores, reverse=True))


def check_voice(path: str) -> None:
    guide = dict(re.findall(r"(?m)^([\w ]+): (.*)", read("reference/voice.md")))
    used = [word for word in guide["Never"].split(", ") if word in read(path).lower()]
    check("no banned words", not used, f"The voice guide bans: {', '.join(used)}.")
    if drafts := emails(path):
        longest = max(len(text.split()) for _, text in drafts)
        check(f"at most {guide['Word limit']} words each", longest <= int(guide["Word limit"]))


def check_case_study(path: str) -> None:
    check("gives the stock saved", re.search(r"Stock saved: \$\d", read(path)))
    check_voice(path)


def check_outreach(path: str) -> None:
    leads = recipients()
    check("goes to the 12 best leads", leads == read_rows("leads/enriched.csv")[:12])
    check("none to an opt-out", not {lead["domain"] for lead in leads} & opt_outs())
    personal = (
        lead["contact"].split()[0] in text and f"{lead['sites']} sites" in text
        for lead, (_, text) in zip(leads, emails(path), strict=True)
    )
    check("each has a name and sites", all(personal))
    check_voice(path)


def quote(sites: int) -> tuple[int, int]:
    """The first-year price, and the discount in it."""
    price = prices()
    full = sites * (price["site_per_year"] + price["setup_per_site"])
    percent = price["volume_discount_percent"] * (sites >= price["volume_discount_from_sites"])
    return full - full * percent // 100, percent


def check_proposal(place: int, path: str) -> None:
    lead, total = recipients()[place], total_of(path)
    check(f"addressed to {lead['contact']}", lead["contact"] in read(path))
    check(f"covers {lead['sites']} sites", f"{lead['sites']} sites" in read(path))
    right, percent = quote(int(lead["sites"]))
    cause = f"{lead['sites']} sites earn the {percent}% volume discount" if percent else "see"
    reason = f"The total is ${total:,} but should be ${right:,}: {cause} in reference/prices.csv."
    check(f"total should be ${right:,}", total == right, reason)


def check_payback(path: str) -> None:
    rows = read_rows(path)
    check("covers 1 to 15 sites", [int(row["sites"]) for row in rows] == list(range(1, 16)))
    right = all(int(row["cost"]) == quote(int(row["sites"]))[0] for row in rows)
    check("costs follow the price list", right)


def check_forecast(path: str) -> None:
    total = sum(map(total_of, Path("proposals").glob("lead-*.md")))
    check(f"proposals add up to ${total:,}", total_of(path) == total)


def check_regions(path: str) -> None:
    counted = sum(int(row["leads"]) for row in read_rows(path))
    check("every lead is in a region", counted == len(read_rows("leads/enriched.csv")))


def check_verified(path: str) -> None:
    rows = read_rows(path)
    check("every lead is marked", len(rows) == len(read_rows("leads/enriched.csv")))
    used = [row["email"].split("@") for row in rows if row["result"] == "ok"]
    check("no shared mailboxes", all(mailbox != "info" for mailbox, _ in used))
    check("no opt-outs", not {domain for _, domain in used} & opt_outs())


def check_schedule(path: str) -> None:
    rows = read_rows(path)
    check("at most 4 a day", max(Counter(row["day"] for row in rows).values()) <= 4)
    good = {row["email"] for row in read_rows("leads/verified.csv") if row["result"] == "ok"}
    check("only verified addresses", {row["email"] for row in rows} <= good)


def check_export(path: str) -> None:
    wanted = {one["email"] for one in read_rows("leads/enriched.csv") if one["score"] != "0"}
    check("all but the opt-outs", {row["email"] for row in read_rows(path)} == wanted)


CHECKS = {
    "leads/enriched.csv": check_leads,
    "leads/regions.csv": check_regions,
    "leads/verified.csv": check_verified,
    "leads/crm-import.csv": check_export,
    "marketing/case-study.md": check_case_study,
    "marketing/payback.csv": check_payback,
    "outreach/emails.md": check_outreach,
    "outreach/follow-ups.md": check_voice,
    "outreach/voicemail.md": check_voice,
    "outreach/schedule.csv": check_schedule,
    "reports/forecast.md": check_forecast,
} | {f"proposals/lead-{place + 1}.md": partial(check_proposal, place) for place in range(3)}


def review() -> None:
    path = deliverable()
    say(f"Reading {path or 'the task'}", 1.2)
    check("a file that I can check", path in CHECKS, "I am a script, with no check for this task.")
    check("the file is there", Path(path).is_file(), f"There is no {path}.")
    CHECKS[path](path)
    kit.give_verdict(f"{path} passes my checks.\nAPPROVE")


def weekly(path: str) -> str:
    tasks = json.loads(kit.muster("list", "--all", "--project=outbound", "--json"))
    others = [task for task in tasks if task["id"] != kit.TASK]
    sections = {
        "Finished": [task["title"] for task in others if task["status"] == "done"],
        "Next": [task["title"] for task in others if task["status"] in ("todo", "in-progress")],
        "Also raised": [kit.feedback()] if kit.feedback() else [],
        "What we need from you": [
            f"{task['blocked'].capitalize()}, to {task['title'].lower()}"
            for task in others
            if task["blocked"]
        ],
    }
    text = "# Frostline outbound: this week\n"
    for title, items in sections.items():
        say(f"{title}: {len(items)}", 1.5)
        text += f"\n## {title}\n" * bool(items) + "".join(f"- {item}\n" for item in items)
    write(path, text)
    return "Brought up to date from the board" + ", with your point added" * bool(kit.feedback())


def agenda(path: str) -> str:
    requests = read("reports/weekly.md").partition("## What we need from you")[2]
    items = [*re.findall(r"(?m)^- (.*)", requests), "This week's results", "Next week"]
    minutes = [30 // len(items)] * len(items)
    minutes[0] += 30 - sum(minutes)
    lines = [f"- {length} min: {item}" for length, item in zip(minutes, items, strict=True)]
    for line in lines:
        say(line, 2)
    write(path, "\n".join(["# Call with Frostline", "", *lines, ""]))
    return f"{len(items)} items in 30 minutes, with our requests first."


if kit.IS_REVIEW:
    review()
else:
    work({"reports/weekly.md": weekly, "reports/agenda.md": agenda})
