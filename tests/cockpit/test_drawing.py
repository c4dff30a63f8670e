"""Awkward text and awkward sizes."""

import os
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len
from textual.events import Key

from cockpit.driving import cockpit
from muster.cockpit import ink
from muster.cockpit.actions import ACTIONS
from muster.cockpit.lines import markdown
from muster.cockpit.live.logs import Log
from muster.cockpit.text import fit, fold, line, padded, spread, wrap
from muster.model.record import Run
from muster.model.text import in_markdown
from muster.operations.merge_edit import merge

EVIL = "fix [/api] route \x1b[2J\x1b]0;x\x07\x9b[/"
VIEWS = ["1", "1\r", "1\t\r", "1D", "2", "3", "4", "5", "1!"]
DIALOGS = ["1?", "1n\t\t\t", "1:fix", "1c", "1m", "1@", "1/fix"]
SEEDS = int(os.environ.get("SEEDS", 1))  # with more, every view is also drawn at every size
SIZES = [(2, 60), (250, 2), (5, 3), (10, 7), (23, 15), (58, 3), (71, 24), (131, 7)]


@pytest.fixture
def shop(project):
    project.settings(name="Shop API", agents={"eng": {"command": "true", "count": 2}})
    tasks = [
        "title: User registration endpoint\nstatus: review\npriority: high\nassignee: eng-1",
        "title: Welcome email after sign-up\nstatus: blocked\nblocked_by: [1]",
        "title: Password reset\ndepends_on: [2]\npriority: critical",
        "title: Payment webhook\nblocked: vendor key",
        "title: 修复 the café menu\npriority: low",
        "title: Rate limiting\nstatus: backlog",
        "title: CI cache\nstatus: done\ncompleted: 2020-03-04 09:00",
    ]
    times = "\ncreated: 2020-03-02 10:00\nupdated: 2020-03-04 11:20"
    for number, header in enumerate(tasks, 1):
        project.write(number, header + times, "Use `argon2`.\n\n## Done when\n- It returns 201\n")


async def test_awkward_text_is_harmless_in_every_view_at_any_size(project):
    source = f"print({EVIL!r}); open('out', 'w').write({EVIL!r})\n"
    source += f"muster('submit', task, '--note', {EVIL!r}, '--artifact', 'out')"
    project.settings(
        name=EVIL, agents={"eng": {"command": project.script("a", source), "count": 10}}
    )
    quoted = '"fix [/api] route \\e[2J 🚀 修复 ⚠️ é"'
    project.write(1, f"title: {quoted}\ntags: [{quoted}]", f"{EVIL}\n## Done when\n- {EVIL}")
    project.write(2, f"title: {quoted}\nblocked: {quoted}\nassignee: {quoted}\ndepends_on: [1]")
    project.work()
    project.settings(name=EVIL, agents={"eng": {"count": 10, "command": "true"}})
    stride = 1 if SEEDS > 1 else len(SIZES)
    async with cockpit(project, (101, 24)) as ui:
        for turn, keys in enumerate([*VIEWS, *DIALOGS]):
            await ui.type(keys)
            below_header = ui.screen.split("\n", 1 if keys in DIALOGS else 2)[-1]
            assert "fix [/api] route" in below_header or keys == "1?", keys
            for size in (*SIZES[turn % stride :: stride], (1, 1), (101, 24)):
                await ui.resize(*size)
                assert {cell_len(row) for row in ui.screen.split("\n")} == {size[0]}, (keys, size)
                assert ui.screen.replace("\n", "").isprintable()
            await ui.type("\x1b1\x1b")


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_no_run_of_keys_and_clicks_crashes_it(project, shop, seed):
    project.work()
    chance = random.Random(seed)
    left_out = ("quit", "edit", "shell", "worker")
    keys = [one.keys[0] for one in ACTIONS if one.keys and one.id not in left_out]
    keys += ["escape", "enter", "tab", "y"] * 4
    async with cockpit(project, (80, 24)) as ui:
        ui.app.hand_over = lambda *_: 0  # a click on a hint may ask for an editor
        for _ in range(8 if SEEDS == 1 else 30):
            for key in chance.choices(keys, k=10):
                ui.app.post_message(Key(key, key if len(key) == 1 else None))
            size = chance.choice([9, 40, 80, 160]), chance.choice([3, 20, 45])
            await ui.resize(*size)
            await ui.pilot.click(offset=tuple(map(chance.randrange, size)))
        await ui.resize(80, 24)
        await ui.type("\x1b\x1b1?")
        await ui.sees("Keys: board")


