"""Pauses of the machine and steps of the clock, which must not count against a lease."""

import time

from muster.operations.claims import shift_leases
from muster.store.transaction import Transaction

_LEAST_SKIP = 2.0


class Skips:
    def __init__(self) -> None:
        self._read = time.time()
        self.owed: list[tuple[float, float]] = []  # to leases renewed before then, so many seconds

    def notice(self, now: float, slept: float = 0) -> None:
        """All that the clock shows since the last reading, beyond a sleep that was meant."""
        since, self._read = self._read, now
        if (skipped := now - since - slept) > _LEAST_SKIP:
            self.owed.append((since + slept, now - since))  # it may have begun with the sleep
        elif skipped < -_LEAST_SKIP:
            self.owed.append((since + slept, skipped))

    def spare_leases(self, tx: Transaction) -> None:
        """Call this before a lease is judged by `tx.now`."""
        self.notice(tx.now)
        while self.owed:
            shift_leases(tx, *self.owed[0])
            del self.owed[0]
