"""Reading a plan: a header, a `#` goal, and a `##` for each task with its fields under it."""

import re
from difflib import get_close_matches
from itertools import dropwhile, takewhile
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler
from markdown_it import MarkdownIt

from muster.model.errors import nearest, point_to
from muster.model.plan import MOST_TASKS, Entry, Faults, Plan, Stated
from muster.model.spelling import squash
from muster.model.text import printable
from muster.store.body import CHECKLIST_TITLES
from muster.store.key_paths import key_path

SIZE_LIMIT = 2**18
FIELDS = (
    "name",
    "after",
    "depends_on",
    "assignee",
    "priority",
    "tags",
    "project",
    "due",
    "at",
    "status",
)
_KEYS = {squash(name): name for name in FIELDS} | {
    **dict.fromkeys(("depends", "dependencies", "deps", "blockedby"), "depends_on"),
    **dict.fromkeys(("owner", "assignedto", "agent"), "assignee"),
    **dict.fromkeys(("tag", "labels"), "tags"),
    "duedate": "due",
    "scheduledfor": "at",
}
_HELP = "`muster help plans`"
_ONLY_DESCRIBE = ("title", "description", "name")  # in the header
_FIELD = re.compile(r"\s*(?:[-*+] +)?(\*\*|__)?([A-Za-z][\w -]{0,24}?)\1?\s*:\1?(?!//)\s*(.*?)\s*")
_SECTIONS = (*CHECKLIST_TITLES, "notes")
_MARKDOWN = MarkdownIt("commonmark").disable(["lheading", "inline"])


def decode(name: str, data: bytes) -> str:
    faults = Faults(name)
    if len(data) > SIZE_LIMIT:
        faults.add(1, "it is over the limit of 256 KiB")
    elif b"\0" in data:
        faults.add(1, "it is not UTF-8 text; save it as UTF-8")
    else:
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            faults.add(data.count(b"\n", 0, error.start) + 1, "it is not UTF-8; save it as UTF-8")
    raise faults.error()


def parse_plan(name: str, source: str) -> Plan:
    faults = Faults(name)
    source = printable(re.sub(r"\r\n?", "\n", source))
    # Text pasted from a web page may have no-break spaces where markdown and YAML need plain ones.
    text = re.sub(r"(?m)^(#+|[\w-]+:)\xa0", r"\1 ", source)
    header, lines = _split(text, faults)
    params = _params(header.pop("params", None), _line_of("params", text), faults)
    intro, entries = _entries(lines, faults)
    goal = entries[0][1] if entries and entries[0][0] == "h1" else None
    steps = [entry for tag, entry in entries if tag == "h2"]
    for tag, entry in entries[1:]:
        if tag == "h1":
            faults.add(
                entry.line, "only the first heading may be a `#` goal; tasks begin with `##`"
            )
    if not steps and (fence := re.search(r"(?m)^(?:```|~~~)(?s:.*?)^## ", text)):
        line = text.count("\n", 0, fence.start()) + 1
        faults.add(line, "its tasks are inside a code block; delete this line and the closing one")
    elif not steps:
        faults.add(1, "it has no task; begin each with `## Its title`")
    elif len(steps) > MOST_TASKS:
        faults.add(steps[MOST_TASKS].line, f"a plan may have {MOST_TASKS} tasks")
    if intro and goal:
        goal = goal._replace(body=f"{intro}\n\n{goal.body}".strip("\n"))
    elif intro:
        steps = [one._replace(body=f"{intro}\n\n{one.body}".strip("\n")) for one in steps]
    fields = _header_fields(header, text, faults)
    faults.check()
    return Plan(name, source, params, fields, goal, steps)


def _split(text: str, faults: Faults) -> tuple[dict[str, Any], list[str]]:
    """The header, and the file's lines with that blanked. Its values stay as they were typed."""
    handler, stripped = YAMLHandler(), text.strip()
    if not handler.detect(stripped):
        if re.match(r"\+\+\+|\{\s*[\n\"]|params:", stripped):
            faults.add(1, "the header must be YAML, between two --- lines")
        return {}, text.split("\n")
    try:
        typed, rest = handler.split(stripped)
        before = text[: text.index(typed)].count("\n")
        header = handler.load(
            re.sub(r"(?m)(?<=[:,\[]) *[@#](?=\w)", " ", typed), Loader=yaml.BaseLoader
        )
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        advice = 'put a value with braces or `: ` in quotes, as in "{client}"'
        key = ".".join(key_path(typed, error))
        cause = f"the header is not YAML{f' at `{key}`' if key else ''}; {advice}"
        faults.add(before + 1 + (mark.line if mark else 0), cause)
        raise faults.error() from None
    except ValueError:
        faults.add(1, "the header has no closing ---")
        raise faults.error() from None
    if not isinstance(header or {}, dict) or re.search(r"(?m)^## ", typed):
        faults.add(1, "expected only `key: value` lines between the first two --- lines")
        raise faults.error()
    start = len(text.rstrip()) - len(rest)
    return header or {}, ("\n" * text.count("\n", 0, start) + rest).split("\n")


def _line_of(key: str, text: str) -> int:
    found = re.search(rf"(?m)^[\"']?{re.escape(key)}[\"']?\s*:", text)
    return text.count("\n", 0, found.start()) + 1 if found else 1


