"""What work costs in lines of Muster's own, which unlike seconds is the same on every run."""

import sys
import threading
from collections import Counter
from contextlib import contextmanager

from muster.store.cache import _is_settled
from support import wait_for


class Lines(dict):
    """By the name given to each piece of work, how many lines each function ran."""

    @contextmanager
    def __call__(self, name):
        self._counts, tracer = self.setdefault(name, Counter()), sys.gettrace()
        threading.settrace(self._enter)
        sys.settrace(self._enter)
        try:
            yield
        finally:
            sys.settrace(tracer)
            threading.settrace(None)
            self._counts = Counter()  # a thread may outlive the work

    def _enter(self, frame, *_):
        return self._count if frame.f_globals.get("__name__", "")[:7] == "muster." else None

    def _count(self, frame, *_):
        self._counts[frame.f_code.co_qualname] += 1
        return self._count


def loaded(project):
    """A store that has parsed every file for good, which would otherwise hide the rules' share."""
    store = project.store()
    wait_for(lambda: all(_is_settled(task.stamp) for task in store.load().tasks.values()))
    store.load()
    return store


def outgrown(small, large):
    """What grew by much more than the board's ten times, in all or in one function."""
    found = {}
    for name, counts in large.items():
        before = small[name]
        assert before, f"{name} ran nothing"
        if counts.total() > 12 * before.total():
            found[name] = before.total(), counts.total()
        for function, lines in counts.items():
            if lines > 5000 + 25 * before[function]:
                found[name, function] = before[function], lines
    return found
