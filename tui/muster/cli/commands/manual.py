"""`muster help`: a command's help, or a page of the manual."""

from pathlib import Path

import click

import muster
from muster.cli.session import Session, verb
from muster.model.errors import UsageError, nearest, point_to
from muster.model.text import one_line


@verb("help", "muster help", "muster help settings | less", "muster help worker start")
@click.argument("words", nargs=-1, metavar="[COMMAND|PAGE]")
def help_(session: Session, words: tuple[str, ...]) -> None:
    """Print a command's help, or a page of the manual.

    With no argument, it lists the commands and the pages.
    """
    root, pages = click.get_current_context().find_root(), _pages()
    topic, parts = " ".join(words).removesuffix(".md"), []
    if context := _context_of(root, words):
        parts.append(context.get_help())
    if topic in pages:  # `projects` is both
        parts.append(pages[topic].read_text("utf-8").rstrip())
    if not words:
        parts.append(click.wrap_text(f"Pages, for `muster help PAGE`: {', '.join(pages)}"))
    if not parts:
        above = _context_of(root, words[:-1]) or root
        known = above.command.list_commands(above) if isinstance(above.command, click.Group) else []
        meant = nearest(topic, [*known, *pages]) if above is root else nearest(words[-1], known)
        advice = point_to("`muster help`", meant)
        raise UsageError("usage", f"no command or page '{one_line(topic, 60)}'; {advice}")
    text = "\n\n".join(parts)
    session.say(text, {"help": text})


def _context_of(context: click.Context, words: tuple[str, ...]) -> click.Context | None:
    for word in words:
        group = context.command
        command = group.get_command(context, word) if isinstance(group, click.Group) else None
        if command is None:
            return None
        context = click.Context(command, context, info_name=word)
    return context


def _pages() -> dict[str, Path]:
    """A wheel has them in the package, and a clone at its top."""
    package = Path(muster.__file__).parent
    folder = package / "docs" if (package / "docs").is_dir() else package.parents[1] / "docs"
    return {path.stem: path for path in sorted(folder.glob("*.md"))}
