"""A scripted agent that can be talked to, over the Agent Client Protocol."""

import textwrap

_BEFORE = """
import json
session, resumed, spent = f"s-{os.urandom(4).hex()}", False, 0
def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def update(kind, **fields):
    send(method="session/update",
         params={"sessionId": session, "update": {"sessionUpdate": kind, **fields}})
def hear():
    line = sys.stdin.readline()
    return json.loads(line) if line else sys.exit()
def say(text):
    update("agent_message_chunk", content={"type": "text", "text": text})
def pay(dollars):
    global spent
    spent += dollars
    update("usage_update", used=1, size=9, cost={"amount": spent, "currency": "USD"})
def ask(command, **more):
    call = {"toolCallId": command, "kind": "execute", "rawInput": {"command": command, **more}}
    options = [{"optionId": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
    send(id=command, method="session/request_permission",
         params={"sessionId": session, "toolCall": call, "options": options})
    while (message := hear()).get("id") != command:
        pass
    update("tool_call_update", toolCallId=command, status="completed")
    return message["result"]["outcome"].get("optionId") == "allow_once"
def until_cancelled():
    while hear().get("method") != "session/cancel":
        pass
    return "cancelled"
def turn(prompt):
"""
_AFTER = """
while True:
    message = hear()
    method, result = message.get("method"), {}
    if method == "initialize":
        result = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
    elif method == "session/new":
        result = {"sessionId": session}
    elif method == "session/load":
        session, resumed = message["params"]["sessionId"], True
    elif method == "session/prompt":
        say("On it. ")
        reason = turn(message["params"]["prompt"][0]["text"]) or "end_turn"
        result = {"stopReason": reason, "usage": {"inputTokens": 10, "outputTokens": 2}}
    if method and "id" in message:
        send(id=message["id"], result=result)
"""


def talker(project, turn, **more):
    """`turn` runs for each `prompt`, with the functions above, `session` and `resumed`."""
    source = _BEFORE + textwrap.indent(textwrap.dedent(turn), "    ") + _AFTER
    return {"preset": "acp", "command": project.script("talker", source), **more}


def outcomes(project, task_id=1):
    return [(run["kind"], run["outcome"]) for run in project.task(task_id)["runs"]]
