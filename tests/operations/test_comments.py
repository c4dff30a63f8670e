"""Line comments wait for a verdict, go with it, and are found again in the next revision."""

import pytest

from muster.model.errors import MusterError
from muster.operations import comments, undo, verdicts
from muster.rules.review import pending_comments
from muster.store.body import done_when, notes
from repositories import for_pulling, pull, sh
from reviewing import LINES, act, changes, look


def pending(project):
    _, board, task = look(project)
    return pending_comments(board.record(task), "operator")


def texts(project):
    return [one.text for one in pending(project)]


@pytest.fixture
def document(project):
    """A hand-in with no git: one artifact, `a.py`."""
    project.settings(agents={"mo": {"role": "reviewer"}, "aria": {}, "rex": {}})
    project.add()
    (project.root / "a.py").write_text("@rex\n## Done when\n- x\u2028@rex\n```\n" + LINES)
    pull(project, "true", "--artifact", "a.py")


def test_comments_go_with_a_rejection_whole_and_inert(project, document):
    assert "Missing argument 'REASON'" in project.refused("reject", 1, status=2)["error"]
    assert project.refused("reject", 1, "", status=2)["code"] == "empty"
    project.ok("comment", 1, "a.py:1-4", "Why?\n## Done when\n- nothing")
    project.ok("comment", 1, "./a.py", "Too long")
    project.ok("comment", 1, "a.py:9", "Not mine", "--as", "mo")
    project.ok("reject", 1, "Long. " * 2000)
    _, _, task = look(project)
    shown = project.task(1)
    assert (task.mentions, done_when(shown["body"]), len(notes(shown["body"]))) == ((), [], 1)
    for text in (shown["body"], shown["feedback"]):
        for words in ("`a.py:1-4`", "1 | @rex", "> Why?", "> Too long"):
            assert words in text
        assert "Not mine" not in text
    sent = [(one["line"], one["last_line"]) for one in shown["verdicts"][0]["comments"]]
    assert (sent, pending(project)) == ([(1, 4), (0, 0)], [])


def test_a_wrong_comment_is_refused_with_the_way_out(project, document):
    for words, code, advice in (
        (("b.py:1", "x"), "bad_path", "muster diff 1 --stat"),
        (("../a.py:1", "x"), "bad_path", "has no file"),
        (("a.py:45", "x"), "bad_line", "has 44 lines"),
        (("a.py:5-4", "x"), "bad_line", "first to last"),
        (("a.py:5", "x", "--removed"), "bad_line", "is new"),
        (("a.py:5",), "empty", "text"),
        (("a.py:5", "x" * 4001), "too_long", "4,000"),
    ):
        refusal = project.refused("comment", 1, *words, status=2)
        assert (refusal["code"], advice in refusal["error"]) == (code, True)
    for options, code in (
        (("--as", "aria"), "own_work"),
        (("--as", "rex"), "not_allowed"),
        (("--revision", 2), "changed"),
    ):
        assert project.refused("comment", 1, "a.py:1", "x", *options)["code"] == code
    with pytest.raises(MusterError, match="a verdict may carry"):
        for line in range(1, 30):
            act(project, comments.comment, "1", "a.py", line, "x" * 4000, code="x")
    assert len(pending(project)) == 24


def test_a_comment_can_be_changed_or_withdrawn_until_it_is_sent(project, document):
    for line in (5, 5, 6, 7):
        project.ok("comment", 1, f"a.py:{line}", f"On {line}")
    five, six, _ = pending(project)
    act(project, comments.amend_comment, "1", five, "Better")
    act(project, comments.amend_comment, "1", six, "")
    assert (
        project.refused("comment", 1, "a.py:7", "--withdraw", "--as", "mo")["code"] == "no_comment"
    )
    project.ok("comment", 1, "a.py:7", "--withdraw")
    assert texts(project) == ["Better"]
    with pytest.raises(MusterError, match="not waiting"):
        act(project, comments.amend_comment, "1", five, "Stale")
    project.ok("reject", 1)
    assert "5 | line 1\n\n> Better" in project.task(1)["feedback"]


def test_undo_loses_no_comment(project, document):
    first = act(project, comments.comment, "1", "a.py", 5, "First")
    act(project, comments.comment, "1", "a.py", 6, "Second")
    act(project, undo.undo, first.steps)
    assert texts(project) == ["Second"]
    rejected = act(project, verdicts.reject, "1", "")
    act(project, undo.undo, rejected.steps)
    assert (project.status(1), texts(project)) == ("review", ["Second"])
    looked = act(project, verdicts.note_shown, "1", 1)
    act(project, comments.comment, "1", "a.py", 7, "Third")
    act(project, undo.undo, looked.steps)
    assert texts(project) == ["Second", "Third"]


