"""The cockpit's first frame, and its memory once it is at rest."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from bench import boards, screens, worker
from bench.figures import Figure, Row, sampling
from bench.lab import Lab, resident_mb, wait_until_calm

METHOD = """\
Screens are drawn in a 160x45 pty, with a worker and three idle agents beside Muster's. Times end
when the bytes arrive that complete the picture: cards, header, agents' panes and footer. The bare
app is Textual with one widget. Memory is resident memory, once the program is at rest."""

_FRAME_TARGETS = {1_000: 1.5, 10_000: 2.0}
_MEMORY_TARGETS = {1_000: 1.5, 10_000: 2.0}


@dataclass
class Starts:
    program: screens.Program
    frame: Figure = field(default_factory=lambda: Figure("ms"))
    memory: Figure = field(default_factory=lambda: Figure("MB"))

    def sample(self, lab: Lab) -> None:
        with sampling(self.frame, self.memory), screens.showing(lab, self.program) as (term, ms):
            self.frame.samples.append(ms)
            wait_until_calm(term.process)
            term.drain()  # fails if it has exited
            self.memory.samples.append(resident_mb(term.process))


def measure(lab: Lab) -> Iterator[Row]:
    for size in lab.sizes:
        tasks = boards.generate(size)
        project = lab.muster_project("startup", tasks)
        warm, cold = (Starts(screens.cockpit(project, tasks)) for _ in range(2))
        peer = Starts(screens.backlog_board(lab, lab.backlog_project("startup", tasks), tasks))
        bare = Starts(screens.bare_app(lab))
        figures = [f for one in (warm, cold, peer, bare) for f in (one.frame, one.memory)]
        with sampling(*figures), worker.running(lab, project, worker.IDLE_TEAM):
            for turn in range(lab.repeats):
                warm.sample(lab)
                bare.sample(lab)
                if turn < lab.slow_repeats(size):
                    peer.sample(lab)
                    lab.drop_cache(project)
                    cold.sample(lab)
                    lab.warm_cache(project)

        frame = ("first frame", size, warm.frame, cold.frame)
        yield Row(*frame, "bare app", bare.frame, _FRAME_TARGETS.get(size))
        yield Row(*frame, "Backlog.md", peer.frame)
        memory = ("cockpit memory", size, warm.memory, cold.memory)
        yield Row(*memory, "bare app", bare.memory, _MEMORY_TARGETS.get(size))
        yield Row(*memory, "Backlog.md", peer.memory)
