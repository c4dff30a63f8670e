"""A Makefile's test target, and what it needs, as far as its text tells."""

import re

from muster.cli.first_use.project import Tests, Unusable

_RULE = re.compile(r"(?m)^([^\s#:=][^#:=\n]*)::?(?![:=])([^\n]*(?:\n(?:\t.*|#.*| *$))*)")
_VARIABLE = re.compile(r"(?m)^(?:export )?(\w+) *[:?]*= *(.*)")
_DEPTH = 4  # of variables within variables
_TOOLS = (
    "cargo|go|uv|poetry|tox|pytest|mvn|gradle|npm|npx|pnpm|yarn|bun|node|deno|mix|bundle|docker"
)
# By the folder that a toolchain's setup makes: signs that a recipe uses it, and that it makes it.
_USES = {
    ".venv": r"python|pytest|poetry|coverage|venv/|\.py\b",
    "node_modules": r"\b(?:npm|npx|pnpm|yarn|bun|node|node_modules)\b",
}
_MAKES = {
    ".venv": r"-m venv|\b(?:virtualenv|uv run|uv sync|tox)\b",
    "node_modules": r"\b(?:npm|pnpm|yarn|bun) (?:ci|install)\b",
}


def make_tests(makefile: str, paths: list[str], toolchains: list[Tests]) -> Tests | None:
    """With the setup of each toolchain that it uses, unless it sees to that itself."""
    if (recipes := _recipes(makefile, "test")) is None:
        return None
    for name in " ".join(re.findall(r"(?m)^include +([\w./ -]+)$", makefile)).split():
        if name not in paths and "/" not in name and _recipes(makefile, name) is None:
            raise Unusable(f"it includes {name}, which a task would not have")
    tools = re.findall(rf"(?m)(?:^\t[@-]*|&& )({_TOOLS})(?!\S)", recipes)
    used: dict[str, Tests] = {}
    for one in toolchains:
        uses = not tools or re.search(_USES.get(one.makes, ""), recipes)  # a script may use any
        if (one.setup or one.prefix) and uses and not _makes(recipes, one.makes):
            used.setdefault(one.makes, one)
    named = re.search(r"([\w.]*env)/bin/", recipes)
    if named and named[1] not in used and not _makes(recipes, ".venv"):
        raise Unusable(f"its test target needs {named[1]}, which it does not make")
    needs = ["make", *(program for one in used.values() for program in one.needs)]
    needs += [tool for tool in tools if not (tool == "pytest" and ".venv" in used)]
    return Tests(
        "".join(one.prefix for one in used.values()) + "make test",
        tuple(needs),
        " && ".join(one.setup for one in used.values() if one.setup),
        next(filter(None, used), ""),
    )


def _makes(recipes: str, folder: str) -> bool:
    return folder in _MAKES and bool(re.search(_MAKES[folder], recipes))


def _recipes(makefile: str, target: str) -> str | None:
    """Its own and those of all that it depends on. None if there is no such target."""
    text = re.sub(r"(?ms)^define .*?^endef", "", makefile.replace("\\\n", " "))
    values = dict(_VARIABLE.findall(text))
    for _ in range(_DEPTH):
        text = re.sub(r"\$[({](\w+)[)}]", lambda m: values.get(m[1], m[0]).strip(), text)[: 2**20]
    rules: dict[str, str] = {}
    for targets, rest in _RULE.findall(text):
        for name in targets.split():
            rules[name] = f"{rest} {rules.get(name, '')}"
    if target not in rules:
        return None
    reached = [target]
    for name in reached:
        needed = dict.fromkeys(rules[name].partition("\n")[0].split())
        reached += [one for one in needed if one in rules and one not in reached]
    return re.sub(r"(?m)^\s*#.*", "", "\n".join(rules[name] for name in reached))
