"""Ada writes the billing code, by applying the patch that a task names.

If the gate or Vera sends that back, she applies its `-fix` patch. She cannot act on your words, so
she writes them into the code as a TODO, where the next diff shows them.
"""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

from kit import TASK, ask, ask_who_should, hand_in, in_task, muster, read, say, write

PATCHES = Path(__file__).with_name("patches")
NOTES = {
    "tiers": "The tiers are in prices.py, for sales to edit.",
    "tiers-fix": "A tier now starts at its own number, and a test says so.",
    "monthly": "payments() takes a number of parts.",
    "monthly-fix": "Twelve times $83.33 lost 4 cents, so the last payment takes the rest.",
    "expiry": "Quotes hold for @ANSWER@ days, as you said.",
    "price-table": "It follows TIERS, so the website cannot fall behind.",
    "command": "python3 -m billing COMPANY SITES prints the letter.",
    "command-date": "--date takes a day such as 2026-04-01.",
    "command-readme": "The README has an example to copy.",
}


def git(*arguments: str, stdin: str = "") -> str:
    command = ["git", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout


def changed_files() -> list[str]:
    git("add", "--intent-to-add", "*.py")
    return git("diff", "--name-only", "--merge-base", "main").split()


def days() -> str:
    found = re.search(r"\b\d{1,4}\b", in_task(r"operator: Answer: (.*)"))
    if not found:
        say("The task does not say how long", 1.2)
        ask("How many days should a quote hold? Answer with a number, such as 30.")
    return str(int(found[0]))


def apply(name: str) -> str:
    """Returns the note for the reviewer."""
    patch, note = read(PATCHES / f"{name}.patch"), NOTES[name]
    if "@ANSWER@" in patch:
        patch, note = (text.replace("@ANSWER@", days()) for text in (patch, note))
    for line in patch.splitlines():
        if line.startswith("+++"):
            say(f"Editing {line.removeprefix('+++ b/')}", 0.5)
        elif line.startswith("+") and line[1:]:
            say(f"+ {line[1:].strip()}", 0.3)
    git("apply", "-C0", stdin=patch)  # a TODO may have come between its lines of context
    return note


def add_todo(path: str, line: int, text: str) -> None:
    lines = read(path).splitlines(keepends=True)
    at = min(max(line - 1, 0), len(lines) - 1)
    indent = " " * (len(lines[at]) - len(lines[at].lstrip(" ")))
    todo = f"TODO: {' '.join(text.split())}"
    lines.insert(at, f"{indent}# {todo}\n" if path.endswith(".py") else f"<!-- {todo} -->\n")
    write(path, "".join(lines))
    say(f"{path}: {todo}", 1.2)


def note_down(verdict: dict[str, Any]) -> str:
    # From the bottom up, so that the other comments' line numbers still hold.
    for comment in sorted(verdict["comments"], key=lambda one: -one["line"]):
        add_todo(comment["path"], comment["line"], comment["text"])
    if verdict["text"]:
        add_todo(changed_files()[0], 1, verdict["text"])
    return "I am a script, so your words are now a TODO in the code."


def rework(name: str) -> str:
    task = json.loads(muster("show", TASK, "--json"))
    if not task["hand_in"]:
        return "The work was already here, from a run that was cut short."
    verdict = task["verdicts"][-1] if task["verdicts"] else None
    if verdict and not verdict["approved"] and verdict["revision"] == task["hand_in"]["revision"]:
        say(f"Sent back by {verdict['by']}", 1)
        if verdict["by"] == "operator":
            return note_down(verdict)
    elif failed := re.search(r"AssertionError: .*", task["feedback"] or ""):
        say(f"The gate is red: {failed[0]}", 2.5)
    return apply(f"{name}-fix")


def work() -> None:
    name = in_task(r"`([\w-]+)\.patch`")
    if name not in NOTES:
        ask_who_should()
    try:
        note = rework(name) if changed_files() else apply(name)
    except (subprocess.CalledProcessError, FileNotFoundError):
        ask("I am a script, and have no patch that fits this code. Can you take it over?")
    hand_in(note)


work()
