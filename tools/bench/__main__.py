"""`python -m bench`: measures the chosen groups and prints a markdown table."""

import compileall
import signal
import sys
import tempfile
from pathlib import Path

import click

import muster
from bench import (
    commands,
    diffs,
    everyday,
    handoff,
    idle,
    landing,
    machines,
    report,
    response,
    shapes,
    startup,
)
from bench.lab import Lab, find_backlog

GROUPS = {
    "everyday": everyday,
    "commands": commands,
    "startup": startup,
    "response": response,
    "diffs": diffs,
    "handoff": handoff,
    "landing": landing,
    "machines": machines,
    "idle": idle,
    "shapes": shapes,
}
_WITH_BACKLOG = {"commands", "startup", "response", "idle"}


def _sizes(_context: click.Context, _option: click.Parameter, text: str) -> list[int]:
    return sorted({click.IntRange(min=100)(word) for word in text.split(",")})


@click.command(context_settings={"show_default": True})
@click.option("--only", type=click.Choice(list(GROUPS)), multiple=True, help="May be repeated.")
@click.option("--sizes", default="100,1000,10000", callback=_sizes, help="Tasks on each board.")
@click.option("--repeats", default=7, type=click.IntRange(min=1), help="Samples of each figure.")
@click.option("--idle-seconds", default=120, type=click.IntRange(min=1), help="The idle watch.")
@click.option(
    "--keep",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Leave the boards here, replacing those of an earlier run.",
)
def main(
    only: tuple[str, ...], sizes: list[int], repeats: int, idle_seconds: int, keep: Path | None
) -> None:
    """Measure Muster beside its peers.

    Exits 1 if something measured did not really happen. A missed target is only reported.
    """
    backlog = find_backlog()
    if backlog is None and _WITH_BACKLOG.intersection(only or GROUPS):
        raise click.ClickException("Backlog.md is not in .tools; `make bench` installs it")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that children are ended
    compileall.compile_dir(Path(muster.__file__).parent, quiet=1)  # as an install would
    groups = [GROUPS[name] for name in GROUPS if name in only or not only]
    unverified = False
    with tempfile.TemporaryDirectory(prefix="muster-bench-") as folder:
        scratch = Path(folder).resolve()
        lab = Lab(scratch, keep or scratch / "boards", backlog, sizes, repeats, idle_seconds)
        click.echo(f"{report.machine(lab)}\n\n{report.HEADER}")
        for group in groups:
            for row in group.measure(lab):
                click.echo(report.line(row))
                unverified |= row.unverified
    for part in (report, *groups):
        click.echo(f"\n{report.paragraph(part.METHOD)}")
    sys.exit(unverified)


main(prog_name="python -m bench")
