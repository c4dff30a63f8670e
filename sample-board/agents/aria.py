"""Aria writes to the leads."""

import re

from campaign import read_rows, recipients, work, write_rows
from kit import read, say, write

WORRIES = {
    "grocery": "a chiller that fails overnight empties an aisle",
    "seafood": "two warm hours can cost a day's catch",
    "dairy": "one warm night can spoil a week's batch",
}
EMAIL = """\
## {company}
To: {email}

Hi {name},

With {sites} sites, you will know that {worry}.
Frostline rings you within minutes when a fridge warms up, and keeps the log for inspectors.

Is a ten-minute call next week worth your time?
"""


def outreach(path: str) -> str:
    leads = read_rows("leads/enriched.csv")
    say(f"Read Rex's {len(leads)} leads; taking 12")
    drafts = []
    for lead in leads[:12]:
        worry = WORRIES.get(lead["sector"], "a failed fridge can close a kitchen for the day")
        drafts.append(EMAIL.format(name=lead["contact"].split()[0], worry=worry, **lead))
        say(f"To {lead['contact']}, {lead['company']}", 1.0)
    write(path, "\n".join(["# First emails\n", *drafts]))
    return f"{len(drafts)} emails, starting with {leads[0]['company']}."


def templates(path: str, drafts: dict[str, str]) -> str:
    for title, text in drafts.items():
        say(f"Drafting: {title}", 1.5)
        for sentence in re.split(r"(?<=[.?]) ", text):
            say(f"  {sentence}", 1.5)
    write(path, "\n".join(f"## {title}\n\n{text}\n" for title, text in drafts.items()))
    return f"Drafted {' and '.join(drafts).lower()}."


def follow_ups(path: str) -> str:
    saved = re.search(r"\$[\d,]+", read("marketing/case-study.md"))[0]
    story = f"A bakery's fridge failed at 2 am. Our call saved {saved} of stock. Want the story?"
    goodbye = "I will stop writing now. If fridges become a worry, just reply. Is that fair?"
    return templates(path, {"The day 3 email": story, "The day 8 email": goodbye})


def voicemail(path: str) -> str:
    text = "This is Frostline. We ring you when a fridge warms up. Could I have ten minutes?"
    return templates(path, {"The voicemail": text})


def schedule(path: str) -> str:
    good = {row["email"] for row in read_rows("leads/verified.csv") if row["result"] == "ok"}
    addresses = [lead["email"] for lead in recipients() if lead["email"] in good]
    rows = [{"day": number // 4 + 1, "email": one} for number, one in enumerate(addresses)]
    for row in rows:
        say(f"Day {row['day']}: {row['email']}", 0.6)
    write_rows(path, rows)
    return f"{len(rows)} emails over {rows[-1]['day']} days."


def case_study(path: str) -> str:
    say(f"Read {path} again: {len(read(path).split())} words", 2)
    return "Unchanged: a script cannot rewrite a story."


work(
    {
        "outreach/emails.md": outreach,
        "outreach/follow-ups.md": follow_ups,
        "outreach/voicemail.md": voicemail,
        "outreach/schedule.csv": schedule,
        "marketing/case-study.md": case_study,
    }
)
