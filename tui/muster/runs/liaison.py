"""An agent's step: how its program is started, and all that passes between it and the board."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from contextlib import suppress

from muster.agents.conversation import Conversation
from muster.agents.events import Usage
from muster.agents.presets import Call, Launch, command_for, reader_for
from muster.model.prices import cost_of
from muster.runs.allowance import limit_reached
from muster.runs.requests import Requests
from muster.runs.run_log import RunLog
from muster.store import inbox
from muster.store import run_layout as layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from muster.runs.spec import Step

CONVERSATION_ID = r"\w[\w.:-]{0,199}"  # it goes on a command line
_LAST_PROMPT = "sent.md"


class Liaison:
    """The program may be started several times in one step. `talk` is its latest start."""

    def __init__(self, folder: str, log: RunLog, step: Step) -> None:
        self.folder, self.log, self.step = folder, log, step
        self.terms = terms = step.get("terms", {})
        self.requests = Requests(folder, log, terms)
        self.prompt_file = os.path.join(folder, _LAST_PROMPT)
        self.talk = Conversation()
        self.has_untold = False  # a message waits that this start cannot be given
        self._conversation = terms.get("resume")
        self._used = Usage(**terms.get("used", {}))  # of that conversation, before `talk`
        self._earlier = Usage()  # of this step, before `talk`
        self._two_way, self._prompted = True, False
        self._told: list[str] = []
        self._unheard = 0  # how many of them the conversation is not known to have had
        self._published: object = None
        self._relayed = False
        self.bells = open_bell(folder)

    # Starting

    def next_start(self) -> Launch:
        """Takes up whatever the last start has left. Raises OSError."""
        self._retire()
        for path, text in inbox.messages(self.folder).items():
            self._take(path, text)
        launch = self._launch()
        if not launch.resumes:
            self._conversation, self._used = None, Usage()
        self._relayed = launch.relayed and layout.RELAY_VARIABLE not in os.environ  # as on a node
        if self._relayed:
            os.makedirs(os.path.join(self.folder, layout.RELAY), exist_ok=True)
            launch.merged[layout.RELAY_VARIABLE] = os.path.join(self.folder, layout.RELAY)
        prompt = self._prompt(resumed=launch.resumes)
        with open(self.prompt_file, "wb") as file:
            file.write(prompt.encode())
        self.talk = launch.conversation or reader_for(self.step.get("preset"), self.folder)
        self.talk.patience = self.terms.get("patience", self.talk.patience)
        if self.talk.two_way:
            self.talk.begin(prompt)
        self.has_untold = False
        return launch

    def _retire(self) -> None:
        last, self.talk = self.talk, Conversation()
        self._earlier += last.usage
        self._used += last.usage
        self.requests.refused += last.refused
        if last.misfire == "no_protocol":
            self._two_way = False
            self.log.add("notice", "this version cannot be talked to, so it runs one-way")
        elif last.misfire:
            self._conversation = None
            self.log.add("notice", "its conversation cannot be resumed, so it starts a new one")
        elif last.id and re.fullmatch(CONVERSATION_ID, last.id):
            self._conversation, self._prompted, self._unheard = last.id, True, 0

    @property
    def can_start_otherwise(self) -> bool:
        misfire = self.talk.misfire
        return bool(misfire and (self._two_way if misfire == "no_protocol" else self._conversation))

    def _launch(self) -> Launch:
        step, preset = self.step, self.step.get("preset")
        if not (preset and "call" in self.terms):
            return Launch(step["argv"], unset=step.get("unset", ()))
        call = Call(
            run_dir=self.folder,
            prompt_file=self.prompt_file,
            env={**os.environ, **step.get("env", {})},
            resume=self._conversation,
            used=self._used,
            two_way=self._two_way,
            **self.terms["call"],
        )
        return command_for(preset, call)

    def _prompt(self, *, resumed: bool) -> str:
        told = self._told[len(self._told) - self._unheard :] if resumed else self._told
        news = "".join(f"\n{_from_operator(text)}\n" for text in told)
        if resumed and self._prompted:
            return f"# Go on with the task\n{news}"
        name = layout.RESUME_PROMPT if resumed else layout.PROMPT
        with open(os.path.join(self.folder, name), "rb") as file:
            prompt = file.read().decode()
        started_again = "You may have begun on this already; that work is still here."
        return f"{prompt}\n## Told just now\n\n{started_again}\n{news}" if news else prompt

    # While it runs

    def serve(self, now: float) -> None:
        self.requests.serve(self.talk, now)
        for path, text in inbox.messages(self.folder).items():
            if self.has_untold:
                break
            if not self.talk.over and self.talk.say(_from_operator(text)):
                self._take(path, text)
                continue
            self.has_untold = True
            if self.talk.is_in_a_tool:
                self.log.add("notice", f"once its command has ended, it is told: {text}")
        if self._relayed:
            self._relay_verbs()
        self.publish()

    def _take(self, path: str, text: str) -> None:
        self._told.append(text)
        self._unheard += 1
        self.log.add("told", text)
        os.unlink(path)

    def _relay_verbs(self) -> None:
        for path in inbox.files(os.path.join(self.folder, layout.RELAY), ".ask"):
            try:
                os.rename(path, f"{path}ed")
                start_verb(self.step["env"]["MUSTER_AGENT"], f"{path}ed")
            except OSError as error:
                reply = {"status": 1, "out": "", "err": f"muster: {error.strerror}\n"}
                with suppress(OSError):
                    inbox.put(f"{path.removesuffix('.ask')}.reply", reply)

    @property
    def usage(self) -> Usage:
        """The operator's prices, where given, overrule what the tool reports."""
        usage = self._earlier + self.talk.usage
        cost = cost_of(self.terms.get("prices"), usage.input, usage.cached, usage.output)
        usage.cost = usage.cost if cost is None else cost
        return usage

    def limit_reached(self) -> str | None:
        return limit_reached(self.folder, self.usage)

    def facts(self) -> dict[str, Any]:
        """Both the run's result and its live file have these."""
        own = self.talk.id if self.talk.id and re.fullmatch(CONVERSATION_ID, self.talk.id) else None
        return {
            "usage": self.usage.known(),
            "conversation": own or self._conversation,
            "requests_made": self.requests.made,
        }

    @property
    def refused(self) -> list[str]:
        return list(dict.fromkeys(one[:500] for one in self.requests.refused + self.talk.refused))

    def publish(self) -> None:
        live = self.facts() | {"requests": self.requests.published(), "listens": self.talk.two_way}
        if live != self._published and inbox.publish(self.folder, live):
            self._published = live


def add_to_prompts(folder: str, text: str) -> None:
    for name in (layout.PROMPT, layout.RESUME_PROMPT):
        with suppress(OSError), open(os.path.join(folder, name), "r+b") as file:
            file.seek(0, os.SEEK_END)
            file.write(f"\n{text}".encode(errors="replace"))


def start_verb(agent: str, *arguments: str) -> subprocess.Popen[bytes]:
    """Carry out a command that the agent has left in a file."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "muster.cli.relayed", *arguments],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"MUSTER_AGENT": agent},
    )


def _from_operator(text: str) -> str:
    return f"The operator says: {text}"


def open_bell(folder: str) -> list[int]:
    try:
        os.mkfifo(os.path.join(folder, layout.BELL))
        return [os.open(os.path.join(folder, layout.BELL), os.O_RDWR | os.O_NONBLOCK)]
    except OSError:
        return []
