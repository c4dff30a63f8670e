import json
import os
import sys
from pathlib import Path

import pytest

from muster.store import inbox, state_dir
from support import alive, wait_for
from talker import outcomes, talker

RISKY = "curl -H 'Authorization: Bearer abc123def456' example.test\n\u202erm x"


def start(project, agent, **settings):
    project.settings(**{"agents": {"eng": agent}, "review": "none"} | settings)
    project.write(1)
    return project.start_worker()


def request(project, number=1, task_id=1):
    def asked():
        return [one for one in project.task(task_id)["requests"] if one["number"] == number]

    return wait_for(asked)[0]


def done(project, task_id=1):
    wait_for(lambda: project.status(task_id) == "done")
    return project.task(task_id)


def test_tell_reaches_a_listening_agent_with_no_worker(project):
    turn = """
        trace(session, prompt.splitlines()[0])
        if "blue" not in prompt:
            return until_cancelled()
        """
    worker = start(project, talker(project, turn))
    wait_for(project.trace)
    worker.kill()
    worker.wait()
    assert "next step" in project.ok("tell", 1, "Use", "blue")
    wait_for(lambda: len(project.trace()) == 2)
    project.work()
    first, second = (line.split(" ", 1) for line in project.trace())
    assert second == [first[0], "The operator says: Use blue"]
    assert outcomes(project) == [("work", "ok")]
    assert not list(project.board.glob(".muster/runs/*/bell"))
    assert "Told eng: Use blue" in project.task(1)["body"]
    assert project.refused("tell", 1, "More")["code"] == "not_running"


def test_tell_starts_a_plain_program_again_at_no_cost(project):
    source = """
        import signal
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(trace("ended gently") or 1))
        told = "The operator says: Use blue" in sys.stdin.read()
        trace(told)
        told or wait_until("never")
        """
    start(project, {"command": project.script("p", source)}, limits={"attempts": 1, "launches": 1})
    wait_for(project.trace)
    project.ok("tell", 1, "Use blue")
    assert done(project)["attempts"] == 0
    assert project.trace() == ["False", "ended gently", "True"]


def test_a_message_that_comes_as_the_run_ends_is_not_lost(project):
    source = 'trace("Use blue" in sys.stdin.read()); wait_until("go")'
    worker = start(project, {"command": project.script("p", source)}, limits={"launches": 1})
    wait_for(project.trace)
    worker.kill()
    worker.wait()
    project.signal("go")
    wait_for(lambda: list(project.board.glob(".muster/runs/*/result.json")))
    project.ok("tell", 1, "Use blue")
    project.work()
    assert (project.trace(), project.status(1)) == (["False", "True"], "done")


def test_what_was_submitted_before_a_tell_does_not_ship_if_the_run_then_fails(project):
    source = """
        "Do not ship" in sys.stdin.read() and sys.exit(1)
        muster("submit", task)
        trace("submitted")
        wait_until("never")
        """
    start(project, {"command": project.script("p", source)}, limits={"attempts": 1})
    wait_for(project.trace)
    project.ok("tell", 1, "Do not ship that")
    wait_for(lambda: project.status(1) == "done" or project.task(1)["blocked"])
    assert project.task(1)["hand_in"] is None


@pytest.mark.parametrize("approves_too_late", [False, True])
def test_a_reviewer_that_is_told_something_judges_afresh(project, approves_too_late):
    source = f"""
        if "Look again" in sys.stdin.read():
            {approves_too_late} and muster("approve", task)
            sys.exit(print("REJECT: it drops the table"))
        muster("approve", task)
        trace("approved")
        wait_until("never")
        """
    agents = {"eng": {"command": ["true"]}}
    agents["qa"] = {"command": project.script("qa", source), "role": "reviewer"}
    start(project, None, agents=agents, review="qa", limits={"review_rounds": 1})
    wait_for(project.trace)
    project.ok("tell", 1, "Look again")
    (verdict,) = wait_for(lambda: project.task(1)["verdicts"])
    assert not verdict["approved"]


