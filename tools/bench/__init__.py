"""Muster measured beside Backlog.md, a bare Textual app and a bare Python. See `--help`."""
