"""The time that a runner has been awake, which is what its limits are measured in."""

import time

_MOST_STRETCHES = 20


class AwakeClock:
    """Seconds from its creation, without pauses of the machine. Read it at least every `tick`.

    No system clock leaves out a frozen VM or a SIGSTOP, so a late reading is taken for a pause.
    """

    def __init__(self, tick: float) -> None:
        self.tick = tick
        self._awake = 0.0
        self._read = time.monotonic()
        # Where each stretch began in which this and the wall clock kept step: (awake, wall).
        self._stretches = [(0.0, time.time())]

    def now(self) -> float:
        before, self._read = self._read, time.monotonic()
        self._awake += min(self._read - before, 2 * self.tick)
        wall, (awake_then, wall_then) = time.time(), self._stretches[-1]
        if abs((wall - wall_then) - (self._awake - awake_then)) > self.tick:
            self._stretches = [*self._stretches[-_MOST_STRETCHES:], (self._awake, wall)]
        return self._awake

    def at(self, moment: float) -> float | None:
        """This clock's reading at a time by the wall clock. None if that time has not been."""
        slack = 2 * self.tick + 1
        end, resumed = self._awake, float("-inf")
        for awake, wall in reversed(self._stretches):
            reading = awake + moment - wall
            if moment >= wall - slack and (reading <= end + slack or moment <= resumed):
                return min(reading, end)
            end, resumed = awake, wall
        return None
