"""An agent that pulls its work with real commands, and sometimes walks away from it."""

import itertools
import os
import threading
from contextlib import suppress

from soak.agent import DOOMED, Run
from soak.killing import command
from soak.site import Site


class Puller:
    def __init__(self, site: Site, name: str) -> None:
        self.site, self.name = site, name
        self.dice = site.dice(name)

    def pull(self, calm: threading.Event, over: threading.Event) -> None:
        """Goes on after the faults have stopped, since rework waits for its author."""
        for turn in itertools.count():
            if over.wait(self.dice.uniform(0.2, 1.5)):
                return
            self._take_turn(f"{self.name}-{turn}", faulty=not calm.is_set())

    def _take_turn(self, name: str, *, faulty: bool) -> None:
        killing = self.dice if faulty else None
        self.site.record("ask", run=name)
        answer = command(self.site, killing, "next", "--as", self.name)
        if not answer.acknowledged:
            return
        run, task = Run(str(self.site.folder), answer.data["id"], name), answer.data

        def use_claim(verb: str, *options: str) -> bool:
            run.record("renewing")
            arguments = (verb, run.task, *options, "--as", self.name)
            if agreed := command(self.site, killing, *arguments).acknowledged:
                run.record("renewed")
            return agreed

        run.record("start", "pull")
        os.close(run.take_lock())  # nothing can end this agent when its claim is taken away
        run.look_at_dependencies(task["body"], task["workdir"])
        if DOOMED in task["body"] or (faulty and self.dice.random() < 0.15):
            self.site.count("pulling agents: leases abandoned")
        elif self.dice.random() < 0.3 and not use_claim("heartbeat"):
            return
        elif faulty and self.dice.random() < 0.1:
            use_claim("release")
        else:
            with suppress(FileNotFoundError):  # it lost the claim, and the worktree has gone
                run.deliver(task["workdir"])
            if use_claim("submit", "--note", f"<{name}>"):
                run.record("finish")
                run.record("noted", f"<{name}>")
