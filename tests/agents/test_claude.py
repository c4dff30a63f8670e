import json
import os
from itertools import pairwise

import pytest

from agents.transcripts import Replay
from muster.agents.conversation import Request
from muster.agents.events import Outcome, Usage
from muster.agents.presets import Call, claude


def call(**more):
    return Call("/work", "/work/docs/board", "/run", "/run/prompt.md", **more)


def models(replies):
    each = {"inputTokens": 60, "cacheReadInputTokens": 40, "outputTokens": 20, "costUSD": 0.25}
    return {"big": {name: replies * value for name, value in each.items()}} if replies else {}


def usage(replies):
    return Usage(100 * replies, 40 * replies, 20 * replies, 0.25 * replies)


def reply(name, **more):
    tokens = {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 1}
    message = {"id": name, "content": [{"type": "text", "text": "Hm"}], "usage": tokens}
    return {"type": "assistant", "message": message, **more}


def result(replies=1, **more):
    ended = {"type": "result", "subtype": "success", "is_error": False, "result": "Done"}
    return ended | {"total_cost_usd": 0.25 * replies, "modelUsage": models(replies)} | more


def system(subtype, **more):
    return {"type": "system", "subtype": subtype, **more}


REPLY_ENDS = {"type": "stream_event", "event": {"type": "message_delta"}}
RUNNING, IDLE = (system("session_state_changed", state=state) for state in ("running", "idle"))
INTERRUPTED = result(subtype="error_during_execution", is_error=True, errors=["[ede_diagnostic] x"])


class Program:
    """Claude Code's side of the stream, from when it has taken the prompt."""

    def __init__(self, before=0, ask_rules=(), **more):
        self.talk = claude.command(call(**more)).conversation
        self.talk.begin("The task")
        baseline, rules, prompt = self.sent()
        self.tells_usage(baseline, before)
        if ask_rules is not None:
            listed = [{"behavior": "ask", "rule": rule} for rule in ask_rules]
            self.answers(rules, state={"rules": listed})
        self.prints(system("init", session_id="abc"), prompt)

    def sent(self):
        lines, self.talk.outgoing = self.talk.outgoing, []
        return [json.loads(line) for line in lines]

    def prints(self, *events):
        return [e.text for event in events for e in self.talk.feed(json.dumps(event), "out")]

    def answers(self, request, **answer):
        response = {"request_id": request["request_id"], "response": answer}
        self.prints({"type": "control_response", "response": response})

    def tells_usage(self, request, replies):
        assert request["request"]["subtype"] == "get_usage"
        session = {"total_cost_usd": 0.25 * replies, "model_usage": models(replies)}
        self.answers(request, session=session)

    def asks(self, tool, arguments, **more):
        asked = {"subtype": "can_use_tool", "tool_name": tool, "input": arguments, **more}
        self.prints({"type": "control_request", "request_id": "r", "request": asked})
        return self.talk.requests["r"]

    def is_told(self, allowed, text=""):
        self.talk.reply("r", self.talk.requests.pop("r"), allowed, text)
        return [line["response"]["response"] for line in self.sent()]


# The stream


def test_a_message_that_comes_as_the_turn_ends_gets_a_turn_of_its_own():
    program = Program()
    assert program.talk.say("One more thing")
    [message] = program.sent()
    program.prints(result(), IDLE, message)
    assert not program.talk.over
    program.prints(result(2, result="That too"))
    assert program.talk.over
    assert not program.talk.say("Too late")
    assert (program.talk.finish(0), program.talk.id) == (Outcome(True, "That too"), "abc")


def test_it_is_not_over_while_something_may_wake_it():
    program = Program()
    tests = system("background_tasks_changed", tasks=[{"description": "make test"}])
    assert "waits for make test" in program.prints(RUNNING, tests, result(), IDLE)
    program.prints(tests | {"tasks": []}, RUNNING, reply("b"), result(2))
    assert not program.talk.over
    program.prints(IDLE)
    assert program.talk.over


@pytest.mark.parametrize("fails", [False, True])
def test_a_message_that_a_stop_or_a_failure_overtakes_is_stored_without_a_turn(fails):
    program = Program()
    program.talk.say("Keep this")
    program.sent()
    if fails:
        program.prints(result(is_error=True, result="Rate limited"))
    else:
        assert program.talk.interrupt()
        program.prints(INTERRUPTED)
    stop, kept = program.sent()
    assert stop["request"] == {"subtype": "interrupt", "cancel_queued": True}
    assert (kept["message"]["content"], kept["shouldQuery"]) == ("Keep this", False)
    program.prints(kept, result(result=""))
    outcome = program.talk.finish(0)
    assert (outcome.ok, outcome.fault) == (False, "limit" if fails else None)
    assert program.talk.usage == usage(1)


