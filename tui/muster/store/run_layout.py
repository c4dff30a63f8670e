"""The files of a run's folder. Runners import this, so it imports next to nothing."""

import os

SPEC = "spec.json"  # the steps and limits; written by the worker
PROMPT = "prompt.md"
RESUME_PROMPT = "resume.md"  # in its place, where a conversation goes on
LOCK = "lock"  # held by the runner for as long as it lives
RUNNER = "runner.pid"
CHILD = "child.pid"  # the pid, session and start time of the step that is running
OUTPUT = "output.log"  # "HH:MM:SS kind   text"
INBOX = "inbox"  # what the operator has told or answered
RELAY = "relay"  # verbs from inside a sandbox, and their replies
BELL = "bell"  # a FIFO, which wakes the runner for either
RESULT = "result.json"
SHIELD = "shield"  # locked by a step that must not be cut short
JOB = "git-job.json"  # what the git steps work on
FACTS = "git-facts.json"  # what the git steps found
# With steps on another machine:
TRIP = "trip.json"  # how far they are, for a runner that has to take them up again
FREIGHT = "freight"  # parcels on their way, and their objects
REPLY = "reply"  # to a verb, as the node gets it
STOP = "stop"  # tells a stop from a signal that only ends the runner, as a reboot sends

NOTHING_LEFT = 10  # the exit status with which a step of Muster's ends its run early, and well
NO_ROOM = 75  # that of unpacking, when it has changed nothing and is to be tried again
TEXT_COLUMN = 16
RUN_VARIABLE = "MUSTER_RUN"
RELAY_VARIABLE = "MUSTER_RELAY"

# In `.muster/`, beside `runs/`
LIVE = "live"  # a file for each open run, apart from its log so that one watch sees them all
BUDGET = "budget.json"  # what the open runs may still spend


def away(run_id: str) -> str:
    """A run's name on its node. Home ends all that has its own, and the two may share a kernel."""
    return f"{run_id}-away"


def beside_runs(folder: str, *names: str) -> str:
    return os.path.join(os.path.dirname(os.path.dirname(folder)), *names)


def live_file(folder: str, run_id: str = "") -> str:
    return beside_runs(folder, LIVE, f"{run_id or os.path.basename(folder)}.json")
