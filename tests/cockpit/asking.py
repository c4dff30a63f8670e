"""Runs that ask: one that is only its files, and a real agent that speaks ACP."""

import fcntl
import os
import time

from msgspec.structs import replace

from muster.model.record import Run, RunKind
from muster.operations.perform import VerbResult, perform
from muster.store import inbox
from muster.store import run_layout as layout

# It asks to run each line of the file `commands`, and notes each answer and prompt in the trace.
ACP_AGENT = """
import json
def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def update(**fields):
    send(method="session/update", params={"sessionId": "s", "update": fields})
commands = [json.loads(line) for line in traced("commands")]
options = [{"optionId": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
for line in sys.stdin:
    message = json.loads(line)
    method = message.get("method")
    if method == "initialize":
        send(id=message["id"], result={"protocolVersion": 1})
    elif method == "session/new":
        send(id=message["id"], result={"sessionId": "s"})
    elif method == "session/cancel":
        send(id=turn, result={"stopReason": "cancelled"})
    else:
        if method:
            turn = message["id"]
            trace("prompt", json.dumps(message["params"]["prompt"][0]["text"][-200:]))
        else:
            trace(message["result"]["outcome"].get("optionId"))
            update(sessionUpdate="tool_call_update", toolCallId="c", status="completed")
        cost = {"amount": 0.21 * len(traced()), "currency": "USD"}
        update(sessionUpdate="usage_update", cost=cost)
        if commands:
            call = {"toolCallId": "c", "kind": "execute", "rawInput": {"command": commands.pop(0)}}
            asked = {"toolCall": call, "options": options}
            send(id=f"r{len(commands)}", method="session/request_permission", params=asked)
"""


def amend_record(project, task_id, fields=None, **changes):
    def verb(tx):
        task = tx.board.get(str(task_id))
        record = replace(tx.board.record(task), **changes)
        return VerbResult(tx.update(task, "", fields=fields or {}, record=record), "")

    perform(project.store(), "worker", verb)


class OpenRun:
    """The record, lock and live file of a run, with no runner behind them."""

    def __init__(self, project, task_id=1, agent="rex"):
        project.write(task_id)
        run = Run(f"run-{task_id}", RunKind.WORK, time.time(), agent)
        self.folder = project.store().private("runs", run.id)
        os.makedirs(self.folder)
        os.makedirs(project.store().private(layout.LIVE), exist_ok=True)
        self.lock = os.open(os.path.join(self.folder, layout.LOCK), os.O_CREAT | os.O_WRONLY)
        fcntl.flock(self.lock, fcntl.LOCK_EX)
        amend_record(project, task_id, {"status": "in-progress", "claimed_by": agent}, run=run)
        self.asked = 0

    def publish(self, **live):
        inbox.put(layout.live_file(self.folder), {"listens": True, **live})

    def ask(self, text, kind="command", wait=290, **more):
        self.asked += 1
        request = {"number": self.asked, "kind": kind, "text": text, "until": time.time() + wait}
        self.publish(requests=[request | more])

    def answer(self, number=None):
        return inbox.answer_to(self.folder, number or self.asked)

    @property
    def told(self):
        return list(inbox.messages(self.folder).values())
