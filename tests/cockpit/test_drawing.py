"""Appearance, awkward text and awkward sizes. UPDATE_SNAPSHOTS=1 rewrites the snapshots."""

import os
import random
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from cockpit.driving import cockpit
from muster.cockpit.actions import ACTIONS
from muster.cockpit.draw import markdown
from muster.cockpit.draw.canvas import Canvas
from muster.cockpit.draw.text import fit, fold, width, wrap
from muster.cockpit.live import feed
from muster.cockpit.live.logs import Log
from muster.model.record import Run
from muster.operations.merge_edit import merge

NOW = datetime(2030, 3, 4, 12).timestamp()  # local noon, as are the tasks' times
EVIL = "fix [/api] route \x1b[2J\x1b]0;x\x07\x9b[/"
TOUR = ["1", "1\r", "1\t\r", "2", "3", "4", "5", "1?", "1n", "1:", "1c", "1m", "1@", "1/fix", "1!"]


@pytest.fixture
def shop(project, monkeypatch):
    monkeypatch.setattr(feed, "time", SimpleNamespace(time=lambda: NOW))
    project.settings(name="Shop API", agents={"eng": {"command": "true", "count": 2}})
    tasks = [
        "title: User registration endpoint\nstatus: review\npriority: high\nassignee: eng-1",
        "title: Welcome email after sign-up\nstatus: blocked\nblocked_by: [1]",
        "title: Password reset\ndepends_on: [2]\npriority: critical",
        "title: Payment webhook\nblocked: vendor key",
        "title: 修复 the café menu\npriority: low",
        "title: Rate limiting\nstatus: backlog",
        "title: CI cache\nstatus: done\ncompleted: 2030-03-04 09:00",
    ]
    times = "\ncreated: 2030-03-02 10:00\nupdated: 2030-03-04 11:20"
    for number, header in enumerate(tasks, 1):
        project.write(number, header + times, "Use `argon2`.\n\n## Done when\n- It returns 201\n")


@pytest.mark.parametrize(
    ("name", "size", "keys", "options"),
    [
        ("board-wide", (160, 32), "", {}),
        ("board-80", (80, 24), "", {}),
        ("board-phone-ascii", (40, 20), "", {"ascii_only": True}),
        ("task", (120, 24), "l\r", {}),
        ("review", (80, 24), "3", {}),
        ("graph", (80, 16), "4", {}),
    ],
)
async def test_appearance(project, shop, name, size, keys, options):
    path = Path(__file__).parent / "snapshots" / f"{name}.txt"
    async with cockpit(project, size, **options) as ui:
        await ui.type(keys)
        if os.environ.get("UPDATE_SNAPSHOTS"):
            path.write_text(ui.screen + "\n")
        assert ui.screen + "\n" == path.read_text()


async def test_awkward_text_is_harmless_in_every_view_at_every_size(project):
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
    async with cockpit(project) as ui:
        for keys in TOUR:
            await ui.type(keys)
            assert "fix [/api] route" in ui.screen.split("\n", 2)[2] or keys == "1?", keys
            for columns in (1, 2, 5, 10, 23, 40, 58, 71, 80, 101, 131, 250):
                for rows in (1, 2, 3, 7, 15, 24, 60):
                    frame = ui.desk.draw(columns, rows)
                    assert {cell_len("".join(row)) for row in frame.chars} == {columns}
                    assert frame.text().replace("\n", "").isprintable()
            await ui.press("escape")
            await ui.click("Board")
            ui.desk.board.pane = 0


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 2))))
async def test_no_run_of_keys_and_clicks_crashes_it(project, shop, seed):
    project.work()
    chance = random.Random(seed)
    keys = [one.keys[0] for one in ACTIONS if one.id not in ("quit", "edit", "worker")]
    keys += ["escape", "enter", "tab", "y"] * 4
    async with cockpit(project) as ui:
        for turn in range(400):
            ui.desk.press(chance.choice(keys))
            frame = ui.desk.draw(chance.choice([9, 40, 80, 160]), chance.choice([3, 20, 45]))
            if frame.clicks and turn % 7 == 0:
                chance.choice(frame.clicks)[1]()
            if turn % 10 == 0:
                await ui.settle()
        ui.desk.dialog = None
        await ui.type("1?")
        await ui.sees("Keys: board")


texts = st.text(
    st.sampled_from("ab \t\n\x1b[修🚀\u0301\ufe0f\u200d") | st.characters(), max_size=40
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(texts, max_size=3), st.integers(2, 20))
def test_fitted_folded_and_wrapped_text_stays_within_its_room(parts, room):
    line = [(part, "text") for part in parts]
    for row in (fit(line, room), *fold(line, room), *wrap(line, room), *wrap(line, room, most=2)):
        assert width(row) <= room


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(-2, 14), texts), max_size=5))
def test_overlapping_wide_characters_keep_a_row_straight(writes):
    canvas = Canvas(12, 1)
    for x, text in writes:
        canvas.area.inset(1).put(x, 0, text)
    assert cell_len("".join(canvas.chars[0])) == len(canvas.chars[0]) == 12


@pytest.mark.parametrize(
    "source",
    ["*a " * 3000 + "word" + " a*" * 3000, "> " * 500 + "word", "word\n" * 100_000, "#\n-\n- word"],
    ids=["deep emphasis", "deep quotes", "long", "empty parts"],
)
def test_no_markdown_loses_its_words(source):
    rows = ("".join(text for text, _ in line) for line in markdown.render(source, 100))
    assert "word" in "".join(rows)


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
