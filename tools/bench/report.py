"""The results as markdown."""

import os
import platform
import textwrap
from importlib.metadata import version

import psutil

from bench.figures import Figure, Row
from bench.lab import MUSTER, Lab

METHOD = """\
Boards are generated from a seed: 1 KB bodies, a fifth with dependencies, 40% done. Backlog.md
is its native binary, without git, on the same tasks. A figure is a median, with the least and
the greatest sample and their number. "Cold" is with Muster's own cache removed; the files stay
in the system's. Ratios and targets are for the warm figure."""

HEADER = """\
| Measure | Tasks | Muster | Cold | Compared with | Ratio | Target | Result |
|---|--:|--:|--:|---|--:|---|---|"""


def machine(lab: Lab) -> str:
    muster = lab.run([MUSTER, "--version"], lab.scratch).out.split()[-1]
    backlog = lab.run([lab.backlog, "--version"], lab.scratch).out.strip() if lab.backlog else "-"
    return paragraph(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, load {os.getloadavg()[0]:.1f} at the "
        f"start. Muster {muster}, Python {platform.python_version()}, "
        f"Textual {version('textual')}, Backlog.md {backlog}."
    )


def paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False)


def line(row: Row) -> str:
    target = ""
    if row.most_ratio is not None:
        target = f"≤ {row.most_ratio:g}x"
    elif row.most is not None:
        target = f"{'each ' * row.of_worst}≤ {row.most:g} {row.muster.unit}"
    cells = [
        row.measure,
        f"{row.tasks:,}" if row.tasks else "",
        _figure(row.muster),
        _figure(row.cold),
        f"{row.peer_name}: {_figure(row.peer)}" if row.peer else "",
        "" if row.ratio is None else f"{row.ratio:.{3 if row.ratio < 1 else 2}f}x",
        target,
        "**missed**" if row.verdict == "missed" else row.verdict,
    ]
    return f"| {' | '.join(cells)} |"


def _figure(figure: Figure | None) -> str:
    if figure is None:
        return ""
    if figure.failure:
        return "not verified: " + " ".join(figure.failure.replace("|", "/").split())
    text, samples = f"{_number(figure.median)} {figure.unit}", figure.samples
    if len(samples) > 1:
        text += f" ({_number(min(samples))}–{_number(max(samples))}, n={len(samples)})"
    return text


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"
