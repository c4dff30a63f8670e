"""However a diff is laid out, every change shows, in its own place and within the pane."""

import random
import re

import pytest

from muster.cockpit.sheet.paint import paint
from muster.cockpit.sheet.rows import Code, Gap, Prose, is_change, numbers
from muster.cockpit.sheet.sheet import Reading, Sheet
from muster.cockpit.sheet.syntax import Source
from muster.git.diffs import between_texts
from muster.model.diff import FileDiff, FileState, lines_of
from muster.operations.changes import Changes
from muster.rules import hunks

SHAPES = {
    "a.py": ["def {}(x):", "\treturn '{}'", '"""{}', "", "# {} 日本語 \x1b]0;t\x07", "{} " * 30],
    "a.md": [
        *("# {}", "", "", "- {}", "  - *{}*", "1. [{}](x)", "> {}", "```", "![{}](y)", "==="),
        *("| {} | b |\n|--|--|", "| {} | 2 | 3 |", "<!-- {} -->", "[{}]: z", "**a {}** `b`", "---"),
    ],
    "a.csv": ["{},1,2", '"{}, a",,3', '"two\nlines {}",x', "{}", "", "1,2,3,4,5,6,7,8,{}"],
}


def sheet_of(path, old, new, *, split=False):
    (patch,) = between_texts([(old, new)])
    file = FileDiff(path, None, FileState.MODIFIED, 1, 1, hunks.parse(patch), old, new)
    changes = Changes([file], [], None, False, None, None, [], "")
    return Sheet(changes, Reading(), lambda _: False, split)


def shown(sheet, room=80):
    return "\n".join(text.plain for row in sheet.rows for text in paint(sheet, row, room))


def versions(path, chance):
    serial = iter(range(100, 10_000))

    def some(most):
        shapes = chance.choices(SHAPES[path], k=chance.randrange(most))
        return [shape.replace("{}", f"w{next(serial)}") for shape in shapes]

    old = some(40)
    new = list(old)
    for _ in range(3):
        at = chance.randrange(len(new) + 1)
        new[at : at + chance.randrange(3)] = some(3)
        new[at - 1 : at] = [re.sub(r"w\d+", f"w{next(serial)}", one) for one in new[at - 1 : at]]
    end = chance.choice(["\n", "\n", "\r\n"])
    return end.join(old), "".join(one + end for one in new)


@pytest.mark.parametrize("path", SHAPES)
def test_every_changed_word_shows_and_no_line_overflows(path):
    for seed in range(40):
        chance = random.Random(seed)
        old, new = versions(path, chance)
        sheet = sheet_of(path, old, new, split=seed % 2)
        differing = set(re.findall(r"w\d+", old)) ^ set(re.findall(r"w\d+", new))
        assert differing <= set(re.findall(r"w\d+", shown(sheet, 150))), seed
        room = chance.choice([24, 37, 80])
        for text in (text for row in sheet.rows for text in paint(sheet, row, room)):
            assert text.cell_length <= room and text.plain.isprintable(), (seed, text)


@pytest.mark.parametrize("split", [False, True])
def test_all_the_context_revealed_is_both_files_with_their_own_numbers(split):
    for seed in range(30):
        old, new = versions("a.py", random.Random(seed))
        sheet = sheet_of("a.py", old, new, split=split)
        while gap := next((row for row in sheet.rows if isinstance(row, Gap)), None):
            sheet.reveal(gap, top=seed % 2, bottom=not seed % 2)
        rows = [row for row in sheet.rows if isinstance(row, Code)]
        assert [(r.old.old, r.old.text) for r in rows if r.old] == [*enumerate(lines_of(old), 1)]
        assert [(r.new.new, r.new.text) for r in rows if r.new] == [*enumerate(lines_of(new), 1)]


def test_a_line_is_paired_with_the_one_that_it_became():
    sheet = sheet_of("a.py", "x = load(a) + 1\n", "import os\nx = load(b) + 1\nend\n", split=True)
    assert [(bool(row.old), row.new.new) for row in sheet.rows[1:]] == [(0, 1), (1, 2), (0, 3)]


