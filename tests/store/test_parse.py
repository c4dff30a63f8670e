import pytest
from msgspec.structs import astuple

from muster.store.frontmatter.parse import (
    ALIAS_LIMIT,
    HEADER_LIMIT,
    NESTING_LIMIT,
    Unreadable,
    fold,
    read,
)


def values(text):
    return {name: field.value for name, field in read(text).fields.items()}


def refusal(text):
    with pytest.raises(Unreadable) as caught:
        read(text)
    return caught.value


@pytest.mark.parametrize("key", ["Claimed_By", "claimedBy", "claimed-by", "Claimed\xa0by"])
def test_a_key_is_found_by_any_spelling_and_keeps_its_own(key):
    field = read(f"\n---\nid: 1\n{key}: kim\n---\n").fields[fold("claimed_by")]
    assert (field.key, field.line, field.value) == (key, 4, "kim")


@pytest.mark.parametrize(
    "text",
    [
        "---\nid: 1\ntags: [a]\n---\nBody\n",
        "\ufeff---\r\nid: 1\r\ntags: [a]\r\n---\r\nBody\n",
        "---\r\nid: 1\ntags:\r\n- a\n---\nBody\n",
        "\n  \n---  \nid: 1\ntags: [a]\n--- \t\nBody\n",
        "---\nid: 1\ntags: [a]\n...\nBody\n",
        "---\n  id: 1\n  tags:\n    - a\n---\nBody\n",
        "    ---\n    id: 1\n    tags: [a]\n    ---\nBody\n",
        "---\n# note\nid: 1\n\t\n\t# tabbed note\n#4 is related\ntags: [a]\n---\nBody\n",
        "---\nid:1\ntags:[a]\n---\nBody\n",
        "---\nid:\t1\ntags:\n-\ta\n---\nBody\n",
        "---\nid:\xa01\ntags:\n-\xa0a\n---\nBody\n",
        "---\nid : 1\n'tags': [a]\n---\nBody\n",
        "---\nid: 1\ntags: [a]\nID: '1'\n---\nBody\n",
    ],
)
def test_files_as_saved_read_like_a_clean_one(text):
    assert values(text) == {"id": "1", "tags": ["a"]}
    assert read(text).body == "Body\n"


@pytest.mark.parametrize(
    ("text", "has_header", "body", "newline"),
    [
        ("", False, "", "\n"),
        ("\ufeff# Title\r\n\r\n---\r\n", False, "# Title\r\n\r\n---\r\n", "\r\n"),
        ("---\n---", True, "", "\n"),
        ("---\r\n# nothing\r\n---\r\n\r\n  a\n---\nb: c", True, "\r\n  a\n---\nb: c", "\r\n"),
    ],
)
def test_a_file_without_fields_keeps_its_body(text, has_header, body, newline):
    assert astuple(read(text))[:4] == ({}, body, has_header, newline)


AS_TYPED = [
    *["010", "1.10", "no", "1:30", "2026-02-30", "0x1F", "修复 🚀 é", "https://a.example/#b"],
    *["api: add paging", "see below:", "@paul", "`ls` fails", "*urgent*", "*urgent", "**b** c"],
    *["&mut leaks", "& more", "!important fix", "!", "!!! now", "%d is wrong", "? what", ", and"],
    *["{id}", "{{name}}", "{id} is wrong", "{ open", "- 4", "-", "-v flag", "> 5 users", ">2"],
    *["| pipe", "[bug] fix it", "[a] and [b]", "[a](b)", "] odd", "'Kim's fix'", "'tis done"],
    *['"a" and "b"', '"open', "Fix bug #12 again", "#4", "#4, #5", "#4 needs: a decision"],
    *["C# port", "a\u2028b", "a\x85b", "a\ufeffb", "a\tb", "@\U000f0000: \U000f0001"],
    r"Save $15 in C:\1\new \g<0> {id}",
]


@pytest.mark.parametrize("typed", AS_TYPED)
@pytest.mark.parametrize("ending", ["\n", " \r\n", "  # it's: a [comment] #2\n"])
def test_text_reads_exactly_as_typed(typed, ending):
    text = f"---\na:b\ntitle: {typed}{ending}status: 'todo'\n---\n"
    assert values(text) == {"a": "b", "title": typed, "status": "todo"}
    field = read(text).fields["title"]
    assert text[field.node.start : field.node.end] == typed
    assert (field.nested, field.quoted, read(text).fields["status"].line) == (False, False, 4)


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("", None),
        (" ~", None),
        (" null", None),
        (" ''", None),
        (" # later", None),
        (" 'null'", "null"),
        (" 'Kim''s #1: fix'", "Kim's #1: fix"),
        (r' "a\tb \u00e9"', "a\tb é"),
        (r' "C:\Users\new"', r"C:\Users\new"),
        (" 'one\n  two: #3'", "one two: #3"),
        (" one\n  two #3", "one two #3"),
        ("\n  @paul", "@paul"),
        (" |\n  a: @b # c\n\n  ---\n  - 'd\n", "a: @b # c\n\n---\n- 'd\n"),
        (" >- # why\n  one\n  two", "one two"),
        (" !!str 010", "010"),
        (" &id001 2026-01-02", "2026-01-02"),
        ("Fix api: paging", "Fix api: paging"),
        (" []", []),
        (" &unused\n- a\n- ?", ["a", "?"]),
        (" [@kim, '@lee, jr', Kim's, 010]", ["@kim", "@lee, jr", "Kim's", "010"]),
        (" [#4, #5]  # both", ["#4", "#5"]),
        (" [#api, #ui]", ["#api", "#ui"]),
        (" [\n  #4, # first\n  *b*,\n]", ["#4", "*b*"]),
        ("\n- @kim\n- #4\n-\n# note\n- `a` # why\n- [b] c", ["@kim", "#4", "`a`", "[b] c"]),
    ],
)
def test_values(typed, value):
    assert values(f"---\nkey:{typed}\nlast: x\n---\n") == {"key": value, "last": "x"}