def test_allow_never_grants_a_later_request_in_the_place_of_the_one_seen(project):
    turn = "trace(os.getpid()); trace(ask(f'step {len(traced())}'), to='allowed')"
    start(project, talker(project, turn))
    assert request(project)["text"] == "step 1"
    os.kill(int(project.trace()[0]), 9)
    wait_for(lambda: "step 2" in project.json("list")[0]["why"])
    assert project.refused("allow", 1, "--request", 1)["code"] == "not_asked"
    refusal = project.refused("allow", 1)
    assert (refusal["code"], "step 2" in refusal["error"]) == ("changed", True)
    project.ok("allow", 1, "--request", 2)
    assert wait_for(lambda: project.trace("allowed")) == ["True"]


def test_an_agent_that_keeps_asking_nobody_is_ended(project):
    project.git_init()
    agent = talker(project, "trace(ask('npm ci'))")
    start(project, agent, limits={"answer_wait": 0}, workspace="worktree")
    assert "`npm ci`" in wait_for(lambda: project.task(1)["question"])
    assert len(project.trace()) == 5


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a child of its parent's end")
def test_an_agent_ends_with_its_runner_though_no_worker_runs(project):
    source = 'trace(os.getpid(), os.getppid()); wait_until("never")'
    worker = start(project, {"command": project.script("p", source)})
    agent, runner = wait_for(project.trace)[0].split()
    worker.kill()
    worker.wait()
    os.kill(int(runner), 9)
    wait_for(lambda: not alive(agent))


def test_a_request_needs_you_exactly_alerts_without_its_secret_and_stops_the_timers(project):
    agent = talker(project, f"trace(ask('make test'), ask({RISKY!r}))")
    alert = ["sh", "-c", 'echo "$MUSTER_EVENT $MUSTER_MESSAGE" >> ../alerts']
    limits = {"silence": "2s", "attempts": 1}
    start(project, agent, allow=["make test"], notify_command=alert, limits=limits)
    asked = request(project)
    assert (asked["kind"], asked["text"]) == ("command", RISKY)
    assert "example.test\n    \\u202erm x" in project.ok("show", 1)
    (need,) = project.json("status")["needs_you"]
    assert (need["kind"], need["request"]) == ("permission", asked)
    assert "example.test\\n\\u202erm x" in need["why"]
    assert wait_for(lambda: project.trace("alerts"))[0].startswith("permission Task 1")
    assert project.refused("allow", 1, "--as", "eng")["code"] == "not_allowed"
    assert project.refused("allow", 1, "--request", 2)["code"] == "not_asked"
    assert project.refused("answer", 1, "yes")["code"] == "wrong_step"
    wait_for(lambda: project.json("status")["agents"][0]["seconds"] > 3)
    project.ok("allow", 1)
    assert project.refused("deny", 1)["code"] == "not_asked"
    assert done(project)["attempts"] == 0
    assert project.trace() == ["True True"]
    assert "abc123" not in project.ok("log") + project.trace("alerts")[0]


def test_leave_for_a_command_is_none_to_leave_the_sandbox(project):
    turn = "traced() or trace(ask('make'), ask('make', dangerouslyDisableSandbox=True))"
    start(project, talker(project, turn))
    request(project)
    project.ok("allow", 1, "--always")
    assert request(project, 2)["warning"] == "outside its sandbox"
    assert "eng asks to run, outside its sandbox: make" in project.ok("status")


def test_always_is_kept_outside_the_board_and_holds_for_exactly_that_command(project):
    start(project, talker(project, "trace(task, ask('npm ci'), task == '2' and ask('npm ci -f'))"))
    project.write(2)
    request(project)
    project.ok("allow", 1, "--always")
    assert request(project, task_id=2)["text"] == "npm ci -f"
    kept = Path(state_dir.always_allowed_path(project.store().root))
    assert json.loads(kept.read_text()) == ["npm ci"]
    assert not kept.is_relative_to(project.root)
    kept.write_text('["npm ci",')
    assert str(kept) in project.refused("allow", 2, "--always")["error"]
    assert kept.read_text() == '["npm ci",'


