"""aider, which prints plain text and exits 0 even when it has failed."""

from __future__ import annotations

import os
import re
import time

from muster.agents.conversation import Conversation
from muster.agents.events import Event, Outcome, as_cause, exit_cause
from muster.agents.presets import Call, Launch
from muster.agents.presets.faults import Trouble
from muster.agents.presets.jsonlines import MESSAGE_LIMIT, decode, total
from muster.agents.presets.wording import tool_call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

PROGRAM = "aider"
MEMORY = 400
REPORTS_COST = True
PRINTS_AS_IT_WORKS = True

_USAGE_LOG = "aider-usage.jsonl"
_MODEL_LOG = "aider-model.log"
_REPOSITORY_NOTE = "aider-repository"
_UNATTENDED = (
    *("--yes-always", "--no-pretty", "--no-fancy-input", "--no-analytics", "--no-check-update"),
    *("--no-show-release-notes", "--no-show-model-warnings", "--no-detect-urls"),
    *("--disable-playwright", "--no-suggest-shell-commands", "--no-gitignore", "--no-auto-commits"),
    "--no-stream",  # when streaming, aider guesses token counts
)
_BANNER = r"Aider v\d|(?:Main |Weak |Editor )?[Mm]odel: |Git repo: |Repo-map: |Analytics have "
_GAVE_UP = r"Only \d+ reflections allowed|Model \S+ has hit a token limit|Empty response received"
_RETRYING = r"Retrying in [\d.]+ seconds|The API provider"
# aider prints no HTTP status. A bare APIError is one of any that litellm has no name for.
_OUTAGE = r"litellm\.(?:ServiceUnavailableError|BadGatewayError|Timeout|APIError):"
_TRACEBACK = r"Traceback \(most|During handling of|The above exception|\s"
_NO_KEY = "No LLM model was specified and no API keys were provided"


def command(call: Call) -> Launch:
    argv = ["aider", "--message-file", call.prompt_file, *_UNATTENDED]
    for flag, name in (
        ("--analytics-log", _USAGE_LOG),
        ("--llm-history-file", _MODEL_LOG),
        ("--chat-history-file", "aider-chat.md"),
        ("--input-history-file", "aider-input.log"),
    ):
        argv += [flag, f"{call.run_dir}/{name}"]
    repository = _repository_of(call.workdir)
    if not repository:
        argv.append("--no-git")  # or --yes-always would create one
    if call.reviewer:
        argv += ["--chat-mode", "ask"]
    # --yes-always also opens each URL in an error, and aider wraps its lines at COLUMNS.
    env = {"BROWSER": "true", "COLUMNS": "10000", "PYTHONUNBUFFERED": "1"}
    if not call.sets("--auto-commits"):
        env |= _git_identity()
    return Launch([*argv, *call.options()], env, files={_REPOSITORY_NOTE: repository})


def reader(run_dir: str) -> Conversation:
    return AiderRun(run_dir)


