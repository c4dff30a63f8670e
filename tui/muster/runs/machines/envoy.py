"""A runner's step on another machine: placing it, staying attached, and knowing when it is over.

The lease is what keeps two runs of a task apart. The node ends the run once home's last echo is a
lease old. So this returns only when the node has said that it is over, or when `wire.fence` has
passed since that echo. A runner that is started again counts from its own start.
"""

from __future__ import annotations

import os
import select
import time
from contextlib import suppress

from muster.model.text import span
from muster.runs import wire
from muster.runs.liaison import open_bell
from muster.runs.machines import endings, reports
from muster.runs.machines.engines import Engine, Unplaced, engine_for
from muster.runs.machines.errands import Verbs
from muster.runs.machines.freight import Freight
from muster.runs.machines.link import Down, Link
from muster.runs.machines.session import Session
from muster.runs.machines.state import TripState
from muster.runs.machines.transcript import Transcript
from muster.store import inbox
from muster.store import run_layout as layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from muster.runs.machines.endings import Ending
    from muster.runs.runner import Runner
    from muster.runs.spec import Step, StepResult

_KEEP_TRYING = 10  # seconds, before a machine counts as out of reach: sshd sheds a burst of logins
_MOST_FALSE_STARTS, _MOST_NONSENSE = 3, 3
_STOP_PATIENCE = 30
_A_PAUSE = 5  # a wait that is so much longer than was asked for means that home was frozen


