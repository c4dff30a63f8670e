"""Claude Code's `can_use_tool`: as a request for the operator, and the answer as its response."""

from __future__ import annotations

import re

from muster.agents import allowed
from muster.agents.conversation import GUARDED, UNCONFINED, Request
from muster.agents.presets.jsonlines import Node
from muster.agents.presets.wording import encodable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# Any other reason is a rule, a hook, a safety check or a way out of the sandbox.
_NO_RULE_FITS = ("", "other", "subcommandResults")


class Asking:
    """One tool call that waits. AskUserQuestion holds several questions, which are put in turn.

    `ask_rules` are the user's own, or None if this version does not list them.
    """

    def __init__(self, asked: Node, ask_rules: list[str] | None) -> None:
        self._asked, self._ask_rules = asked, ask_rules
        self._input = asked["input"].value if isinstance(asked["input"].value, dict) else {}
        is_question = asked["tool_name"].text == "AskUserQuestion"
        self._questions = asked["input"]["questions"].children if is_question else []
        self._answers: dict[str, str] = {}

    def request(self) -> Request:
        if self._questions:
            return _question(self._questions[0])
        name, command = self._asked["tool_name"].text, self._asked["input"]["command"].text
        if name == "Bash" and command:
            given, warning = self._asked["input"], GUARDED if self._is_guarded(command) else ""
            warning = UNCONFINED if given["dangerouslyDisableSandbox"].value else warning
            reason = encodable(given["description"].text)
            return Request("command", encodable(command), warning=warning, reason=reason)
        text = "\n".join([name, *_fields("", self._input)])
        return Request("tool", encodable(text.replace("\n", " ", 1)))

    def response(self, allow: bool, text: str) -> dict[str, object] | None:
        """None while there is another question."""
        if not allow:
            answered = (
                f'"{asked}" was answered: {given}' for asked, given in self._answers.items()
            )
            return {"behavior": "deny", "message": "\n".join([*answered, text])}
        if self._questions:
            self._answers[self._questions.pop(0)["question"].text] = text
            self._input = self._input | {"answers": self._answers}
        return None if self._questions else {"behavior": "allow", "updatedInput": self._input}

    def _is_guarded(self, command: str) -> bool:
        asked, reason = self._asked, self._asked["decision_reason_type"].text
        if reason not in _NO_RULE_FITS or asked["matched_ask_rule"].value:
            return True
        # Where two parts of a command each need leave, it does not say that a rule is behind one.
        if self._ask_rules is None:
            return reason == "subcommandResults"
        return any(_may_match(rule, command) for rule in self._ask_rules)


def _may_match(rule: str, command: str) -> bool:
    """From any word on, as Claude Code looks past wrappers such as `timeout`."""
    tool, _, pattern = rule.removesuffix(")").partition("(")
    start = ".*".join(map(re.escape, re.sub(r"[ :]\*$", "", pattern).split("*")))
    parts = allowed.simple_commands(command) or [command.split()]
    return tool == "Bash" and any(re.search(rf"(?s)(?:^| ){start}", " ".join(p)) for p in parts)


def _question(question: Node) -> Request:
    options = [(one["label"].text, one["description"].text) for one in question["options"].children]
    lines = [question["question"].text, *(f"{label}: {more}" for label, more in options if more)]
    choices = [encodable(label) for label, _ in options]
    return Request("question", encodable("\n".join(lines)), choices)


def _fields(name: str, value: object) -> Iterator[str]:
    """Every argument, so that nothing is allowed unseen."""
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _fields(f"{name}.{key}" if name else str(key), part)
    else:
        yield f"{name}: {value}"
