"""An ACP agent's tool calls: how they read, and which of them need a person's leave."""

from __future__ import annotations

import json
import os
import re
import shlex

from muster.agents import allowed
from muster.agents.conversation import UNCONFINED, Request
from muster.agents.events import Event
from muster.agents.presets.jsonlines import Node
from muster.agents.presets.wording import subject_of, tool_call, tool_result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from muster.agents.presets import Call

_VERBS = {"execute": "run", "search": "find", "fetch": "web"}
_WRITING = ("edit", "delete", "move")
_MOVE_KEYS = ("source", "from", "old_path", "destination", "dest", "to", "new_path", "target")
_PATH_KEYS = ("file_path", "filePath", "filepath", "path", "notebook_path", "move_path")
_FOLDER_KEYS = ("cwd", "workdir", "dir_path", "directory")
_OWN_RULES = (
    r"Tool execution .*denied by policy|Path not in workspace|Permission to use .* denied"
    r"|The user has specified a rule"
)
_OUT_OF_SANDBOX = (
    *("dangerouslyDisableSandbox", "with_escalated_permissions"),
    *("sandbox_permissions", "additional_permissions"),
)


class ToolCall:
    """Each update gives only the fields that have changed."""

    def __init__(self, *, title_is_command: bool) -> None:
        self._title_is_command = title_is_command
        self._known: dict[str, object] = {}
        self.fields = Node(self._known)
        self.is_shown = self.is_refused = False

    def update(self, fields: Node) -> None:
        if isinstance(fields.value, dict):
            self._known.update((key, one) for key, one in fields.value.items() if one is not None)

    @property
    def kind(self) -> str:
        return self.fields["kind"].text

    @property
    def has_ended(self) -> bool:
        return self.fields["status"].text in ("completed", "failed")

    @property
    def command(self) -> str:
        """Empty unless it is known exactly: in general, a title may say anything."""
        if self.kind != "execute":
            return ""
        given = self.fields["rawInput"]["command"]
        if isinstance(given.value, list):
            words = [word.text for word in given.children]
            is_script = len(words) == 3 and words[1] in ("-c", "-lc")
            is_shell = is_script and os.path.basename(words[0]) in ("sh", "bash", "zsh")
            return words[2] if is_shell else shlex.join(words)
        if arguments := [one.text for one in self.fields["rawInput"]["args"].children]:
            return given.text and " ".join([given.text, *arguments])  # it may use a shell
        return given.text or (self.fields["title"].text if self._title_is_command else "")

    @property
    def paths(self) -> list[str]:
        places = (*self.fields["locations"].children, *self.fields["content"].children)
        found = [place["path"].text for place in places]
        inputs = [self.fields["rawInput"], *self.fields["rawInput"]["changes"].children]
        found += [one[key].text for one in inputs for key in _PATH_KEYS]
        # These words can mean anything, so alone they are paths only in a move.
        if self.kind == "move" or (self.kind in _WRITING and any(found)):
            found += [one[key].text for one in inputs for key in _MOVE_KEYS]
        return list(dict.fromkeys(filter(None, found)))

    @property
    def subject(self) -> str:
        return self.command or ", ".join(self.paths) or subject_of(self.fields["rawInput"].value)

    def event(self) -> Event:
        name = _VERBS.get(self.kind, "" if self.kind == "other" else self.kind)
        return tool_call(name, self.subject or self.fields["title"].text)

    @property
    def output(self) -> str:
        texts = (one["content"]["text"].text for one in self.fields["content"].children)
        output = "\n".join(filter(None, texts)) or self.fields["rawOutput"].text
        return "\n".join(line for line in output.splitlines() if not line.startswith("```"))

    @property
    def broke_own_rules(self) -> bool:
        """The agent refused it without asking."""
        return self.fields["status"].text == "failed" and bool(re.match(_OWN_RULES, self.output))

    def result(self) -> Event:
        if self.is_refused or self.broke_own_rules:
            return tool_result("" if self.subject else self.output, "refused")
        return tool_result(self.output, "failed" if self.fields["status"].text == "failed" else "")


def by_rule(tool: ToolCall, call: Call) -> bool | None:
    """Whether it may touch those files. None if that is for someone else to say."""
    paths = [os.path.realpath(os.path.join(call.workdir, p.replace("\0", ""))) for p in tool.paths]
    if tool.kind in ("read", "search"):
        on_board = all(_is_in(path, call.protected) for path in paths)
        return True if paths and on_board else None
    if tool.kind not in _WRITING:
        return None
    holds_protected = any(_is_in(os.path.realpath(one), paths) for one in call.protected)
    if call.reviewer or holds_protected or any(_is_in(path, call.protected) for path in paths):
        return False
    is_work = all(_is_in(path, (call.workdir, call.board)) for path in paths)
    # These decide what git and the agent itself will run.
    own = (".git", ".gemini", ".claude", ".codex", ".opencode", "opencode.json")
    is_setting = any(_is_in(path, (f"{call.workdir}/{name}" for name in own)) for path in paths)
    is_whole = len(paths) >= (2 if tool.kind == "move" else 1)
    return True if is_whole and is_work and not is_setting else None


def request_for(tool: ToolCall, workdir: str, *, may_leave_sandbox: bool) -> Request:
    given = tool.fields["rawInput"]
    if command := tool.command:
        leaves = may_leave_sandbox or any(
            given[key].value not in (None, False, "use_default") for key in _OUT_OF_SANDBOX
        )
        # `muster` has to leave it, to reach the board.
        warns = leaves and not allowed.covers(command, ())
        folder = os.path.join(
            workdir, next(filter(None, (given[k].text for k in _FOLDER_KEYS)), "")
        )
        if os.path.normpath(folder) != os.path.normpath(workdir):
            command = f"cd {shlex.quote(folder)} && {command}"
        return Request("command", command, warning=UNCONFINED if warns else "")
    title = tool.fields["title"].text or tool.kind or "a tool"
    if tool.paths and tool.kind in ("read", "search", "edit", "delete"):
        return Request("tool", f"{tool.kind} {', '.join(tool.paths)}")
    arguments = json.dumps(given.value, ensure_ascii=False) if given.children else ""
    unnamed = ", ".join(path for path in tool.paths if path not in arguments)
    return Request("tool", " ".join(filter(None, [title, arguments, unnamed])))


def _is_in(path: str, folders: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(os.path.join(os.path.realpath(one), "")) for one in folders)
