"""Reading muster.yml. An error names the line, the key, what was expected and the nearest name."""

import re
from collections.abc import Iterator
from typing import Any, NoReturn

import yaml
from msgspec import inspect

from muster.model.errors import MusterError, nearest, point_to, suggest
from muster.model.settings import (
    COMMAND_KEYS,
    HOME,
    HUMAN,
    NAME_PATTERN,
    PRESETS,
    PROJECT_LIMIT,
    RESERVED_NAMES,
    Settings,
    project_key,
    scopes_of,
    team,
)
from muster.model.spelling import parse_duration, squash, status_named
from muster.model.task import STATUSES
from muster.model.text import one_line
from muster.store.key_paths import key_path

SIZE_LIMIT = 2**18
_NESTING_LIMIT = 20
_HELP = "`muster help settings`"
_DURATIONS = ("retry_delay", "poll_every", "run_time", "silence", "lease", "absence", "answer_wait")
_SIZES = ("free_memory", "log_size", "file_size", "memory")
_VERBATIM = (*COMMAND_KEYS, "command", "name", "model")
_NULLS = ("", "~", "null")
_OFF = ("none", "off", "no", "false", "never", "unlimited")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
Path = tuple[str, ...]


def parse_settings(source: bytes) -> Settings:
    return _Reader().read(source)


