"""Samples, and the rows of the report that compare them."""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


class Unverified(Exception):
    """What was being measured did not happen."""


def verify(happened: object, otherwise: str) -> None:
    if not happened:
        raise Unverified(otherwise)


@dataclass
class Figure:
    unit: str
    samples: list[float] = field(default_factory=list)
    failure: str = ""  # one bad sample spoils the figure

    @property
    def median(self) -> float:
        return statistics.median(self.samples)


@contextmanager
def sampling(*figures: Figure) -> Iterator[None]:
    """A failure inside spoils these figures, and the benchmark goes on."""
    try:
        yield
    except Unverified as error:
        for figure in figures:
            figure.failure = figure.failure or str(error)


@dataclass
class Row:
    measure: str
    tasks: int
    muster: Figure
    cold: Figure | None = None
    peer_name: str = ""
    peer: Figure | None = None
    most_ratio: float | None = None  # a target for Muster's median over the peer's
    most: float | None = None  # a target in the figure's own unit
    of_worst: bool = False  # `most` holds for every sample, not only for the median

    @property
    def unverified(self) -> bool:
        return any(figure and figure.failure for figure in (self.muster, self.cold, self.peer))

    @property
    def ratio(self) -> float | None:
        if not self.peer or self.peer.failure or self.muster.failure or not self.peer.median:
            return None
        return self.muster.median / self.peer.median

    @property
    def verdict(self) -> str:
        if self.muster.failure or (self.most_ratio is not None and self.ratio is None):
            return "not verified"
        if self.most_ratio is not None and self.ratio is not None:
            return "met" if self.ratio <= self.most_ratio else "missed"
        if self.most is not None:
            value = max(self.muster.samples) if self.of_worst else self.muster.median
            return "met" if value <= self.most else "missed"
        return ""
