"""An agent that keeps its own journal on its node's disk, and what that journal must show.

The nodes share a kernel, so their monotonic clocks agree.
"""

import sys
from collections import defaultdict
from itertools import pairwise

# A detached child writes too, and ignores SIGTERM. The agent works until `go` is in its home.
AGENT = """\
import os, signal, subprocess, time
home, task, run = os.environ["HOME"], os.environ["MUSTER_TASK"], os.urandom(4).hex()
def note(what):
    with open(f"{home}/journal", "a") as file:
        file.write(f"{task} {run} {time.monotonic()} {what}\\n")
note("began")
if os.fork() == 0:
    os.setsid()
    os.closerange(0, 3)
    signal.signal(signal.SIGTERM, signal.SIG_IGN if os.path.exists(f"{home}/deaf") else 0)
    while True:
        note("child")
        time.sleep(0.05)
number = 0
while not os.path.exists(f"{home}/go"):
    print("line", number := number + 1)
    note("line")
    time.sleep(0.05)
needs = [name for name in os.listdir() if name.startswith("result-")]
with open(f"result-{task}", "w") as file:
    file.write(f"{run} {number} {len(needs)}")
if subprocess.run(["muster", "submit", task, "--note", run]).returncode == 0:
    note("acknowledged")
    print("acknowledged")
while os.path.exists(f"{home}/stay"):
    note("staying")
    time.sleep(0.05)
"""


class Journal:
    def __init__(self, fleet):
        self.nodes = fleet.nodes
        for node in self.nodes:
            (node.home / "bin").mkdir(exist_ok=True)
            (node.home / "bin/agent").write_text(f"#!{sys.executable} -u\n{AGENT}")
            (node.home / "bin/agent").chmod(0o755)
            for name in ("journal", "go", "stay", "deaf", "broken"):
                (node.home / name).unlink(missing_ok=True)

    def signal(self, name):
        for node in self.nodes:
            (node.home / name).touch()

    def entries(self):
        found = []
        for node in self.nodes:
            path = node.home / "journal"
            for line in path.read_text().splitlines(keepends=True) if path.exists() else ():
                if line.endswith("\n"):
                    task, run, at, what = line.split()
                    found.append((float(at), task, run, what, node))
        return sorted(found, key=lambda entry: entry[0])

    def began(self, task=1):
        """The node of each of its runs."""
        return [e[4] for e in self.entries() if (e[1], e[3]) == (str(task), "began")]

    def check(self, project):
        """No two runs of a task overlap, and each hand-in that was acknowledged has landed."""
        times, acknowledged = defaultdict(lambda: defaultdict(list)), {}
        for at, task, run, what, _ in self.entries():
            times[task][run].append(at)
            if what == "acknowledged":
                assert task not in acknowledged, f"task {task} was handed in twice"
                acknowledged[task] = run
        assert times
        for task, runs in times.items():
            for earlier, later in pairwise(runs.values()):
                assert earlier[-1] < later[0], f"two runs of task {task} overlap"
        for task, run in acknowledged.items():
            assert project.git("show", f"main:result-{task}").split()[0] == run
        return acknowledged
