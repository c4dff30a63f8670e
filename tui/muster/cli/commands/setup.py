"""Commands for getting started: skill, completion."""

import os
from importlib.resources import files

import click

from muster.cli.session import Session, Verbs, verb
from muster.model.errors import MusterError
from muster.store.files import read_if_there, write_atomic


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
