"""The operator's fix becomes the next revision, and brings nothing else along."""

import pytest

from muster.model.errors import MusterError
from muster.operations.fixes import hand_in_fix, read_for_fix
from muster.store.transaction import Stale, Transaction
from repositories import for_pulling, pull, sh
from reviewing import act, changes, edits, look


def refusal(function, *arguments, **options):
    with pytest.raises(MusterError) as caught:
        function(*arguments, **options)
    return caught.value


@pytest.mark.parametrize("workspace", ["worktree", "shared"])
def test_a_fix_is_the_next_revision_unless_anything_else_has_changed(project, workspace):
    for_pulling(project, workspace=workspace)
    workdir = pull(project, "echo one > a; chmod +x a", "--note", "Did it")
    project.ok("comment", 1, "a:1", "Waits")
    seen, base = changes(project).fingerprint, read_for_fix(*look(project), "a")

    def fix(base=base, text=b"two\n", seen=seen):
        return act(project, hand_in_fix, "1", "a", base, text, seen=seen)

    (workdir / "stray").touch()
    assert "stray" in refusal(fix).message
    assert refusal(read_for_fix, *look(project), "a").code == "changed"
    (workdir / "stray").unlink()
    assert [refusal(fix, base=b"other").code, refusal(fix, seen="1-0").code] == ["changed"] * 2
    assert refusal(fix, text=base).code == "nothing_to_do"
    assert (workdir / "a").read_text() == "one\n"
    assert fix().message.startswith("Handed in as revision 2")
    shown = changes(project)
    assert (edits(shown), shown.files[0].remark, shown.remarks) == (
        {"a": ["+two"]},
        "executable",
        [],
    )
    handed = shown.hand_in
    assert (handed.author, handed.note) == ("aria", "Did it")
    assert handed.returned == "The operator's own fix to a"
    assert [(one.pending, one.changed) for one in shown.comments] == [(True, True)]
    assert refusal(fix, base=b"two\n", text=b"three\n").code == "changed"
    project.ok("approve", 1)


def test_only_a_text_file_of_work_in_review_can_be_fixed(project):
    for_pulling(project)
    assert refusal(read_for_fix, *look(project), "shared.txt").code == "wrong_step"
    pull(project, r"rm shared.txt; printf '\0' > binary; ln -s binary link")
    for path, cause in (
        ("shared.txt", "deleted"),
        ("binary", "is binary"),
        ("link", "a link"),
        ("../outside", "no file of"),
        (".git", "no file of"),
        ("board/muster.yml", "board's own"),
    ):
        assert cause in refusal(read_for_fix, *look(project), path).message


def test_a_fix_that_cannot_be_recorded_is_taken_back(project, monkeypatch):
    for_pulling(project)
    workdir = pull(project, "echo one > a")
    seen, update = changes(project).fingerprint, Transaction.update
    errors = [Stale(), OSError(28, "No space left on device")]

    def failing(*arguments, **options):
        if errors:
            raise errors.pop(0)
        return update(*arguments, **options)

    monkeypatch.setattr(Transaction, "update", failing)
    error = refusal(act, project, hand_in_fix, "1", "a", b"one\n", b"two\n", seen=seen)
    assert (error.code, sh(workdir, "cat a; git status --short")) == ("io_error", "one")
    assert (changes(project).fingerprint, changes(project).remarks) == (seen, [])
    assert project.git("show", "muster/1:a") == "one"
