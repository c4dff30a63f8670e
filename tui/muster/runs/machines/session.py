"""What home does with each message of one link to a node."""

from __future__ import annotations

import os
import time
from itertools import chain

from muster.runs import wire
from muster.runs.machines import endings, reports
from muster.runs.machines.freight import Refused
from muster.runs.machines.link import Down, check_version
from muster.runs.machines.mail import Mail
from muster.store import run_layout as layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from muster.runs.machines.endings import Ending
    from muster.runs.machines.envoy import Envoy
    from muster.runs.machines.link import Link
    from muster.runs.wire import Message

_FOR_A_FIRST_HELLO, _FOR_A_LATER_HELLO, _FOR_A_BYE = 60, 15, 2
_FOR_ROOM = 3


class Session:
    def __init__(self, link: Link, envoy: Envoy, *, starts_keeper: bool) -> None:
        self.link, self.envoy = link, envoy
        self.trip, self.state, self.freight = envoy.trip, envoy.state, envoy.freight
        self.mail = Mail(envoy.folder, self.trip, link)
        self.is_over = False  # the node has said that no process of the run is left
        self.opened, self.echoed = time.monotonic(), float("-inf")
        self.stop_sent: float | None = None
        self._token: str | None = None
        self._ended: Any = None
        self._wants_parcel = False
        self._parcel = 0  # the number of the one that has come
        self._unpack_at: float | None = None  # when to try it again
        self._skew: float | None = None
        # A busy machine is slow to start a program.
        link.patience = max(
            link.patience, _FOR_A_LATER_HELLO if self.state.token else _FOR_A_FIRST_HELLO
        )
        link.send(
            "hello",
            protocol=wire.PROTOCOL,
            board=self.trip["board"],
            run=self.trip["run"],
            repository=self.trip["repository"],
            lease=envoy.lease,
            token=self.state.token,
            position=envoy.transcript.position,
            starts_keeper=starts_keeper,
            program=self.trip["program"],
        )

    @property
    def is_greeted(self) -> bool:
        return self._token is not None

    def step(self, bells: Sequence[int], *, rung: bool, stop: bool) -> Ending | None:
        """One turn of sending and listening."""
        envoy = self.envoy
        if self.is_greeted:
            if (stop or self.state.refusal) and self.stop_sent is None:
                self.stop_sent = time.monotonic()
                self.link.send("stop")
            self.mail.send(at_once=rung)
            if reply := envoy.verbs.reply():
                self.link.queue(reply)
            self._after_unpacking()
        if failure := self._after_packing():
            return failure
        if self._ended is not None and not self.freight.is_unpacking:
            said, refusal = self._ended, self.state.refusal
            return endings.reported(self.state, self.trip, said, stopping=stop, refusal=refusal)
        for message in self.link.listen(1, bells):
            self._hear(message)
        return None

    def _hear(self, message: Message) -> None:
        kind, envoy = message["kind"], self.envoy
        if not self.is_greeted:
            self._greet(message)
        elif kind == "ping":
            self.echoed = time.monotonic()  # first: the echo may arrive though sending it fails
            self._skew = self._skew or time.time() - reports.number(message["now"], 1e10)
            self.link.send("echo", at=reports.number(message["at"], 1e12))
        elif kind == "ready":
            if not (self._wants_parcel or self.stop_sent):
                self.freight.pack(message["had"])
            self._wants_parcel = True
        elif kind == "ended":
            self._ended = dict(message["ended"])
        elif kind == "over":
            self.is_over = True
            if self.state.token and self.trip["returns"] and not self.state.refusal:
                self.freight.expect()
        elif not self.state.token:
            raise ValueError("it acts before it was granted the run")
        elif kind == "output":
            envoy.transcript.add(message["start"], message["now"], message["data"])
        elif kind == "live":
            self._publish(reports.live(message["live"]))
        elif kind == "taken":
            self.mail.taken(message["names"])
        elif kind == "ask" and os.path.isdir(envoy.folder):
            envoy.verbs.ask(message["id"], message["data"])
        elif kind in ("packing", "file", "parcel"):
            self._take_parcel(message)

    def _greet(self, hello: Message) -> None:
        state = self.state
        check_version(hello, exactly=not state.token)
        token = hello["token"] and reports.text(hello["token"], 64)
        if not token or state.token not in (None, token):
            raise Down("the machine that answers does not have this run")
        if hello.get("lacks") and not state.token and (program := self.trip["program"]):
            cause = f"cannot start {program[0]} on {state.where}: program not found"
            raise Down(cause, lasting=True, is_the_runs=True)
        self._token, self.link.patience = token, wire.silence(self.envoy.lease)
        if state.cut_off:
            self.envoy.transcript.notice(f"the link to {state.where} is back")
        state.publish(cut_off="")

    def _publish(self, live: dict[str, Any]) -> None:
        for request in live["requests"]:  # by home's clock
            for moment in ("asked", "until"):
                request[moment] = request[moment] and request[moment] + round(self._skew or 0)
        self.state.publish(**live)

    # Parcels

    def _after_packing(self) -> Ending | None:
        packer = self.freight.packer
        if not (packer and packer.is_over):
            return None
        self.freight.packer, (lines, cause) = None, packer.report()
        for line in lines:
            self.envoy.transcript.notice(line)
        if cause and not self.state.token:
            return endings.failed(self.state, cause)
        if cause:
            self.state.refuse(cause)
        elif not self.stop_sent:
            self.link.queue(chain(self.freight.outward(), self._grant()))
        return None

    def _grant(self) -> Iterator[bytes]:
        trip, spec, state = self.trip, self.envoy.runner.spec, self.state
        terms = trip["steps"][-1].get("terms")
        if terms and trip["thread_on"] != state.node:
            terms["resume"], terms["used"] = None, {}
        order = {**trip, "settings": None, "lease": self.envoy.lease}
        order |= {"run_time": spec["run_time"], "log_size": spec["log_size"]}
        state.grant(self._token or "")
        self.echoed = time.monotonic()
        self.envoy.transcript.notice(f"runs on {state.where}")
        yield wire.encode("grant", order=order)

    def _take_parcel(self, message: Message) -> None:
        kind = message["kind"]
        try:
            if kind == "parcel":
                self._parcel = int(reports.number(message["number"], 2**31))
            if self.state.refusal:  # each builds on the one before
                self._acknowledge()
            elif kind == "packing":
                self.freight.open_parcel()
            elif kind == "file":
                self.freight.write(message)
            else:
                self.freight.expect().give("take it")
        except Refused as refusal:
            self.state.refuse(str(refusal))

    def _after_unpacking(self) -> None:
        unpacker = self.freight.unpacker
        if unpacker and unpacker.given and unpacker.is_over:
            self.freight.unpacker, (lines, cause) = None, unpacker.report()
            for line in lines:
                self.envoy.transcript.notice(line)
            waits = unpacker.process.returncode == layout.NO_ROOM and not self.stop_sent
            self.state.publish(no_room=reports.cause(cause) if waits else "")
            if waits:
                self._unpack_at = time.monotonic() + _FOR_ROOM
                return
            if cause:
                self.state.refuse(reports.cause(f"at home, {cause}"))
            self._acknowledge()
        elif self._unpack_at and time.monotonic() > self._unpack_at:
            self._unpack_at = None
            self.freight.expect().give("take it")

    def _acknowledge(self) -> None:
        if self._parcel:
            self.link.send("got", number=self._parcel)
            self._parcel = 0

    def say_done(self, *, whole: bool) -> None:
        if not self.is_greeted:
            return
        self.link.send("done", whole=whole)
        deadline = time.monotonic() + _FOR_A_BYE
        while (left := deadline - time.monotonic()) > 0:
            if any(message["kind"] == "bye" for message in self.link.listen(left)):
                return
