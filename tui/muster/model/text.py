"""Making any text safe and short enough to show."""

import re

# Escape sequences go whole; then C0, C1, direction overrides and lone surrogates.
_CONTROLS = (
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]P^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """Text that cannot steer a terminal. Tabs and newlines stay."""
    return text if text.replace("\n", "").isprintable() else re.sub(_CONTROLS, "", text)


def one_line(text: str, limit: int | None = None) -> str:
    line = " ".join((text if text.isprintable() else printable(text.replace("\r", " "))).split())
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def in_markdown(text: str, limit: int = 200) -> str:
    """One line that cannot become a link, a tag, a table cell or emphasis."""
    return re.sub(r"[\\`*\[\]<>|]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text, limit))


def as_code(text: str) -> str:
    """A markdown code span, in which a path stays as it is."""
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " if "`" in text else ""
    return f"{ticks}{pad}{one_line(text)}{pad}{ticks}"


def fenced(text: str, language: str = "") -> str:
    """A markdown code block that nothing in the text can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def is_legible(character: str) -> bool:
    """Beyond ASCII, many a mark is blank or passes for another, and so are a few letters."""
    if character.isascii():
        return character.isprintable()
    return character.isalnum() and character not in "\u115f\u1160\u3164\uffa0"


def exact(text: str) -> str:
    """For a command that is to be judged: what cannot be seen is spelled out, not dropped."""
    return "".join(c if c == "\n" or is_legible(c) else ascii(c)[1:-1] for c in text)


def span(seconds: float) -> str:
    """A length of time in its largest unit: 40s, 4m, 2h, 3d."""
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(0, round(seconds))}s"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def file_size(size: int) -> str:
    """512 bytes, 12 kB, 3.4 MB."""
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= scale:
            return f"{size / scale:.{1 if size < 10 * scale else 0}f} {unit}"
    return count(size, "byte")


def shown_path(path: str) -> str:
    """A file's name as text, even if its bytes are not UTF-8."""
    text = path.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def some_paths(paths: "list[str] | tuple[str, ...]", limit: int = 5) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(paths) - limit} more" if len(paths) > limit else ""
    return ", ".join(map(shown_path, paths[:limit])) + more


def some(words: list[str], joint: str = ", ", most: int = 12) -> str:
    """All of a short list. Of a long one, both ends and how many lie between."""
    if len(words) > most:
        words = [*words[: most - 4], f"({len(words) - most + 2} more)", *words[-2:]]
    return joint.join(words)
