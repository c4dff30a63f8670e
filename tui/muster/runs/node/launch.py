"""Starting the ordinary runner on a node, with home's steps and this machine's paths."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from muster.model.secrets import NOMAD_SECRETS
from muster.operations.environment import command_folder, own_environment
from muster.runs.child import end_with_parent
from muster.runs.node.clone import Clone
from muster.runs.node.slot import Slot
from muster.runs.node.visit import ALWAYS_ALLOWED, IN, Visit
from muster.runs.spec import SETUP, Spec, Step
from muster.runs.starting import start_runner
from muster.store import run_layout as layout
from muster.store.files import read_if_there, write_atomic

Order = Mapping[str, Any]  # a `Trip`, with the run's limits and its lease


def as_seen_here(text: str, order: Order, board: str, workdir: str) -> str:
    """Home's paths of the work, and of the files that were sent along."""
    for theirs in order["workdirs"]:
        text = text.replace(theirs, workdir)
    for theirs in sorted(order["files"], key=len, reverse=True):
        text = text.replace(theirs, f"{board}/{order['files'][theirs]}")
    return text


def prepare(visit: Visit, order: Order, slot: Slot, clone: Clone) -> None:
    os.makedirs(visit.path(IN, "board"), exist_ok=True)
    os.rename(visit.path(IN, "board"), slot.board)
    os.makedirs(os.path.join(visit.run, layout.RELAY), exist_ok=True)
    for name in (layout.PROMPT, layout.RESUME_PROMPT):
        if prompt := read_if_there(visit.path(IN, name)):
            text = as_seen_here(prompt.decode(), order, slot.board, clone.space.workdir)
            write_atomic(os.path.join(visit.run, name), text.encode(), durable=False)
    steps = [_placed(step, visit, slot, clone) for step in order["steps"]]
    if steps[0]["name"] == SETUP:
        argv = [sys.executable, "-P", "-m", Clone.__module__, clone.given, clone.path]
        steps.insert(1, Step(name="after_setup", argv=argv, cwd=visit.run, own=True))
    elif order["returns"]:
        clone.after_setup(ran=False)
    run_time, log_size = order["run_time"], order["log_size"]
    spec = Spec(steps=steps, run_time=run_time, log_size=log_size, ignored=[], spooled=True)
    write_atomic(os.path.join(visit.run, layout.SPEC), json.dumps(spec).encode(), durable=False)


def _placed(step: Step, visit: Visit, slot: Slot, clone: Clone) -> Step:
    step["cwd"] = clone.space.workdir
    if terms := step.get("terms"):
        terms["always_allowed"] = visit.path(ALWAYS_ALLOWED)
        if "call" in terms:
            terms["call"] |= {
                "workdir": step["cwd"],
                "board": slot.board,
                "protected": [slot.board],
            }
    return step


def start(visit: Visit, order: Order, slot: Slot) -> subprocess.Popen[bytes]:
    """With this machine's own variables, and so its own logins."""
    env = own_environment(NOMAD_SECRETS) | order["variables"]
    env["PATH"] = os.pathsep.join([command_folder(visit.base), env.get("PATH", os.defpath)])
    env |= {
        "MUSTER_BOARD": slot.board,
        "MUSTER_TASK_FILE": f"{slot.board}/{order['files'][order['task_file']]}",
        layout.RUN_VARIABLE: os.path.basename(visit.run),
        layout.RELAY_VARIABLE: os.path.join(visit.run, layout.RELAY),
    }
    # With its keeper gone, nothing would hold it to the lease.
    return start_runner(visit.run, env, lambda: end_with_parent(signal.SIGTERM))
