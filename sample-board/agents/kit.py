"""What the four scripts share: the prompt, the project's files, and reporting to Muster."""

import csv
import os
import re
import subprocess
import sys
import time
from pathlib import Path

PACE = float(os.environ.get("SAMPLE_PACE", "1"))
TASK = os.environ["MUSTER_TASK"]
PROMPT = sys.stdin.read()


def say(line, pause=0.9):
    print(line, flush=True)
    time.sleep(pause * PACE)


def muster(*arguments):
    return subprocess.run(["muster", *arguments], stdout=subprocess.PIPE, check=True).stdout


def deliverable():
    """The file that the task's frontmatter asks for."""
    found = re.search(r"(?m)^deliverable: *(\S+)", read(os.environ["MUSTER_TASK_FILE"]))
    return found and found[1]


def feedback():
    """The reviewer's reason, if this work was sent back."""
    found = re.search(r"(?ms)^## Why it came back to you\n\n.*?\n\n(.*?)\n\n## ", PROMPT)
    return " ".join(found[1].split()) if found else ""


def work(jobs):
    """Do the job that makes the task's deliverable, and hand it in with the note it returns."""
    path = deliverable()
    if path not in jobs:
        say("This is not one of the jobs in my script", 0)
        muster("block", TASK, "I am a script, and know only my sample tasks. Who should do this?")
        return
    if reason := feedback():
        say(f"Sent back: {reason}", 2.5)
    note = jobs[path](path)
    say(f"Wrote {path}")
    muster("submit", TASK, f"--note={note}", "--artifact", path)
    say(note, 0)


def read(path):
    return Path(path).read_text(encoding="utf-8")


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def read_rows(path):
    return list(csv.DictReader(read(path).splitlines()))


def write_rows(path, rows):
    Path(path).parent.mkdir(exist_ok=True)
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def opt_outs():
    return set(read("reference/opt-outs.txt").split())


def prices():
    return {row["item"]: int(row["amount"]) for row in read_rows("reference/prices.csv")}


def emails(path="outreach/emails.md"):
    """Each email in a file of Aria's, as its heading and its text."""
    return re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", read(path))


def recipients():
    """Rex's row for each company that Aria wrote to, in her order."""
    leads = {lead["email"]: lead for lead in read_rows("leads/enriched.csv")}
    return [leads[re.search(r"To: (\S+)", text)[1]] for _, text in emails()]


def total_of(proposal):
    return int(re.search(r"First-year total: \$([\d,]+)", read(proposal))[1].replace(",", ""))