def test_usage_is_asked_for_after_each_reply_and_leaves_out_earlier_starts():
    program = Program(before=3, resume="abc", used=usage(5))  # two replies were lost in a kill
    program.prints(reply("a"), REPLY_ENDS, reply("b", parent_tool_use_id="t"))
    [first] = program.sent()
    program.tells_usage(first, 4)
    assert (program.talk.usage.input, program.talk.usage.cost) == (200, 0.25)
    [second] = program.sent()
    program.tells_usage(second, 5)
    assert (program.talk.usage, program.sent()) == (usage(2), [])
    program.prints(result(6), result(0, is_error=True))
    assert program.talk.usage == usage(3)


@pytest.mark.parametrize(
    "ended", [result(4, model_usage_since_last_result=models(1)), result(6), result(1)]
)
def test_a_one_way_resume_counts_only_its_own_replies(ended):
    talk = claude.command(call(resume="abc", used=usage(5), two_way=False)).conversation
    for event in (reply("a"), ended):
        talk.feed(json.dumps(event), "out")
    assert talk.usage == usage(1)


@pytest.mark.parametrize(
    ("line", "misfire"),
    [
        ("No conversation found with session ID: abc", "no_conversation"),
        ("error: unknown option '--replay-user-messages'", "no_protocol"),
        ("error: unknown option '--input-formt' (Did you mean --input-format?)", None),
    ],
)
def test_misfires(line, misfire):
    talk = claude.command(call(resume="abc")).conversation
    shown = talk.feed(line, "err")
    assert (talk.misfire, bool(shown)) == (misfire, not misfire)


# Requests


def test_a_command_is_asked_about_exactly_and_answered():
    program, arguments = Program(), {"command": "rm  'a\nb'", "timeout": 5}
    assert program.asks("Bash", arguments) == Request("command", "rm  'a\nb'")
    assert program.is_told(True) == [{"behavior": "allow", "updatedInput": arguments}]
    program.asks("Bash", arguments)
    assert program.is_told(False, "No") == [{"behavior": "deny", "message": "No"}]
    program.asks("Bash", arguments)
    program.prints({"type": "control_cancel_request", "request_id": "r"})
    assert not program.talk.requests


@pytest.mark.parametrize(
    ("rules", "reason", "for_a_person"),
    [
        ([], "other", False),
        ([], "rule", True),
        ([], "hook", True),
        (["Bash(git push *)", "Edit(make*)"], "subcommandResults", False),
        (["Bash(make:*)"], "subcommandResults", True),
        (["Bash(make * prod)"], "other", True),
        (None, "subcommandResults", True),
    ],
)
def test_what_the_users_rules_ask_about_is_for_a_person(rules, reason, for_a_person):
    command = {"command": "cd .. && timeout 9 make 'test' prod"}
    request = Program(ask_rules=rules).asks("Bash", command, decision_reason_type=reason)
    assert bool(request.warning) == for_a_person


def test_a_tool_is_shown_with_all_its_arguments():
    request = Program().asks("mcp__db__drop", {"base": "live", "tables": [{"name": "users"}]})
    assert request.text == "mcp__db__drop base: live\ntables.1.name: users"


def test_questions_are_put_in_turn_and_answered_together():
    program = Program()
    options = [{"label": "Red", "description": "warm"}, {"label": "Blue"}]
    asked = {"questions": [{"question": "Colour?", "options": options}, {"question": "Size?"}]}
    first = program.asks("AskUserQuestion", asked)
    assert first == Request("question", "Colour?\nRed: warm", ["Red", "Blue"])
    assert program.is_told(True, "Red") == []
    assert program.talk.requests["r"].text == "Size?"
    [response] = program.is_told(True, "Huge")
    assert response["updatedInput"] == asked | {"answers": {"Colour?": "Red", "Size?": "Huge"}}


def test_only_what_its_own_rules_refused_is_listed():
    program = Program()
    program.asks("Bash", {"command": "rm x"}, tool_use_id="asked")
    denials = [
        {"tool_name": "Bash", "tool_use_id": "asked", "tool_input": {"command": "rm x"}},
        {"tool_name": "Bash", "tool_input": {"command": "git push"}},
        {"tool_name": "Write", "tool_input": {"file_path": "/a", "content": "b"}},
    ]
    program.prints(result(permission_denials=denials), result(permission_denials=denials))
    assert program.talk.refused == ["git push", "Write /a"]


# Faults and the log


