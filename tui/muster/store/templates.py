"""The plans in a board's `templates/` folder."""

import os

from muster.model.errors import MusterError, describe, suggest
from muster.model.plan import Plan
from muster.model.text import one_line
from muster.store.cache import list_files
from muster.store.files import read_bytes
from muster.store.store import Store

FOLDER = "templates"


def template_names(store: Store) -> list[str]:
    files = list_files(store.path(FOLDER), (".md",))
    return sorted(
        name[:-3] for name, _ in files if name.lower() != "readme.md" and name.isprintable()
    )


def read_template(store: Store, typed: str) -> Plan:
    from muster.store.plan_file import SIZE_LIMIT, decode, parse_plan

    names, wanted = template_names(store), typed.strip().removesuffix(".md")
    fits = [name for name in names if name.lower() == wanted.lower()]
    if not fits:
        folder = f"{store.path(FOLDER)}/"
        advice = suggest(wanted, names, folder) if names else f"put plans in {folder}"
        raise MusterError("no_template", f"there is no template '{one_line(wanted, 60)}'; {advice}")
    path = os.path.join(FOLDER, f"{wanted if wanted in fits else fits[0]}.md")
    try:
        data = read_bytes(store.path(path), SIZE_LIMIT + 1)
    except OSError as error:
        raise MusterError("io_error", describe(error)) from None
    return parse_plan(path, decode(path, data))
