"""What all the scripts share: the prompt, and reporting to Muster."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NoReturn

PACE = float(os.environ.get("SAMPLE_PACE", "1"))
TASK = os.environ["MUSTER_TASK"]
PROMPT = sys.stdin.read()
IS_REVIEW = PROMPT.startswith("# Review")
# No model runs and nothing is spent. These made-up rates give Muster's meters something to count.
DOLLARS_A_WORD_READ = 0.0002
DOLLARS_A_LINE_SAID = 0.01

_said: list[str] = []


def say(line: str, pause: float = 0.9) -> None:
    """On stderr, since all that a reviewer writes to stdout goes with her verdict."""
    _said.append(line)
    print(line, file=sys.stderr, flush=True)
    time.sleep(pause * PACE)


def muster(*arguments: str, stdin: str = "") -> bytes:
    return subprocess.check_output(["muster", *arguments], input=stdin.encode())


def cost_option() -> str:
    dollars = len(PROMPT.split()) * DOLLARS_A_WORD_READ + len(_said) * DOLLARS_A_LINE_SAID
    say(f"Scripted cost: ${dollars:.2f}", 0)
    return f"--cost={dollars:.2f}"


def hand_in(note: str, *options: str) -> None:
    say(note, 0)
    muster("submit", TASK, f"--note={note}", cost_option(), *options)


def ask(question: str) -> NoReturn:
    say(question, 0)
    muster("spend", TASK, cost_option())
    muster("block", TASK, question)
    sys.exit()


def ask_who_should() -> NoReturn:
    ask("I am a script, and know only my sample tasks. Who should do this?")


def give_verdict(answer: str) -> NoReturn:
    muster("spend", TASK, cost_option())
    print(answer)
    sys.exit()


def check(claim: str, holds: object, otherwise: str = "", pause: float = 1.3) -> None:
    """The first check that fails is the verdict."""
    say(f"{'ok ' if holds else 'NO '} {claim}", pause)
    if not holds:
        give_verdict(f"REJECT: {otherwise or f'This does not hold: {claim}.'}")


def in_task(pattern: str) -> str:
    """The pattern's group, where it last matches the task's file."""
    return "".join(re.findall(pattern, read(os.environ["MUSTER_TASK_FILE"]))[-1:])


def feedback() -> str:
    """The reviewer's reason, if this work was sent back."""
    found = re.search(r"(?ms)^## Why it came back to you\n\n.*?\n\n(.*?)\n\n## ", PROMPT)
    return " ".join(found[1].split()) if found else ""


def read(path: str | Path) -> str:
    return Path(path).read_text(encoding="utf-8")


def write(path: str | Path, text: str) -> None:
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")
