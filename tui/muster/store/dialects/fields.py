"""What a task's file states, by `Task` attribute, wherever and however it states it."""

import re
from collections.abc import Iterable
from functools import cached_property

from muster.model.spelling import parse_stamp, parse_time
from muster.model.task import clean_id, id_key
from muster.model.text import one_line
from muster.store.dialects import other_names, section
from muster.store.dialects.base import Dialect
from muster.store.dialects.body_fields import body_fields
from muster.store.dialects.file_names import id_from_name
from muster.store.dialects.references import DEPENDENCY_WORDS, References, is_id, references
from muster.store.dialects.values import NOTHING, split_ids, split_items, tidied
from muster.store.frontmatter import other_headers
from muster.store.frontmatter.parse import Field, fold


class Fields:
    """It also collects what is wrong with them."""

    def __init__(self, dialect: Dialect, path: str, text: str) -> None:
        self.dialect = dialect
        self.path = path
        self.source, self.document = other_headers.read(text)
        self.section = section.read(self.source, self.document) if dialect.has_section else {}
        self.problems: list[str] = []
        self.warnings: list[str] = []
        self.faulted: list[str] = []  # the attributes that those are about
        self.in_body: dict[str, Field] = {}  # these count where the header is silent
        self._in_header: dict[str, list[Field]] = {}  # by attribute, with keys that stand in
        for key, name in dialect.attributes:
            if key in self.document.fields:
                self._in_header.setdefault(name, []).append(self.document.fields[key])
        self.stated_id = self.text("id")
        self.id = clean_id(self.stated_id) if self.stated_id else id_from_name(dialect, path, text)
        stated = body_fields(dialect, self.source, self.document, self.id)
        self.in_body, self.signs_in_body = stated.fields, stated.signs
        # What is named among other things, so that Muster cannot rewrite it.
        self.also_named = self._borrow_dependencies()
        if not self.in_header("depends_on"):
            self.also_named = self.also_named.plus(References(possible=stated.possible))
        reading = None if self.present("status") else self.status_elsewhere
        if reading and reading.known and reading.sign.in_header:
            self._in_header["status"] = [reading.sign.field]

    @cached_property
    def status_elsewhere(self) -> other_names.Reading | None:
        """For a file with no `status`."""
        signs = other_names.signs_in(self.document) + self.signs_in_body
        return other_names.status_from(signs, self.dialect, self.path)

    def _borrow_dependencies(self) -> References:
        """A key such as `needs` that lists nothing but ids is as good as `depends_on`."""
        named = References()
        for key, field in self.document.fields.items():
            if key not in DEPENDENCY_WORDS or self.dialect.is_own_key(key):
                continue
            items = split_items(field.value)
            ids = [one for item in items for one in split_ids(item)]
            if field.nested and field.node.style in "-[":
                source = self.source[field.node.start : field.node.end]
                named = named.plus(References(possible=tuple(re.findall(r"\w[\w.-]*", source))))
            elif (ids or key == "deps") and not field.nested and self.are_ids(ids):
                self._in_header.setdefault("depends_on", []).append(field)
            else:
                named = named.plus(references(key, items, self.id))
        return named

    def are_ids(self, words: Iterable[str]) -> bool:
        return all(is_id(word, self.id) and word != "0" for word in words)

    def present(self, name: str) -> list[Field]:
        """The fields that stand for an attribute; any other name is taken as a key."""
        found = self._in_header.get(name, []) if name in self.dialect.keys else self.in_header(name)
        if not found and name in self.in_body:
            found = [self.in_body[name]]
        if self.section and name in self.dialect.in_section:
            key = fold(self.dialect.keys[name][0])
            return [self.section[key], *found] if key in self.section else found
        return found

    def in_header(self, name: str) -> list[Field]:
        if name in self.dialect.keys:
            return self._in_header.get(name, [])
        field = self.document.fields.get(fold(name))
        return [field] if field else []

    def key(self, name: str) -> str:
        """As this file spells it."""
        return next((field.key for field in self.present(name)), name)

    def complain(self, name: str, cause: str, field: Field | None = None) -> None:
        self.problems.append(self._placed(name, cause, field))
        self.faulted.append(name)

    def warn(self, name: str, cause: str, field: Field | None = None) -> None:
        self.warnings.append(self._placed(name, cause, field))
        self.faulted.append(name)

    def _placed(self, name: str, cause: str, field: Field | None = None) -> str:
        line = field.line if field else next((one.line for one in self.present(name)), 1)
        return one_line(f"{self.path}:{line}: {cause}", 400)

    def lenient(self, name: str) -> str | None:
        """For a key that a board may have its own use for, so that no value is a problem."""
        for field in self.present(name):
            values = [field.value] if isinstance(field.value, str) else field.value or []
            if field.nested or len(values) > 1:
                self.warn(name, f"`{field.key}` is not one value, so it is ignored")
            elif values and tidied(values[0]).lower() not in NOTHING:
                return tidied(values[0])
        return None

    def text(self, name: str) -> str | None:
        for field in self.present(name):
            if name == "title" and field.node.style in ("[", "{"):  # `title: [bug]` is words
                return one_line(self.source[field.node.start : field.node.end])
            if field.nested or (isinstance(field.value, list) and len(field.value) > 1):
                self.complain(name, f"`{field.key}` must be one value; put it in quotes")
            elif field.value:
                value = field.value if isinstance(field.value, str) else field.value[0]
                return tidied(value) or None
        return None

    def name(self, name: str) -> str | None:
        value = (self.text(name) or "").lstrip("@")
        return None if value.lower() in NOTHING else value

    def items(self, name: str) -> list[str]:
        found: list[str] = []
        for field in self.present(name):
            if field.nested:
                self.complain(name, f"`{field.key}` must be a plain list, such as [a, b]")
            found += split_items(field.value)
        return list(dict.fromkeys(found)) if found else found

    def ids(self, name: str) -> tuple[str, ...]:
        found = [one for item in self.items(name) for one in split_ids(item)]
        found += self.also_named.sure if name == "depends_on" else ()
        return tuple({id_key(one): clean_id(one) for one in found}.values()) if found else ()

    def time(self, name: str) -> float | None:
        """A date that only informs: one that cannot be read is left out."""
        for field in self.present(name):
            if isinstance(field.value, str):
                utc, identifies = self.dialect.times_in_utc, name in ("created", "updated")
                whole = None if identifies else parse_time(field.value, utc=utc)
                return whole or parse_stamp(field.value, utc=utc)
        return None
