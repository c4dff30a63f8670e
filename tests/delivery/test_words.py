"""Nothing that a reviewer, an author or the operator says is dropped."""

import pytest

from repositories import pull
from support import save

FINDINGS = "".join(f"{n}. finding number {n} {'x' * 60}\n" for n in range(200))


@pytest.mark.parametrize(
    "reviewer",
    [
        "print(FINDINGS); print('REJECT: see above')",
        "print('REJECT:'); print(FINDINGS)",
        "muster('reject', task, 'see below'); print(FINDINGS)",
    ],
)
def test_the_author_gets_all_of_a_reviewers_findings(project, reviewer):
    command = project.script("monica", f"FINDINGS = {FINDINGS!r}\n{reviewer}")
    project.settings(
        agents={"monica": {"command": command, "role": "reviewer"}, "aria": {}}, review="monica"
    )
    project.add()
    pull(project, "true")
    project.work()
    feedback = project.json("next", "--as", "aria")["feedback"]
    assert (FINDINGS.strip() in feedback, "takes effect" in feedback) == (True, False)


def test_remarks_before_an_approval_are_kept(project):
    monica = {"command": "echo Mind the cache later; echo APPROVE", "role": "reviewer"}
    project.settings(agents={"monica": monica, "aria": {}}, review="monica")
    project.add()
    pull(project, "true")
    project.work()
    assert project.task(1)["verdicts"][0]["text"] == "Mind the cache later"
    assert "Approved: Mind the cache later" in project.task(1)["body"]


def test_a_mention_outlives_a_failed_run_but_not_a_good_one(project):
    agent = project.script("rex", "trace('blue' in sys.stdin.read()); sys.exit(len(traced()) == 1)")
    project.settings(agents={"rex": {"command": agent}}, review="none", dispatch_from=["todo"])
    project.add("Elsewhere", "--status", "backlog")
    project.ok("note", 1, "@rex use the blue logo")
    project.add()
    project.add()
    project.work()
    assert project.trace() == ["True", "True", "False"]


def test_reload_names_the_work_that_it_releases(project):
    project.settings(review="human")
    project.ok("worker", "reload")
    project.add()
    pull(project, "true")
    project.settings(review="human", name="Renamed")
    assert project.json("worker", "reload")["released"] == []
    project.settings(review="none")
    assert "release work that was waiting for your review: 1" in project.ok("worker", "reload")


@pytest.mark.parametrize(("header", "limit"), [("cron_schedule: 0 * * * *", 2**16), ("", 2**20)])
def test_old_notes_move_out_before_a_file_fills(project, header, limit):
    notes = [f"- 2026-01-05 09:00 rex: report {n} {'x' * 2000}\n" for n in range(512)]
    project.write(1, header, "Mine\n\n## Notes\n- my own note\n" + "".join(notes))
    pull(project, "true", "--note", "the newest " * 900)
    text, moved = project.path(1).read_text(), (project.board / ".muster/notes/1.md").read_text()
    assert (len(text) < limit, "my own note" in text, "the newest" in text) == (True, True, True)
    assert [(note in text) + (note in moved) for note in notes] == [1] * len(notes)


def test_a_run_is_closed_even_if_its_note_has_no_room(project):
    project.settings(agents={"rex": {"command": "seq 500 | xargs"}}, review="none")
    path = project.write(1)
    save(path, path.read_text() + "x" * (2**20 - 800) + "\n")
    project.work()
    assert project.status(1) == "done"
    assert "Handed in: 1 2 3" in (project.board / ".muster/notes/1.md").read_text()