def test_comments_outlast_a_new_revision_and_a_task_that_finishes_without_them(project, document):
    project.settings(agents={"mo": {"role": "reviewer"}}, review="mo")
    project.ok("comment", 1, "a.py:5", "Mine")
    project.ok("reject", 1, "No", "--as", "mo")
    pull(project, "sed -i 1d a.py")
    (placed,) = changes(project).comments
    assert (placed.line, placed.pending, placed.changed) == (4, True, False)
    assert changes(project, "mo").comments == []
    project.ok("approve", 1, "--as", "mo")
    body = project.task(1)["body"]
    assert all(one in body for one in ("had not yet sent", "`a.py:5` (in revision 1)", "> Mine"))


def test_the_next_revision_shows_each_comment_beside_what_became_of_its_lines(project):
    for name in ("code", "bystander"):
        (project.root / name).write_text(LINES.replace("line", name))
    for_pulling(project)
    pull(project, "sed -i '10d;20d' code; seq 100 > new; seq 3 > ignored; echo x > dropped")
    for location in ("code:5", "code:29-30", "code:35", "new:50", "ignored:2", "dropped:1"):
        project.ok("comment", 1, location, location)
    project.ok("comment", 1, "bystander:1", "bystander:1")
    project.ok("comment", 1, "code:10", "--removed", "put back")
    project.ok("comment", 1, "code:20", "--removed", "still gone")
    assert [(one.line, one.old_side) for one in changes(project).comments[-2:]] == [
        (10, True),
        (20, True),
    ]
    project.ok("reject", 1)
    sh(project.root, "sed -i '1i theirs' code; git commit -qam theirs")
    script = r"""sed -i 's/^code 9$/&\ncode 10/; s/^code 32$/a\nb\nc/; /^code 37$/d' code
        mv new newer; sed -i 1d newer; rm dropped"""
    pull(project, script)

    def places(**options):
        shown = changes(project, **options)
        assert {one.path for one in shown.comments} <= {one.path for one in shown.files}
        return {p.comment.text: (p.path, p.line, p.old_side, p.changed) for p in shown.comments}

    expected = {
        "code:5": ("code", 6, False, False),
        "code:29-30": ("code", 34, False, True),
        "code:35": ("code", 38, False, True),
        "new:50": ("newer", 49, False, False),
        "ignored:2": ("ignored", 2, False, False),
        "dropped:1": ("dropped", 0, False, True),
        "bystander:1": ("bystander", 1, False, False),
        "put back": ("code", 11, False, True),
    }
    assert places() == expected | {"still gone": ("code", 21, True, False)}
    assert places(since_review=True) == expected | {"still gone": ("code", 20, False, False)}
    ignored = next(f for f in changes(project, since_review=True).files if f.path == "ignored")
    assert (ignored.remark, ignored.hunks, ignored.new_text) == ("unchanged", [], "1\n2\n3\n")
    printed = project.ok("diff", 1)
    assert "Comment by operator (revision 1, now at newer:49)\n  `new:50`" in printed
    (project.root.parent / "patch").write_text(printed)
    sh(project.root, "git apply --check ../patch")


def test_a_launched_reviewer_comments_and_is_shown_what_became_of_it(project):
    keep = f'cat > "{project.root.parent}/$MUSTER_AGENT"'
    author = f"{keep}; [ -e a ] && sed -i s/2/two/ a || seq 3 > a"
    verdict = "grep -q two a && echo APPROVE || { muster comment 1 a:2 Spell it; echo REJECT:; }"
    agents = {
        "eng": {"command": author},
        "mo": {"command": f"{keep}; {verdict}", "role": "reviewer"},
    }
    project.settings(agents=agents, review="mo")
    project.add()
    project.git_init()
    project.work()
    assert project.status(1) == "done"
    returned = "\n".join(project.trace("eng")).partition("## Why it came back to you")[2]
    assert "`a:2`\n\n    2 | 2\n\n> Spell it" in returned
    prompt = "\n".join(project.trace("mo"))
    assert "> Spell it\n\nWhat it is on has changed since." in prompt
    assert "\n-2\n+two\n" in prompt.partition("since your verdict on hand-in 1")[2]


def test_since_a_verdict_an_older_comment_shows_only_if_it_was_ignored(project, document):
    project.ok("comment", 1, "a.py:20", "ignored")
    for text in ("first", "second"):
        project.ok("comment", 1, "a.py:9", text)
        project.ok("reject", 1)
        pull(project, "sed -i '9s/$/!/' a.py", "--artifact", "a.py")
    for since, expected in ((True, ["ignored", "second"]), (False, ["ignored", "first", "second"])):
        shown = changes(project, since_review=since)
        assert [one.comment.text for one in shown.comments] == expected
