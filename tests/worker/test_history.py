from muster.git.history import History
from support import wait_for

OPERATOR = "Jo <jo@example.com>"


def tracked(project, tasks, **settings):
    project.settings(git_history=True, **settings)
    for number in range(1, tasks + 1):
        project.write(number, "priority: low")
    project.git_init()
    project.git("config", "user.name", "Jo")
    project.git("config", "user.email", "jo@example.com")


def commits(project):
    """Each one's author, co-authors and the ids in its files' names, oldest first."""
    shape = "--format=%x00%an|%cn|%(trailers:key=Co-authored-by,valueonly,separator=%x2C)|"
    found = []
    for text in project.git("log", "--reverse", "--name-only", "--no-renames", shape).split("\0")[
        2:
    ]:
        author, committer, others, files = text.split("|")
        assert committer == "Jo"
        found.append((author, others, [int(f.rpartition("/")[2][:3]) for f in files.split()]))
    return found


def history(project, unsettled=()):
    store = project.store()
    store.load()
    return History(store, lambda _: unsettled)


def test_each_actor_gets_a_commit_also_for_what_was_done_with_no_worker(project):
    tracked(project, 4, review="none")
    project.hand_edit(4, "low", "high")
    project.ok("note", 2, "Hm", "--as", "bo")
    project.ok("edit", 3, "--title", "New")
    project.ok("edit", 1, "--priority", "critical")
    project.ok("note", 1, "Mind the gap", "--as", "bo")
    project.ok("next", "--as", "aria")
    project.ok("submit", 1, "--as", "aria")
    assert history(project).commit()
    assert commits(project) == [
        ("Jo", "", [3, 4]),
        ("bo", "", [2]),
        ("aria", f"bo <bo@muster.invalid>,{OPERATOR}", [1, 1]),
    ]
    assert project.git("status", "--porcelain") == ""
    project.hand_edit(2, "low", "high")
    assert history(project).commit()
    assert commits(project)[3:] == [("Jo", "", [2])]


def test_a_claim_does_not_take_the_operators_change_and_an_unsettled_file_waits(project):
    tracked(project, 2)
    project.ok("edit", 1, "--priority", "high")
    project.ok("next", "--as", "aria")
    project.ok("note", 2, "Hm", "--as", "bo")
    unsettled = ["active/002-task.md"]
    keeper = history(project, unsettled)
    assert not keeper.commit()
    assert commits(project) == [("Jo", "aria <aria@muster.invalid>", [1])]
    unsettled.clear()
    assert keeper.commit()
    assert commits(project)[1:] == [("bo", "", [2])]


def test_a_worker_credits_the_agent_and_says_what_was_done_by_hand(project):
    tracked(project, 1, agents={"rex": {"command": "true"}})
    project.ok("worker", "start")
    wait_for(lambda: "submit by rex" in project.git("log", "--format=%B"))
    assert {author for author, _, _ in commits(project)} == {"rex"}
    project.hand_edit(1, "low", "high")
    project.ok("worker", "stop")
    assert project.git("log", "-1", "--format=%an %s") == "Jo Task 1: edit by hand: priority high"


def test_what_is_no_task_is_not_committed_though_it_lies_among_them(project):
    tracked(project, 1)
    strays = [".env", "_private.md", "dump.sql"]
    for name in strays:
        (project.board / "active" / name).write_text("secret")
    project.ok("note", 1, "Hm")
    assert history(project).commit()
    assert commits(project) == [("Jo", "", [1])]
    assert project.git("status", "--porcelain").count("??") == len(strays)
