"""Bytes from a terminal, cut at every point, and the events that they become."""

import random

import pytest
from textual.constants import ESCAPE_DELAY
from textual.events import Key, Paste

from muster.cockpit.driver import look_up
from muster.cockpit.key_stream import EscapedKey, KeyStream


def describe(event):
    if isinstance(event, EscapedKey):
        assert event.character is None
        return f"{event.key}|{event.plain.key}"
    if isinstance(event, Paste):
        return f"<{event.text}>"
    return event.key if isinstance(event, Key) else type(event).__name__


def events(*reads, pause=0.001):
    """As the driver's loop would, on a clock of its own."""
    stream, now, seen = KeyStream(look_up), 100.0, []
    for data in reads:
        now += pause
        if stream.deadline is not None and stream.deadline <= now:
            seen += stream.expire()
        seen += stream.feed(data if isinstance(data, bytes) else data.encode(), now)
    return seen + stream.expire()


def names(*reads, **options):
    return [describe(event) for event in events(*reads, **options)]


def cuts(sent):
    data = sent if isinstance(sent, bytes) else sent.encode()
    yield [data]
    yield [bytes([byte]) for byte in data]
    for at in range(1, len(data)):
        yield [data[:at], data[at:]]


MEANINGS = {
    "jK ?\r\n\t\x7f\x03": "j K space question_mark enter ctrl+j tab backspace ctrl+c",
    "é": "é",
    "修": "修",
    "修复bug\r": "<修复bug> enter",
    "👩‍💻": "<👩‍💻>",
    b"\xff\xc3c\xe9d\x9b\xc2\x9b": "c d",
    "\x1b[A\x1bOB\x1b[5~\x1b[Z\x1bOP": "up down pageup shift+tab f1",
    "\x1b[[B\x1b[3$j": "f2 shift+delete j",
    "\x1b[1;3D\x1b[1;6C\x1b[3;5~": "alt+left ctrl+shift+right ctrl+delete",
    "\x1b": "escape",
    "\x1b\x1b": "escape escape",
    "\x1b\x1b\x1bj": "escape escape alt+j|j",
    "\x1b\r\x1b\x7f\x1b\b": "alt+enter|enter alt+backspace|backspace alt+ctrl+h|backspace",
    "\x1bb\x1bf\x1b4\x1bé": "alt+b|b alt+f|f alt+4|4 alt+é|é",
    "\x1b\x1b[D\x1b\x1bOA": "alt+left|left alt+up|up",
    "\x1b[": "alt+left_square_bracket|left_square_bracket",
    "\x1bP": "alt+P|P",
    "\x1bO": "alt+O|O",
    "\x1b\x1b[?62c\x1b\x1b[200~a\x1b[201~": "escape escape <a>",
    "\x1b[27u\x1b[13;2u\x1b[98;3u\x1b[99;5u": "escape shift+enter alt+b ctrl+c",
    "\x1b[97;2;65u\x1b[97;2u\x1b[47:63;2u\x1b[32;2u": "A A question_mark space",
    "\x1b[106;65u\x1b[99;133u\x1b[1;129A\x1b[27;193u": "j ctrl+c up escape",
    "\x1b[106;1:1u\x1b[106;1:2u\x1b[106;1:3u\x1b[1;1:3A": "j j",
    "\x1b[57400;129u\x1b[57413u\x1b[57414u\x1b[57419u\x1b[57441;2u": "1 plus enter up",
    "\x1b[32;;20462:22797:30331:24405:39029u": "<修复登录页>",
    "\x1b[0;;97:100:100u\x1b[0;;20462u": "<add> 修",
    "\x1b[27;2;13~\x1b[27;5;106~\x1b[27;2;65~": "shift+enter ctrl+j A",
    "\x1b[200~d\x1b\r\x1b[A修\x1b]0;\x1b[201~j": "<d\x1b\r\x1b[A修\x1b]0;> j",
    "\x1b[<0;3;4M\x1b[<0;3;4m\x1b[<65;3;4M": "MouseDown MouseUp MouseScrollDown",
    "\x1b[?2026;2$y": "TerminalSupportsSynchronizedOutput",
    "\x1b]11;rgb:\x1b[A\x1b[12\r\x1bPabc\x03": "up enter ctrl+c",
}
REPLIES = [
    "\x1b[?64;1;2;6;9;15;16;17;18;21;22;28;29;42;44c",
    "\x1b[>41;390;0c",
    "\x1b[0n",
    "\x1b[12;40R",
    "\x1b[1;1R",
    "\x1b[?2048;0$y",
    "\x1b[4;1$y",
    "\x1b[?1u",
    "\x1b[8;45;160t",
    "\x1b[?997;1n",
    "\x1b]11;rgb:dddd/aaaa/dddd\x07",
    "\x1b]52;c;" + "ZGFk" * 50 + "\x1b\\",
    "\x1b]ldad 修复\x1b\\",
    "\x1bP>|tmux 3.3a\x1b\\",
    "\x1bP1+r544e=787465726d\x1b\\",
    "\x1b_Gi=1;OK\x1b\\",
    "\x1b^add\x1b\\",
    "\x1bXadd\x1b\\",
]
NONSENSE = [
    *("\x1b[I", "\x1b[O", "\x1b[99~", "\x1b[9~", "\x1b[201~", "\x1b[1 2;q", "\x1bOz", "\x1b[u"),
    *("\x1b[9999999u", "\x1b[55296u", "\x1b[63000u", "\x1b[M dq", b"\x1b[M \xc3\xa9"),
]


