"""Short readable lines for tool calls, their results, usage and API errors."""

from __future__ import annotations

import json
import re

from muster.agents.events import Event, Usage

_VERBS = {
    "run": ("bash", "run_shell_command"),
    "edit": ("edit", "multiedit", "notebookedit", "replace", "patch", "apply_patch"),
    "write": ("write", "write_file"),
    "read": ("read", "read_file", "read_many_files"),
    "find": ("grep", "glob", "grep_search", "search_file_content", "list", "list_directory"),
    "web": ("webfetch", "web_fetch", "websearch", "web_search", "google_web_search"),
    "plan": ("todowrite", "write_todos"),
}
_SUBJECTS = (
    *("command", "file_path", "filePath", "notebook_path", "pattern", "path", "dir_path"),
    *("url", "query", "description", "prompt"),
)
_JSON_START = r'\{\s*(?:\\*"|$)|\[\s*(?:[{\["]|$)'


def tool_call(name: str, subject: str = "") -> Event:
    verb = next((verb for verb, names in _VERBS.items() if name.lower() in names), name or "tool")
    return Event("tool", f"{verb:<4} {subject}".rstrip())


def subject_of(arguments: object) -> str:
    """The argument that says most about a call: its command, file or query."""
    if not isinstance(arguments, dict):
        return ""
    values = (arguments.get(key) for key in _SUBJECTS)
    return next((value for value in values if isinstance(value, str) and value), "")


def tool_result(output: str, failure: str = "") -> Event:
    """One line for what a call returned: its last, where commands put their summary."""
    output = output.strip()
    more = output.count("\n")
    last = output.rpartition("\n")[2].strip()
    is_data = looks_like_json(output) or looks_like_json(last)
    summary = "structured data" if is_data else last[:200]
    if more:
        summary += f" ({more + 1} lines)"
    return Event("result", ": ".join(filter(None, (failure, summary))) or "ok")


def usage_report(usage: Usage) -> list[Event]:
    counts = ((usage.input, "in"), (usage.cached, "cached"), (usage.output, "out"))
    parts = [f"{count:,} {label}" for count, label in counts if count is not None]
    if usage.cost is not None:
        parts.append(f"${usage.cost:.4f}")
    return [Event("usage", ", ".join(parts))] if parts else []


def looks_like_json(text: str) -> bool:
    return bool(re.match(_JSON_START, text.lstrip()))


def without_colour(text: str) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", text)


def without_json(text: str) -> str:
    """Replace the response body that an error quotes with the message inside it."""
    text = text[:8000]
    body = re.search(r'\[?\{\s*\\*["\']', text)
    if not body:
        return text.strip()
    message = ""
    if quoted := re.search(r'"(?:message|detail|error)": ?("(?:[^"\\]|\\.)*")', text):
        try:
            message = without_json(json.loads(quoted[1], strict=False))
        except ValueError:
            message = ""
    elif quoted := re.search(r"'message': '([^']*)'", text):
        message = quoted[1]
    return encodable(f"{text[: body.start()].strip()} {message}".strip())


def encodable(text: str) -> str:
    """JSON can spell half a surrogate pair, which could not be written to a file."""
    return text.encode(errors="replace").decode()
