"""Commands for getting started: init, skill, completion."""

import os
import shutil
from importlib.resources import files

import click
import msgspec

from muster.agents.presets import preset_named
from muster.cli.session import Session, Verbs, verb
from muster.model.errors import MusterError
from muster.model.settings import PRESETS
from muster.model.text import one_line
from muster.store.backup import backup_of
from muster.store.discovery import board_in
from muster.store.files import read_if_there, write_atomic

_SETTINGS = """\
# Muster's settings. After a change: `muster doctor`, then `muster worker reload`.
name: {name}

agents:
{suggested}\
  # rex: {{command: [python3, rex.py]}}   # any program; its prompt comes on stdin
  # aria: {{}}                             # no command: pulls with `muster next --as aria`

review: human            # or none, an agent's name, or a list: [monica, human]
# gate: pytest -q        # must pass before review
# workspace: worktree    # a git branch and worktree for each task

# notify: [ntfy://my-topic]   # or notify_command: mail -s Muster me@example.com
# notify_on: [urgent, question, permission, gave_up, login]   # left out: every kind

limits:
  running: 4             # runs at once
  attempts: 3            # then the task is held for you
  run_time: 1h
  daily_cost: 20         # dollars
"""


@verb("init", "muster init", "muster init ~/shop/board")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False))
def init(session: Session, folder: str | None) -> None:
    """Make a board, or add muster.yml to the one that is here.

    DIR defaults to ./board.
    """
    session.operator_only("make a board")
    given = folder or session.board or os.environ.get("MUSTER_BOARD")
    place = os.path.realpath(os.path.expanduser(given or "."))
    existing = board_in(place)
    root = existing or (place if given else os.path.join(place, "board"))
    path = os.path.join(root, "muster.yml")
    if os.path.lexists(path):
        raise MusterError("exists", f"{path} exists already; edit it, then run `muster doctor`")
    found = [preset for preset in PRESETS if shutil.which(preset_named(preset).PROGRAM)]
    suggested = "".join(
        f"  # {preset}: {{preset: {preset}}}".ljust(41) + "# found on PATH: uncomment to use it\n"
        for preset in found
    )
    project, name = os.path.split(root)
    name = os.path.basename(project) if name in ("board", "kanban", "backlog") else name
    text = _SETTINGS.format(name=msgspec.json.encode(one_line(name)).decode(), suggested=suggested)
    if not existing and (backup := backup_of(root)):
        backup.set_aside()
    for subfolder in () if existing else ("active", "completed"):
        os.makedirs(os.path.join(root, subfolder), exist_ok=True)
    write_atomic(path, text.encode())
    agents = (
        f"Found on PATH: {', '.join(found)}. Uncomment a preset" if found else "List your agents"
    )
    lines = [
        f"{'Added muster.yml to the board in' if existing else 'Made a board in'} {root}",
        f"{agents} in muster.yml, then:",
        '  muster add "Your first task"',
        "  muster",
    ]
    session.say("\n".join(lines), {"board": root, "settings": path, "presets": found})


@click.group("skill", cls=Verbs, no_args_is_help=False, examples=["muster skill install"])
def skill() -> None:
    """Teach any agent to work from a board."""


@verb("install", "muster skill install", "muster skill install ~/.agents/skills")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False))
@click.option("--force", is_flag=True, help="Replace a SKILL.md that differs.")
def install(session: Session, folder: str | None, force: bool) -> None:
    """Write muster/SKILL.md into a skills folder.

    With no DIR it goes into the workdir's .agents/skills and .claude/skills, which between them
    reach every agent CLI that reads skills.
    """
    session.operator_only("install skills")
    folders = (
        [os.path.abspath(folder)]
        if folder
        else [os.path.join(_project(session), tool, "skills") for tool in (".agents", ".claude")]
    )
    text = files("muster.agents").joinpath("SKILL.md").read_bytes()
    paths = [os.path.join(one, "muster", "SKILL.md") for one in folders]
    for path in paths:
        if read_if_there(path) not in (None, text) and not force:
            raise MusterError("exists", f"{path} differs from this version; --force replaces it")
    for path in paths:
        write_atomic(path, text)
    session.say("\n".join(f"Wrote {path}" for path in paths), {"paths": paths})


def _project(session: Session) -> str:
    """The workdir or, on an agent's own machine, where there is no board, this folder."""
    try:
        store = session.store
    except MusterError:
        return os.getcwd()
    return store.workdir(store.load().settings)


skill.add_command(install)


@verb("completion", 'eval "$(muster completion bash)"', "muster completion fish | source")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(session: Session, shell: str) -> None:
    """Print the completion script for a shell."""
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer is not None
    root = click.get_current_context().find_root().command
    script = completer(root, {}, "muster", "_MUSTER_COMPLETE").source()
    session.say(script, {"script": script})
