"""What the agents and the operator did, in their own words.

Each line is one append to one file, so the order of the lines is the order of events and no
check needs a clock. A line is `kind task run detail`, with `-` for what does not apply.

    start       a run began; the detail is its role: work, pull, review or gate
    overlap     it found another run of its task alive
    needs       it depends on the task in the detail
    unmet       that task's file did not say done, or its work was not in the workdir
    offer       its work is written, and it is about to hand in
    finish      it handed in
    approve, reject, red    a reviewer's verdict, or a failed gate
    ask         a pulling agent is about to call `next`
    renewing    it is about to use its claim; `renewed` follows if Muster agreed that it had one
    holding     the operator is about to hold the task; `held` follows if that was acknowledged,
                and names the run that was already under way
    freeing     the operator is about to lift the hold; `lifted` if it had gone by itself
    permanent   the task is never to finish
    added, noted, priority  an acknowledged change; `prioritising` comes before each attempt
    overwritten a save by hand was gone as soon as the transaction under way had ended
    killed      the run's runner or agent is about to be killed
    torn        a reader saw half a file
    error       a command or the worker failed in a way that no fault explains
"""

import os
from collections import namedtuple

FOLDER_VARIABLE = "SOAK_FOLDER"  # also marks every process that belongs to a soak
NOTHING = "-"

Event = namedtuple("Event", "kind task run detail")  # agents start faster without `typing`


def record(
    folder: str, kind: str, task: str = NOTHING, run: str = NOTHING, detail: str = ""
) -> None:
    line = f"{kind} {task} {run} {' '.join(detail.split())}\n"
    with open(os.path.join(folder, "journal"), "ab", buffering=0) as file:
        file.write(line.encode())


def read(folder: str) -> list[Event]:
    with open(os.path.join(folder, "journal")) as file:
        return [Event(*line.removesuffix("\n").split(" ", 3)) for line in file]
