"""The `muster` command: finds the verb, and is the one owner of stderr and the exit status."""

import os
import sys
from typing import NoReturn

import click

from muster import __version__
from muster.cli.session import Session, Verbs, json_line
from muster.model.errors import MusterError, describe
from muster.model.text import one_line
from muster.store.run_layout import RELAY_VARIABLE

# A verb's module is imported only when that verb runs.
SECTIONS = {
    "Start": {"demo": "demo", "init": "init", "doctor": "doctor", "help": "manual"},
    "Look": {
        **dict.fromkeys(("list", "show", "why", "output"), "read"),
        **{
            name: name for name in ("log", "diff", "status", "stats", "graph", "projects", "report")
        },
    },
    "Steer": {"add": "add", "edit": "edit"}
    | dict.fromkeys(("move", "archive", "block", "unblock"), "steer")
    | {"note": "everyday", "restore": "steer", "stop": "steer", "retry": "retry"},
    "Talk to an agent": {
        **dict.fromkeys(("tell", "allow", "deny", "answer"), "talk"),
        "take": "take",
    },
    "Work and review": {
        "next": "agent",
        "heartbeat": "everyday",
        "release": "agent",
        "submit": "everyday",
        **dict.fromkeys(("spend", "approve", "reject"), "agent"),
        **{name: name for name in ("comment", "shell")},
        **dict.fromkeys(("gate", "revert"), "landing"),
    },
    "Agents elsewhere": {
        "machines": "machines",
        "node": "node",
        "mcp": "mcp",
        "ssh-gate": "ssh_gate",
    },
    "Set up": {"worker": "worker", "skill": "setup", "completion": "setup"},
}
_MODULES = {verb: module for section in SECTIONS.values() for verb, module in section.items()}


class Root(Verbs):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = __import__(f"muster.cli.commands.{_MODULES[cmd_name]}", fromlist=["*"])
        commands = (one for one in vars(module).values() if isinstance(one, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, verbs in SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, verb) for verb in verbs))
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:10}", c.get_short_help_str(64)) for c in commands])


@click.group(
    cls=Root,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    examples=["muster", "muster demo", 'muster add "Add rate limiting" --priority high'],
)
@click.option("--read-only", is_flag=True, help="Open the cockpit for watching only.")
@click.option("--ascii", "ascii_only", is_flag=True, help="Draw the cockpit with ASCII alone.")
@click.version_option(__version__, message="muster %(version)s")
@click.pass_context
def muster(ctx: click.Context, read_only: bool, ascii_only: bool) -> None:
    """A cockpit for a team of AI agents whose tasks are markdown files.

    With no command, opens the cockpit. Exit status: 0 done, 1 refused or failed, 2 usage,
    3 nothing to do.
    """
    if ctx.invoked_subcommand is None:
        ctx.obj.open_cockpit(read_only=read_only, ascii_only=ascii_only)


def run(arguments: list[str], session: Session) -> int:
    """Run one command line, and return its exit status."""
    try:
        status = muster.main(arguments, "muster", obj=session, standalone_mode=False)
        sys.stdout.flush()
    except click.UsageError as error:
        from muster.cli.usage import explain

        return _fail(session.json or "--json" in arguments, "usage", explain(error, arguments), 2)
    except MusterError as error:
        return _fail(session.json, error.code, error.message, error.exit_status)
    except click.Abort:
        return 130
    except BrokenPipeError:
        return 1
    except OSError as error:
        return _fail(session.json, "io_error", describe(error), 1)
    return status if isinstance(status, int) else 0


def _fail(as_json: bool, code: str, message: str, status: int) -> int:
    message = one_line(message, 1000)
    line = json_line({"code": code, "error": message}) if as_json else f"muster: {message}"
    print(line, file=sys.stderr, flush=True)
    return status


def main() -> NoReturn:
    if sys.getfilesystemencoding() != "utf-8":  # a board's file names are UTF-8 in any locale
        again = [sys.executable, "-X", "utf8", *sys.orig_argv[1:]]
        os.execve(sys.executable, again, os.environ | {"PYTHONUTF8": "1"})
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    if relay := os.environ.get(RELAY_VARIABLE):
        from muster.cli.relay import through_runner

        sys.exit(through_runner(relay, sys.argv[1:]))
    sys.exit(run(sys.argv[1:], Session()))
