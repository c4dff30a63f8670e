"""What an agent will be given next, and what one that pulls its work has been doing."""

from itertools import islice
from typing import NamedTuple

from muster.cockpit.live.snapshot import Member, Snapshot
from muster.model.task import Task
from muster.store import activity

_QUEUE_SHOWN = 20
_LOG_REACH = 5000  # entries of the activity log that are searched for a pulling agent


class Outlook(NamedTuple):
    queue: list[Task]
    logged: list[activity.Entry]  # newest first


def outlook(snapshot: Snapshot, member: Member, log_path: str) -> Outlook:
    queues, agent = snapshot.queues, member.agent
    ready = [] if member.foreign else islice(queues.ready(agent), _QUEUE_SHOWN)
    queue = [task for task in (*queues.to_review(agent), *ready) if task is not member.task]
    recent = islice(activity.newest_first(log_path), _LOG_REACH) if agent.pulls else ()
    own = (entry for entry in recent if entry.actor.lower() == agent.name.lower())
    return Outlook(queue, list(islice(own, 30)))
