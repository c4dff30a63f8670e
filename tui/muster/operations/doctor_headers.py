"""Headers that `doctor --fix` turns into ordinary frontmatter."""

from typing import NamedTuple

from muster.model.task import Task
from muster.store.files import read_if_there
from muster.store.store import Store


class HeaderFix(NamedTuple):
    cause: str
    done: str  # for the log
    before: str
    after: str


def header_fix(store: Store, task: Task) -> HeaderFix | None:
    if not (task.odd_header or task.broken):
        return None
    from muster.store.dialects.reading import UNFENCED
    from muster.store.frontmatter import other_headers, unfenced
    from muster.store.frontmatter.parse import Unreadable

    if task.broken and not task.problems[0].endswith(UNFENCED):
        return None
    try:
        text = (read_if_there(store.path(task.path)) or b"").decode()
        if language := other_headers.language_of(text):
            cause = f"its header is {language}; `muster doctor --fix` turns it into YAML"
            converted = other_headers.read(text)[0]
            return HeaderFix(cause, f"turned its {language} header into YAML", text, converted)
    except (OSError, UnicodeDecodeError, Unreadable):  # changed since it was read
        return None
    fenced = unfenced.with_fences(text)
    return HeaderFix(UNFENCED, "put fences around its fields", text, fenced) if fenced else None
