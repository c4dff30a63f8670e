"""Which of a body's labelled lines count as the task's fields."""

import re
from typing import NamedTuple

from muster.store.dialects.base import Dialect
from muster.store.dialects.labelled import LEAD, Labelled, labelled_lines
from muster.store.dialects.other_names import STATUS_WORDS, Sign
from muster.store.dialects.references import DEPENDENCY_WORDS, References, references
from muster.store.frontmatter import unfenced
from muster.store.frontmatter.parse import Document, Field, Node, fold

_DEPENDENCY_LABELS = DEPENDENCY_WORDS - {"after"}  # which follows `**Before:**`
_BESIDE_STATUS = ("priority", "assignees", "tags", "hold", "parent", "due", "project")
_AT_THE_TOP = ("title", "scheduled_for", "cron", "claimed_by")  # where only the fences are missing


class BodyFields(NamedTuple):
    fields: dict[str, Field]  # by `Task` attribute
    signs: list[Sign]  # of a status
    possible: tuple[str, ...] = ()  # see `References`


def body_fields(dialect: Dialect, text: str, document: Document, own_id: str) -> BodyFields:
    if document.has_header and dialect.traits.foreign:
        return BodyFields({}, [])
    lines = labelled_lines(document.body, plain=not document.has_header)
    if not lines:
        return BodyFields({}, [])
    top = 0 if document.has_header else unfenced.extent(document.body)
    start = len(text) - len(document.body)

    def field(line: Labelled, value: str | list[str]) -> Field:
        number = text.count("\n", 0, start + line.start) + 1
        return Field(line.label, number, value, False, False, 0, 0, Node(value, 0, 0, ""))

    fields: dict[str, Field] = {}
    signs = []
    for line in (one for one in lines if one.key in STATUS_WORDS and one.value):
        leads = line.start < LEAD and line.style != "heading"
        if line.key == "status" and leads and not document.has_header:
            fields.setdefault("status", field(line, line.value))
        elif line.style == "plain" and line.start >= top:
            continue  # `Stage: two` may be prose
        elif leads or dialect.status_of(line.gist):
            signs.append(Sign(field(line, line.gist), line.gist, in_header=False))

    waits, named = [one for one in lines if one.key in _DEPENDENCY_LABELS], References()
    for line in waits:
        named = named.plus(references(line.key, line.items, own_id))
    # Below a full header they are only text, such as a pasted issue's.
    if document.has_header and (not signs or document.fields.keys() >= {"id", "status"}):
        return BodyFields({}, [], named.sure + named.possible)
    if named.sure:
        fields["depends_on"] = field(waits[0], list(named.sure))

    names = {fold(key): name for name in _BESIDE_STATUS + _AT_THE_TOP for key in dialect.keys[name]}
    for line in lines:
        name, beside = names.get(line.key), line.style == "bold" or "status" in fields
        if name and line.start < (LEAD if beside and name in _BESIDE_STATUS else top):
            value = _as_typed(document.body, line) if name in _AT_THE_TOP else _value(name, line)
            if value:
                fields.setdefault(name, field(line, value))
    return BodyFields(fields, signs[:1], named.possible)


def _value(name: str, line: Labelled) -> str | list[str]:
    if name in ("assignees", "tags"):
        return [item.lstrip("@") for item in line.items]
    if name == "parent":
        return line.gist.partition(": ")[0]
    return line.value if name == "hold" and line.gist else line.gist


def _as_typed(body: str, line: Labelled) -> str:
    """The stars of a schedule are no markup."""
    value = body[line.start :].partition("\n")[0].partition(":")[2].strip()
    return re.sub(r"""^(['"])(.*)\1$""", r"\2", value)
