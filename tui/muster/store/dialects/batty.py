"""Batty: a kanban-md board with more keys, an `archive/` folder and a team."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from muster.model.board import Board
from muster.model.settings import OPERATOR, WORKER
from muster.model.task import ARCHIVED, BACKLOG, DONE, NO_REASON, STATUSES, TODO, Task, clean_id
from muster.model.text import one_line
from muster.store.activity import OUTSIDE
from muster.store.dialects import weekdays
from muster.store.dialects.base import Changes
from muster.store.dialects.kanban_md import Config, KanbanMd
from muster.store.dialects.tool import NO_TOOL_HAS, parse_config, read_config

if TYPE_CHECKING:
    from muster.store.dialects.fields import Fields
    from muster.store.dialects.writing import FieldWriter

_LAYOUT = r"(.*?)/(?:\.batty/(?:team_config/board|board|kanban/[^/]+)|kanban/[^/]+)"
_BODY_LINE = r"(?im)^[ \t]*(?:-[ \t]*)?(?:depends|blocked) on:.*"
_CLAIM_KEYS = (
    "claim_ttl_secs claim_expires_at claim_extensions claim_warning_sent_at last_progress_at "
    "last_output_bytes"
)
_ROUND_KEYS = "branch commit artifacts next_action review_owner worktree_path"


class _Role(Struct):
    name: str
    role_type: str
    instances: Annotated[int, Meta(ge=0, le=200)] = 1
    talks_to: list[str] = []

    def members(self) -> list[str]:
        numbered = [f"{self.name}-{number + 1}" for number in range(self.instances)]
        return [self.name] if self.instances == 1 else numbered


class _Team(Struct):
    name: str = ""
    roles: list[_Role] = []

    def members(self) -> list[str]:
        """Everyone with a pane, named as Batty names them."""
        leads = [role for role in self.roles if role.role_type in ("architect", "manager")]
        managers = [r for r in leads if r.role_type == "manager" for _ in range(r.instances)]
        engineers = [role for role in self.roles if role.role_type == "engineer"]
        names = [name for role in leads for name in role.members()]
        for role in engineers:
            prefix = "eng" if [r.name for r in engineers] == ["engineer"] else role.name
            bosses = [m for m in managers if not role.talks_to or m.name in role.talks_to]
            names += [
                f"{prefix}-{boss + 1}-{number + 1}"
                for boss in range(len(bosses))
                for number in range(role.instances)
            ] or role.members()
        return names


def _project_of(root: str) -> str | None:
    found = re.fullmatch(_LAYOUT, root)
    return found[1] if found and os.path.isdir(f"{found[1]}/.batty") else None


class Batty(KanbanMd):
    in_section = NO_TOOL_HAS  # the schedule keys are Batty's own
    unlisted_statuses = STATUSES
    keys = {**KanbanMd.keys, "blocked_on": ("blocked_on",)}  # noqa: RUF012
    has_own_verbs = False  # Batty blocks reviews, and archives without touching a time

    @classmethod
    def recognises(cls, root: str) -> bool:
        parts = (os.path.join(root, name) for name in ("tasks", "config.yml"))
        return _project_of(root) is not None and any(map(os.path.exists, parts))

    @classmethod
    def places(cls, project: str) -> list[str]:
        return [f"{project}/.batty/team_config/board", f"{project}/.batty/board"]

    def project(self) -> str:
        return _project_of(self.root) or super().project()

    @property
    def _team_path(self) -> str:
        return f"{self.project()}/.batty/team_config/team.yaml"

    def config_texts(self) -> list[str | None]:
        return [*super().config_texts(), read_config(self._team_path)]

    def configure(self, *texts: str | None) -> None:
        config, team_text = texts
        if config is None:
            self.adopt(Config(list(STATUSES)))
        else:
            super().configure(config)
        team = parse_config(self._team_path, team_text or "{}", _Team)
        self.traits = replace(
            self.traits,
            title=one_line(team.name) or self.traits.title or os.path.basename(self.project()),
            members=tuple(map(one_line, team.members())),
            people=tuple(one_line(r.name) for r in team.roles if r.role_type == "user"),
            claim_timeout=None,  # Batty's daemon extends and ends its own claims
            marks_waiting=config is None,  # kanban-md would drop `blocked_by`
            cron_in_utc=True,
        )

    def folders(self) -> list[str]:
        return [*super().folders(), "archive"]

    # Reading

    def cron_of(self, typed: str) -> str:
        return weekdays.from_batty(typed)

    def adjust(self, task: Task, fields: Fields) -> Task:
        task = super().adjust(task, fields)
        line, named = _body_dependencies(fields)
        worded = None if task.hold == NO_REASON else task.hold
        hold = fields.text("hold_reason") or worded or fields.text("blocked_on") or task.hold
        wanted = (one for one in (*task.depends_on, *named) if one not in task.blocked_by)
        task = replace(task, hold=hold, depends_on=tuple(dict.fromkeys(wanted)))
        if task.cron and weekdays.counts_from_zero(fields.text("cron") or ""):
            fields.warn("cron", "Batty has no weekday 0; write the days as names, such as SUN")
            task = replace(task, warnings=tuple(fields.warnings))
        if line and not named and task.status in (BACKLOG, TODO):
            task = replace(task, shelved=f"its body says '{one_line(line[0], 100)}'")
        if task.path.startswith("archive/"):
            finished = task.completed or task.updated or task.created or 0.0
            completed = finished if task.status == DONE else task.completed
            return replace(task, status=ARCHIVED, column=ARCHIVED, completed=completed)
        return task

    # Writing

    def patch(self, text: str, changes: Changes, task: Task, board: Board) -> str:
        if "depends_on" in changes or "blocked_by" in changes:
            # Batty knows only `depends_on`, so that lists the unmet ones too.
            lists = (changes.get(n, getattr(task, n)) for n in ("depends_on", "blocked_by"))
            every = tuple(dict.fromkeys(one for ids in lists for one in ids))
            changes = {**changes, "depends_on": every}
        return super().patch(text, changes, task, board)

    def spell(self, name: str, value: Any, writer: FieldWriter) -> None:
        from muster.store.frontmatter.parse import Unreadable

        if name == "cron" and value and not (value := weekdays.to_batty(value)):
            raise Unreadable(1, "Batty's schedules have no last or nth weekday of a month")
        super().spell(name, value, writer)
        if name == "hold":
            writer.set("blocked_on", value)
        elif name in ("claimed_by", "cron_last_run"):
            for key in (_CLAIM_KEYS if name == "claimed_by" else _ROUND_KEYS).split():
                writer.set(key, None)
        elif name == "depends_on":
            line, named = _body_dependencies(writer.fields)
            if line and (kept := [one for one in named if one not in value]):
                number = writer.text.count("\n", 0, line.start()) + 1
                raise Unreadable(number, f"this line makes it depend on {kept[0]}; edit it by hand")

    def destination(self, task: Task, changes: Changes) -> str:
        if "status" not in changes:
            return task.path
        return self.home(replace(task, status=self.meaning_of(changes["status"])))

    def home(self, task: Task) -> str:
        if task.path.startswith("archive/") and task.status != ARCHIVED:
            return self.free_path(self._tasks, task)
        return task.path

    def mode(self, task: Task, current: int) -> int:
        """Batty cannot write a read-only file, so Muster leaves none that it has unclaimed."""
        return current if task.claimed_by else current | 0o200

    def log_entry(self, entry: dict[str, Any]) -> dict[str, Any]:
        kind = {OPERATOR: "user", OUTSIDE: "user", WORKER: "daemon-module"}.get(
            entry["actor"], "agent"
        )
        named = {"actor": kind, "actor_id": entry["actor"], "source": "muster"}
        return super().log_entry(entry) | named


def _body_dependencies(fields: Fields) -> tuple[re.Match[str] | None, list[str]]:
    """The first `Depends on: #3` or `Blocked on:` line of the body, and the ids in it."""
    start = len(fields.source) - len(fields.document.body)
    line = re.compile(_BODY_LINE).search(fields.source, start)
    return line, [clean_id(one) for one in re.findall(r"#(\d+)", line[0])] if line else []