class AiderRun(Conversation):
    """A `Tokens:` line follows every reply, so an error with none after it is aider's own."""

    def __init__(self, run_dir: str) -> None:
        super().__init__()
        self._run_dir = run_dir
        self._answered = False
        self._trouble: Trouble | None = None
        self._failing_since = 0.0

    def feed(self, line: str, stream: str) -> list[Event]:
        line = line.rstrip()
        if not line or (stream == "err" and re.match(_TRACEBACK, line)):
            return []
        self.last_line[stream] = line[:2000]
        if stream == "err":
            return [Event("notice", as_cause(line), progress=False)]
        if re.match(r"Tokens: \S+ sent", line):
            self._answered, self._trouble = True, None
            self._read_usage()
            return [Event("usage", line)]
        if line.startswith("Applied edit to "):
            return [tool_call("edit", line.removeprefix("Applied edit to "))]
        if re.match(rf"litellm\.\w+(?:Error|Timeout)?: |{_GAVE_UP}", line):
            return self._failed(line)
        if line.startswith(_NO_KEY) and not self._answered:
            # aider goes on to wait for a sign-in through a browser.
            self._trouble = Trouble(line, name="missing api key")
            self.stall()
            return [self._trouble.event()]
        if re.match(_RETRYING, line):
            return [Event("notice", line, progress=False)]
        if self._trouble and self._trouble.cause.startswith("litellm.") and line[0] in ' {}"':
            # The rest of a response body that the error quotes.
            return []
        if not self._answered and re.match(_BANNER, line):
            return [Event("notice", line)]
        return [Event("said", line)]

    def _failed(self, line: str) -> list[Event]:
        earlier, trouble = self._trouble, Trouble(line)
        if line.startswith("litellm.PermissionDeniedError:"):
            trouble.fault = "login"
        elif re.match(_OUTAGE, line):
            trouble.fault = trouble.fault or "outage"
        self._trouble = trouble
        if not (earlier and earlier.fault and trouble.fault):
            self._failing_since = time.monotonic()
        elif trouble.fault == "login" or time.monotonic() - self._failing_since >= self.patience:
            self.stall()
        return [trouble.event()]

    def finish(self, exit_code: int) -> Outcome:
        self._read_usage()
        self._hide_map_cache()
        message = self._last_reply()
        if self._trouble:
            return self._trouble.outcome(message)
        last_words = self.last_line["err"] or self.last_line["out"]
        if exit_code != 0:
            return Outcome(False, message, exit_cause(exit_code, last_words))
        if not message:
            return Outcome(False, "", as_cause(f"no reply from the model. {last_words}"))
        return Outcome(True, message)

    def _lines(self, name: str) -> Iterator[str]:
        try:
            with open(f"{self._run_dir}/{name}", encoding="utf-8", errors="replace") as file:
                yield from iter(lambda: file.readline(MESSAGE_LIMIT), "")
        except OSError:
            return

    def _read_usage(self) -> None:
        """The printed counts are rounded; the log has them exactly."""
        records = filter(None, map(decode, self._lines(_USAGE_LOG)))
        calls = [r["properties"] for r in records if r["event"].text == "message_send"]
        self.usage.input = total(*(call["prompt_tokens"].count for call in calls))
        self.usage.output = total(*(call["completion_tokens"].count for call in calls))
        # A model with no known price is logged as costing 0.
        self.usage.cost = sum(call["cost"].number or 0 for call in calls) or None

    def _last_reply(self) -> str:
        """On stdout the model's words cannot be told from aider's; its log marks each line."""
        reply, inside = "", False
        for line in self._lines(_MODEL_LOG):
            if line.startswith(("TO LLM ", "LLM RESPONSE ")):
                reply, inside = "", line.startswith("LLM RESPONSE ")
            elif inside:
                reply += line.removeprefix("ASSISTANT ")
                if len(reply) > 2 * MESSAGE_LIMIT:
                    reply = reply[-MESSAGE_LIMIT:]
        return reply.strip()

    def _hide_map_cache(self) -> None:
        """No option moves aider's cache out of the repository, so make git ignore it."""
        from contextlib import suppress

        repository = "".join(self._lines(_REPOSITORY_NOTE))
        with suppress(OSError):
            for name in os.listdir(repository):
                if name.startswith(".aider.tags.cache."):
                    with open(f"{repository}/{name}/.gitignore", "x") as file:
                        file.write("*\n")


def _git_identity() -> dict[str, str]:
    """Finding no identity, aider would write "Your Name" into the repository's own config."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_CONFIG_COUNT": str(first + 2)}
    for index, key in enumerate(("user.name", "user.email"), first):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": "aider"}
    return env


def _repository_of(folder: str) -> str:
    while not os.path.exists(f"{folder}/.git"):
        if folder == os.path.dirname(folder):
            return ""
        folder = os.path.dirname(folder)
    return folder
