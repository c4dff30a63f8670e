from boards import LAUNCHED, NOW, REVIEWER, handed_in, ids, record, running, state, task
from muster.model.record import Lease, RunKind
from muster.model.settings import AgentSettings
from muster.rules.dispatch import awaits_retry, next_start, used_up
from muster.rules.queues import Queues


def started(s):
    start = next_start(s)
    return start and (start.kind, int(start.task.id), start.agent and start.agent.name)


def test_rework_comes_first_then_priority_then_id():
    tasks = [task(10), task(2), task(30, priority="high"), task(40, priority="low")]
    s = state(*tasks, task(1, hold="wait"), records={40: record(reserved=Lease("eng", NOW))})
    assert ids(Queues(s).ready(s.board.agent("eng"))) == [40, 30, 2, 10]
    assert started(s) == (RunKind.WORK, 40, "eng")


def test_handed_in_work_gets_a_slot_before_new_work():
    s = state(
        task(1, priority="critical"),
        task(2, "review", priority="low"),
        records={2: handed_in()},
        agents={"eng": LAUNCHED, "qa": REVIEWER},
        review=("qa",),
    )
    assert started(s) == (RunKind.REVIEW, 2, "qa")


def test_an_author_never_reviews_its_own_work():
    agents = {"eng": AgentSettings(command="true", count=2)}
    records = {1: handed_in(author="eng-1")}
    s = state(task(1, "review"), records=records, agents=agents, review=("eng",))
    assert started(s) == (RunKind.REVIEW, 1, "eng-2")


def test_a_specialist_is_preferred_but_an_assignee_decides():
    agents = {"eng": LAUNCHED, "ui": AgentSettings(command="true", tags=("ui",))}
    assert started(state(task(1, tags=("UI",)), agents=agents))[2] == "ui"
    assert started(state(task(1, tags=("ui",), assignees=("eng",)), agents=agents))[2] == "eng"


def test_nothing_is_launched_for_an_agent_that_pulls_or_is_busy():
    assert started(state(task(1), agents={"aria": AgentSettings()})) is None
    assert started(state(task(1), records={2: record(run=running())})) is None


def test_one_merge_runs_at_a_time():
    merging = {"branch": "b", "hand_in": {"commit": "abc"}}
    tasks = [task(1, "review"), task(2, "review")]
    records = {1: handed_in(**merging), 2: handed_in(**merging)}
    assert started(state(*tasks, records=records, review=())) == (RunKind.MERGE, 1, None)
    records[1] = handed_in(**merging, run=running(RunKind.MERGE, None))
    assert started(state(*tasks, records=records, review=())) is None


def test_only_a_task_that_needs_another_launch_is_out_of_them():
    records = {1: record(launches=12), 2: handed_in(launches=12), 3: record(launches=12)}
    s = state(task(1), task(2, "review"), task(3, "done"), records=records)
    assert ids(used_up(s)) == [1]


def test_a_retry_is_awaited_only_if_the_task_could_then_start():
    records = {1: record(retry_at=NOW + 30)}
    assert awaits_retry(state(task(1), records=records))
    assert not awaits_retry(state(task(1, hold="wait"), records=records))
