"""A terminal ends with the same cells with the driver as without it."""

import random
import re
import signal
import sys
import termios
from itertools import pairwise
from pathlib import Path

import psutil
import pyte
import pytest
from rich.cells import cell_len
from textual.app import App

from cockpit.terminals import Terminal
from muster.cockpit.cell_diff import CellDiff
from muster.cockpit.driver import redraw
from support import wait_for

SAMPLE = [sys.executable, str(Path(__file__).with_name("sample_app.py"))]
ASK, EDIT, NOTHING = "\x1bOQ", "\x1bOS", "\x1b[15~"
HOME, NO_WRAP = "\x1b[1;1H", "\x1b[?7l"
STYLES = ["", "1", "3;31", "4;92", "7", "1;9;44", "38;5;33;48;2;1;2;3", "38;2;0;95;255;48;2;8;8;8"]
WORDS = ["a", "bc", " ", "  ", " " * 14, "修", "复x", "q\u0301", "│", "🚀"]


def looks(screen):
    def look(cell):
        blank = cell.data == " " and not (cell.reverse or cell.underscore or cell.strikethrough)
        return cell.bg if blank else cell.data and cell

    rows = (screen.buffer[y] for y in range(screen.lines))
    cells = [[look(row[x]) for x in range(screen.columns)] for row in rows]
    return cells, screen.cursor.x, screen.cursor.y


def emulated(sent=""):
    screen = pyte.Screen(30, 4)
    pyte.Stream(screen).feed(NO_WRAP + sent)
    return screen


def span(chance, width):
    text = ""
    while width:
        word = chance.choice([word for word in WORDS if cell_len(word) <= width])
        text += f"\x1b[{chance.choice(STYLES)}m{word}\x1b[0m"
        width -= cell_len(word)
    return text


@pytest.mark.parametrize("seed", range(10))
def test_random_frames_leave_the_same_cells(seed):
    chance, diff = random.Random(seed), CellDiff(30, 4)
    plain, patched = emulated(), emulated()
    # Few enough to recur, and cut at shared columns, as the emulator keeps half a wide character.
    edges = (0, 3, 8, 25, 30)
    pieces = [[span(chance, end - x) for _ in range(3)] for x, end in pairwise(edges)]
    for _ in range(60):
        frame = ""
        for y in chance.sample(range(4), chance.randint(1, 4)):
            first = chance.randrange(4)
            chosen = map(chance.choice, pieces[first : chance.randint(first + 1, 4)])
            frame += f"\x1b[{y + 1};{edges[first] + 1}H{''.join(chosen)}"
        frame += f"\x1b[{chance.randint(1, 4)};{chance.randint(1, 30)}H"
        pyte.Stream(plain).feed(frame)
        pyte.Stream(patched).feed(diff.patch(frame))
        assert looks(patched) == looks(plain)
        assert diff.patch(frame) == ""


@pytest.mark.parametrize(
    ("before", "after", "sent"),
    [
        ("abcdefghij", "aBcDefghiJ", "\x1b[1;2HBcD\x1b[5CJ"),
        ("\x1b[31m  \x1b[0m", "\x1b[1;32m  \x1b[0m", None),
        ("\x1b[4;31m ", "\x1b[4;32m ", "\x1b[1H\x1b[4;32m \x1b[0m"),
        ("ab", "\x1b[1;2;44ma\x1b[0m\x1b[2;44mb", "\x1b[1H\x1b[1;2;44ma\x1b[22;2mb\x1b[0m"),
        ("a", "\x1b[38;2;0;95;255;48;2;8;8;8ma", "\x1b[1H\x1b[48;5;232;38;5;27ma\x1b[0m"),
        ("a", "\x1b[38;2;128;0;0ma", "\x1b[1H\x1b[38;2;128;0;0ma\x1b[0m"),
        ("x" * 20, " " * 20, "\x1b[1H\x1b[20X\x1b[20C"),
        ("x" * 20, "\x1b[44m" + " " * 20, "\x1b[1H\x1b[44m" + " " * 20 + "\x1b[0m"),
        ("修复", "\x1b[1;2Hab", "\x1b[1H ab "),
        ("abc", "⚠️c", "\x1b[1H  \x1b[1G⚠️\x1b[3Gc"),
        ("🇫🇷", "🇫🇮", "\x1b[1H  \x1b[1G🇫🇮"),
        ("..abcdefg", "👩‍💻abcdefg", "\x1b[1H  \x1b[1G👩‍💻\x1b[3Gabcd"),
        ("a", "\x1b]8;id=1;x:y\x1b\\a\x1b]8;;\x1b\\", "\x1b[1H\x1b]8;;x:y\x1b\\a\x1b]8;;\x1b\\"),
        ("", "a\x07\x9b\x1b[2J", "\x1b[1Ha[2J"),
        ("", "\x1b[1;28Hab修c\n\x1b[9;1Hbelow", "\x1b[1;28Hab "),
    ],
    ids=ascii,
)
def test_what_is_sent(before, after, sent):
    diff, cursor = CellDiff(30, 4), "\x1b[4;2H"
    diff.patch(HOME + before + cursor)
    assert diff.patch(HOME + after + cursor) == (sent + cursor if sent else "")


