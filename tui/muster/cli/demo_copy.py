"""Making the demo's copy of the sample board."""

import json
import os
import re
import shlex
import sys
import time
from pathlib import Path

from msgspec.structs import replace

import muster
from muster.cli.demo_environment import STATE
from muster.git.commands import git, identity
from muster.model.errors import MusterError
from muster.model.record import HandIn
from muster.model.settings import OPERATOR
from muster.model.spelling import local_minute, parse_time, rfc3339
from muster.operations import holds
from muster.store.pages import write_pages
from muster.store.store import Store
from muster.store.transaction import transaction

_PACKAGE = Path(muster.__file__).parent
_PLACES = (_PACKAGE / "sample-board", _PACKAGE.parent.parent / "sample-board")  # wheel, checkout
_PRESENT = "2026-03-12T15:00:00Z"  # the moment at which the sample's files are set
_DATE = r"\d{4}-\d\d-\d\d(?:T[\d:]+Z| \d\d:\d\d)"
_PYTHON_COMMAND = r"(?m)(?<=: )python3( .*)$"
_CODE_PROJECT = "billing"  # also the name of its folder


def sample_board() -> Path:
    for place in _PLACES:
        if place.is_dir():
            return place
    raise MusterError("no_sample", "this install lacks the sample board; install Muster again")


def copy_sample(folder: str) -> Store:
    source = sample_board()
    files = [path.relative_to(source) for path in source.rglob("*") if path.is_file()]
    os.makedirs(folder, exist_ok=True)
    if os.listdir(folder):
        advice = "name a new or empty folder"
        if os.path.isfile(os.path.join(folder, "muster.yml")):
            advice += f", or open the board that is there with `muster --board {folder}`"
        raise MusterError("not_empty", f"{folder} is not empty; {advice}")
    shift = time.time() - (parse_time(_PRESENT) or 0)
    for path in files:
        if any(part.startswith((".", "__pycache__")) for part in path.parts):
            continue
        text = (source / path).read_text("utf-8")
        if path.name == "muster.yml":
            text = re.sub(_PYTHON_COMMAND, lambda found: _with_our_python(found[1]), text)
        elif path.parts[0] in ("active", "completed"):
            text = re.sub(_DATE, lambda date: _shifted(date[0], shift), text)
        Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
        with open(Path(folder, path), "x", encoding="utf-8") as file:
            file.write(text)
    Path(folder, ".gitignore").write_text(f"/{STATE}/\n/{_CODE_PROJECT}/\n")
    store = Store(folder)
    _record_hand_ins(store)
    try:
        _make_repository(os.path.join(folder, _CODE_PROJECT))
    except MusterError as error:
        _hold_code_tasks(store, f"needs git 2.34 or later ({error})")
    return store


def _with_our_python(arguments: str) -> str:
    return json.dumps(shlex.quote(sys.executable) + arguments, ensure_ascii=False)


def _make_repository(folder: str) -> None:
    git(folder, "init", "--initial-branch=main", "--template=")
    git(folder, "add", "--all")
    git(folder, *identity(folder), "commit", "--message=Work out quotes and payments")


def _hold_code_tasks(store: Store, reason: str) -> None:
    """The campaign goes on, and the cards say why the rest does not."""
    with transaction(store, OPERATOR) as tx:
        for task in list(tx.board.tasks.values()):
            if task.project == _CODE_PROJECT:
                holds.block(tx, task.id, reason)


def _shifted(date: str, shift: float) -> str:
    moment = (parse_time(date, utc=True) or 0) + shift
    return rfc3339(moment) if "T" in date else local_minute(moment)


def _record_hand_ins(store: Store) -> None:
    """Records stay out of git, so the work in review gets its note and file from its task."""
    with transaction(store, OPERATOR) as tx:
        for task, _ in tx.state.in_review:
            text = store.text(task)
            notes = re.findall(r"Handed in: (.*)", text)
            files = tuple(re.findall(r"(?m)^deliverable: *(\S+)", text))
            handed = HandIn(1, task.updated or tx.now, task.assignee, "".join(notes[-1:]), files)
            record = replace(tx.board.record(task), in_review=True, hand_in=handed)
            tx.update(task, "", record=record)
        write_pages(store, tx.state)
