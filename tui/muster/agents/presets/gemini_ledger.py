"""Gemini CLI reports tokens only at the end, but saves each reply's in its session's files."""

from __future__ import annotations

import glob
import time

from muster.agents.events import Usage
from muster.agents.presets.jsonlines import Node, decode


class Ledger:
    """Counts the replies from now on. It lacks side requests, such as the choice of a model."""

    def __init__(self, home: str) -> None:
        now = time.time()
        self._since = time.strftime("%FT%T", time.gmtime(now)) + f".{int(now % 1 * 1000):03}Z"
        self._read_to: dict[str, int] = {}
        self._counted: set[str] = set()
        self._chats = f"{glob.escape(home)}/tmp/*/chats"
        self._usage = Usage()

    def usage(self, session: str | None) -> Usage:
        for path in self._files(session) if session else ():
            try:
                self._read(path)
            except OSError:
                continue
        return self._usage

    def _files(self, session: str) -> list[str]:
        own = glob.glob(f"{self._chats}/session-*-{glob.escape(session[:8])}.jsonl")
        if own:  # the other projects need not be searched again
            self._chats = glob.escape(own[0].rpartition("/")[0])
        return own + glob.glob(f"{self._chats}/{glob.escape(session)}/*.jsonl")  # subagents'

    def _read(self, path: str) -> None:
        with open(path, "rb") as file:
            file.seek(self._read_to.setdefault(path, 0))
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._read_to[path] += len(line)
                if b'"tokens"' in line and (reply := decode(line.decode(errors="replace"))):
                    self._count(reply)

    def _count(self, reply: Node) -> None:
        """A reply is saved again whenever it changes."""
        tokens, key = reply["tokens"], reply["id"].text
        if tokens.children and key not in self._counted and reply["timestamp"].text >= self._since:
            self._counted.add(key)
            output = (tokens["output"].count or 0) + (tokens["thoughts"].count or 0)
            self._usage += Usage(tokens["input"].count, tokens["cached"].count, output)


def fuller(one: Usage, other: Usage) -> Usage:
    """Of two counts of the same replies, each of which may have missed some."""
    return one + (other - one)