@pytest.mark.parametrize(
    "typed",
    ["\n  a: @b\n  c: d: e", " {a: 1}", " {}", " [[a]]", "\n- a: 1\n  b: 2", " !mine\n  a: 1"],
)
def test_collections_of_collections_are_only_marked(typed):
    fields = read(f"---\nkey:{typed}\nlast: x\n---\n").fields
    assert (fields["key"].nested, fields["key"].value, fields["last"].value) == (True, None, "x")


def test_a_key_may_hold_a_colon():
    text = "---\nog:title: a\n:symbol: b\nafter: #4\n---\n"
    assert values(text) == {"og:title": "a", ":symbol": "b", "after": "#4"}


def test_an_alias_shares_a_flat_value():
    text = "---\na: &who kim\nb: *who\nc: &ids [1, *who]\nd: *ids\n---\n"
    assert values(text) == {"a": "kim", "b": "kim", "c": ["1", "kim"], "d": ["1", "kim"]}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("---\nid: 1\n<<<<<<< HEAD\na: 1\n=======\n>>>>>>> b\n---\n", 3, "git conflict markers"),
        ("<<<<<<< HEAD\n---\nid: 1\n---\n", 1, "git conflict markers"),
        ("---\nstatus: a\nstatus: b\n---\n", 3, "`status` appears twice (lines 2 and 3)"),
        ("---\nclaimed_by: a\nclaimedBy:\n---\n", 3, "as `claimedBy`"),
        ("---\na: {b: 1}\na: {b: 2}\n---\n", 3, "appears twice"),
        ("\n---\nid: 1\n\nBody\n", 2, "no closing ---"),
        ("---", 1, "no closing ---"),
        ("---\nid: 1\n\nSome prose.\n\n---\n", 4, "not `key: value`"),
        ("---\n- a\n---\n", 2, "not `key: value`"),
        ("---\nprose\n---\n", 2, "not `key: value`"),
        ("---\n{id: 1}\n---\n", 2, "not `key: value`"),
        ("---\n? a\n: b\n---\n", 2, "not `key: value`"),
        ("---\ntags:\n\t- a\n---\n", 3, "a tab indents this line"),
        ("---\nid: 1\n\tstatus: todo\n---\n", 3, "a tab indents this line"),
        ("---\ntags:\n\xa0\xa0- a\n---\n", 3, "no-break space"),
        ("---\nid: 1\n\xa0\xa0status: todo\n---\n", 3, "no-break space"),
        ("---\nid: 1\n  status: todo\n---\n", 3, "check its indent"),
        ("---\nid: 1\ndepends_on: [1, 2\nstatus: todo\n---\n", 3, "bracket is not closed"),
        ("---\nid: 1\ntitle: a\0b\n---\n", 3, "U+0000"),
        ("---\ntitle: \x1b[31m\n---\n", 2, "U+001B"),
        ("---\rid: 1\r---\r", 1, "bare CR"),
        ("---\na: &b {status: done}\n<<: *b\n---\n", 3, "`<<` merges"),
        ("---\na: &b [*b]\n---\n", 2, "`*b`"),
        ("---\na: 1\n--- b: 2\n---\n", 3, "---"),
        ('---\na: "\\ud800"\n---\n', 2, "escape"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_line_and_cause(text, line, cause):
    error = refusal(text)
    assert cause in error.cause
    assert error.line == line


def test_the_size_limit_counts_the_headers_bytes_only():
    filler = "x" * (HEADER_LIMIT - len("a: \n"))
    assert values(f"---\na: {filler}\n---\n{filler * 3}") == {"a": filler}
    assert "64 KiB" in refusal(f"---\na: é{filler[1:]}\n---\n").cause


@pytest.mark.parametrize(
    "nest",
    [
        lambda depth: " " + "[" * depth + "]" * depth,
        lambda depth: "\n" + "- " * depth + "x",
        lambda depth: " " + "{a: " * depth + "}" * depth,
    ],
)
def test_nesting_limit(nest):
    assert read(f"---\na:{nest(NESTING_LIMIT)}\n---\n").fields["a"].nested
    for depth in (NESTING_LIMIT + 1, 12_000):
        assert f"limit of {NESTING_LIMIT} levels" in refusal(f"---\na:{nest(depth)}\n---\n").cause


def test_aliases_are_counted_and_never_multiplied():
    levels = "".join(f"k{n + 1}: &a{n + 1} [{f'*a{n}, ' * 5}]\n" for n in range(ALIAS_LIMIT // 5))
    header = f"---\nk0: &a0 [x]\n{levels}"
    assert read(f"{header}---\n").fields["k20"].nested
    assert f"limit of {ALIAS_LIMIT}" in refusal(f"{header}more: *a0\n---\n").cause
