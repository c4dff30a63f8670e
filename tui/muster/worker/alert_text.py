"""What an alert says."""

import re
from collections.abc import Sequence

from muster.model.secrets import redact
from muster.model.text import one_line
from muster.rules.attention import Need

LIMIT = 20_000  # characters in one alert, which must also fit in an environment variable
_SHORTEST = 200  # what a line keeps when a digest is over the limit


def defuse(text: str) -> str:
    """Text that can neither ping anyone nor form a link with a label, in any chat service."""
    text = one_line(text).translate(str.maketrans("<>", "‹›")).replace("](", "] (")
    return _cut(re.sub(r"&(?=#?\w+;)", "& ", text).replace("@", "@\u200b"), LIMIT)


def message(needs: Sequence[Need]) -> str:
    """Of one need, or a digest of several."""
    lines = [_line(need) for need in needs]
    if len(lines) == 1:
        return lines[0]
    room = LIMIT - 100  # less the first line and the last
    if sum(len(line) + 1 for line in lines) > room:
        lines = [_cut(line, max(_SHORTEST, room // len(lines) - 1)) for line in lines]
    shown = [f"{len(lines)} things need you:"]
    for number, line in enumerate(lines):
        if (room := room - len(line) - 1) < 0:
            shown.append(f"and {len(lines) - number} more; see `muster status`")
            break
        shown.append(line)
    return "\n".join(shown)


def _line(need: Need) -> str:
    task = need.task
    text = redact(need.text[: LIMIT + 200]) if need.request else need.text
    if task is None:
        return defuse(text)
    project = f"[{task.project}] " if task.project else ""
    return defuse(f"{project}Task {task.id} ({task.title}): {text}")


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
