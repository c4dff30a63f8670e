"""Cutting a merge short just as it has half updated the operator's checkout."""

import itertools
import threading
from contextlib import suppress

import psutil

from soak.git_.project import UPDATING
from soak.killing import command
from soak.site import Site


def ambush(site: Site, over: threading.Event) -> None:
    seen: set[str] = set()
    ways = itertools.cycle(site.dice("ambush").sample([_kill, _stop], 2))
    while not over.wait(0.05):
        for task in {path.name for path in (site.folder / UPDATING).iterdir()} - seen:
            seen.add(task)
            next(ways)(site, task)


def _kill(site: Site, task: str) -> None:
    """Git too, so that nothing is left to tidy up."""
    for process in site.processes():
        with suppress(psutil.Error):
            if process.environ().get("MUSTER_TASK") == task:
                process.kill()
    site.count("kills: merge in mid-update")


def _stop(site: Site, task: str) -> None:
    if command(site, None, "stop", task, refusals=("rewound", "broken")).acknowledged:
        site.count("kills: stop in mid-update")
