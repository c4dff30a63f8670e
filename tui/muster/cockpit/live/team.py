"""What an agent will be given next, and what one that pulls its work has been doing."""

from functools import cache
from itertools import islice
from typing import NamedTuple

from muster.cockpit.live.snapshot import Member, Snapshot
from muster.model.task import Task
from muster.rules.scopes import why_project_paused, why_project_spent
from muster.store import activity

_QUEUE_SHOWN = 20
_LOG_REACH = 5000  # entries of the activity log that are searched for a pulling agent


class Outlook(NamedTuple):
    queue: list[Task]
    logged: list[activity.Entry]  # newest first


def outlook(snapshot: Snapshot, member: Member, log_path: str) -> Outlook:
    s, queues, agent = snapshot.s, snapshot.queues, member.agent
    waits = cache(lambda name: why_project_paused(s, name) or why_project_spent(s, name))
    ready = queues.ready(agent, but=lambda task: waits(task.project))
    to_review = (task for task in queues.to_review(agent) if not waits(task.project))
    coming = (*to_review, *islice(ready, 0 if member.foreign else _QUEUE_SHOWN))
    queue = [task for task in coming if task is not member.task]
    recent = islice(activity.newest_first(log_path), _LOG_REACH) if agent.pulls else ()
    own = (entry for entry in recent if entry.actor.lower() == agent.name.lower())
    shown = (entry for entry in own if snapshot.shows_id(entry.task))
    return Outlook(queue, list(islice(shown, 30)))
