"""What a cell's colours mean. A theme says what they look like."""

TEXT = "text"
STRONG = "strong"
SOFT = "soft"
MUTED = "muted"
LINE = "line"  # borders and rules only: too faint for words
LIT = "lit"  # the border of the pane that has the keys
ACCENT = "accent"
HEADING = "heading"
GOOD = "good"
WARN = "warn"
NEED = "need"  # a person is needed
BAD = "bad"
CODE = "code"

# Grounds
PAGE = "page"
RAISED = "raised"
CHOSEN = "chosen"
INVERSE = "inverse"
