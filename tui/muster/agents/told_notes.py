"""Which of the notes in a task's file a prompt can do without."""

import re

from muster.model.comment import as_markdown
from muster.model.record import Record
from muster.model.settings import WORKER
from muster.operations.clean_start import STARTED_OVER
from muster.store import body

_SIGNED = r"- [\d: -]+ {}: "
_ANYONE = _SIGNED.format(r"[^:\n]+")
_REJECTION = re.compile(f"{_ANYONE}Rejected: ")
_ON_A_HAND_IN = re.compile(f"{_ANYONE}(?:Rejected: |Approved: |Handed in)|{_SIGNED.format(WORKER)}")
_CLEAN_START = re.compile(_ANYONE + re.escape(STARTED_OVER))


def without_given_up(text: str) -> str:
    """Less what was said of hand-ins before a clean start. Questions and answers stay."""
    notes = body.notes(text)
    starts = [at for at, note in enumerate(notes) if _CLEAN_START.match(note)]
    for note in notes[: starts[-1] + 1] if starts else ():
        if _ON_A_HAND_IN.match(note) or _CLEAN_START.match(note):
            text = text.replace(note, "", 1)
    return text


def without_feedback(text: str, record: Record) -> str:
    """Less the note of the rejection that the author is told in full."""
    verdict = record.verdicts[-1] if record.verdicts else None
    rejections = [note for note in body.notes(text) if _REJECTION.match(note)]
    if not (verdict and rejections and record.feedback) or verdict.approved:
        return text
    if not all(
        part in record.feedback
        for part in (verdict.text, as_markdown(verdict.comments, verdict.revision))
    ):
        return text
    before, _, after = text.rpartition(rejections[-1])
    return before + after