class Envoy:
    def __init__(self, runner: Runner, step: Step) -> None:
        self.runner, self.folder, self.trip = runner, runner.folder, step["trip"]
        self.lease = self.trip["settings"]["lease"]
        self.state = TripState(self.folder, self.trip)
        self.transcript = Transcript(self.folder, runner.log)
        self.freight = Freight(self.folder, step, runner.withheld)
        self.verbs = Verbs(self.folder, self.trip)
        self.session: Session | None = None
        self._engine: Engine | None = None
        inbox.remove_bell(self.folder)
        self._bells = [runner.wake, *open_bell(self.folder)]
        self._renewed = time.monotonic()
        self._failing_since: float | None = None
        self._breaks = self._false_starts = self._nonsense = 0

    def see_through(self) -> tuple[StepResult, dict[str, object]]:
        """The step's result, and what holds for the whole run."""
        state = self.state
        if state.ending is None:
            ending = self._travel()
            if ending.notice:
                self.transcript.notice(ending.notice)
            self.transcript.finish()
            self._end_errands()
            state.end(ending.result, ending.facts | {"node": state.node}, ending.whole)
        self._take_leave()
        inbox.remove_bell(self.folder)
        assert state.ending
        return state.ending["result"], state.ending["facts"]

    @property
    def engine(self) -> Engine:
        env = os.environ | self.runner.withheld
        self._engine = self._engine or engine_for(self.trip["machine"], self.trip["settings"], env)
        return self._engine

    def _travel(self) -> Ending:
        pause = 0.05
        while True:
            try:
                if ending := self._given_up() or self._attend():
                    return ending
            except Unplaced as unplaced:
                self._failing_since = None
                self.state.publish(unplaced=reports.cause(str(unplaced)))
                pause = min(1.3 * pause, 3 if str(unplaced) else 1)
            except (Down, OSError) as error:
                down = (
                    error
                    if isinstance(error, Down)
                    else Down(f"at home, {error.strerror or error}")
                )
                if ending := self._after_break(down):
                    return ending
                pause = self._pause_after_break()
            self._wait(pause)

    def _pause_after_break(self) -> float:
        """Longer each time, as sshd may ban whoever keeps knocking, and not the same for all."""
        self._breaks += 1
        longest = min(2 * wire.beat(self.lease), self.lease / 8)
        return float(min(longest, 0.25 * 2 ** min(self._breaks, 10))) * (
            0.5 + os.urandom(1)[0] / 512
        )

    def _given_up(self) -> Ending | None:
        state = self.state
        if self._is_stopping() and not state.token:
            return endings.unstarted(state)
        if state.token and time.monotonic() > self._renewed + wire.fence(self.lease):
            silent = f"{state.where} was not heard for {span(self.lease)}"
            lost = endings.lost(state, f"{silent} ({state.cut_off})" if state.cut_off else silent)
            lost.result["unreachable"] = not self.trip["settings"]["nomad"]  # a fleet has others
            if self.trip["returns"]:
                left = f"its last edits may be kept on {state.where}; `muster doctor` says where"
                lost.facts["left"] = left
                lost.notice += f"\n{left}"
            return lost
        return None

    def _is_stopping(self) -> bool:
        """A bare signal, as at a reboot, ends only this process. The worker starts another."""
        is_homeless = not os.path.exists(self.runner.path(layout.SPEC))
        called_off = is_homeless or os.path.exists(self.runner.path(layout.STOP))
        if is_homeless:
            self.state.refusal = "the run's folder at home was moved or deleted"
        if self.runner.stopped and not called_off:
            os._exit(1)
        return called_off

    def _is_distrusted(self) -> bool:
        """Then the lease is left to lapse."""
        told = self.session and not self.session.is_over and self.session.stop_sent
        if told and self.session and self.session.echoed > told + _STOP_PATIENCE:
            self._nonsense = _MOST_NONSENSE
        return self._nonsense >= _MOST_NONSENSE

    def _attend(self) -> Ending | None:
        """Over one link, for as long as it lasts."""
        state = self.state
        if self._is_distrusted():
            return None
        if state.address is None:
            state.placed(*self.engine.place(self.trip))
        self._finish_errands()
        if not state.token:
            self.freight.begin_packing()
        link = Link(self.engine.open(state.address or ""), wire.silence(self.lease))
        self.session = session = Session(link, self, starts_keeper=not self.engine.starts_keeper)
        while not (ending := self._given_up()):
            began = time.monotonic()
            try:
                ending = session.step(self._bells, rung=self._drain(), stop=self._is_stopping())
            except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
                self._nonsense += 1
                raise Down(f"it sent what Muster cannot take ({error})") from None
            finally:
                if session.echoed > self._renewed or time.monotonic() > began + _A_PAUSE:
                    self._renewed = time.monotonic()
            if ending:
                break
            if session.echoed > session.opened + wire.beat(self.lease) / 2:
                self._breaks = 0
            if self._is_distrusted():
                raise Down("it does not stop")
        return ending

    def _finish_errands(self) -> None:
        """Those of a link that has broken. The node sends a parcel again, which changes nothing."""
        freight = self.freight
        if freight.packer and freight.packer.given:
            freight.packer.process.wait()
            freight.packer = None
        if freight.unpacker and freight.unpacker.given:
            freight.unpacker.process.wait()
            freight.unpacker = None

    def _after_break(self, down: Down) -> Ending | None:
        state, now = self.state, time.monotonic()
        was_up = bool(self.session and self.session.is_greeted)
        self._hang_up()
        if state.token:
            if not state.cut_off:
                self.transcript.notice(f"no link to {state.where}: {down}")
            state.publish(cut_off=str(down))
            return None
        self._false_starts += was_up
        self._failing_since = now if was_up else self._failing_since or now
        tired = now >= self._failing_since + min(_KEEP_TRYING, self.lease / 2)
        if not (down.lasting or tired or self._false_starts >= _MOST_FALSE_STARTS):
            return None
        if not (state.address and self.engine.shun(state.where, down)):
            return (endings.failed if down.is_the_runs else endings.unreachable)(state, str(down))
        self.transcript.notice(f"{state.where} cannot take it: {down}")
        state.placed(None, None)
        self._failing_since, self._false_starts = None, 0
        return None

    def _hang_up(self) -> None:
        if self.session:
            self.session.link.close()
            self.session = None

    def _drain(self) -> bool:
        rung = select.select(self._bells, [], [], 0)[0]
        for bell in rung:
            os.read(bell, 4096)
        return bool(rung)

    def _wait(self, seconds: float) -> None:
        until, was_stopping = time.monotonic() + seconds, self._is_stopping()
        while (left := until - time.monotonic()) > 0 and self._is_stopping() == was_stopping:
            select.select(self._bells, [], [], left)  # each child that ends rings one too
            self._drain()
        if time.monotonic() > until + _A_PAUSE:
            self._renewed = time.monotonic()  # the node is owed another try

    def _end_errands(self) -> None:
        """A parcel is never left half taken, nor a verb half done."""
        freight = self.freight
        for errand in filter(None, (freight.packer, freight.unpacker)):
            if not errand.given:
                errand.give("")
        for process in (freight.unpacker and freight.unpacker.process, self.verbs.running):
            if process:
                process.wait()
        if freight.packer and not freight.packer.is_over:
            from muster.runs import processes

            processes.end_all(lambda: processes.of_run(self.folder))

    def _take_leave(self) -> None:
        """What fails here is cleared up later: by the node itself, and by the worker's sweep."""
        ending: dict[str, Any] = self.state.ending or {}
        with suppress(Down, OSError, ValueError):
            if self.session:
                self.session.say_done(whole=ending["whole"])
        self._hang_up()
        with suppress(Down):
            self.engine.release(self.trip)
        self.freight.clear()
