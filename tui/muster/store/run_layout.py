"""The files of a run's folder. Runners import this, so it imports nothing."""

SPEC = "spec.json"  # the steps and limits; written by the worker
PROMPT = "prompt.md"
LOCK = "lock"  # held by the runner for as long as it lives
RUNNER = "runner.pid"
CHILD = "child.pid"  # the pid, session and start time of the step that is running
OUTPUT = "output.log"  # "HH:MM:SS kind   text"
USAGE = "usage.json"
RESULT = "result.json"
SHIELD = "shield"  # locked by a step that must not be cut short
JOB = "git-job.json"  # what the git steps work on
FACTS = "git-facts.json"  # what the git steps found

NOTHING_LEFT = 10  # the exit status with which a step of Muster's ends its run early, and well
TEXT_COLUMN = 16
RUN_VARIABLE = "MUSTER_RUN"
