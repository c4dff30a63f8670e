"""`muster node attach`: home's link to one run here, over standard input and output.

It holds no state of the run's, so a link can break at any point and another take its place.
"""

import os
import select
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING

from muster import __version__
from muster.runs import wire
from muster.runs.node import facts, keeper, mirror, spool
from muster.runs.node import visit as files
from muster.runs.node.verbs import Verbs
from muster.runs.node.visit import Visit, clock
from muster.store import inbox
from muster.store import run_layout as layout
from muster.store.files import is_locked, open_lock, remove_tree, try_lock, write_atomic

if TYPE_CHECKING:
    from muster.runs.wire import Message

_POLL = 0.04
_BEFORE_HELLO = 60.0
_LONGEST_REQUEST = 100_000


def serve() -> None:
    decoder, unsent, heard = wire.Decoder(), bytearray(wire.GREETING), time.monotonic()
    attached: Attached | None = None
    os.set_blocking(1, False)  # so that it always reads, and home's writes never wait for ever
    while time.monotonic() - heard < (attached.patience if attached else _BEFORE_HELLO):
        readable, writable, _ = select.select([0], [1] if unsent else [], [], _POLL)
        if writable:
            with suppress(BlockingIOError):
                del unsent[: os.write(1, unsent)]
        data = os.read(0, wire.CHUNK) if readable else None
        if data == b"" or (attached and attached.is_replaced):
            return
        heard = time.monotonic() if data else heard
        for message in decoder.feed(data or b""):
            if attached:
                unsent += attached.hear(message)
            else:
                attached, reply = _open(message)
                unsent += reply
        if attached and len(unsent) < wire.CHUNK:
            unsent += attached.news()


def _open(hello: "Message") -> tuple["Attached | None", bytes]:
    me = {"protocol": wire.PROTOCOL, "version": __version__}
    if hello.get("protocol") != wire.PROTOCOL:
        return None, wire.encode("hello", **me)
    if hello["kind"] == "probe":
        keeper.end_orphans(hello["board"])
        return None, wire.encode("hello", **me, **facts.gather(hello["board"], hello["programs"]))
    visit = Visit(hello["board"], hello["run"])
    if hello["token"] is None:
        if hello["program"] and facts.lacks(*hello["program"]):
            return None, wire.encode("hello", **me, token="none", lacks=True)
        visit.make()
    token = inbox.read(visit.path(files.TOKEN))
    reply = wire.encode("hello", **me, token=token)
    if hello["token"] not in (None, token):
        return None, reply
    return Attached(visit, hello), reply


def _fork_keeper(visit: Visit) -> None:
    """Forked, since this process has imported all that it needs."""
    if (lock := keeper.take_lock(visit)) is None:
        return
    if os.fork():
        os.close(lock)
        return
    try:
        os.setsid()
        os.chdir("/")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        words = os.open(visit.path("keeper.log"), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.dup2(words, 1)
        os.dup2(words, 2)
        keeper.Keeper(visit, is_job=False).keep()
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)