def _params(stated: object, line: int, faults: Faults) -> dict[str, str | None]:
    if isinstance(stated, str):
        stated = stated.replace(",", " ").split()
    found: dict[Any, Any] = {}
    for item in stated if isinstance(stated, list) else [stated or {}]:
        found |= item if isinstance(item, dict) else {str(item): None}
    if not all(
        re.fullmatch(r"\w[\w-]*", key) and isinstance(v or "", str) for key, v in found.items()
    ):
        faults.add(line, "`params` takes names, as in [client], or defaults, as in {tone: formal}")
        return {}
    return {key: default or None for key, default in found.items()}


def _header_fields(header: dict[str, Any], text: str, faults: Faults) -> dict[str, Stated]:
    fields = {}
    for key, value in header.items():
        line, name = _line_of(key, text), _KEYS.get(squash(key))
        items = [_as_typed(one) for one in (value if isinstance(value, list) else [value])]
        if squash(key) in _ONLY_DESCRIBE:
            continue
        if name in (None, "after"):
            advice = point_to(_HELP, nearest(key, ("params", *FIELDS[2:])))
            faults.add(line, f"unknown key '{key}'; {advice}")
        elif None in items:
            faults.add(line, f"`{key}` must be one value, or a plain list")
        elif name:
            fields[name] = Stated(", ".join(filter(None, items)), line)
    return fields


def _as_typed(value: object) -> str | None:
    """YAML reads a bare {client} as a mapping."""
    if isinstance(value, dict) and list(value.values()) == [""]:
        return f"{{{next(iter(value))}}}"
    return value if isinstance(value, str) else None


def _entries(lines: list[str], faults: Faults) -> tuple[str, list[tuple[str, Entry]]]:
    """What comes before the first heading, and each heading's tag with its entry."""
    tokens = _MARKDOWN.parse("\n".join(lines))
    headings, code = [], set[int]()
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        first, end = token.map or (0, 0)
        if token.type == "heading_open" and token.level == 0 and token.tag in ("h1", "h2"):
            headings.append((token.tag, first, following.content if following else ""))
        elif token.type in ("fence", "code_block", "html_block"):
            code.update(range(first, end))
            _check_block(token.type, token.markup, lines[first:end], first, faults)
    for number, line in enumerate(lines):
        if number not in code and re.match(r"##[^\s#]", line):
            faults.add(number + 1, "a heading needs a space after its ##")
    ends = [first for _, first, _ in headings[1:]] + [len(lines)]
    found = [
        (tag, _entry(title, lines, range(first + 1, end), code, faults))
        for (tag, first, title), end in zip(headings, ends, strict=False)
    ]
    intro = "\n".join(lines[: headings[0][1]] if headings else lines)
    return re.sub(r"(?s)<!--.*?-->", "", intro).strip(), found


def _check_block(kind: str, markup: str, lines: list[str], first: int, faults: Faults) -> None:
    """A block that is not closed would swallow the tasks after it."""
    if not any(line.startswith("## ") for line in lines):
        return
    if kind == "fence" and not lines[-1].strip().startswith(markup):
        faults.add(first + 1, f"this code block has no closing {markup}")
    elif kind == "html_block" and not (lines[0].lstrip().startswith("<!--") and "-->" in lines[-1]):
        faults.add(
            first + 1, "this HTML runs into the next task; close it, with a blank line after"
        )


def _entry(title: str, lines: list[str], span: range, code: set[int], faults: Faults) -> Entry:
    if title.lower().rstrip(":") in _SECTIONS:
        faults.add(span.start, f"`## {title}` would be a task; write `### {title}`")
    fields: dict[str, Stated] = {}
    at = next((number for number in span if lines[number].strip()), span.stop)
    while at < span.stop and (found := _FIELD.fullmatch(lines[at])):
        key, name = found[2], _KEYS.get(squash(found[2]))
        if name is None:
            near = get_close_matches(squash(key), _KEYS, n=1, cutoff=0.8)
            if not (near or (key.islower() and " " not in key and (fields or at == span.start))):
                break  # such as "Goal: find 50 leads"
            meant = _KEYS[near[0]] if near else nearest(key, FIELDS)
            as_body = "" if near else " (if it is text, put a blank line before it)"
            faults.add(at + 1, f"unknown field '{key}'{as_body}; {point_to(_HELP, meant)}")
        elif name in fields:
            faults.add(at + 1, f"`{name}` appears twice; keep one")
        else:
            fields[name] = Stated(found[3], at + 1)
        at += 1
    for number in range(at, span.stop):
        stray = number not in code and re.match(r"(after|depends_on|assignee):", lines[number])
        if stray:
            faults.add(number + 1, f"`{stray[1]}` must come directly under its heading")
    if not fields:
        _refuse_dressed_fields(lines, span, code, faults)
    last = max(fields.values(), key=lambda one: one.line, default=None)
    if last and not last.value and at < span.stop and re.match(r"\s*[-*] ", lines[at]):
        key = next(name for name, one in fields.items() if one is last)
        faults.add(last.line, f"write the list on one line with `{key}:`, with commas")
    return Entry(title, span.start, fields, "\n".join(lines[at : span.stop]).strip("\n").rstrip())


def _refuse_dressed_fields(lines: list[str], body: range, code: set[int], faults: Faults) -> None:
    """Code or a table that opens the body may have been meant as its fields."""
    opening = takewhile(lambda n: lines[n].strip(), dropwhile(lambda n: not lines[n].strip(), body))
    for number in opening:
        found = re.match(r"(?i)([\s|`*-]*)(after|depends[_ ]on|assignee)[\s`*]*[:|]", lines[number])
        if found and (number in code or {"|", "`"} & set(found[1])):
            advice = "as a plain `key: value` line directly under its heading"
            faults.add(number + 1, f"`{found[2]}` is not read here; write it {advice}")