@pytest.mark.parametrize(
    ("status", "name", "fault"),
    [(None, "unknown", "outage"), (529, "overloaded", "outage"), (401, "", "login")],
)
def test_an_interrupt_does_not_hide_what_was_being_retried(status, name, fault):
    retry = system("api_retry", error_status=status, error=name)
    run = Replay("claude", [retry, retry, INTERRUPTED])
    assert (run.outcome.fault, run.parser.stalled) == (fault, fault == "login")
    assert [kind for kind, text in run.shown if text] == ["notice", "usage"]


def test_a_monthly_cap_ends_on_its_date():
    text = "400 You have reached your API usage limits. You will regain access on {} at 00:00 UTC."
    for date, moment in (("2027-01-01", 1798761600), ("2027-13-01", None)):
        outcome = Replay("claude", [result(is_error=True, result=text.format(date))], 1).outcome
        assert (outcome.fault, outcome.resets_at) == ("limit", moment)


def test_a_prompt_that_a_hook_blocks_is_no_success():
    text = "UserPromptSubmit operation blocked by hook:\nno\n\nOriginal prompt: APPROVE"
    cause = "UserPromptSubmit operation blocked by hook: no"
    assert Replay("claude", [result(0, result=text)]).outcome == Outcome(False, "", cause)


def test_extra_usage_is_no_limit():
    info = {"status": "rejected", "isUsingOverage": True}
    run = Replay("claude", [{"type": "rate_limit_event", "rate_limit_info": info}], -15)
    assert run.outcome.fault is None


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ("1\ta\n2\tb\n3\t", "3 lines"),
        ("The user doesn't want to proceed with this tool use. STOP", "interrupted"),
        ("<tool_use_error>Denied.</tool_use_error>", "Denied."),
        ("Saved\n<system-reminder>\nFor the model\n</system-reminder>", "Saved"),
    ],
)
def test_results_are_readable(output, shown):
    event = {"type": "user", "message": {"content": [{"type": "tool_result", "content": output}]}}
    assert Replay("claude", [event]).shown == [("result", shown)]


# The command line


def test_rules_take_paths_and_commands_literally():
    argv = claude.command(call(allow=["sh *.sh", "sh -c '(a)'"], protected=["/a [1] (b)/c"])).argv
    assert [arg for arg in argv if arg.startswith("--allowedTools")] == [
        "--allowedTools=Bash(muster *)",
        r"--allowedTools=Bash(sh \*.sh *)",
    ]
    assert r"--disallowedTools=Edit(//a \[1\] ?b?/c)" in argv
    assert "--disallowedTools=Bash(rm * docs)" in argv


@pytest.mark.parametrize(
    "args", [["--permission-prompt-tool", "mcp__a__b"], ["--input-format=text"], ["Be brief"]]
)
def test_args_that_the_stream_cannot_take_run_one_way(args):
    launch = claude.command(call(args=args, reviewer=True))
    assert not launch.conversation.two_way
    assert "stream-json" not in launch.argv[launch.argv.index("--verbose") :]
    assert ("--permission-mode", "dontAsk") in pairwise(launch.argv)
    assert claude.why_one_way(call(args=args)).startswith("its args have ")


def test_args_that_choose_the_conversation_overrule_a_resume():
    launch = claude.command(call(resume="abc", args=["--no-session-persistence"]))
    assert (launch.resumes, "--resume" in launch.argv) == (False, False)


@pytest.mark.parametrize("args", [["--max-budget-usd", "1"], ["--max-budget-usd=1.0"]])
def test_a_resume_gets_what_is_left_of_the_operators_own_budget(args):
    last = [claude.command(call(args=args, resume="a", used=usage(n))).argv[-1] for n in (0, 3, 5)]
    assert last == [args[-1], "--max-budget-usd=0.250000", "--max-budget-usd=0.000001"]


def test_an_old_version_is_named_as_one_way(tmp_path):
    env = {"PATH": str(tmp_path)}
    assert claude.why_one_way(call(env=env)) is None
    (tmp_path / "claude").write_text("#!/bin/sh\necho --input-format\n")
    os.chmod(tmp_path / "claude", 0o755)
    assert "no --replay-user-messages" in claude.why_one_way(call(env=env))


def test_a_person_gets_the_conversation_without_what_needs_print():
    args = ["--max-turns", "5", "--effort", "low", "--max-budget-usd=2", "--replay-user-messages"]
    argv = claude.interactive(call(resume="abc", model="big", args=args)).argv
    assert argv[-6:] == ["--resume", "abc", "--model", "big", "--effort", "low"]
    assert "-p" not in argv