class Attached:
    def __init__(self, visit: Visit, hello: "Message") -> None:
        self.visit, self.lease, self.position = visit, hello["lease"], hello["position"]
        self.patience = 2 * wire.silence(self.lease) + 30
        self.verbs, self._mirror = Verbs(visit), visit.mirror(hello["repository"])
        self._starts_keeper = hello["starts_keeper"]
        self._me = os.urandom(8).hex()
        inbox.put(visit.path(files.ATTACHED), self._me)
        self._ping_at = self._looked_at = 0.0
        self._said: dict[str, object] = {}
        self._sending: Iterator[bytes] = iter(())
        self._parcel: int | None = None  # the one that is on its way
        self._first: int | None = None  # a lock, while this fetches the repository for all
        self._finished = False
        self._find_keeper(first=True)

    @property
    def is_replaced(self) -> bool:
        return not self._finished and inbox.read(self.visit.path(files.ATTACHED)) != self._me

    def _find_keeper(self, *, first: bool = False) -> None:
        """One that has died is replaced by one that clears up after it."""
        self._looked_at = clock()
        if self._starts_keeper and not is_locked(self.visit.path(files.LOCK)):
            if not first:
                sys.exit("its keeper has died")  # home attaches again
            _fork_keeper(self.visit)

    # From home

    def hear(self, message: "Message") -> bytes:
        visit, kind = self.visit, message["kind"]
        if kind == "echo":
            visit.renew(message["at"] + self.lease)  # so a late echo cannot stretch it
        elif kind == "file":
            self._write(message)
        elif kind == "grant":
            inbox.put(visit.path(files.ORDER), message["order"], unless_there=True)
        elif kind == "tell":
            self._tell(message["name"], message["text"])
        elif kind == "answer":
            inbox.answer(visit.run, message["number"], message["allowed"], message["text"])
        elif kind == "put":
            name = {"task": files.TASK, "always": files.ALWAYS_ALLOWED, "budget": layout.BUDGET}
            write_atomic(visit.path(name[message["what"]]), message["data"], durable=False)
            inbox.ring(visit.run)
        elif kind == "reply":
            self.verbs.take_reply(message["id"])
        elif kind == "got":
            os.rename(visit.path(files.OUT, str(message["number"])), visit.path("taken"))
            remove_tree(visit.path("taken"))
            self._parcel = None
        elif kind == "stop":
            inbox.put(visit.path(files.STOP), True)
        elif kind == "done":
            inbox.put(visit.path(files.DONE), {"whole": message["whole"]})
            self._finished = True
            return wire.encode("bye")
        return b""

    def _write(self, message: "Message") -> None:
        path = self.visit.path(files.IN, message["name"])
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "ab" if message["at"] else "wb") as file:
            file.write(message["data"])
            if message.get("runnable"):
                os.fchmod(file.fileno(), 0o755)

    def _tell(self, name: str, text: str) -> None:
        """Once, though home sends it on every link until the runner has taken it."""
        given = os.path.join(self.visit.run, layout.INBOX, f"{name}.given")
        os.makedirs(os.path.dirname(given), exist_ok=True)
        if inbox.put(given, text, unless_there=True):
            os.link(given, given.removesuffix(".given"))
            inbox.ring(self.visit.run)

    # For home

    def news(self) -> bytes:
        if self._finished:
            return b""
        if clock() > self._looked_at + 1:
            self._find_keeper()
        ended = inbox.read(self.visit.path(files.ENDED))  # first: all else is then complete
        found = [self._ping(), self._ready(), self._live(), self._taken(), self._output()]
        found += [self.verbs.next_message(), self._piece_of_parcel()]
        if ended and not any(found) and not self.visit.parcels():
            found.append(self._once("ended", ended=ended))
        return b"".join(found)

    def _once(self, kind: str, **fields: object) -> bytes:
        """Again only if it has changed."""
        if self._said.get(kind) == fields:
            return b""
        self._said[kind] = fields
        return wire.encode(kind, b"", **fields)

    def _ping(self) -> bytes:
        over = self._once("over") if self.visit.has(files.OVER) else b""
        if clock() < self._ping_at:
            return over
        self._ping_at = clock() + wire.beat(self.lease)
        return wire.encode("ping", at=clock(), now=time.time()) + over

    def _ready(self) -> bytes:
        """Of many runs that come to a new node at once, one fetches the history."""
        if self._first is not None and mirror.had(self._mirror):
            os.close(self._first)
            self._first = None
        if "ready" in self._said or self.visit.has(files.ORDER) or self.visit.has(files.OVER):
            return b""
        if not (had := mirror.had(self._mirror)):
            os.makedirs(os.path.dirname(self._mirror), exist_ok=True)
            self._first = self._first or open_lock(f"{self._mirror}.first")
            if not try_lock(self._first):
                return b""
        remove_tree(self.visit.path(files.IN))  # what a broken link has left
        return self._once("ready", had=had)

    def _live(self) -> bytes:
        live = inbox.read(layout.live_file(self.visit.run))
        for request in live["requests"] if live else ():
            if (more := len(request["text"]) - _LONGEST_REQUEST) > 0:
                request["text"] = f"{request['text'][:_LONGEST_REQUEST]} [{more:,} more characters]"
            del request["rule"]
        return self._once("live", live=live) if live else b""

    def _taken(self) -> bytes:
        given = inbox.files(os.path.join(self.visit.run, layout.INBOX), ".given")
        told = (path.removesuffix(".given") for path in given)
        names = [os.path.basename(path) for path in told if not os.path.exists(path)]
        return self._once("taken", names=names) if names else b""

    def _output(self) -> bytes:
        start, data = spool.read(self.visit.run, self.position, wire.CHUNK)
        self.position = start + len(data)
        return wire.encode("output", data, start=start, now=time.time()) if data else b""

    def _piece_of_parcel(self) -> bytes:
        if self._parcel is None and (waiting := self.visit.parcels()):
            self._parcel = number = waiting[0]
            folder = self.visit.path(files.OUT, str(number))
            self._sending = chain(
                [wire.encode("packing")],
                *(wire.file_as(name, f"{folder}/{name}") for name in (wire.CONTENTS, wire.FILES)),
                [wire.encode("parcel", number=number)],
            )
        return next(self._sending, b"")