texts = st.text(
    st.sampled_from("ab \t\n\x1b[修🚀\u0301\ufe0f\u200d") | st.characters(), max_size=40
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(texts, max_size=3), st.integers(2, 20))
def test_fitted_folded_and_wrapped_text_stays_within_its_room(parts, room):
    text = line(*((part, ink.TEXT) for part in parts))
    for row in (fit(text, room), *fold(text, room), *wrap(text, room), *wrap(text, room, most=2)):
        assert cell_len(row.plain) <= room
        assert not any(one < " " or "\x7f" <= one <= "\x9f" for one in row.plain)
    assert cell_len(padded(text, room).plain) == room
    assert cell_len(spread(text, text, room).plain) <= room
    assert "".join(row.plain for row in fold(text, room)) == text.plain


def rendered(source):
    rows = (row for piece in markdown.pieces(source)[:50] for row in markdown.draw(piece, 100))
    return "".join(row.plain for row in rows)


MARKDOWN = {
    "deep emphasis": "*a " * 3000 + "word" + " a*" * 3000,
    "deep quotes": "> " * 500 + "word",
    "long": "word\n" * 50_000,
    "empty parts": "#\n-\n- word",
    "comment": "<!-- word -->",
    "tag": "<word>",
    "address": "[a](word)",
    "title": '[a](b "word")',
    "definition": "[a]: word",
    "image": "![word](b)",
    "spare cell": "|a|\n|-|\n|b|word|",
}


@pytest.mark.parametrize("name", MARKDOWN)
def test_no_markdown_loses_its_words(name):
    assert "word" in rendered(MARKDOWN[name])


@pytest.mark.parametrize("code", [7, 9, 12, 13, 27, 155, 0x202E])
def test_an_entity_is_no_way_in_for_a_control_code(code):
    assert rendered(f"![]() a&#{code};b").isprintable()


def test_an_entity_is_rendered_and_the_words_after_a_fences_language_are_not_hidden():
    assert rendered("**Q&amp;A**") == "Q&A"
    assert "secret" in rendered("```py secret\nx\n```")


def test_a_pane_keeps_a_bounded_tail_of_any_flood(project):
    folder = project.board / ".muster/runs/r"
    folder.mkdir(parents=True)
    log = Log(project.store(), Run("r", "work", 0), whole=False)
    for turn in range(5):
        with open(folder / "output.log", "a") as file:
            file.writelines(f"12:00:00 said   {turn} {number}\n" for number in range(20_000))
        assert log.read()
        assert len(log.lines) <= 100
        assert log.lines[-1].text == f"{turn} 19999"


@pytest.mark.parametrize(
    ("mine", "theirs", "merged"),
    [
        ("A b c", "a B c", "A B c"),
        ("a b c mine", "a b c theirs", "a b c mine theirs"),
        ("a c", "a b c d", "a c d"),
        ("a B c", "a B c d", "a B c d"),
        ("a X c", "a Y c", None),
        ("a", "a b note c", None),
    ],
)
def test_merging_an_edited_copy(mine, theirs, merged):
    def file(words):
        return "".join(f"{word}\n" for word in words.split()).encode()

    result, clean = merge(file("a b c"), file(mine), file(theirs))
    assert clean == (merged is not None)
    if clean:
        assert result == file(merged)
    else:
        assert {*mine.split(), *theirs.split()} <= set(result.decode().split())


@pytest.mark.parametrize("escape", [str, in_markdown])
def test_pythons_special_names_stay_whole(escape):
    typed = "Set __all__ in src/__init__.py and Signer.__repr__"
    (piece,) = markdown.pieces(escape(typed))
    assert markdown.draw(piece, 99)[0].plain == typed
    assert "\\_\\_repr\\_\\_" in in_markdown(typed)
