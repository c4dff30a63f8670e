"""Which words differ between two versions of a line."""

import re
from difflib import SequenceMatcher

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.text import line

# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"[\u3040-\u9fff]|\w+(?:[.,]\d+)*|\s+|.", re.S)
_MOST_WORDS = 1500  # comparing takes the square of this
_FEW_WORDS = 12  # with their spaces; so few are told apart at a glance
_LEAST_ALIKE = 0.4  # below it, marks would cover nearly everything

BECAME = "→"  # or 12 replaced by 11 would read as 1211 where nothing is struck through

Edit = tuple[bool, range, range]  # whether it is unchanged, and its words on each side


def split(text: str) -> list[str]:
    return _WORD.findall(text)


def edits(old: list[str], new: list[str]) -> list[Edit] | None:
    """None if the two have too little in common. A lone space does not part two changes."""
    if max(len(old), len(new)) > _MOST_WORDS:
        return None
    found: list[Edit] = []
    steps = SequenceMatcher(None, old, new, autojunk=len(new) > 400).get_opcodes()
    kept = 0
    for number, (tag, start, stop, new_start, new_stop) in enumerate(steps):
        words = "".join(old[start:stop]).strip()
        same = tag == "equal" and (bool(words) or number in (0, len(steps) - 1))
        kept += len(words) if same else 0
        if found and not (same or found[-1][0]):
            _, before, after = found.pop()
            start, new_start = before.start, after.start
        found.append((same, range(start, stop), range(new_start, new_stop)))
    shorter = min(len("".join(side).strip()) for side in (old, new))
    brief = kept and len(old) + len(new) <= _FEW_WORDS
    return found if brief or kept >= _LEAST_ALIKE * shorter else None


def marked(old: Content, new: Content) -> tuple[Content, Content]:
    """Each with the words that the other lacks."""
    before, after = split(old.plain), split(new.plain)
    for same, removed, added in edits(before, after) or ():
        if not same:
            gone, come = "".join(before[n] for n in removed), "".join(after[n] for n in added)
            indent = min(len(one) - len(one.lstrip(" ")) for one in (gone, come))  # that both have
            old = _mark(old, before, removed, indent, ink.REMOVED_WORD)
            new = _mark(new, after, added, indent, ink.ADDED_WORD)
    return old, new


def _mark(text: Content, words: list[str], some: range, skip: int, style: str) -> Content:
    start, stop = (len("".join(words[:end])) for end in (some.start, some.stop))
    return text.stylize(style, start + skip, stop)


def merged(old: str, new: str) -> Content:
    """The new text, with what it replaced struck out in place."""
    before, after = split(old), split(new)
    parts: list[tuple[str, str]] = []
    whole = [(False, range(len(before)), range(len(after)))]
    for same, removed, added in edits(before, after) or whole:
        if not same:
            parts.append(("".join(before[n] for n in removed), ink.STRUCK))
            parts += [(BECAME, ink.MUTED)] if removed and added else []
        parts.append(("".join(after[n] for n in added), "" if same else ink.INSERTED))
    return line(*parts)
