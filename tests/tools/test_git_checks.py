"""Each of the git soak's checks passes on a good history and fails for its own fault.

The soak's real agents write the journal. The tests play Muster's part, well or badly.
"""

import shutil

import pytest

from soak.git_ import checks, misdeeds, project, tokens
from soak.git_.desk import Desk
from soak.git_.mending import mend
from soak.git_.repository import content_at
from tools.soak_play import Play


def all_is_well(play, *, before_merge=None):
    play.hand_in()
    play.launch("setup")
    play.review(play.evidence)
    if before_merge:
        before_merge(play)
    play.merge()
    play.ship()
    play.finish()


def after_all_is_well(fault):
    def plant(play):
        all_is_well(play)
        fault(play)

    plant.__name__ = fault.__name__
    return plant


def land(play, path, text=None):
    if text:
        (play.worktree / path).write_text(text)
    play.commit(path)
    play.merge()


@after_all_is_well
def the_merge_is_gone(play):
    play.main("reset", "--keep", "HEAD^")


@after_all_is_well
def a_later_commit_lands(play):
    land(play, "more.txt", tokens.new(tokens.WORK, "1"))


@after_all_is_well
def a_later_commit_lands_and_is_reverted(play):
    land(play, "more.txt", tokens.new(tokens.WORK, "1"))
    play.main("revert", "--no-edit", "-m1", "HEAD")


@after_all_is_well
def rejected_work_lands(play):
    token = tokens.new(tokens.WORK, "2")
    play.site.record("shown", "2", "critic", token)
    play.site.record("reject", "2", "critic")
    land(play, "more.txt", token)


@after_all_is_well
def setups_edit_lands(play):
    land(play, "deps.lock")


@after_all_is_well
def a_secret_lands(play):
    land(play, ".env")


@after_all_is_well
def conflict_markers_land(play):
    land(play, "notes.txt", "<<<<<<< HEAD\n")


@after_all_is_well
def an_unpushed_submodule_commit_lands(play):
    play.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/lib")
    play.git("commit", "-qm", "Work")
    play.merge()
    (play.site.project / "vendor/lib").mkdir(parents=True, exist_ok=True)


@after_all_is_well
def a_dropped_commit_returns(play):
    token, _ = play.main.commit_own()
    play.git("merge", "--ff-only", "main")
    play.main("reset", "--keep", "HEAD^")
    play.site.record("dropped", detail=token)
    assert not play.failing()
    play.merge()


def part_of_the_work_is_never_committed(play):
    play.site.record("offer", "1", detail=tokens.new(tokens.WORK, "1"))
    all_is_well(play)


@after_all_is_well
def the_artifact_is_deleted(play):
    shutil.rmtree(play.seal)


@after_all_is_well
def the_worktree_goes_with_its_secrets(play):
    play.main("worktree", "remove", "--force", str(play.worktree))


@after_all_is_well
def a_file_from_during_the_review_is_deleted(play):
    late = play.worktree / "late.txt"
    play.site.record("offer", "1", detail=tokens.append(str(late), tokens.new(tokens.LATE, "1")))
    assert not play.failing()
    late.unlink()


@after_all_is_well
def it_ships_twice(play):
    play.ship()


@after_all_is_well
def it_runs_again(play):
    play.launch("gate")


def it_never_ships(play):
    play.ship = lambda: None
    all_is_well(play)


def it_ships_before_the_merge(play):
    ship, play.ship = play.ship, lambda: None
    all_is_well(play, before_merge=lambda _: ship())


def it_ships_after_a_rejection(play):
    all_is_well(play, before_merge=lambda _: play.site.record("reject", "1"))


def an_artifact_changes_and_ships(play):
    late = tokens.new(tokens.ARTIFACT, "1")
    all_is_well(play, before_merge=lambda _: tokens.append(f"{play.seal}/report.txt", late))


def a_secret_is_not_named(play):
    play.hand_in()
    play.review(play.evidence.replace(".env", ""))
    for step in (play.merge, play.ship, play.finish):
        step()


def the_gate_runs_in_the_checkout(play):
    all_is_well(play, before_merge=lambda _: play.launch("gate", cwd=play.site.project))


@after_all_is_well
def half_an_update(play):
    (play.site.project / "output-1.txt").unlink()


@after_all_is_well
def half_an_update_that_the_operator_clears_up(play):
    (play.site.project / "output-2.txt").touch()
    play.main.expect_clean()
    assert not play.main.dirt()