@pytest.mark.parametrize(("sent", "meant"), MEANINGS.items(), ids=ascii)
def test_what_input_means_wherever_it_is_cut(sent, meant):
    for reads in cuts(sent):
        assert names(*reads) == meant.split(" "), reads


@pytest.mark.parametrize("sent", REPLIES + NONSENSE, ids=lambda sent: ascii(sent[:20]))
def test_replies_and_nonsense_are_swallowed_whole(sent):
    for reads in cuts(sent):
        assert names("j", *reads, "k") == ["j", "k"], reads


@pytest.mark.parametrize("reply", REPLIES, ids=lambda sent: ascii(sent[:20]))
def test_so_is_a_reply_that_stalls(reply):
    for at in range(1, len(reply)):
        # Nothing tells a lone ESC from the key, but what follows it is still known.
        escape = ["escape"] if at == 1 else []
        assert names(reply[:at], reply[at:], "k", pause=0.4) == [*escape, "k"], at


def test_a_long_reply_or_paste_may_take_its_time():
    body = ["add " * 1000] * 20
    assert names("\x1b]52;c;", *body, "\x07", pause=2) == []
    assert names("\x1b[200~", *body, "\x1b[201~", pause=5) == [f"<{''.join(body)}>"]


@pytest.mark.parametrize(
    ("start", "most_lost"),
    [*((f"\x1b{key}", 2) for key in "[]OPX^_"), ("\x1b]11;rgb:", 15), ("\x1b[200~", 50)],
    ids=ascii,
)
def test_what_never_ends_does_not_deafen_someone_who_types_on(start, most_lost):
    assert names(start, *"j" * 60, pause=0.2).count("j") >= 60 - most_lost


def test_escape_waits_for_the_escape_delay_and_a_key_for_nothing():
    stream = KeyStream(look_up)
    assert [event.character for event in stream.feed("jé".encode(), 5)] == ["j", "é"]
    assert stream.deadline is None
    assert stream.feed(b"\x1b", 6) == []
    assert stream.deadline == 6 + ESCAPE_DELAY
    assert names("\x1b", "[", "j", pause=2 * ESCAPE_DELAY) == ["escape", "left_square_bracket", "j"]


@pytest.mark.parametrize(
    ("reads", "apart"),
    [
        (["\x1b4"], False),
        (["j\x1b", "4"], True),
        (["\x1b", "\x1b4"], False),
        (["\x1b", "\x1b", "[D"], True),
        (["\x1b\x1b", "[D"], False),
    ],
)
def test_an_escaped_key_knows_whether_it_came_apart(reads, apart):
    assert events(*reads)[-1].apart is apart


def test_an_unambiguous_alt_is_an_ordinary_key_that_types_nothing():
    for key in events("\x1b[98;3u\x1b[98;3;98u\x1b[1;3D"):
        assert (type(key), key.key[:4], key.character) == (Key, "alt+", None)


def test_letters_before_an_accent_are_keys_but_not_those_in_a_phrase():
    assert names("ccafé\r") == ["c", "c", "a", "f", "é", "enter"]
    assert names("add登录") == ["<add登录>"]
    assert names("/add登录") == ["slash", "<add登录>"]
    assert names("привет add") == ["<привет add>"]


def test_no_bytes_break_it():
    assert names(*(f"\x1b[{shape}" % ("9" * 5000) for shape in ("%su", "<%s;1;1M", "1;%sA"))) == []
    pieces = [
        b"\x1b",
        b"\x1b[",
        b"200~",
        b"27;",
        b"9" * 9,
        *map(bytes, zip(b"[]OPM<;:u~1\\\a\xe4\xbf")),
    ]
    chance = random.Random(1)
    for _ in range(2000):
        events(*chance.choices(pieces, k=12), pause=chance.choice([0.001, 0.3]))
