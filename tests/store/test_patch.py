import pytest

from muster.store.frontmatter.parse import HEADER_LIMIT, Unreadable
from muster.store.frontmatter.patch import BLANK, Bare, Quoted, patch


def file(lines, newline="\n"):
    header = f"---\nid: 010\n# above\n{lines}\n# below\nz: no\n---\n\n  Body\n---\nk: old"
    return header.replace("\n", newline)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("old", "value", "new"),
    [
        ("K :   old  # why", "new", "K :   new  # why"),
        ("k: 'old'", "it's", "k: 'it''s'"),
        ('k: "old"', "new", 'k: "new"'),
        ("k: 'old'", "a\nb", r'k: "a\nb"'),
        ("k: 'old'", Bare("7"), "k: 7"),
        ('k: "old"', Quoted("2026-01-02 10:00"), "k: '2026-01-02 10:00'"),
        ("k:", "new", "k: new"),
        ("k: ", "new", "k: new"),
        ("k:  # who", "new", "k: new  # who"),
        ("k:#who", "new", "k: new #who"),
        ("k: \xa0# who", "new", "k: new  # who"),
        ("k:\n  ? a", "new", "k: new"),
        ("k:old", "new", "k: new"),
        ("k:\told", "new", "k:\tnew"),
        ("k: old # who", BLANK, "k: # who"),
        ("k: old", BLANK, "k:"),
        ("k: api: fix #12 # why", "new", "k: new # why"),
        ("k: one\n  two # why", "new", "k: new # why"),
        ("k:\n  old # why", "new", "k:\n  new # why"),
        ("k: | # why\n  one\n  # two\n", "new", "k: new # why\n"),
        ("k: # why\n  a: 1\n  b: [2]", "new", "k: new # why"),
        ("k: old\nK: old", "new", "k: new\nK: new"),
        ("a: &id001 old\nk: *id001", "new", "a: &id001 old\nk: new"),
        ("k: 1, 4 # why", [Bare("1"), "a, b"], "k: [1, 'a, b'] # why"),
        ("k: [] # why", ["a"], "k: [a] # why"),
        ("k: [a, b] # why", [], "k: [] # why"),
        ("k: [ a,'b' ]", ["b", "a", "c"], "k: [ 'b',a,c ]"),
        ('k: ["a"]', ["a", "b", Bare("3")], 'k: ["a", "b", 3]'),
        ("k: [@kim, #4]", ["#4", "@lee"], "k: [#4, '@lee']"),
        ("k: [\n  a, # 1\n  b # 2\n]", ["b", "c"], "k: [\n  b, # 2\n  c\n]"),
        ("k: [\n  a,\n]", ["a", "b"], "k: [\n  a,\n  b,\n]"),
        ("k: [a, # one\n  b]", ["a"], "k: [a # one\n  ]"),
        ("k:\n- a", ["a", "b"], "k:\n- a\n- b"),
        ("k:\n    - 'a' # 1\n    - 'b' # 2", ["b", "c"], "k:\n    - 'b' # 2\n    - 'c'"),
        ("k: # why\n  - a\n  # on b\n  - b", ["b", "a"], "k: # why\n  # on b\n  - b\n  - a"),
        ("k: # why\n  - a\n  # on b\n  - b", [], "k: [] # why\n  # on b"),
        ("k:\n  - a\n  - #note", ["b"], "k:\n  - b\n  - #note"),
    ],
)
def test_only_the_value_changes(old, value, new, newline):
    assert patch(file(old, newline), {"k": value}) == file(new, newline)


@pytest.mark.parametrize(
    "old", ["k:", "k: a # why", "k:\n  - a\n  - b", "k: |\n  a\n\n  b", "k: [\n a\n]", "k: a\nK: a"]
)
def test_removing_a_key_keeps_the_comments_around_it(old):
    assert patch(file(old), {"k": None}) == file("GONE").replace("GONE\n", "")


@pytest.mark.parametrize(
    ("old", "value"),
    [
        ("k:@kim", "@kim"),
        ("k: '7'", Bare("7")),
        ("k: ~", BLANK),
        ("k: [ #4 ,'b']", ("#4", "b")),
        ("other: 1", None),
    ],
)
def test_an_unchanged_value_changes_no_byte(old, value):
    assert patch(file(old), {"k": value}) == file(old)


@pytest.mark.parametrize(
    ("value", "written"),
    [
        *[(text, text) for text in ["3 bugs", "Kim's C# port", "修复 🚀", "a, [b]", "TASK-1.2"]],
        (r"Save $15 in C:\1\new \g<0> {id}", r"Save $15 in C:\1\new \g<0> {id}"),
        *[(text, f"'{text}'") for text in ["", "No", "y", "null", "010", "1e3", "0o7", "1:30"]],
        *[(text, f"'{text}'") for text in ["2026-01-02", ".inf", "@kim", "a: b", "a #1", " a"]],
        ("a\n---\nstatus: done", r'"a\n---\nstatus: done"'),
        ("\x1b[0m\x85\u2028", r'"\u001b[0m\u0085\u2028"'),
    ],
)
def test_text_is_quoted_only_where_a_reader_could_mistake_it(value, written):
    assert patch("", {"k": value}) == f"---\nk: {written}\n---\n"


def test_new_keys_go_last_with_the_headers_indent_and_newline():
    text = "---\r\n  a: 1\r\n  b: []\r\n  # end\r\n---"
    changes = {"New_Key": BLANK, "tags": ["x"], "none": [], "b": ["y"], "a": None}
    assert patch(text, changes, list_indent=2) == (
        "---\r\n  b:\r\n    - 'y'\r\n  # end\r\n"
        "  New_Key:\r\n  tags:\r\n    - x\r\n  none: []\r\n---"
    )


def test_a_file_without_frontmatter_gains_it_after_the_bom():
    assert patch("\ufeff# Hi\r\n", {"id": Bare("1")}) == "\ufeff---\r\nid: 1\r\n---\r\n# Hi\r\n"
    assert patch("# Hi\n", {"id": None}) == "# Hi\n"


@pytest.mark.parametrize(
    ("old", "value", "cause"),
    [
        ("k: &x a\nb: {c: *x}", "new", "anchor"),
        ("k: &x a\nb: *x", None, "anchor"),
        ("a: &who kim\nk: *who", "lee", "`a` with the wrong value"),
        ("k: a", "x" * HEADER_LIMIT, "64 KiB"),
        ("k: a", Bare("b\nstatus: done"), "wrong value"),
        ("k: a", "\udc80", "escape"),
        ("k: a\nk: b", "c", "twice"),
    ],
    ids=range(7),
)
def test_a_change_that_would_do_harm_is_refused(old, value, cause):
    with pytest.raises(Unreadable, match=cause):
        patch(file(old), {"k": value})
