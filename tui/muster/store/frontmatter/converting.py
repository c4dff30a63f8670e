"""JSON and TOML headers to YAML, through python-frontmatter. The body stays byte for byte."""

import json
import re
import sys
import tomllib
from datetime import date, datetime, time
from typing import Any

import yaml
from frontmatter.default_handlers import BaseHandler, JSONHandler, YAMLHandler

from muster.store.frontmatter.parse import BOM, HEADER_LIMIT, Unreadable

_TOML_STRING_OR_COMMENT = (
    r'(?s)"""(?:[^\\]|\\.)*?"{3,5}|' r"'''.*?'{3,5}|" r'"(?:[^"\\]|\\.)*"|' r"'[^']*'|(#[^\r\n]*)"
)


class _Number(str):
    """As it was typed, since the id 1.10 is not 1.1."""


class _Toml(BaseHandler):
    """The library's own needs a package that the standard library has since replaced."""

    FM_BOUNDARY = re.compile(r"(?m)^(?:\+{3,}|---(?:toml)?)[ \t]*\r?(?:\n|\Z)")

    def load(self, fm: str) -> dict[str, Any]:
        return tomllib.loads(fm, parse_float=_Number)


class _Json(JSONHandler):
    """The library's own finds the end only as a `}` alone on a line with no CR."""

    FM_BOUNDARY = re.compile(r"\s*(?:;;;|---)[ \t]*\r?(?:\n|\Z)")

    def split(self, text: str) -> tuple[str, str]:
        start = text.index("{")
        end = json.JSONDecoder().raw_decode(text, start)[1]
        closing = self.FM_BOUNDARY.match(text, end) if text[:start].strip() else None
        rest = text[closing.end() :] if closing else re.sub(r"\A[ \t]*\r?\n", "", text[end:])
        return text[start:end], rest

    def load(self, fm: str, **kwargs: object) -> Any:
        return super().load(fm, parse_float=_Number, object_pairs_hook=_without_repeats)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise Unreadable(1, f"`{key}` appears twice; keep one")
    return found


class _Dumper(yaml.SafeDumper):
    def bare(self, value: Any) -> yaml.ScalarNode:
        text = str(value) if isinstance(value, str) else value.isoformat()
        tag = self.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
        return self.represent_scalar(tag, text)

    def on_one_line(self, value: str) -> yaml.ScalarNode:
        style = None if value.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", value, style)


_Dumper.add_representer(str, _Dumper.on_one_line)
for _kind in (_Number, date, datetime, time):
    _Dumper.add_representer(_kind, _Dumper.bare)


def to_yaml(text: str, language: str) -> str:
    source = text.removeprefix(BOM)
    handler = _Toml() if language == "TOML" else _Json()
    try:
        header, body = handler.split(source)
        if len(header) > HEADER_LIMIT:
            raise Unreadable(1, f"the header is over the limit of {HEADER_LIMIT // 1024} KiB")
        values = handler.load(header)
        lines = YAMLHandler().export(values, Dumper=_Dumper, sort_keys=False, width=sys.maxsize)
    except json.JSONDecodeError as error:
        raise Unreadable(error.lineno, f"the header is not valid JSON ({error.msg})") from None
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).partition(" (at ")
        above = source[: source.index(header)].count("\n")
        line = above + int(next(iter(re.findall(r"\d+", place)), header.count("\n")))
        raise Unreadable(line, f"the header is not valid TOML ({cause})") from None
    except RecursionError:
        raise Unreadable(1, "the header is nested too deeply; flatten the value") from None
    except ValueError:
        raise Unreadable(1, f"the {language} header is not complete; close it") from None
    comments = re.findall(_TOML_STRING_OR_COMMENT, header) if language == "TOML" else []
    rows = ["---", *filter(None, comments), *(lines.split("\n") if values else ()), "---", ""]
    newline = "\r\n" if source.partition("\n")[0].endswith("\r") else "\n"
    return text[: len(text) - len(source)] + newline.join(rows) + body
