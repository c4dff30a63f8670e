"""The action table, remapped keys and themes."""

import json
import re
from pathlib import Path

import pytest
from textual.color import Color

from cockpit.driving import cockpit
from muster.cockpit import themes
from muster.cockpit.actions import ACTIONS
from muster.cockpit.key_page import key_page
from muster.cockpit.preferences import load_preferences, preferences_path, save_theme
from muster.model.errors import MusterError


def prefer(text):
    path = Path(preferences_path())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def test_the_key_page_is_not_stale():
    page = Path(__file__).parents[2] / "docs/keys.md"
    assert page.read_text() == key_page(), "python -m muster.cockpit.key_page > docs/keys.md"


def test_no_two_actions_share_a_default_key():
    keys = [key for bound in load_preferences().keys.values() for key in bound]
    assert len(keys) == len(set(keys)) > 40


async def test_a_remapped_key_acts_and_shows_in_the_footer(project):
    prefer("\ufeffkeys:\r\n  block: [Ctrl-B, y]\r\n")
    project.write(1)
    async with cockpit(project) as ui:
        await ui.sees("ctrl+b block")
        await ui.press("b")
        assert ui.app.screen is ui.view
        await ui.press("ctrl+b")
        await ui.sees("─ Block ─")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("them: dark", "did you mean 'theme'"),
        ("theme: ligth", "did you mean 'light'"),
        ("keys: {aprove: y}", "did you mean 'approve'"),
        ("keys: {approve: d}", "'d' is both approve and archive"),
        ("keys: {approve: yes please}", "is not a key"),
        ("keys: [a]", "expected lines"),
        ("keys:\n  assign: @", "line 2: not valid YAML"),
    ],
)
def test_a_bad_entry_names_the_file_and_the_cause(text, cause):
    path = prefer(text)
    with pytest.raises(MusterError) as raised:
        load_preferences()
    assert str(path) in raised.value.message
    assert cause in raised.value.message


async def test_the_theme_is_remembered(project, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")
    async with cockpit(project) as ui:
        await ui.press("T")
    async with cockpit(project) as ui:
        assert ui.app.theme == "light"


def test_saving_the_theme_keeps_the_rest_of_the_file():
    path = prefer("# mine\ntheme: dark  # at night\nkeys: {approve: y}\n")
    save_theme("light")
    assert path.read_text() == "# mine\ntheme: light  # at night\nkeys: {approve: y}\n"


def luminance(colour):
    parts = [value / 255 for value in Color.parse(colour).rgb]
    red, green, blue = (v / 12.92 if v <= 0.04045 else ((v + 0.055) / 1.055) ** 2.4 for v in parts)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("name", ["dark", "light"])
@pytest.mark.parametrize("depth", ["truecolor", "256"])
def test_no_text_is_too_faint(name, depth):
    """WCAG's ratio for body text; under the cursor, that for emphasised text."""
    inks = themes.theme(name, depth).variables
    words = ("text", "soft", "muted", "accent", "good", "warn", "need", "bad", "code", "keyword")
    for ground, least in (("page", 4.5), ("raised", 4.5), ("chosen", 3)):
        for meaning in words:
            low, high = sorted(luminance(inks[f"ink-{one}"]) for one in (meaning, ground))
            assert (high + 0.05) / (low + 0.05) >= least, (meaning, ground)


# The first release's keys. A new action may not take one, nor a name that cockpit.yml may hold.
RELEASED = """down j down|up k up|left h left|right l right|first g home|last G end|pane tab
page_down ctrl+d pagedown|page_up ctrl+u pageup|pane_back shift+tab|open enter|back escape
next_need !|board 1|agents 2|review 3|graph 4|stats 5|filter /|output o|follow f|next_match .
previous_match ,|later ]|earlier [|archived A|raise + =|lower -|block b|approve a|reject r|new n
edit e|comment c|move m|assign @|archive d|mark space|undo u|stop x|retry R|pause p|pause_agent P
worker w|palette :|help ?|theme T|redraw ctrl+l|quit q ctrl+c"""
OLD_KEYS = {name: tuple(keys) for name, *keys in map(str.split, re.split(r"[|\n]", RELEASED))}


def test_every_released_key_does_what_it_did():
    assert OLD_KEYS.items() <= load_preferences().keys.items()


def test_a_new_action_gives_up_a_key_that_the_operator_had_already_taken():
    new = {one.id: one.keys for one in ACTIONS if one.id not in OLD_KEYS}
    taken = [key for keys in new.values() for key in keys]
    prefer(f"keys: {{approve: {json.dumps(taken)}}}")
    keys = load_preferences().keys
    assert keys["approve"] == tuple(taken)
    assert {keys[name] for name in new} == {()}


async def test_every_kind_of_key_can_be_mapped_and_none_is_textuals(project):
    sent = {
        "f2": "\x1bOQ",
        "insert": "\x1b[2~",
        "backspace": "\x7f",
        "shift+up": "\x1b[1;2A",
        "ctrl+p": "\x10",
        "ctrl+q": "\x11",
        "ctrl+c": "\x03",
        "ctrl+right": "\x1b[1;5C",
        "é": "é",
        "%": "%",
        "D": "D",
    }
    prefer(f"keys: {{quit: q, down: {json.dumps(list(sent))}}}")
    for number in range(1, len(sent) + 2):
        project.write(number)
    async with cockpit(project, (80, 24)) as ui:
        for number, (name, sequence) in enumerate(sent.items(), 2):
            await ui.send(sequence)
            assert ui.selected == str(number), name


async def test_each_theme_draws_the_view_and_its_dialogs(project, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")
    prefer("theme: Terminal")
    project.write(1, "priority: critical")
    looks = {}
    async with cockpit(project, (80, 24)) as ui:
        for _ in themes.THEMES:
            card = ui.frame.style_of("CRIT").color
            await ui.press("c")
            looks[ui.app.theme] = (card, ui.frame.style_of("Comment").color)
            await ui.type("\x1bT")
    assert list(looks) == ["terminal", "mono", "dark", "light"]
    assert all(len(set(colours)) == 4 for colours in zip(*looks.values(), strict=True))
