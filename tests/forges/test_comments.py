import pytest

from muster.forges.comments import asks
from muster.forges.forge import Lines, Remark, Stance


@pytest.mark.parametrize(
    "text",
    [
        *("LGTM", "👍", "+1", ":tada: :ship:", "/retest", "@carol can you take a look?"),
        *("Tested locally, works fine.", "Looks good to me, will merge after lunch"),
        "Thanks for jumping on this so fast, sorry about the breakage.",
    ],
)
def test_praise_and_words_for_others_start_no_run(text):
    assert not asks(Remark("1", "mate", text))


@pytest.mark.parametrize(
    "text",
    [
        *("Rename it", "Why 2?", "Looks good, but the fee is missing", "Thanks. Add a test."),
        *("This doesn't look great", "名前を変えてください", "/api/users returns 500 here"),
    ],
)
def test_anything_else_does(text):
    assert asks(Remark("1", "mate", text))


def test_a_review_says_itself_whether_it_asks_and_a_line_comment_is_for_the_author():
    assert asks(Remark("1", "mate", "Nice", Stance.ASKS_FOR_CHANGES))
    assert not asks(Remark("1", "mate", "Rename it", Stance.APPROVES))
    assert asks(Remark("1", "mate", "@cached is wrong", lines=Lines("a", 1, 1, False, "")))
