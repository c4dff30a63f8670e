"""Vera reviews the billing code by running it, and plans."""

import re
import sys
from decimal import Decimal
from functools import partial
from pathlib import Path

import kit
from kit import TASK, in_task, muster, read, say

PLAN = Path(__file__).with_name("command-plan.md")
check = partial(kit.check, pause=0.7)


def comment_on(path: str, code: str, text: str) -> None:
    for number, line in enumerate(read(path).splitlines(), 1):
        if code in line:
            muster("comment", TASK, f"{path}:{number}", text)


def check_tiers() -> None:
    from billing.quote import discount

    for sites, wanted in ((19, 0), (20, 10), (49, 10), (50, 15)):
        found = discount(sites) * 100
        if found != wanted:
            advice = f"Exactly {sites} sites get {found:.0f}% off, not {wanted}%. Use >="
            comment_on("billing/quote.py", "sites > ", advice)
        check(
            f"{sites} sites get {wanted}% off", found == wanted, "A tier starts in the wrong place."
        )


def check_monthly() -> None:
    from billing.payments import payments

    for total in (660, 1000, 14_256):
        parts = payments(Decimal(total), 12)
        check(f"12 payments make ${total:,}", len(parts) == 12 and sum(parts) == total)


def review() -> None:
    sys.path.insert(0, "")  # her copy of the hand-in
    changed = re.findall(r"(?m)^\+\+\+ b/(\S+)", kit.PROMPT)
    say("Reading the diff", 0.7)
    if any(path.endswith(".py") for path in changed):
        check("the code comes with a test", any(path.startswith("tests/") for path in changed))
    checks = {"tiers": check_tiers, "monthly": check_monthly}
    if probe := checks.get(in_task(r"`([\w-]+)\.patch`")):
        probe()
    kit.give_verdict("It passes my checks.\nAPPROVE")


def plan() -> None:
    """After a rejection she leaves out what you dropped, and passes your reason on."""
    steps = re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", read(PLAN))
    dropped = kit.PROMPT.partition("These were dropped")[2].partition("\n## ")[0]
    reason = kit.feedback().partition(" These ")[0]
    kept = {title: text for title, text in steps if title not in dropped}
    if not kept:
        kit.ask("You dropped every step that I know. Who should plan this?")
    written = ""
    for title, text in kept.items():
        say(f"Step: {title}", 1.5)
        if steps[0][0] not in kept:
            text = text.replace("after: command\n", "")
        asked = f"\nThe operator adds: {reason}\n" if reason else ""
        written += f"## {title}\n" + text.replace("\n### ", f"{asked}\n### ", 1)
    muster("add", "--from", "-", stdin=written)
    kit.hand_in("Each step now has your remark." if reason else "The command comes first.")


if kit.IS_REVIEW:
    review()
elif in_task(r"(?m)^plan: *(\S+)") == PLAN.name:
    plan()
else:
    kit.ask_who_should()
