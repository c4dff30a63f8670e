"""What the commits that land, and a pull request, say."""

import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from muster.model.secrets import redact, without_tokens
from muster.model.text import fenced, in_markdown, one_line, printable

SEAL = "Muster-Seal"
_NOTE_LIMIT = 20_000
# Git, a forge or Muster would act on such a line, and an agent's note must not speak for them.
_TRAILER = re.compile(r"(?im)^(?=(?:muster-[\w-]+|[\w-]+-by|skip-checks) *:|---(?:\s|$))")


class Summary(NamedTuple):
    """A hand-in, as the team is told of it."""

    title: str
    note: str
    task_id: str
    agent: str | None
    reviewers: Sequence[str]
    seal: str
    revision: int = 1
    first_note: str = ""  # an earlier revision's, since a later one may only say what it changed

    @property
    def subject(self) -> str:
        return without_tokens(one_line(self.title, 200))

    @property
    def body(self) -> str:
        trailers = [("Muster-Task", self.task_id), ("Muster-Agent", self.agent)]
        trailers += [*(("Reviewed-by", name) for name in self.reviewers), (SEAL, self.seal)]
        signed = "\n".join(f"{key}: {one_line(value)}" for key, value in trailers if value)
        return "\n\n".join(filter(None, [_TRAILER.sub("> ", self._told()), signed]))

    @property
    def message(self) -> str:
        return f"{_TRAILER.sub('> ', self.subject)}\n\n{self.body}"

    @property
    def description(self) -> str:
        facts = [f"Muster task {self.task_id}", self.agent and f"by {self.agent}"]
        facts += [f"approved by {', '.join(self.reviewers)}"] if self.reviewers else []
        about = in_markdown(", ".join(filter(None, facts)), 1000)
        return f"{_as_block(self._told())}\n\n{about}.".strip()

    def update(self, *, changed: bool) -> str:
        """A comment on the pull request that this revision has gone to."""
        who = f", by {in_markdown(self.agent)}" if self.agent else ""
        same = "" if changed else " It changes nothing in the work."
        return f"Revision {self.revision}{who}.{same}\n\n{_as_block(_public(self.note))}".strip()

    def _told(self) -> str:
        first, last = _public(self.first_note), _public(self.note)
        if first in last:
            return last
        return f"{first}\n\nRevision {self.revision}: {last}" if last else first


def _public(note: str) -> str:
    return redact(without_tokens(printable(note[:_NOTE_LIMIT]))).strip()


def _as_block(note: str) -> str:
    """In a code block, it cannot mention anyone, close an issue or load an image."""
    lines = (textwrap.fill(line, 100, break_long_words=False) for line in note.split("\n"))
    return note and fenced("\n".join(lines))
