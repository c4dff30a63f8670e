"""The commands as MCP tools. Each call runs the command itself and returns its JSON."""

import io
import signal
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout
from inspect import cleandoc
from typing import Any

import anyio
import click
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from muster import __version__
from muster.cli.main import muster, run
from muster.cli.session import REVIEWER_COMMANDS, Session, json_line
from muster.model.errors import NothingToDo, UsageError, nearest, point_to
from muster.model.text import one_line
from muster.rules import permissions

# Not an agent's to use, never returning, or of no effect on JSON.
_LEFT_OUT = {"doctor": ("fix",), "output": ("follow",), "graph": ("mermaid", "format")}
_ONLY = {"edit": ("id", "priority", "assignee", "title", "depends_on", "due")}
_VALUES = "values"  # KEY=VALUE for each of a plan's params
_WORK = (
    "`next` claims your best task; the code nothing_to_do means that there is none. Work in its "
    "`workdir`, call `heartbeat` every few minutes, and hand it in with `submit`, with its `cost` "
    "if you know that. If only a person can answer, `block` it with your question."
)
_REVIEW = (
    "`next` shows the next hand-in to judge, and `diff` what it holds. `comment` on the lines that "
    "must change, and answer with `approve` or `reject`."
)


class Tool:
    def __init__(self, name: str) -> None:
        command = muster.get_command(click.Context(muster), name)
        assert command is not None
        self.name, self.help = name, cleandoc(command.help or "")
        named = {_name(one): one for one in command.params if one.expose_value}
        self.parameters = {
            key: named[key] for key in _ONLY.get(name, named) if key not in _LEFT_OUT.get(name, ())
        }

    def describe(self) -> types.Tool:
        schema = {
            "type": "object",
            "properties": {key: _schema(one) for key, one in self.parameters.items()},
            "required": [key for key, one in self.parameters.items() if one.required],
            "additionalProperties": False,
        }
        hints = types.ToolAnnotations(
            read_only_hint=self.name in permissions.READ_VERBS,
            destructive_hint=False,
            open_world_hint=False,
        )
        return types.Tool(
            name=self.name, description=self.help, input_schema=schema, annotations=hints
        )

    def command_line(self, given: Mapping[str, Any]) -> list[str]:
        """Values are joined to their option or come after `--`, so none can pass for an option."""
        for key in given.keys() - self.parameters.keys():
            advice = point_to("its schema in tools/list", nearest(key, self.parameters))
            raise UsageError("usage", f"{self.name} has no argument '{key}'; {advice}")
        options, positionals = [], []
        for key, parameter in self.parameters.items():
            value = given.get(key)
            if value is None:
                if parameter.required:
                    raise UsageError("usage", f"{self.name} needs '{key}'")
            elif not isinstance(parameter, click.Option):
                several = value if key == _VALUES and isinstance(value, list) else [value]
                positionals += [_text(key, one) for one in several]
            elif parameter.is_flag:
                if not isinstance(value, bool):
                    raise UsageError("usage", f"'{key}' must be true or false")
                options += parameter.opts[:1] if value else []
            else:
                values = value if parameter.multiple and isinstance(value, list) else [value]
                options += [f"{parameter.opts[0]}={_text(key, one)}" for one in values]
        return [self.name, *options, "--", *positionals]


def _name(parameter: click.Parameter) -> str:
    name = parameter.opts[0].lstrip("-").replace("-", "_")
    return "id" if name == "task_id" else name


def _schema(parameter: click.Parameter) -> dict[str, Any]:
    if not isinstance(parameter, click.Option):
        listed = parameter.name == _VALUES
        return {"type": "array", "items": {"type": "string"}} if listed else {"type": "string"}
    kind = "integer" if isinstance(parameter.type, click.IntRange) else "string"
    one = {"type": "boolean" if parameter.is_flag else kind}
    shape = {"type": "array", "items": one} if parameter.multiple else one
    return {**shape, "description": (parameter.help or "").replace("; - reads standard input", "")}


def _text(key: str, value: object) -> str:
    """What a command line could carry. Models often send an id as a number."""
    if type(value) not in (str, int) and not (key == "cost" and type(value) is float):
        raise UsageError("usage", f"'{key}' must be text")
    if "\0" in str(value):
        raise UsageError("bad_text", f"'{key}' holds a NUL character; send it without")
    return str(value)


def _call(
    owner: Session, tools: Mapping[str, Tool], asked: types.CallToolRequestParams
) -> types.CallToolResult:
    """It borrows sys.stdout, so only one may run at a time."""
    try:
        if asked.name not in tools:
            advice = point_to("tools/list", nearest(asked.name, tools))
            raise UsageError("usage", f"no tool '{asked.name}'; {advice}")
        words = tools[asked.name].command_line(asked.arguments or {})
    except UsageError as error:
        problem = json_line({"code": error.code, "error": one_line(error.message, 1000)})
        return _result(error.exit_status, problem)
    session = Session()
    session.name, session.board = owner.actor, owner.store.root
    session.json, session.reads_stdin = True, False
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = run(words, session)
    return _result(status, out.getvalue(), err.getvalue())


def _result(status: int, *printed: str) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(text=text.strip()) for text in printed if text],
        is_error=status not in (0, NothingToDo.exit_status),
    )


def serve(owner: Session) -> None:
    board = owner.store.load()
    judges = permissions.judges(board, owner.actor)
    names = (*permissions.AGENT_VERBS, *(REVIEWER_COMMANDS if judges else ()))
    tools = {name: Tool(name) for name in names}
    duties = [] if board.agent(owner.actor).reviewer else [_WORK]
    duties += [_REVIEW] if judges else []

    async def main() -> None:
        one_at_a_time = anyio.CapacityLimiter(1)

        async def list_tools(*_: object) -> types.ListToolsResult:
            return types.ListToolsResult(tools=[tool.describe() for tool in tools.values()])

        async def call_tool(_: object, asked: types.CallToolRequestParams) -> types.CallToolResult:
            return await anyio.to_thread.run_sync(_call, owner, tools, asked, limiter=one_at_a_time)

        server = Server(
            "muster",
            version=__version__,
            instructions=" ".join([f"You are {owner.actor} on a Muster task board.", *duties]),
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # or Ctrl-C would wait for a line of input
    anyio.run(main)
