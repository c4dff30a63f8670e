"""docs/keys.md, from the action table: `python -m muster.cockpit.key_page > docs/keys.md`."""

from itertools import groupby

from muster.cockpit.actions import ACTIONS, EVERYWHERE, shown

_INTRODUCTION = """\
# Keys

<!-- Generated: python -m muster.cockpit.key_page > docs/keys.md -->

`?` lists the keys of the view that you are in. To change one, use its action's name in
[cockpit.yml](cockpit.md#themes-and-keys). `--read-only` turns off the Steer, Talk and Run groups.
"""


def key_page() -> str:
    lines = [_INTRODUCTION]
    for group, actions in groupby(ACTIONS, lambda action: action.group):
        lines += [f"## {group}", "", "| Keys | Does | Views | Action |", "|---|---|---|---|"]
        for action in actions:
            keys = " ".join(f"`{shown(key)}`" for key in action.keys) or "palette only"
            views = "all" if action.views == EVERYWHERE else ", ".join(action.views)
            lines.append(f"| {keys} | {action.label} | {views} | `{action.id}` |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(key_page(), end="")