class _Reader:
    """Scalars are read as typed, then converted by the type that `Settings` declares for them."""

    def __init__(self) -> None:
        self.lines: dict[Path, int] = {}
        self.budget = 20_000  # nodes; aliases could otherwise multiply without end

    def fail(self, path: Path, cause: str, line: int | None = None) -> NoReturn:
        place = f"muster.yml:{line or self.lines.get(path, 1)}"
        where = f"{place}: {'.'.join(path)}" if path else place
        raise MusterError("bad_settings", one_line(f"{where}: {cause}", 500))

    def read(self, source: bytes) -> Settings:
        root = self.compose(source)
        if root is None or _is_null(root):
            return Settings()
        settings: Settings = self.convert(root, inspect.type_info(Settings), ())
        self.check_names(settings)
        self.check_landing(settings)
        self.check_machines(settings)
        return settings

    def compose(self, source: bytes) -> yaml.Node | None:
        if len(source) > SIZE_LIMIT:
            self.fail((), "the file is over the limit of 256 KiB")
        try:
            text = source.decode("utf-8-sig")
            # Text pasted from a web page may have no-break spaces where YAML needs plain ones.
            text = re.sub(r"(?m)^[ \xa0]*(?:[\w.-]+:\xa0|-\xa0)?", _plain_spaces, text)
            # `@aria` is how people write a name, but YAML reserves the @.
            text = re.sub(r"(?im)^([ \t]*review:.*)$", lambda m: m[1].replace("@", " "), text)
            depth = 0
            for event in yaml.parse(text, Loader=yaml.CBaseLoader):
                depth += isinstance(event, yaml.CollectionStartEvent)
                depth -= isinstance(event, yaml.CollectionEndEvent)
                if depth > _NESTING_LIMIT:
                    self.fail((), f"nested more than {_NESTING_LIMIT} deep")
            root: yaml.Node | None = yaml.compose(text, Loader=yaml.CBaseLoader)
        except UnicodeDecodeError as error:
            self.fail((), "not UTF-8; save it as UTF-8", source.count(b"\n", 0, error.start) + 1)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            line = mark.line + 1 if mark else 1
            if cause := _fault_of_no_key(error, [*text.split("\n"), ""][line - 1]):
                self.fail((), cause, line)
            advice = "check the indent, and quote values that hold `: `"
            self.fail(key_path(text, error), f"not valid YAML ({_problem(error)}); {advice}", line)
        return root

    def spend(self, path: Path) -> None:
        self.budget -= 1
        if self.budget < 0:
            self.fail(path, "too many values; use fewer aliases")

    def convert(self, node: yaml.Node, kind: inspect.Type, path: Path) -> Any:
        self.spend(path)
        options = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
        word = node.value.strip().lower() if isinstance(node, yaml.ScalarNode) else None
        if path[-1:] in (("review",), ("notify_on",)) and word in _OFF:
            return ()
        optional = any(isinstance(option, inspect.NoneType) for option in options)
        if optional and word in _OFF and (path[-1] not in _VERBATIM or word == "none"):
            return None
        listed = isinstance(node, yaml.SequenceNode)
        options = tuple(one for one in options if not isinstance(one, inspect.NoneType))
        kind = next(
            (o for o in options if isinstance(o, inspect.VarTupleType) == listed), options[0]
        )
        if isinstance(kind, inspect.StructType):
            return self.struct(node, kind, path)
        if isinstance(kind, inspect.DictType):
            spelled = str.lower if path == ("machines",) else str
            return {
                spelled(key): self.convert(value, kind.value_type, (*path, key))
                for key, value in self.pairs(node, path)
            }
        if isinstance(kind, inspect.VarTupleType):
            return tuple(
                self.convert(item, kind.item_type, path) for item in self.items(node, path)
            )
        if word is None:
            self.fail(path, "expected one value; put it in quotes if it holds `: ` or brackets")
        return self.scalar(node.value, kind, path)

    def pairs(self, node: yaml.Node, path: Path, merges: int = 0) -> list[tuple[str, yaml.Node]]:
        if merges > _NESTING_LIMIT:
            self.fail(path, f"`<<` is nested more than {_NESTING_LIMIT} deep, or includes itself")
        if _is_null(node):
            return []
        if not isinstance(node, yaml.MappingNode):
            example = ", such as `ssh: USER@HOST`" if path[:-1] == ("machines",) else ""
            self.fail(path, f"expected `key: value` lines{example}")
        found: dict[str, tuple[str, yaml.Node]] = {}
        inherited: list[tuple[str, yaml.Node]] = []
        for key, value in node.value:
            self.spend(path)
            line = key.start_mark.line + 1
            if not isinstance(key.value, str):
                self.fail(path, "expected a plain key", line)
            if key.value == "<<":
                inherited += self.pairs(value, path, merges + 1)
                continue
            if key.value.lower() in found:
                self.fail((*path, key.value), "appears twice; keep one", line)
            self.lines[*path, key.value] = self.lines[*path, key.value.lower()] = line
            found[key.value.lower()] = (key.value, value)
        return [pair for pair in inherited if pair[0].lower() not in found] + [*found.values()]

    def items(self, node: yaml.Node, path: Path) -> list[yaml.Node]:
        if isinstance(node, yaml.SequenceNode):
            if not node.value and path[-1] in _VERBATIM:
                self.fail(path, "expected a program to run, but the list is empty")
            return list(node.value)
        if not isinstance(node, yaml.ScalarNode) or path[-1] == "args":
            self.fail(path, "expected a list, such as [a, b]")
        words = [node.value] if path[-1] in ("notify", "allow") else node.value.split(",")
        return [yaml.ScalarNode("", word.strip()) for word in words if word.strip()]

    def struct(self, node: yaml.Node, kind: inspect.StructType, path: Path) -> Any:
        fields = {squash(field.name): field for field in kind.fields}
        values = {}
        for key, value in self.pairs(node, path):
            field = fields.get(squash(key))
            if field is None:
                self.fail((*path, key), f"unknown key; {_advice_on(key, kind)}")
            here = (*path, field.name)
            self.lines[here] = self.lines.get((*path, key), 1)
            if field.name in values:
                self.fail(here, "appears twice; keep one")
            if not _is_null(value):
                values[field.name] = self.convert(value, field.type, here)
        if missing := [f.name for f in kind.fields if f.required and f.name not in values]:
            self.fail(path, f"expected {' and '.join(missing)} as well")
        return kind.cls(**values)

    def scalar(self, text: str, kind: inspect.Type, path: Path) -> Any:
        key, word = path[-1], text.strip().lower()
        if "\0" in text:
            self.fail(path, "holds a NUL character")
        if isinstance(kind, inspect.BoolType):
            if word not in _BOOLEANS:
                self.fail(path, f"expected true or false, got '{text}'")
            return _BOOLEANS[word]
        if isinstance(kind, inspect.IntType | inspect.FloatType):
            return self.number(text, kind, path)
        if key == "land":
            word = re.sub(r"[ -]", "_", word)
        if path[0] == "statuses" or key == "dispatch_from":
            word = status_named(word) or word
        if isinstance(kind, inspect.EnumType):
            members = {squash(one.value): one for one in kind.cls}
            if squash(word) not in members:
                advice = suggest(word, (one.value for one in kind.cls), "`muster help projects`")
                self.fail(path, f"got '{text}'; {advice}")
            return members[squash(word)]
        choices = (
            tuple(map(str, kind.values)) if isinstance(kind, inspect.LiteralType)
            else STATUSES if path[0] == "statuses"
            else PRESETS if key == "preset" and len(path) == 3
            else None
        )  # fmt: skip
        if choices and word not in choices:
            self.fail(path, f"got '{text}'; {suggest(word, choices, _HELP)}")
        if key == "review":
            return HUMAN if word == "operator" else word.lstrip("@")
        is_machine = key in ("machine", "gate_machine") and path[-2:-1] not in (("env",), ("meta",))
        return word if choices or key == "tags" or is_machine else text

    def number(self, text: str, kind: inspect.IntType | inspect.FloatType, path: Path) -> float:
        word, whole = text.strip().lower(), isinstance(kind, inspect.IntType)
        if path[-1] in _DURATIONS:
            value, expected = parse_duration(word), "a duration such as 30s, 15m or 2h"
        elif path[-1] in _SIZES:
            size = re.fullmatch(r"(\d+\.?\d*) *([kmgt]?)(?:i?b)?", word)
            value = size and int(float(size[1]) * 1024 ** " kmgt".index(size[2] or " "))
            expected = "a size such as 200MB"
        else:
            digits = re.fullmatch(r"(\d[\d_]*)" if whole else r"\$?(\d+\.?\d*|\.\d+)", word)
            value = digits and (int(digits[1].replace("_", "")) if whole else float(digits[1]))
            expected = "a whole number" if whole else "a number such as 2.50"
        if value is None:
            self.fail(path, f"expected {expected}, got '{text}'")
        if kind.gt is not None and value <= kind.gt:
            self.fail(path, f"expected more than {kind.gt}, got '{text}'")
        if kind.ge is not None and value < kind.ge:
            self.fail(path, f"expected at least {kind.ge}, got '{text}'")
        if kind.le is not None and value > kind.le:
            self.fail(path, f"expected at most {kind.le}, got '{text}'")
        return value

    def check_names(self, settings: Settings) -> None:
        taken: set[str] = set()
        for agent in team(settings):
            path, name = ("agents", agent.pool), agent.name.lower()
            if not re.fullmatch(NAME_PATTERN, agent.name):
                self.fail(path, "expected a name of letters, digits, dots and hyphens")
            if name in taken or name in RESERVED_NAMES:
                self.fail(path, f"the name {agent.name} is taken; choose another")
            if agent.settings.model and not agent.settings.preset:
                self.fail((*path, "model"), "applies only with a `preset`")
            if agent.settings.preset == "acp" and not agent.settings.command:
                self.fail((*path, "preset"), "acp needs a `command` too, such as [gemini, --acp]")
            if 0 < (agent.settings.memory or 0) < 2**20:
                self.fail((*path, "memory"), "expected a size with its unit, such as 600MB")
            taken.add(name)
        for command in settings.allow:
            if command.startswith(("*", "Bash(")):
                self.fail(("allow",), f"got '{command}'; expected a command, such as make lint")
        known = sorted({HUMAN, *taken, *(pool.lower() for pool in settings.agents)})
        reviews: dict[Path, tuple[str, ...] | None] = {("review",): settings.review}
        reviews |= {("agents", name, "review"): one.review for name, one in settings.agents.items()}
        for name, project in settings.projects.items():
            if project_key(name) in ("", "none") or len(name) > PROJECT_LIMIT:
                self.fail(("projects", name), f"expected a name of 1 to {PROJECT_LIMIT} characters")
            reviews["projects", name, "review"] = project.review or None
        for where, seats in reviews.items():
            for seat in seats or ():
                if seat not in known:
                    advice = point_to(_HELP, nearest(seat, [*known, "none"]))
                    self.fail(where, f"expected human, none or an agent, got '{seat}'; {advice}")

    def check_landing(self, settings: Settings) -> None:
        for scope in scopes_of(settings).values():
            at: Path = ("projects", scope.project) if scope.project else ()
            if scope.remote is not None and not re.fullmatch(r"\w[\w./-]*", scope.remote):
                self.fail((*at, "remote"), "expected the name of a git remote, such as origin")
            if scope.land == "pull_request" and scope.workspace == "worktree" and not scope.remote:
                self.fail((*at, "land"), "pull_request needs `remote` too, such as origin")
            if scope.forge.url and not re.fullmatch(r"https?://[^/@\s]+(/\S+){2}", scope.forge.url):
                example = "https://git.example.com/team/shop"
                self.fail((*at, "forge", "url"), f"expected the repository's page, as {example}")
            if not (scope.forge.token_file or "/").startswith(("/", "~")):
                cause = "expected a path that starts with / or ~, outside the repository"
                self.fail((*at, "forge", "token_file"), cause)

    def check_machines(self, settings: Settings) -> None:
        for name, machine in settings.machines.items():
            at: Path = ("machines", name)
            if name in (HOME, *_OFF) or not re.fullmatch(NAME_PATTERN, name):
                self.fail(at, f"expected a name of letters, digits and hyphens, other than {HOME}")
            if sum(map(bool, (machine.ssh, machine.nomad, machine.command))) != 1:
                self.fail(at, "expected one of `ssh: USER@HOST`, `nomad: {}` and `command: [...]`")
            if machine.ssh and not re.fullmatch(r"[^\s-]\S*", machine.ssh):
                advice = "put its port and key in ~/.ssh/config, or use `command`"
                self.fail((*at, "ssh"), f"expected a host or USER@HOST; {advice}")
            if machine.nomad and machine.nomad.memory < 10 * 2**20:
                self.fail((*at, "nomad", "memory"), "expected a size of 10MB or more, such as 1GB")
            if machine.nomad and not re.fullmatch(NAME_PATTERN, machine.nomad.user or "none"):
                self.fail((*at, "nomad", "user"), "expected the name of a user on the nodes")
        chosen: dict[Path, str | None] = {}
        for scope in scopes_of(settings).values():
            at = ("projects", scope.project) if scope.project else ()
            chosen[*at, "gate_machine"] = scope.gate_machine
        for name, agent in settings.agents.items():
            chosen["agents", name, "machine"] = agent.machine
            if agent.machine != HOME and not (agent.preset or agent.command):
                cause = "needs a `preset` or `command`, as Muster starts no agent that pulls"
                self.fail(("agents", name, "machine"), cause)
        for at, named in chosen.items():
            if named not in (None, HOME, *settings.machines):
                advice = suggest(named or "", [*settings.machines, HOME], "`muster machines`")
                self.fail(at, f"`machines` has no '{named}'; {advice}")


