"""`python -m soak`, or `make soak ARGS=...`."""

import shutil
import signal
import sys
import tempfile
from pathlib import Path

import click

from soak.git_.storm import git_soak
from soak.git_.team.storm import team_soak
from soak.memory import watch_cockpit
from soak.site import Site
from soak.storm import soak


@click.command(context_settings={"show_default": True})
@click.option("--seed", default=1, help="Fixes the board and every choice, but not the timing.")
@click.option(
    "--tasks", type=click.IntRange(min=10), help="The size of the board: 2000, or 81 with --git."
)
@click.option("--git", is_flag=True, help="Instead, let agents and the operator misuse git.")
@click.option("--team", is_flag=True, help="As --git, with a remote that a teammate pushes to.")
@click.option("--worktrees", is_flag=True, help="Add git worktrees, a gate and merges. Slower.")
@click.option("--patience", default=90.0, help="Fail after so many seconds without progress.")
@click.option("--cockpit", is_flag=True, help="Instead, watch the cockpit's memory.")
@click.option("--minutes", default=18.0, type=click.FloatRange(min=1), help="With --cockpit.")
def main(
    seed: int,
    tasks: int | None,
    git: bool,
    team: bool,
    worktrees: bool,
    patience: float,
    cockpit: bool,
    minutes: float,
) -> None:
    """Run a board under faults, and check what came of it. A failure keeps its folder."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    tasks = tasks or (81 if git or team else 2000)
    site = Site(Path(tempfile.mkdtemp(prefix="muster-soak-")), seed)
    print(f"Seed {seed}, {tasks} tasks, in {site.folder}", flush=True)
    try:
        if cockpit:
            passed = watch_cockpit(site, tasks, minutes)
        elif team:
            passed = team_soak(site, tasks, patience=patience)
        elif git:
            passed = git_soak(site, tasks, patience=patience)
        else:
            passed = soak(site, tasks, worktrees=worktrees, patience=patience)
    finally:
        site.end_processes()
    if not passed:
        sys.exit(f"\nThe board, the journal and worker.log are kept in {site.folder}")
    shutil.rmtree(site.folder)


main()