def test_the_cursor_moves_even_if_nothing_else_does():
    diff = CellDiff(30, 4)
    diff.patch(f"{HOME}a{HOME}")
    assert diff.patch(f"{HOME}a\x1b[2;5H") == "\x1b[2;5H"


def test_a_span_is_painted_again_once_another_has_cut_into_it():
    diff = CellDiff(30, 4)
    frames = [f"{HOME}a修{HOME}", f"\x1b[1;3Hx{HOME}", f"{HOME}a修{HOME}"]
    assert emulated("".join(map(diff.patch, frames))).display[0].rstrip() == "a修"


async def test_redraw_is_harmless_when_headless():
    async with App().run_test() as pilot:
        redraw(pilot.app)


@pytest.fixture
def sample():
    opened = []

    def start(*arguments, **settings):
        opened.append(Terminal([*SAMPLE, *arguments], (61, 24), **settings))
        opened[-1].sees("ready")
        return opened[-1]

    yield start
    for one in opened:
        one.close()


def click(column, row):
    return f"\x1b[<0;{column};{row}M\x1b[<0;{column};{row}m"


def scribble(terminal):
    terminal.read()
    terminal.stream.feed(b"\x1b[2J\x1b[3;3Hjunk")


def test_an_app_looks_the_same_through_dialogs_resizes_and_suspends(sample):
    both = stock, ours = sample("stock"), sample()

    def seen(one):
        """Textual puts the cursor in either box, by a race, until the second has the keys."""
        text, (cells, *cursor) = one.text, looks(one.screen)
        return text, cells, "typed" in text and cursor

    def alike(keys, *shown):
        for one in both:
            one.send(keys)
        for one in both:
            one.sees(*shown)
        try:
            wait_for(lambda: seen(stock) == seen(ours), 20)
        except AssertionError:
            pytest.fail(f"they differ:\n{stock.text}\n\n{ours.text}")

    alike("\x1b[200~a修复b\x1b[201~", "a修复b")
    alike("\x1b[H\x1b[3~", " 修复b")
    alike(click(4, 6) + "\x1b[6~" * 3 + "\x1b[F", "row 99")
    alike(ASK, "确定吗")
    for size in ((40, 15), (90, 30)):
        for one in both:
            one.resize(*size)
            wait_for(lambda: size[0] in map(cell_len, one.text.splitlines()))  # noqa: B023
        stock.send("\x0c")  # Textual's own driver can leave a stale frame after a resize
        alike("", "确定吗")
    alike("\x1b[27u")
    wait_for(lambda: all("Sure" not in one.text for one in both))
    alike(click(3, 18), "first")
    wait_for(lambda: all(one.text and one.screen.cursor.y == 17 for one in both))
    alike("typed", "typedfirst")

    for one in both:
        one.send(EDIT)
        one.sees("scribbled")
    ours.send("\nunread\n")
    stock.send("\n")
    alike("", "typedfirst")
    alike("!", "typed!first")

    scribble(ours)
    ours.process.send_signal(signal.SIGWINCH)  # resized and back, before the app could look
    alike("", "typed!first")
    scribble(ours)
    alike("\x0c", "typed!first")

    ours.process.send_signal(signal.SIGTSTP)
    wait_for(lambda: psutil.Process(ours.process.pid).status() == psutil.STATUS_STOPPED)
    assert termios.tcgetattr(ours.master)[3] & termios.ECHO
    ours.send("unread")
    scribble(ours)
    ours.process.send_signal(signal.SIGCONT)
    alike("", "typed!first")
    alike("?", "typed!?first")


def test_modes_silence_input_and_a_clean_exit(sample):
    terminal = sample()
    terminal.send("\x1b[?2026;2$y\x1b]11;rgb:0/0/0\x07a\x1bb")
    terminal.sees("alt+b or b", " a ")
    asked = set(re.findall(rb"\x1b\[([?>]\d+)[hu]", terminal.received))
    assert asked == {b"?1049", b"?1000", b"?1006", b"?2004", b">1"}

    for bells in (1, 2):  # the first lets every earlier frame arrive
        start = len(terminal.received)
        terminal.send(NOTHING)
        wait_for(lambda: terminal.text and terminal.screen.bells == bells)  # noqa: B023
    assert terminal.received[start:] == b"\a"

    terminal.send("\x0c")
    wait_for(lambda: terminal.text and terminal.received.endswith(b"\x1b[?2026l"))
    terminal.send("\x11")
    assert terminal.exit_status() == 0
    assert termios.tcgetattr(terminal.master)[3] & termios.ECHO


@pytest.mark.parametrize("controlling", [True, False])
def test_a_terminal_that_goes_away_is_a_hang_up(sample, controlling):
    terminal = sample(controlling=controlling)
    terminal.hang_up()
    assert terminal.exit_status() == 7