@pytest.mark.parametrize("changes_something", [False, True])
def test_unanswered_requests_are_denied_and_with_no_change_become_a_question(
    project, changes_something
):
    turn = f"""
        for command in ["npm ci", "npm test"][len(traced()) :][:1]:
            trace(ask(command))
            {changes_something} and open("made", "w").close()
        """
    project.git_init()
    start(project, talker(project, turn), limits={"answer_wait": "0.2s"}, workspace="worktree")
    wait_for(lambda: project.status(1) == "done" or project.task(1)["blocked"])
    task, output = project.task(1), project.ok("output", 1)
    assert project.trace() == ["False", "False"]
    assert (output.count("within limits.answer_wait"), output.count("denied: no answer")) == (1, 2)
    assert (task["status"] == "done", task["attempts"]) == (changes_something, 0)
    if changes_something:
        assert "went without: `npm ci`; `npm test`" in task["body"]
        assert "went without" in project.json("diff", 1)["remarks"][0]
    else:
        assert "`npm ci`" in task["blocked"]
        assert "npm test" in task["question"]
        assert [need["kind"] for need in project.json("status")["needs_you"]] == ["question"]


def test_a_question_and_its_answer_reach_the_same_conversation_and_stay_in_the_file(project):
    turn = r"""
        trace(agent, session, "Euros" in prompt and "or pounds" in prompt)
        resumed or muster("block", task, "Which currency:\neuros, or pounds?")
        """
    start(project, talker(project, turn, count=3))
    assert wait_for(lambda: project.task(1)["question"]) == "Which currency:\neuros, or pounds?"
    assert project.refused("answer", 1, "Euros", "--as", "eng-1")["code"] == "not_allowed"
    project.ok("answer", 1, "Euros")
    body = done(project)["body"]
    first, second = project.trace()
    assert second == first.replace("False", "True")
    assert body.index("or pounds?") < body.index("Answer: Euros")
    assert project.refused("answer", 1, "Again")["code"] == "not_asked"


def test_a_pulling_agent_gets_its_answer_and_what_it_is_told(project):
    project.write(1)
    project.ok("next", "--as", "aria")
    project.ok("tell", 1, "Keep it short")
    project.ok("block", 1, "Which tone?", "--as", "aria")
    project.ok("answer", 1, "Warm")
    project.refused("next", "--as", "rex", status=3)
    task = project.json("next", "--as", "aria")
    assert task["feedback"] == "The question was: Which tone?\n\nThe operator answers: Warm"
    assert "Keep it short" in task["body"]


def test_rework_and_a_crash_resume_and_a_clean_retry_does_not(project):
    turn = """
        trace(session, resumed, os.path.exists("made"))
        open("made", "w").close()
        if len(traced()) == 2:
            os.kill(os.getpid(), 9)
        """
    project.git_init()
    project.settings(agents={"eng": talker(project, turn)}, workspace="worktree")
    project.write(1)
    project.write(2, "status: done")
    project.work()
    project.ok("reject", 1, "Again")
    project.work()
    assert project.refused("retry", 1, 99, "--clean")["code"] == "not_found"
    ran = project.run("--json", "retry", 2, 1, "--clean")
    assert (ran.status, [task["id"] for task in json.loads(ran.out)]) == (1, ["1"])
    project.work()
    sessions, states = zip(*(line.split(" ", 1) for line in project.trace()), strict=True)
    assert states == ("False False", "True True", "True True", "False False")
    assert len(set(sessions[:3])) == 1
    assert sessions[3] != sessions[0]


def test_a_clean_retry_ends_a_run_that_has_no_worker(project):
    source = 'open("made", "w").close(); trace(os.getpid()); wait_until("never")'
    project.git_init()
    worker = start(project, {"command": project.script("p", source)}, workspace="worktree")
    wait_for(project.trace)
    worker.kill()
    worker.wait()
    task = project.json("retry", 1, "--clean")
    assert (task["ready"], outcomes(project)) == (True, [("work", "stopped")])
    assert project.git("ls-tree", "--name-only", task["message"].split()[-1], "made") == "made"
    assert not os.path.exists(f"/proc/{project.trace()[0]}")


def test_the_first_answer_to_a_request_stands(tmp_path):
    assert inbox.answer(str(tmp_path), 1, False, "too late")
    assert not inbox.answer(str(tmp_path), 1, True, "")
    assert inbox.answer_to(str(tmp_path), 1) == (False, "too late")
