"""`muster init`."""

import os
import shlex

import click

from muster.cli.first_use import settings_text
from muster.cli.first_use.survey import Survey, presets_on_path, survey
from muster.cli.session import Session, verb
from muster.model.errors import MusterError
from muster.store import state_dir
from muster.store.backup import backup_of
from muster.store.discovery import board_in
from muster.store.files import read_bytes, write_atomic
from muster.store.store import Store


@verb("init", "muster init", "muster init --yes", "muster init ~/shop/board")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False))
@click.option("--yes", "-y", is_flag=True, help="Take what it proposes.")
def init(session: Session, folder: str | None, yes: bool) -> None:
    """Make a board, or add muster.yml to the one that is here.

    It proposes the agent CLIs on PATH, the project's test command and worktrees, and runs none of
    them. --yes also replaces a muster.yml that `init` wrote, unless it has been edited. DIR
    defaults to ./board.
    """
    session.operator_only("make a board")
    given = folder or session.board or os.environ.get("MUSTER_BOARD")
    place = os.path.realpath(os.path.expanduser(given or "."))
    existing = board_in(place)
    root = existing or (place if given else os.path.join(place, "board"))
    path = os.path.join(root, "muster.yml")
    again = shlex.join(["muster", "init", "--yes", *filter(None, [folder or session.board])])
    if replaces := os.path.lexists(path):
        _refuse_to_replace(root, path, again, yes=yes)
    if not existing and (backup := backup_of(root)):
        backup.set_aside()
    for subfolder in () if existing else ("active", "completed"):
        os.makedirs(os.path.join(root, subfolder), exist_ok=True)
    presets, found = presets_on_path(), survey(Store(root))
    text = settings_text.taken(root, found) if yes else settings_text.plain(root, presets)
    write_atomic(path, text)
    if yes:
        state_dir.note_first_settings(root, text)
    did = "Rewrote muster.yml in" if replaces else "Added muster.yml to the board in"
    lines = [f"{did if existing else 'Made a board in'} {root}", *_report(found, again, yes=yes)]
    data = {"board": root, "settings": path, "presets": presets}
    session.say("\n".join(lines), data | {"proposed": found._asdict(), "taken": yes})


def _refuse_to_replace(root: str, path: str, again: str, *, yes: bool) -> None:
    is_readable = os.path.isfile(path) and not os.path.islink(path) and os.access(path, os.R_OK)
    source = read_bytes(path) if is_readable else None
    is_plain = bool(source and settings_text.is_plain(root, source))
    if not yes:
        way = f"`{again}` fills it in" if is_plain else "edit it, then run `muster doctor`"
        raise MusterError("exists", f"{path} exists already; {way}")
    if not (is_plain or (source and source == state_dir.first_settings(root))):
        rows = "; ".join(f"{key}: {value}" for key, value in _rows(survey(Store(root))))
        advice = f"add what you want of this yourself: {rows}" if rows else "nothing is proposed"
        raise MusterError("exists", f"{path} has been edited, so it stays as it is; {advice}")


def _rows(found: Survey) -> list[tuple[str, object]]:
    """What differs from a board with no settings."""
    usual, shown = Survey()._asdict(), found._asdict() | {"agents": ", ".join(found.agents) or ()}
    return [(key, one) for key, one in shown.items() if key != "remarks" and one != usual[key]]


def _report(found: Survey, again: str, *, yes: bool) -> list[str]:
    rows = [f"  {key:14}{value}" for key, value in _rows(found)]
    lines = ["It has:" if yes else "Proposed:", *rows] if rows else []
    lines += found.remarks
    if not yes:
        lines.append(f"`{again}` takes {'that' if rows else 'what it finds'}. Or edit muster.yml.")
    elif not (found.agents and found.gate and found.workspace == "worktree"):
        lines.append(f"`{again}` looks again, until you edit muster.yml.")
    start = ["  muster worker start"] if yes and found.agents else []
    return [*lines, "Then:", '  muster add "Your first task"', *start, "  muster"]
