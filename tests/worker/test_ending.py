"""A script that is being ended starts no further command, whichever of its processes dies first."""

import subprocess
import sys
import time
from contextlib import suppress
from unittest.mock import patch

import psutil
import pytest

from muster.runs import processes
from support import alive, run_mark, wait_for

COPIES = 30  # each is a race that a wrong order of signals can lose
# As a shell with job control does, it goes on when its child is merely paused.
JOB_CONTROL = (
    "import os; os.waitpid(os.spawnlp(os.P_NOWAIT, 'sleep', 'sleep', '60'), os.WUNTRACED);"
    " open('went-on', 'w')"
)
SCRIPTS = {
    "one command after another": "sleep 60; : > went-on",
    "a pipeline": "sleep 60 | { read line; : > went-on; }",
    "deaf to the request": "trap '' TERM; sleep 60; : > went-on",
    "job control": f'{sys.executable} -S -c "{JOB_CONTROL}"',
}


def many(script):
    return f"for copy in $(seq {COPIES}); do ({script}) & done; wait"


def all_sleep(pid, copies=COPIES):
    with suppress(psutil.NoSuchProcess):
        names = [one.name() for one in psutil.Process(pid).children(recursive=True)]
        return names.count("sleep") == copies


@pytest.fixture
def start(tmp_path):
    """Starts a script as a run's, and gives it with the way to find its processes."""
    mark, started = run_mark(), []

    def find():
        return processes.of_run(str(tmp_path / mark))

    def start(script):
        command = ["env", f"MUSTER_RUN={mark}", "sh", "-c", script]
        started.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
        return started[0].pid, find

    yield start
    processes.end_all(find)
    started[0].wait()


@pytest.mark.parametrize("shape", SCRIPTS)
def test_no_process_acts_on_the_death_of_another(start, tmp_path, shape):
    pid, find = start(many(SCRIPTS[shape]))
    wait_for(lambda: all_sleep(pid))
    pids = [process.pid for process in find()]
    processes.end_all(find)
    assert not any(map(alive, pids))
    assert not (tmp_path / "went-on").exists()


def test_a_paused_process_gets_to_tidy_up(start, tmp_path):
    pid, find = start("trap ': > tidied; exit' TERM; kill -STOP $$; sleep 60")
    wait_for(lambda: psutil.Process(pid).status() == psutil.STATUS_STOPPED)
    processes.end_all(find)
    assert (tmp_path / "tidied").exists()


def test_the_commands_of_a_trap_get_to_finish(start, tmp_path):
    pid, find = start("trap 'sleep 0.3 && : > tidied; exit' TERM; sleep 60")
    wait_for(lambda: all_sleep(pid, 1))
    with patch.object(processes, "GRACE", 60):
        processes.end_all(find)
    assert (tmp_path / "tidied").exists()


def test_the_time_that_finding_them_takes_is_not_taken_from_a_trap(start, tmp_path):
    pid, find = start("trap ': > tidied; exit' TERM; sleep 60")
    wait_for(lambda: all_sleep(pid, 1))
    clock, searches = time.monotonic, []

    def find_slowly():
        searches.append(1)
        return find()

    with patch.object(time, "monotonic", lambda: clock() + 60 * bool(searches)):
        processes.end_all(find_slowly)
    assert (tmp_path / "tidied").exists()


def test_a_process_of_the_run_that_ends_it_does_not_pause_itself(start, tmp_path):
    (tmp_path / "end.py").write_text(
        "import os; from muster.runs.processes import end_all, of_run\n"
        "end_all(lambda: of_run(os.environ['MUSTER_RUN'])); open('ended', 'w')\n"
    )
    pid, _ = start(f"{sys.executable} end.py; sleep 60")
    wait_for((tmp_path / "ended").exists)
    assert not alive(pid)


def test_stop_leaves_the_files_as_they_were(project):
    notes = project.root / "notes"
    notes.write_text("kept\n")
    script = many(f"sleep 60; echo lost > {notes}")
    project.settings(agents={"eng": {"command": f"echo $$ > {project.root}/../trace; {script}"}})
    project.write(1)
    project.start_worker()
    pid = int(wait_for(project.trace)[0])
    wait_for(lambda: all_sleep(pid))
    project.ok("stop", 1)
    wait_for(lambda: not alive(pid))
    assert notes.read_text() == "kept\n"
