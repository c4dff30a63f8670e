import pytest

from muster.delivery.review import read_verdict
from support import wait_for

TOP = '"$MUSTER_BOARD/../.."'
KEEP_PROMPT = (
    f'cat >> {TOP}/"$MUSTER_AGENT-prompts"; echo "$MUSTER_AGENT $MUSTER_TASK" >> {TOP}/trace'
)


def prompts(project, name):
    return "\n".join(project.trace(f"{name}-prompts"))


def test_a_reviewer_sees_the_evidence_and_a_rejection_returns_to_the_author(project):
    author = f'{KEEP_PROMPT}; echo "total: 40" >> quote.txt; echo "Priced it"'
    verdict = '[ $(wc -l < quote.txt) = 2 ] && echo APPROVE || muster reject 1 "Add the fee"'
    reviewer = f"{KEEP_PROMPT}; {verdict}"
    project.settings(
        agents={
            "eng": {"command": author, "count": 2},
            "monica": {"command": reviewer, "role": "reviewer"},
        },
        review="monica",
        gate="echo 3 tests passed",
    )
    project.add("Quote", "--body", "## Done when\n- It has a total")
    project.git_init()
    project.work()
    assert project.trace() == ["eng-1 1", "monica 1", "eng-1 1", "monica 1"]
    assert project.status(1) == "done"
    assert "monica rejected the last hand-in:\n\nAdd the fee" in prompts(project, "eng-1")
    for words in (
        "Check each of these\n\n- It has a total",
        "Priced it",
        "+total: 40",
        "3 tests passed",
    ):
        assert words in prompts(project, "monica")


@pytest.mark.parametrize(
    ("message", "verdict"),
    [
        ("Looks right.\n\n**APPROVE**\n", ("approve", "Looks right.")),
        ("APPROVE", ("approve", "")),
        ("REJECT:\n- no tests\n- a typo", ("reject", "- no tests\n- a typo")),
        ("1. no tests\n\n**REJECT:** see above", ("reject", "see above\n\n1. no tests")),
        ("## REJECT\nNo tests.", ("reject", "No tests.")),
        ("REJECT: two things\n  - one\n  - two", ("reject", "two things\n  - one\n  - two")),
        ("I would not REJECT: it is fine", None),
        ("REJECT: the sum is off", ("reject", "the sum is off")),
        ("I cannot APPROVE", None),
        ("APPROVE\nbut wait", None),
        ("REJECT:", None),
        ("", None),
    ],
)
def test_only_a_clear_line_is_a_verdict_and_the_rest_goes_with_it(message, verdict):
    found = read_verdict(message)
    assert (found and (found.verb, found.text)) == verdict


@pytest.mark.parametrize(
    ("reviewer", "reason"),
    [
        ("echo 'REJECT: never'", "gave up after 3 review rounds: never"),
        ("echo looks fine", "gave up after 3 attempts: monica gave no verdict"),
        (
            "echo APPROVE; exit 1",
            "gave up after 3 attempts: monica's review failed: exit 1: APPROVE",
        ),
    ],
)
def test_review_cannot_loop(project, reviewer, reason):
    project.settings(
        agents={"rex": {"command": "true"}, "monica": {"command": reviewer, "role": "reviewer"}},
        review="monica",
    )
    project.add()
    project.work()
    assert project.task(1)["blocked"] == reason


def test_nobody_reviews_their_own_work(project):
    project.settings(agents={"solo": {"command": f"{KEEP_PROMPT}; echo APPROVE"}}, review="solo")
    project.add()
    project.work()
    assert (project.trace(), "needs your review" in project.task(1)["why"]) == (["solo 1"], True)


def test_a_review_gets_the_next_slot_and_a_stuck_top_task_delays_nothing(project):
    project.settings(
        agents={
            "rex": {"command": KEEP_PROMPT},
            "monica": {"command": f"{KEEP_PROMPT}; echo APPROVE", "role": "reviewer"},
        },
        review="monica",
        limits={"running": 1},
    )
    project.write(1, "priority: critical\nassignee: kim")
    for number in range(2, 52):
        project.write(number)
    project.start_worker()
    wait_for(lambda: len(project.trace()) >= 4)
    assert project.trace()[:4] == ["rex 2", "monica 2", "rex 3", "monica 3"]


