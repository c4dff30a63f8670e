"""The real cockpit in a pty under ten noisy agents: does its memory stay level?"""

import fcntl
import itertools
import os
import re
import select
import struct
import termios
import time
from collections.abc import Iterator
from contextlib import suppress
from statistics import median

import psutil

from soak import journal
from soak.site import Site

_COLUMNS, _ROWS = 160, 45
_SAMPLES = 60
_WARM_UP = 0.3  # the share of the time in which views are first drawn and caches fill
_ALLOWED_GROWTH = 0.03
_KEY_EVERY = 0.7
_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x09\x0b-\x1f]")
_ESCAPE = "\x1b"
# Every view, and dialogs: each of these is a screen that is made and thrown away.
_VISITS = ("1jjl\r", "D", "n", ":ta", "ljh\t\r", "\t2jjjkkk3j4j5?", "2lh1hg")
_TOUR = [key for visit in _VISITS for key in (*visit, _ESCAPE)]


def growth(series: list[float]) -> float:
    """From the first third of the samples after warm-up to the last third, as a share."""
    warm = series[int(len(series) * _WARM_UP) :]
    third = len(warm) // 3
    return median(warm[-third:]) / median(warm[:third]) - 1


def is_level(series: list[float]) -> bool:
    return growth(series) <= _ALLOWED_GROWTH


def watch_cockpit(site: Site, tasks: int, minutes: float) -> bool:
    site.build(role="noisy")
    site.add_tasks(tasks)
    worker = site.start_worker()
    while worker.poll() is None and not any((site.folder / "locks").iterdir()):
        time.sleep(0.1)
    master, slave = os.openpty()
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("HHHH", _ROWS, _COLUMNS, 0, 0))
    terminal = {"TERM": "xterm-256color"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
    cockpit = site.spawn(**streams, env=site.environment | terminal, start_new_session=True)
    os.close(slave)
    keys, series, idle = itertools.cycle(_TOUR), [], 0
    interval = minutes * 60 / _SAMPLES
    print("seconds  resident MB  kB drawn")
    for sample in range(1, _SAMPLES + 1):
        drawn = _drive(master, keys, interval)
        if cockpit.poll() is not None or worker.poll() is not None:
            last = _CODES.sub("", drawn.decode(errors="replace"))[-3000:]
            print(f"FAILED  the cockpit or the worker ended:\n{last}")
            return False
        series.append(psutil.Process(cockpit.pid).memory_info().rss / 2**20)
        idle += not drawn
        print(f"{sample * interval:7.0f}  {series[-1]:11.1f}  {len(drawn) / 1000:8.0f}", flush=True)
    finished = sum(event.kind == "finish" for event in journal.read(str(site.folder)))
    verdict = {
        f"memory stayed level: {growth(series):+.1%} after warm-up": is_level(series),
        "the cockpit kept drawing": idle <= _SAMPLES / 10,
        f"runs came and went: {finished} finished": finished > 0,
    }
    for name, passed in verdict.items():
        print(f"{'ok' if passed else 'FAILED':6}  {name}")
    return all(verdict.values())


def _drive(master: int, keys: Iterator[str], seconds: float) -> bytes:
    """Presses keys for so long, and returns what was drawn."""
    drawn, end = bytearray(), time.monotonic() + seconds
    with suppress(OSError):  # the cockpit has gone
        while (now := time.monotonic()) < end:
            while (left := min(end, now + _KEY_EVERY) - time.monotonic()) > 0:
                if select.select([master], [], [], left)[0]:
                    drawn += os.read(master, 2**16)
            os.write(master, next(keys).encode())
    return bytes(drawn)
