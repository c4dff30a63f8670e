"""The fewest bytes that turn one frame into the next.

Textual would resend each changed line from the widget's left edge, with both colours spelled out
for every word. Over a slow link that is the difference between a quick cursor and a sluggish one.
"""

from muster.cockpit.draw.canvas import Canvas
from muster.cockpit.draw.themes import Pen, Theme

_RESET = Pen("22", "27", "39", "49")
_WORTH_A_JUMP = 5  # resending fewer unchanged cells than this is cheaper than skipping them


def patch(old: Canvas, new: Canvas, theme: Theme) -> str:
    """The frames are of one size."""
    sent: list[str] = []
    pen = _RESET
    for y, (chars, inks, grounds) in enumerate(zip(new.chars, new.inks, new.grounds, strict=True)):
        was, was_inks, was_grounds = old.chars[y], old.inks[y], old.grounds[y]
        if chars == was and inks == was_inks and grounds == was_grounds:
            continue
        cursor = None
        for x, char in enumerate(chars):
            same_ink = inks[x] == was_inks[x] or char == " "
            if not char or (char == was[x] and same_ink and grounds[x] == was_grounds[x]):
                continue
            if cursor is None:
                sent.append(f"\x1b[{y + 1};{x + 1}H")
                cursor = x
            elif x - cursor >= _WORTH_A_JUMP or not "".join(chars[cursor:x]).isascii():
                sent.append(f"\x1b[{x + 1}G")
                cursor = x
            for at in range(cursor, x + 1):
                wanted = theme.pen(inks[at], grounds[at])
                blank = chars[at] == " " and wanted.reverse == pen.reverse == _RESET.reverse
                if blank:
                    wanted = Pen(pen.bold, pen.reverse, pen.colour, wanted.ground)
                if wanted != pen:
                    codes = (code for code, had in zip(wanted, pen, strict=True) if code != had)
                    sent.append(f"\x1b[{';'.join(codes)}m")
                    pen = wanted
                sent.append(chars[at])
            cursor = x + (2 if chars[x + 1 : x + 2] == [""] else 1)
    return "".join(sent) + "\x1b[0m" if sent else ""
