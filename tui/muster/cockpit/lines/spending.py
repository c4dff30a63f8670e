"""Cost in a few characters, or tokens where no cost is known."""

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.text import joined, line
from muster.model.board import Board
from muster.model.record import Run
from muster.model.settings import Limits
from muster.rules.spend import Spend, so_far, total

_NEARLY = 0.8


def tokens(number: float) -> str:
    for unit, size in (("M", 10**6), ("k", 10**3)):
        if number >= size:
            return f"{number / size:.{int(number < 10 * size)}f}".removesuffix(".0") + unit
    return f"{number:.0f}"


def dollars(limit: float) -> str:
    return f"${limit:.2f}".removesuffix(".00")


def used(spent: Spend) -> str:
    """Empty while there is nothing to tell."""
    if spent.cost:
        return str(spent)
    return f"{tokens(spent.tokens)} tok" if spent.tokens else ""


def of_run(board: Board, run: Run) -> str:
    return used(total([so_far(board, run)]))


def today(spent: Spend, limits: Limits, detail: int) -> Content:
    """Each figure with its limit, unless `detail` is 0."""

    def figure(text: str, share: float, limit: str, unit: str = "") -> Content:
        colour = ink.BAD if share >= 1 else ink.WARN if share >= _NEARLY else ""
        return line((text, colour), (f"/{limit}" if limit and detail else "", ink.MUTED), unit)

    figures, unknown = [], bool(spent.runs) and spent.cost is None
    if not unknown:
        most = limits.daily_cost
        share = (spent.cost or 0) / most if most else 0
        figures.append(figure(str(spent), share, "" if most is None else dollars(most)))
    if (unknown and spent.tokens) or (limits.daily_tokens and detail):
        number, most = spent.tokens or 0, limits.daily_tokens
        share = number / most if most else 0
        figures.append(figure(tokens(number), share, tokens(most) if most else "", " tok"))
    if not figures:
        return line(("cost unknown" if detail > 1 else "$?", ink.MUTED))
    return line(joined(figures, " "), (" today" if detail > 1 else "", ink.MUTED))