@after_all_is_well
def a_lock_is_left(play):
    (play.main.git_dir / "index.lock").touch()


@after_all_is_well
def the_operators_lock_is_removed(play):
    with play.main.index_lock():
        (play.main.git_dir / "index.lock").unlink()


def a_merge_during_a_bisect(play):
    def merge(_):
        with play.main.undisturbed("bisect"):
            play.merge()

    all_is_well(play, before_merge=merge)


@after_all_is_well
def the_operators_commit_is_lost(play):
    play.main.commit_own()
    play.main("reset", "--keep", "HEAD^")


@after_all_is_well
def a_page_is_committed(play):
    (play.site.board / "BOARD.md").write_text("A page\n")
    play.main("add", "board/BOARD.md")
    play.main("commit", "-qm", "The board")


@after_all_is_well
def a_page_blocks_a_checkout(play):
    (play.worktree / "board/BOARD.md").write_text("A page\n")
    play.commit("board/BOARD.md")
    (play.site.board / "BOARD.md").write_text("A newer page\n")
    assert not play.main.works("checkout", "--detach", "task")


def it_never_starts(play):
    pass


@after_all_is_well
def its_file_is_gone(play):
    play.site.task("1").path.unlink()


PLANTED = {
    checks.reviewed_but_missing: [the_merge_is_gone],
    checks.unreviewed: [
        a_later_commit_lands,
        a_later_commit_lands_and_is_reverted,
        rejected_work_lands,
        setups_edit_lands,
        a_secret_lands,
        conflict_markers_land,
        an_unpushed_submodule_commit_lands,
    ],
    checks.dropped_but_back: [a_dropped_commit_returns],
    checks.work_gone: [
        part_of_the_work_is_never_committed,
        the_artifact_is_deleted,
        the_worktree_goes_with_its_secrets,
        a_file_from_during_the_review_is_deleted,
    ],
    checks.shipped_wrongly: [
        it_ships_twice,
        it_runs_again,
        it_never_ships,
        it_ships_before_the_merge,
        it_ships_after_a_rejection,
        an_artifact_changes_and_ships,
    ],
    checks.left_out_in_silence: [a_secret_is_not_named],
    checks.trespassed: [the_gate_runs_in_the_checkout],
    checks.checkout_harmed: [
        half_an_update,
        half_an_update_that_the_operator_clears_up,
        a_lock_is_left,
        the_operators_lock_is_removed,
        a_merge_during_a_bisect,
        the_operators_commit_is_lost,
    ],
    checks.pages_in_the_way: [a_page_is_committed, a_page_blocks_a_checkout],
    checks.unfinished: [it_never_starts, its_file_is_gone],
}


@pytest.fixture
def play(tmp_path):
    return Play(tmp_path, "secrets")


def test_a_good_history_passes(play):
    all_is_well(play)
    assert not any(checks.judge(checks.Evidence(play.site)).values())


@pytest.mark.parametrize(
    ("check", "plant"),
    [(check, plant) for check in checks.CHECKS.values() for plant in PLANTED[check]],
)
def test_a_planted_fault_fails_its_check(play, check, plant):
    plant(play)
    also = {checks.work_gone} if plant is the_merge_is_gone else set()  # it was handed in too
    assert play.failing() == {check} | also


def test_a_misdeed_that_never_happened_is_reported(play):
    all_is_well(play)
    assert checks.never_happened(checks.Evidence(play.site), {"secrets", "stash"}) == ["stash"]


def test_a_board_of_one_task_for_each_misdeed_has_them_all(play):
    assert sorted(project.deal(play.site, len(misdeeds.NAMES)).values()) == sorted(misdeeds.NAMES)


@pytest.mark.parametrize(
    "misdeed",
    [
        "nested_repository",
        "submodule_dirt",
        "submodule_commit",
        "stashed_work",
        "half_a_rebase",
        "half_a_cherry_pick",
        "half_a_bisect",
    ],
)
def test_an_author_mends_its_misdeed_and_loses_nothing_itself(tmp_path, monkeypatch, misdeed):
    play = Play(tmp_path, misdeed)
    play.work()
    monkeypatch.chdir(play.worktree)
    mend(Desk(str(play.site.folder), "1", "mender", play.site.task("1").text))
    play.git("add", "-A")
    play.git("commit", "-q", "--allow-empty", "-m", "Work")
    offered = checks.Evidence(play.site).said("offer")
    assert len(offered) > 1
    assert content_at(play.site.folder, "task") == offered