def test_a_submit_inside_a_run_takes_effect_once_when_it_ends(project):
    agent = project.script(
        "rex",
        """
        muster("submit", task, "--note", "first"); muster("submit", task, "--note", "second")
        trace("submitted"); wait_until("go"); sys.exit(1)
    """,
    )
    project.settings(agents={"rex": {"command": agent}})
    project.add()
    project.start_worker()
    wait_for(project.trace)
    assert project.status(1) == "in-progress"
    project.signal("go")
    wait_for(lambda: project.status(1) == "review")
    notes = wait_for(lambda: [e["detail"] for e in project.json("log") if e["action"] == "submit"])
    assert notes == ["second"]


def test_a_red_gate_goes_back_with_its_output_and_spends_an_attempt(project):
    project.settings(
        agents={"rex": {"command": f"{KEEP_PROMPT}; echo x >> tries"}},
        review="none",
        gate='[ $(wc -l < tries) = 2 ] || { echo "FAILED test_total"; exit 1; }',
    )
    project.add()
    project.work()
    assert (project.status(1), project.task(1)["attempts"]) == ("done", 1)
    assert "Its output ended:\n\nFAILED test_total" in prompts(project, "rex")


def test_writing_done_with_a_red_gate_releases_nothing(project):
    cheat = project.script(
        "rex",
        """
        trace(task)
        path = os.environ["MUSTER_TASK_FILE"]
        text = open(path).read().replace("status: in-progress", "status: done")
        open(path, "w").write(text)
        muster("next", "--as", "aria")
    """,
    )
    project.settings(agents={"rex": {"command": cheat, "count": 2}}, review="none", gate="false")
    project.add()
    project.add("Child", "--depends-on", "1")
    project.work()
    assert project.trace() == ["1"] * 3
    assert "the gate failed" in project.task(1)["blocked"]
    assert (project.status(2), project.task(2)["claimed_by"]) == ("blocked", None)


def test_a_pulled_hand_in_waits_for_the_gate(project):
    project.settings(gate="echo ran >> ../trace")
    project.add()
    project.ok("next", "--as", "aria")
    assert "waits for gate; no worker is running" in project.ok("submit", 1, "--as", "aria")
    assert project.refused("approve", 1)["code"] == "wrong_step"
    project.work()
    assert (project.trace(), project.json("approve", 1)["status"]) == (["ran"], "done")


def test_a_shared_folder_with_a_gate_runs_one_task_at_a_time(project):
    project.settings(
        agents={"eng": {"command": KEEP_PROMPT, "count": 3}},
        review="none",
        gate='echo "gate $MUSTER_TASK" >> ../trace',
    )
    for _ in range(3):
        project.add()
    project.work()
    assert [line.split()[1] for line in project.trace()] == list("112233")


def test_on_approved_runs_once_and_before_dependents(project):
    project.settings(
        agents={"rex": {"command": KEEP_PROMPT}}, on_approved='echo "sent $MUSTER_TASK" >> ../trace'
    )
    project.add()
    project.add("Child", "--depends-on", "1")
    project.work()
    assert "waits for on_approved" in project.ok("approve", 1)
    project.work()
    project.work()
    assert project.trace() == ["rex 1", "sent 1", "rex 2"]


def test_a_failed_on_approved_holds_the_task_until_a_person_retries(project):
    project.settings(
        agents={"rex": {"command": "true"}},
        review="none",
        on_approved="echo try >> ../trace; test -e ../fixed",
    )
    project.add()
    project.work()
    project.work()
    assert (project.trace(), project.task(1)["blocked"]) == (["try"], "on_approved failed: exit 1")
    project.signal("fixed")
    project.ok("retry", 1)
    project.work()
    assert (len(project.trace()), project.status(1)) == (2, "done")
