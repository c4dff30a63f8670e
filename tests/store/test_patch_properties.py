"""For any frontmatter and any edit: the field reads back, and nothing else moves."""

import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from muster.store.frontmatter.parse import Unreadable, read
from muster.store.frontmatter.patch import patch

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=250)

PIECES = [
    *"-?:,[]{}#&*!|>'\"%@`\\~ \t\n\xa0\x85\u2028\ufeff01.eé🚀",
    *["\r\n", ": ", " #", "- ", "---", "\n  ", "\nk: ", "no", "null", "&a ", "*a", "!!str ", "%ff"],
]
syntax = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
texts = (st.text(max_size=20) | syntax).filter(bool)
edits = st.none() | texts | st.lists(texts | st.sampled_from(["a", "b", "#4"]), max_size=4)

# What follows a key's colon.
VALID = [
    *["", " plain", "   010  # why", " 'it''s'", ' "a\\n"', " one\n  two", "\n  below", " é🚀"],
    *[" |\n  a: b\n\n  # c", " >- # why\n  a\n  b", " 'a\n\n  b'", " # why", " !!str 1"],
    *[" []", " [a, 'b']", " [ a ] # why", " [\n  a, # one\n  b, # two\n ]", " {a: [1]}"],
    *["\n- a\n- b", " # why\n    - 'a' # one\n    # two\n    - b", "\n  -\n    a\n  - |\n    b"],
    *["\n  deep:\n    - x: 1 # why\n  more: |\n    text", "\n- [a]\n- b: c"],
]
FAULTY = [
    *[" api: add paging", " @paul", " [@kim, #4]", "\n  - @kim\n  - #4", " [bug] fix it", "tight"],
    *[" 'Kim's fix'", " Fix #12 # why", "\xa0a", "\ta", " *a* b", " &mut c", " 'tis", " a\u2028b"],
]


@st.composite
def files(draw, values):
    """A file as (what precedes the field `Key`, that field's lines, what follows)."""
    margin = draw(st.sampled_from(["", "", "  "]))
    newlines = st.sampled_from(draw(st.sampled_from([["\n"], ["\r\n"], ["\n", "\r\n"]])))

    def lines(text):
        return "".join(margin + line + draw(newlines) for line in text.split("\n"))

    def field(key):
        return lines(f"{key}:{draw(st.sampled_from(values))}")

    def neighbours(prefix):
        kinds = draw(st.lists(st.sampled_from([None, None, "", "# it's: [a", "#4"]), max_size=3))
        return "".join(
            field(f"{prefix}{n}") if kind is None else lines(kind) for n, kind in enumerate(kinds)
        )

    opening = draw(st.sampled_from(["---", "\ufeff---", "\n--- "])) + draw(newlines)
    closing = draw(st.sampled_from(["---", "...\n", "---\r\n\n  Key: x\n---\n"]))
    return opening + neighbours("a"), field("Key"), neighbours("z") + closing


def strictly(text, loader):
    document = read(text)
    return yaml.load(text[text.index("---") : document.header_end], loader) or {}


@seeded
@given(files(VALID + FAULTY), edits, st.sampled_from([None, 0, 4]))
def test_the_field_reads_back_and_every_other_byte_stays(parts, value, list_indent):
    before, _, after = parts
    result = patch("".join(parts), {"key": value}, list_indent=list_indent)
    if value is None:
        assert result == before + after
        return
    assert result.startswith(before) and result.endswith(after)
    alone = read(f"---\n{result[len(before) : -len(after)]}---\n").fields
    assert [(field.key, field.value) for field in alone.values()] == [("Key", value)]
    assert read(result).fields["key"].value == value
    assert patch(result, {"key": value}) == result


@seeded
@given(files(VALID + FAULTY), edits.filter(lambda value: value is not None))
def test_adding_a_key_and_removing_it_restores_the_file(parts, value):
    text = "".join(parts)
    added = patch(text, {"new": value}, list_indent=2)
    assert read(added).fields["new"].value == value
    assert patch(added, {"new": None}) == text


@seeded
@given(files(VALID), edits, st.sampled_from([None, 0, 4]))
def test_valid_yaml_stays_valid_and_a_strict_reader_agrees(parts, value, list_indent):
    text = "".join(parts)
    result = patch(text, {"key": value, "new": value}, list_indent=list_indent)
    expected = strictly(text, yaml.BaseLoader) | {"Key": value, "new": value}
    assert strictly(result, yaml.BaseLoader) == {k: v for k, v in expected.items() if v is not None}
    assert strictly(result, yaml.SafeLoader).get("new") == value


@seeded
@given(
    st.dictionaries(st.sampled_from("abc"), texts | st.lists(texts, max_size=3), min_size=1),
    st.sampled_from([None, "'", '"', "|", ">"]),
    st.sampled_from([False, None]),
    st.booleans(),
)
@example({"a": "\n"}, "|", False, False)
def test_what_a_yaml_library_writes_reads_the_same(data, style, flow, allow_unicode):
    data = {**data, "z": ["1"]}
    header = yaml.safe_dump(
        data, default_style=style, default_flow_style=flow, width=12, allow_unicode=allow_unicode
    )
    # By design the reader takes the first for a space, and the others for text, not line breaks.
    if not set(header) & set("\xa0\x85\u2028\u2029"):
        assert {k: f.value for k, f in read(f"---\n{header}---\n").fields.items()} == data


@seeded
@given(
    st.text() | syntax, st.sampled_from(["", "---\n", "---\nk:", "---\nk: ", "---\nk: ["]), edits
)
@example("!%ff%ff\n  a: b", "---\nk: ", "x")
def test_any_text_is_read_and_patched_or_refused_with_a_line(noise, opening, value):
    text = f"{opening}{noise}\n---\n"
    try:
        field = read(patch(text, {"k": value})).fields.get("k")
    except Unreadable as error:
        assert 1 <= error.line <= text.count("\n") + 5
    else:
        assert (field and field.value) == value