def _advice_on(key: str, kind: inspect.StructType) -> str:
    """A key that is right elsewhere has only been indented wrongly."""
    paths = _paths_in(inspect.type_info(Settings), ())
    home = min((path for path in paths if squash(path[-1]) == squash(key)), key=len, default=None)
    meant = nearest(key, (field.name for field in kind.fields))
    if home and not (meant and squash(meant).startswith(squash(key))):
        place = f"under {'.'.join(home[:-1])}" if home[1:] else "at the top, with no indent"
        return f"it belongs {place}; see {_HELP}"
    return point_to(_HELP, meant)


def _paths_in(kind: inspect.Type, path: Path) -> Iterator[Path]:
    if isinstance(kind, inspect.UnionType):
        for option in kind.types:
            yield from _paths_in(option, path)
    elif isinstance(kind, inspect.DictType):
        yield from _paths_in(kind.value_type, (*path, "NAME"))
    elif isinstance(kind, inspect.StructType):
        for field in kind.fields:
            yield (*path, field.name)
            yield from _paths_in(field.type, (*path, field.name))


def _plain_spaces(found: re.Match[str]) -> str:
    return found[0].replace("\xa0", " ")


def _is_null(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value.lower() in _NULLS


def _problem(error: yaml.YAMLError) -> str:
    return str(getattr(error, "problem", None) or getattr(error, "reason", ""))


def _fault_of_no_key(error: yaml.YAMLError, line: str) -> str | None:
    if re.match(r" *\t", line):
        return "a tab indents this line; use spaces"
    if line.startswith("```"):
        return "a markdown code fence; delete the ``` lines"
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "git conflict markers; keep one side"
    if "nesting depth" in _problem(error):  # libyaml reads ahead, and may reach its own limit first
        return f"nested more than {_NESTING_LIMIT} deep"
    return None
