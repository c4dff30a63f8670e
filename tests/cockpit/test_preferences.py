"""The action table, remapped keys and themes."""

from pathlib import Path

import pytest

from cockpit.driving import cockpit
from muster.cockpit.draw import ink
from muster.cockpit.draw.themes import Theme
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
        assert ui.desk.dialog is None
        await ui.press("ctrl+b")
        await ui.sees("╭ Block ")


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
        assert ui.desk.theme.name == "light"


def test_saving_the_theme_keeps_the_rest_of_the_file():
    path = prefer("# mine\ntheme: dark  # at night\nkeys: {approve: y}\n")
    save_theme("light")
    assert path.read_text() == "# mine\ntheme: light  # at night\nkeys: {approve: y}\n"


def luminance(colour):
    parts = [value / 255 for value in colour.get_truecolor()]
    red, green, blue = (v / 12.92 if v <= 0.04045 else ((v + 0.055) / 1.055) ** 2.4 for v in parts)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("name", ["dark", "light"])
@pytest.mark.parametrize("depth", ["truecolor", "256"])
def test_no_text_is_too_faint(name, depth):
    """WCAG's ratio for body text; under the cursor, that for emphasised text."""
    words = (ink.TEXT, ink.SOFT, ink.MUTED, ink.ACCENT, ink.GOOD, ink.WARN, ink.BAD, ink.CODE)
    for ground, least in ((ink.PAGE, 4.5), (ink.RAISED, 4.5), (ink.CHOSEN, 3)):
        for meaning in words:
            style = Theme(name, depth).style(meaning, ground)
            low, high = sorted([luminance(style.color), luminance(style.bgcolor)])
            assert (high + 0.05) / (low + 0.05) >= least, (meaning, ground)
