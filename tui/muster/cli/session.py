"""What every command shares: --board, --as and --json, and printing."""

import gc
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from time import time
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

import click
import msgspec

from muster.model.errors import MusterError, UsageError
from muster.model.settings import project_key
from muster.model.task import CLOSED, Task
from muster.model.text import one_line, printable
from muster.operations import arguments
from muster.rules import permissions
from muster.rules.board_state import BoardState
from muster.store.discovery import find_board
from muster.store.files import read_bytes
from muster.store.store import Store

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from muster.operations.perform import Committed, VerbResult
    from muster.store.transaction import Transaction

P = ParamSpec("P")
REVIEWER_COMMANDS = ("approve", "reject", "comment", "edit")  # `edit` assigns and reprioritises


def json_line(value: object) -> str:
    text = msgspec.json.encode(value).decode()
    if text.isascii():
        return text
    # JSON leaves C1 controls as they are, and some terminals obey them.
    return text.translate({code: f"\\u{code:04x}" for code in range(0x7F, 0xA0)})


class Session:
    def __init__(self) -> None:
        self.board: str | None = None
        self.name: str | None = None
        self.json = False
        self.reads_stdin = True

    def choose(self, attribute: str, typed: str) -> None:
        """Told of each --board and --as, wherever it stands. The last one counts."""
        if typed:
            setattr(self, attribute, typed)

    def admit(self, command: str, options: Mapping[str, Any]) -> None:
        """Asked when a command is named, and again with its options. It may refuse."""

    def work_in(self, task_id: str, artifacts: Sequence[str] | None = None) -> Sequence[str]:
        """Told before a verb reads a task's work or, with `artifacts`, hands it in."""
        return artifacts or ()

    def read_file(self, typed: str, limit: int) -> bytes:
        return read_bytes(os.path.expanduser(typed), limit)

    @cached_property
    def actor(self) -> str:
        source = "--as" if self.name else "MUSTER_AGENT"
        return arguments.actor(self.name or os.environ.get("MUSTER_AGENT"), source)

    @cached_property
    def store(self) -> Store:
        return Store(find_board(self.board))

    def look(self) -> BoardState:
        return BoardState(self.store.load(), time())

    def narrowed(self, s: BoardState, project: str | None) -> list[Task] | None:
        """The tasks of the project that `--project` names. None if it was not given."""
        if project is None:
            return None
        from muster.rules.projects import tasks_of

        name = arguments.chosen_project(s.board, project)
        return tasks_of(s.board.tasks.values(), project_key(name))

    def look_at(self, task_id: str) -> tuple[BoardState, Task]:
        """Any command of the claimant's on a task renews their lease."""
        s = self.look()
        if s.board.find(task_id) is None:
            s = self.look()  # its file may have moved between two folders as they were listed
        task = s.board.get(task_id)
        lease = s.board.record(task).lease
        if lease and lease.agent.lower() == self.actor.lower() and not task.broken:
            from muster.operations.everyday import heartbeat
            from muster.operations.perform import perform

            alone = Store(self.store.root)
            alone.narrow_to(task.id)
            perform(alone, self.actor, heartbeat, task.id)
            return s, task
        return self.look_closely(s, [task]), task

    def shows_requests(self, s: BoardState, task: Task | None = None) -> None:
        if s.runs and not permissions.is_agent(self.actor):
            from muster.store import requests_seen

            requests_seen.note(self.store, s, task.key if task else None)

    def look_closely(self, s: BoardState, tasks: Sequence[Task]) -> BoardState:
        """Also at git, for tasks that may wait on it, as no worker may be keeping that up."""
        records = map(s.board.record, tasks)
        if not any(record.obstacle or record.in_review for record in records):
            return s
        from muster.operations.obstacles import as_they_are

        return as_they_are(self.store, s, tasks)

    def operator_only(self, verb: str) -> None:
        if permissions.is_agent(self.actor):
            raise permissions.refusal(self.actor, verb)

    def perform(
        self,
        verb: "Callable[Concatenate[Transaction, P], VerbResult]",
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> "Committed":
        from muster.operations.perform import perform

        return perform(self.store, self.actor, verb, *args, **kwargs)

    def change(
        self,
        verb: "Callable[Concatenate[Transaction, P], VerbResult]",
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        """Perform a verb and report it: a line of text, or the task with that line as `message`."""
        task, message, _, s = self.perform(verb, *args, **kwargs)
        fields = {}
        if task and self.json:
            from muster.cli.output.task_views import task_json

            if not s.board.index.is_whole:
                self.store.widen()
                s = self.look()
            fields = task_json(self.store, s, task)
        self.say(one_line(message, 1000), fields | {"message": message})

    def say(self, text: str | Callable[[], str], data: object) -> None:
        """Either may be a function, called only if its form is the one asked for."""
        if self.json:
            print(json_line(data() if callable(data) else data))
        elif shown := text() if callable(text) else text:
            print(printable(shown))

    def open_cockpit(self, *, read_only: bool = False, ascii_only: bool = False) -> None:
        store = self.store
        if not read_only:
            self.operator_only("steer from the cockpit")
        self.need_terminal("`muster list` and `muster status` print the board")
        from muster.cockpit.launch import open_cockpit

        open_cockpit(store, read_only=read_only, ascii_only=ascii_only)

    def need_terminal(self, instead: str) -> None:
        if self.json or not (sys.stdin.isatty() and sys.stdout.isatty()):
            message = f"the cockpit needs a terminal (over SSH, use ssh -t); {instead}"
            raise MusterError("no_terminal", message)


def _shared_options() -> list[click.Option]:
    def keep(attribute: str) -> Callable[[click.Context, click.Parameter, Any], None]:
        def callback(ctx: click.Context, _: click.Parameter, values: Sequence[str]) -> None:
            for value in values if ctx.obj else ():
                ctx.obj.choose(attribute, value)

        return callback

    def as_json(ctx: click.Context, _: click.Parameter, value: bool) -> None:
        if value and ctx.obj:
            ctx.obj.json = True

    quiet: dict[str, Any] = {"expose_value": False, "is_eager": True}
    return [
        click.Option(
            ["--board"],
            metavar="DIR",
            type=click.Path(readable=False),
            multiple=True,
            callback=keep("board"),
            help="The board, if not MUSTER_BOARD or found from here.",
            **quiet,
        ),
        click.Option(
            ["--as", "as_"],
            metavar="NAME",
            multiple=True,
            callback=keep("name"),
            help="Act as this agent (or set MUSTER_AGENT).",
            **quiet,
        ),
        click.Option(["--json"], is_flag=True, callback=as_json, help="Print JSON.", **quiet),
    ]


class Verb(click.Command):
    def __init__(self, *args: Any, examples: Sequence[str] = (), **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += _shared_options()
        self.examples = examples

    def invoke(self, ctx: click.Context) -> Any:
        if ctx.parent:
            ctx.obj.admit(self.name, ctx.params)
            if not gc.isenabled():  # see `muster.__main__`
                gc.freeze()
                gc.enable()
        return super().invoke(ctx)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            formatter.write("".join(f"  {example}\n" for example in self.examples))


class Verbs(Verb, click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        known = self.list_commands(ctx)
        if ctx.obj:
            ctx.obj.admit(args[0], {})
        if args[0] not in known and not args[0].startswith("-") and not ctx.resilient_parsing:
            from muster.cli.usage import unknown_command

            raise UsageError("usage", unknown_command(ctx, args[0], known))
        return super().resolve_command(ctx, args)


def verb(name: str, *examples: str) -> Callable[[Callable[..., Any]], Verb]:
    """Declares a command. Its function gets the session first."""
    return lambda function: click.command(name, cls=Verb, examples=examples)(
        click.pass_obj(function)
    )


def complete_id(ctx: click.Context, _: click.Parameter, typed: str) -> "list[CompletionItem]":
    from click.shell_completion import CompletionItem

    try:
        tasks = Store(find_board()).load().tasks.values()
    except (OSError, MusterError):
        return []
    return [
        CompletionItem(task.id, help=one_line(task.title, 60))
        for task in sorted(tasks, key=lambda task: task.order)
        if task.id.lower().startswith(typed.lower()) and (typed or task.status not in CLOSED)
    ]


def completing(words: Sequence[str]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    return lambda ctx, parameter, typed: [word for word in words if word.startswith(typed.lower())]


project_option = click.option(
    "--project", metavar="P", help="Only this project's; `none` is the tasks with no project."
)
task_argument = click.argument("task_id", metavar="ID", shell_complete=complete_id)


def text_or_stdin(typed: str) -> str:
    """`-` reads the text from standard input."""
    if typed != "-" or not click.get_current_context().obj.reads_stdin:
        return typed
    try:
        return sys.stdin.buffer.read(4 * arguments.TEXT_LIMIT + 4).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError("bad_text", "standard input is not UTF-8, or is too long") from None
