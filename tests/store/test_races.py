"""Real processes, released together, on one board."""

import json
import multiprocessing

from support import muster

CONTEXT = multiprocessing.get_context("fork")


def race(count, racer, board):
    barrier, results = CONTEXT.Barrier(count), CONTEXT.Queue()
    racers = [
        CONTEXT.Process(target=racer, args=(board, n, barrier, results)) for n in range(count)
    ]
    for process in racers:
        process.start()
    found = [results.get(timeout=120) for _ in racers]
    for process in racers:
        process.join()
    return found


def claim_all(board, number, barrier, results):
    barrier.wait()
    claimed = []
    while (ran := muster("--board", board, "next", "--as", f"agent{number}", "--json")).status == 0:
        claimed.append(json.loads(ran.out)["id"])
    results.put((f"agent{number}", ran.status, claimed))


def claim_one_each_round(board, number, barrier, results):
    won = []
    for round_ in range(100):
        barrier.wait()
        status = muster("--board", board, "next", "--as", f"agent{number}").status
        barrier.wait()
        if status == 0:
            won.append(round_)
            muster("--board", board, "release", 1, "--as", f"agent{number}")
    results.put(won)


def add_and_note(board, number, barrier, results):
    barrier.wait()
    added = [muster("--board", board, "add", f"Task {number}.{n}", "--json") for n in range(4)]
    noted = [muster("--board", board, "note", 1, f"<{number}.{n}>").status for n in range(4)]
    results.put(([json.loads(ran.out)["id"] for ran in added], noted))


def test_eight_processes_make_160_distinct_claims(project):
    for number in range(1, 161):
        project.write(number)
    found = race(8, claim_all, project.board)
    claims = sorted((int(task), name) for name, _, tasks in found for task in tasks)
    assert [task for task, _ in claims] == list(range(1, 161))
    assert {status for _, status, _ in found} == {3}
    assert [(int(task["id"]), task["claimed_by"]) for task in project.json("list")] == claims


def test_exactly_one_of_eight_wins_each_time(project):
    project.write(1)
    wins = race(8, claim_one_each_round, project.board)
    assert sorted(round_ for won in wins for round_ in won) == list(range(100))


def test_parallel_adds_and_notes_lose_nothing(project):
    project.write(1)
    found = race(6, add_and_note, project.board)
    assert sorted(int(task) for ids, _ in found for task in ids) == list(range(2, 26))
    body = project.task(1)["body"]
    assert [body.count(f"<{number}.{n}>") for number in range(6) for n in range(4)] == [1] * 24
    assert len(project.json("log")) == 48


def test_a_task_that_is_filed_while_it_is_being_shown_is_followed(project):
    project.write(1, body="The body\n")
    store = project.store()
    task = store.load().get("1")
    project.ok("move", 1, "done", "--force")
    assert store.body(task) == "The body\n"
