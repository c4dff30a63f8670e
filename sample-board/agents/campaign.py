"""What the campaign's four scripts share: their routine, and the files in work/."""

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from kit import ask_who_should, feedback, hand_in, in_task, read, say


def deliverable() -> str:
    """The file that the task's frontmatter asks for."""
    return in_task(r"(?m)^deliverable: *(\S+)")


def work(jobs: Mapping[str, Callable[[str], str]]) -> None:
    """Do the job that makes the task's deliverable, and hand it in with the note it returns."""
    path = deliverable()
    if path not in jobs:
        ask_who_should()
    if reason := feedback():
        say(f"Sent back: {reason}", 2.5)
    note = jobs[path](path)
    say(f"Wrote {path}")
    hand_in(note, "--artifact", path)


def read_rows(path: str) -> list[dict[str, str]]:
    return list(csv.DictReader(read(path).splitlines()))


def write_rows(path: str, rows: Sequence[Mapping[str, object]]) -> None:
    Path(path).parent.mkdir(exist_ok=True)
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def opt_outs() -> set[str]:
    return set(read("reference/opt-outs.txt").split())


def prices() -> dict[str, int]:
    return {row["item"]: int(row["amount"]) for row in read_rows("reference/prices.csv")}


def emails(path: str = "outreach/emails.md") -> list[tuple[str, str]]:
    """Each email in a file of Aria's, as its heading and its text."""
    return re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", read(path))


def recipients() -> list[dict[str, str]]:
    """Rex's row for each company that Aria wrote to, in her order."""
    leads = {lead["email"]: lead for lead in read_rows("leads/enriched.csv")}
    return [leads[re.findall(r"To: (\S+)", text)[0]] for _, text in emails()]


def total_of(proposal: str | Path) -> int:
    return int(re.findall(r"First-year total: \$([\d,]+)", read(proposal))[0].replace(",", ""))
