"""The parts of a task's markdown body that Muster reads or adds to."""

import re
from unicodedata import normalize

from muster.model.comment import QUOTED_CODE
from muster.model.settings import OPERATOR
from muster.model.spelling import local_minute
from muster.model.task import Mention, Task, id_key
from muster.model.text import one_line, printable

CHECKLIST_TITLES = ("done when", "acceptance criteria", "definition of done")
_HEADING = r"(?m)^ {0,3}#{1,6}[ \t]+(.*?)[ \t#]*\r?$"
_ANY_HEADING = (
    r"(?m)^ {0,3}(?:(?P<level>#{1,6})[ \t]+(?P<hashed>\S.{0,500}?)(?:[ \t]+#+)?"
    r"|(?P<underlined>\S.{0,500}?)[ \t]*\r?\n=+)[ \t]*\r?$"
)
_ID_IN_HEADING = r"(?i)(?:task )?\[?#?(\w(?:[\w.-]*\w)?)\]?[.:]? +(?:[-–—] +)?"
_OWN_HEADINGS = ("muster", "notes", "description", "done when", "acceptance criteria")
_FENCED = r"(?ms)^ {0,3}(```|~~~).*?^ {0,3}\1"
_SIGNED = r"- [\d-]+ [\d:]+ {}: "  # how `format_note` begins one
_MENTION = r"(?<![\w@./`-])@(\w(?:[\w.-]*\w)?)"


def without_code(body: str) -> str:
    """Code blocks are blanked, since their lines can look like headings and fields."""
    return re.sub(_FENCED, lambda block: " " * len(block[0]), body)


def before_notes(body: str) -> str:
    return re.split("(?m)^" + _SIGNED.format(r"\S+"), body, maxsplit=1)[0]


def _headings(body: str) -> list[re.Match[str]]:
    return list(re.finditer(_HEADING, without_code(body)))


def retitled(body: str, task: Task, title: str) -> str:
    """Changes the first heading if it repeats the task's title, alone or after its id."""
    for found in re.finditer(_ANY_HEADING, without_code(body)):
        part = "hashed" if found["hashed"] else "underlined"
        text = restored(found[part])
        if text.lower() in _OWN_HEADINGS and found["level"] not in (None, "#"):
            continue
        labelled = re.match(_ID_IN_HEADING, text)
        label = labelled[0] if labelled and _names(labelled[1], task) else ""
        for lead in ("", label):
            if normalize("NFC", one_line(text[len(lead) :])) == task.title:
                return body[: found.start(part)] + lead + inert(title) + body[found.end(part) :]
        break
    return body


def _names(word: str, task: Task) -> bool:
    return id_key(word) in (task.key, re.sub(r"^\D+", "", task.key))


def first_heading(body: str) -> str | None:
    return next((found[1] for found in _headings(body.lstrip("\ufeff"))), None)


def sections(body: str, *titles: str) -> list[str]:
    headings = _headings(body)
    ends = [found.start() for found in headings[1:]] + [len(body)]
    return [
        body[found.end() : end]
        for found, end in zip(headings, ends, strict=False)
        if found[1].lower().rstrip(":") in titles
    ]


def done_when(body: str) -> list[str]:
    """The lines of the task's checklist, without their bullets."""
    parts = sections(body, *CHECKLIST_TITLES)
    lines = (line.strip() for part in parts for line in part.splitlines())
    return [re.sub(r"^[-*+] +", "", line) for line in lines if line and not line.startswith("<!--")]


def notes(body: str) -> list[str]:
    """Each note as it stands in the file, with its indented lines."""
    parts = sections(body, "notes")
    found = (note for part in parts for note in re.findall(r"(?m)^\S.*(?:\n[ \t]+\S.*)*", part))
    return [note.rstrip() for note in found]


def note_text(note: str) -> str:
    """A note without its list and quote marks."""
    return printable(re.sub(r"(?m)^(?:[-*] |[ \t]+> ?)", "", note))


def mentioned(note: str) -> tuple[str, ...]:
    prose = re.sub(QUOTED_CODE, "", note) if "@" in note else ""
    return tuple(dict.fromkeys(name.lower() for name in re.findall(_MENTION, prose)))


def mentions(body: str) -> tuple[Mention, ...]:
    if "@" not in body:
        return ()
    return tuple(Mention(names, note_text(n)) for n in notes(body) if (names := mentioned(n)))


def author_of(text: str) -> str | None:
    """Of a note as `note_text` gives it."""
    found = re.match(_SIGNED.format(r"([\w.-]+)"), f"- {text}")
    return found[1] if found else None


def for_the_operator(body: str) -> tuple[str, ...]:
    """Notes with @operator, since the operator's last. A question needs them in its own way."""
    found: list[str] = []
    for note in notes(body) if "@" in body else ():
        if OPERATOR in mentioned(note) and not re.match(_SIGNED.format(r"\S+") + "Question:", note):
            found.append(note_text(note))
        elif re.match(_SIGNED.format(OPERATOR), note):
            found.clear()
    return tuple(found)


def inert(text: str) -> str:
    """Text that cannot pose as the comment that opens or closes a tool's section."""
    return re.sub(r"<(?=!-- *[A-Z_:]+:(?:BEGIN|END))", r"<\\", text)


def restored(text: str) -> str:
    return re.sub(r"<\\(?=!-- *[A-Z_:]+:(?:BEGIN|END))", "<", text)


def format_note(author: str, text: str, now: float) -> str:
    """Later lines are quoted, so no note can pose as a heading, a note or another tool's field."""
    first, *rest = inert(printable(text)).strip().splitlines() or [""]
    quoted = (f"  > {line}".rstrip() for line in rest)
    return "\n".join([f"- {local_minute(now)} {author}: {first}", *quoted])


def append_note(text: str, body: str, note: str, newline: str) -> str:
    """The file's text with a note added at the very end; every earlier byte stays."""
    headings = _headings(body)
    addition = "" if text.endswith("\n") else "\n"
    if not headings or headings[-1][1].lower() != "notes":
        addition += "\n## Notes\n"
    return text + f"{addition}{note}\n".replace("\n", newline)
