"""A machine that is a command prefix here, with a folder of its own and a link that can be cut."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from repositories import repository
from support import wait_for

# While `cut` exists no new link is made. Each link notes its pid, so that a test can break it.
_PREFIX = """\
#!/bin/sh
here=$(dirname "$0")
[ -e "$here/cut" ] && { echo "ssh: connect to host box port 22: No route to host" >&2; exit 255; }
echo $$ >> "$here/links"
echo "Welcome to box"
exec env -i HOME="$here" PATH="$PATH" GIT_CONFIG_NOSYSTEM=1 "$@"
"""


class Node:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir()
        self.prefix = self.folder / "prefix"
        self.prefix.write_text(_PREFIX)
        self.prefix.chmod(0o755)

    def machine(self, **more):
        muster = str(Path(sys.executable).with_name("muster"))
        return {"command": [str(self.prefix)], "muster": muster, **more}

    def glob(self, pattern):
        return sorted(self.folder.glob(f".local/state/muster/node/*/{pattern}"))

    def processes(self, but=None):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == str(self.folder) and process.name() != but:
                    found.append(process)
        return found

    def cut(self):
        (self.folder / "cut").touch()
        links = (self.folder / "links").read_text().split() if self.glob("visits") else ()
        self._signal([one for one in self.processes() if str(one.pid) in links], signal.SIGKILL)

    def heal(self):
        (self.folder / "cut").unlink()

    def kill(self, spared=None):
        """A power cut: none of its processes sees another go."""
        (self.folder / "cut").touch()
        while found := self.processes(spared):
            self._signal(found, signal.SIGSTOP)
            self._signal(self.processes(spared), signal.SIGKILL)
            psutil.wait_procs(found, timeout=0.2)

    def _signal(self, processes, number):
        for process in processes:
            with suppress(psutil.Error):
                process.send_signal(number)


def on_node(project, node, command, machine=(), agent=(), **settings):
    """A repository with task 1, and an agent that works on that node."""
    repository(project, command)
    eng = {"command": command, "machine": "box", **dict(agent)}
    settings["agents"] = {"eng": eng, **settings.get("agents", {})}
    machines = {"box": node.machine(**dict(machine))}
    project.settings(**{"workspace": "worktree", "review": "none", **settings}, machines=machines)
    project.git("commit", "-qam", "Settings")


def output(project, task=1):
    return [line["text"] for line in project.json("output", task)] if runs(project, task) else []


def runs(project, task=1):
    return project.task(task)["runs"]


def places(project, task=1):
    return [(run["kind"], run["machine"]) for run in runs(project, task)]


def await_output(project, text, task=1):
    wait_for(lambda: text in output(project, task))


def kill_home(project, worker):
    """The worker, its runners and their links, as a power cut would."""
    worker.kill()
    worker.wait()
    for pid_file in project.board.glob(".muster/runs/*/runner.pid"):
        if not pid_file.with_name("result.json").exists():
            with suppress(ProcessLookupError):
                os.kill(int(pid_file.read_text()), signal.SIGKILL)
