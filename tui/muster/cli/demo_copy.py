"""Making the demo's copy of the sample board."""

import json
import os
import re
import sys
import time
from pathlib import Path

from msgspec.structs import replace

import muster
from muster.model.errors import MusterError
from muster.model.record import HandIn
from muster.model.settings import OPERATOR
from muster.model.spelling import local_minute, parse_time, rfc3339
from muster.store.pages import write_pages
from muster.store.store import Store
from muster.store.transaction import transaction

_PACKAGE = Path(muster.__file__).parent
_PLACES = (_PACKAGE / "sample-board", _PACKAGE.parent.parent / "sample-board")  # wheel, checkout
_PRESENT = "2026-03-12T15:00:00Z"  # the moment at which the sample's files are set
_DATE = r"\d{4}-\d\d-\d\d(?:T[\d:]+Z| \d\d:\d\d)"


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
            text = text.replace("[python3,", f"[{json.dumps(sys.executable, ensure_ascii=False)},")
        elif path.parts[0] in ("active", "completed"):
            text = re.sub(_DATE, lambda date: _shifted(date[0], shift), text)
        Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
        with open(Path(folder, path), "x", encoding="utf-8") as file:
            file.write(text)
    store = Store(folder)
    _record_hand_ins(store)
    return store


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
