"""What is said of a command line that cannot be read."""

from collections.abc import Sequence

import click

from muster.model.errors import nearest, point_to
from muster.model.text import one_line

# Words that are near in meaning, though not in spelling.
_MEANT = {
    **dict.fromkeys(("new", "create"), "add"),
    **dict.fromkeys(("rm", "remove", "delete", "cancel"), "archive"),
    **{word: f"worker {word}" for word in ("start", "run", "pause", "resume", "reload")},
    "done": "move ID done",
    "version": "--version",
}


def unknown_command(context: click.Context, typed: str, known: Sequence[str]) -> str:
    meant = (not context.parent and _MEANT.get(typed.lower())) or nearest(typed, known)
    return f"no command '{one_line(typed, 60)}'; {point_to(_help(context), meant)}"


def explain(error: click.UsageError, words: Sequence[str]) -> str:
    if isinstance(error, click.NoSuchOption) and error.ctx:
        typed = error.option_name
        if not typed.startswith("--"):  # click takes `-status` for -s, -t and so on
            typed = next((word for word in words if word.startswith(typed)), typed)
        flags = [
            flag
            for one in error.ctx.command.get_params(error.ctx)
            for flag in (*one.opts, *one.secondary_opts)
            if flag.startswith("--")
        ]
        advice = point_to(_help(error.ctx), nearest(typed, flags))
        return f"no option '{one_line(typed, 60)}'; {advice}"
    option = error.param if isinstance(error, click.BadParameter) else None
    if option and isinstance(option.type, click.IntRange):  # click calls it an "integer range"
        wanted = f"a whole number, from {option.type.min} up"
        return f"{option.opts[0]} takes {wanted}; see {_help(error.ctx)}"
    return f"{error.format_message().rstrip('.')}; see {_help(error.ctx)}"


def _help(context: click.Context | None) -> str:
    return f"`{context.command_path if context else 'muster'} --help`"
