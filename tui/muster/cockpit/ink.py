"""What a colour means, as a style. `themes.py` says how each looks."""

TEXT = "$ink-text"
STRONG = "bold $ink-strong"
SOFT = "$ink-soft"
MUTED = "$ink-muted"
LINE = "$ink-line"  # borders and rules only: too faint for words
LIT = "$ink-lit"  # the border of the pane that has the keys
ACCENT = "$ink-accent"
HEADING = "bold $ink-accent"
GOOD = "$ink-good"
WARN = "$ink-warn"
NEED = "bold $ink-need"  # a person is needed
BAD = "$ink-bad"
URGENT = "bold reverse $ink-bad"
PROJECT = "$ink-keyword"
NARROWED = "bold reverse $ink-keyword"
PROPOSED = "italic $ink-soft"
CODE = "$ink-code"
KEYWORD = "$ink-keyword"

# Backgrounds, where the theme has them.
RAISED = "$ground-raised"
CHOSEN = "$ground-chosen"
ADDED = "$ground-added"
REMOVED = "$ground-removed"
ADDED_WORD = "$ground-added-word"
REMOVED_WORD = "$ground-removed-word"
FOUND = "reverse $ink-need"
# In a word diff. Not every terminal strikes text through, so the colours differ too.
STRUCK = f"strike {BAD} {REMOVED_WORD}"
INSERTED = f"{GOOD} {ADDED_WORD}"