@pytest.mark.parametrize(
    ("path", "old", "new", "sign"),
    [
        ("a.py", "a = 1\n", "a = 1 \u202e\x1b[2J\n", r"\u202e\x1b[2J"),
        ("a.md", "text\n", "text \x1b]0;hidden\x07\n", "hidden"),
        ("a.py", "a = 1\n", "a = 1\r\n", r"a = 1\r"),
        ("a.py", "\ta = 1\n", "    a = 1\n", "→   a = 1"),
        ("a.md", "a\n\nb\n", "a\n\n\nb\n", "3+"),
        ("a.md", "It costs **20k** a year\n", "It costs 20k a month\n", "**20k"),
        ("a.md", "```\na\nb = 1\nc\n```\n", "```\na\nb = 2\nc\n```\n", "3+   b = 2"),
        ("a.md", "- [ ] Draft\n", "- [x] Draft\n", "1~  ○→✓ Draft"),
        ("a.csv", "a,b\n", 'a,b\n"open,1\n', '"open,1'),
        ("a.csv", "a,b\n1,x\n", "a,b\r\n1,X\r\n", r"a,b\r"),
        ("a.csv", "a,b\n\n1,x\n2,y\n", "a,b\n1,x\n2,Y\n", "2- "),
        ("a.js", "", "x" * 30_000, "and 10,000 more"),
    ],
    ids=range(12),
)
def test_a_change_that_would_not_show_is_spelled_out(path, old, new, sign):
    assert sign in shown(sheet_of(path, old, new))


def test_windows_line_ends_and_a_byte_order_mark_read_like_a_clean_file():
    old, new = "a;b\n1;2\n", "a;b\n1;3\n"
    untidy = ("\ufeff" + text.replace("\n", "\r\n") for text in (old, new))
    assert shown(sheet_of("a.csv", *untidy)) == shown(sheet_of("a.csv", old, new))
    assert "│ 2→3" in shown(sheet_of("a.csv", old, new))


def test_a_long_document_shows_only_the_blocks_around_a_change():
    old = "".join(f"## Part {n}\n\nText of part {n}.\n\n" for n in range(50))
    rows = sheet_of("a.md", old, old.replace("of part 30.", "of the part 30.")).rows[1:]
    assert [type(row) for row in rows] == [Prose, Gap, Prose, Prose, Prose, Gap]
    assert [numbers(row, old_side=False) for row in rows if is_change(row)] == [range(123, 124)]


def test_colour_far_into_a_file_is_the_same_as_from_its_start():
    text = 'def f(x):\n    """Says\n\nif and else.\n"""\n    return 1\n\n' * 400
    jumped, walked, lines = Source("a.py", text), Source("a.py", text), lines_of(text)
    all_lines = [walked.line(number, one) for number, one in enumerate(lines, 1)]
    for number in (2601, 704, 1502, 1504, 6):
        assert jumped.line(number, lines[number - 1]).is_same(all_lines[number - 1])
    assert all_lines[2600].is_same(all_lines[3]) and all_lines[3].spans


def test_only_the_indent_that_was_added_is_marked():
    sheet = sheet_of("a.txt", "    if x:\n", "        if x:\n")
    marks = [
        [text.plain[one.start : one.end] for one in text.spans if "word" in one.style]
        for row in sheet.rows[1:]
        for text in paint(sheet, row, 80)
    ]
    assert [*map("".join, marks)] == ["", "    "]


@pytest.mark.parametrize("room", range(30, 80, 7))
def test_a_table_breaks_no_word_or_changed_number(room):
    old = "item,price,where,note\nlamp,15.99,Netherlands,a long note of several short words\n"
    text = shown(sheet_of("a.csv", old, old.replace("15.99", "159.9")), room)
    assert "15.99→159.9" in text and "Netherlands" in text
