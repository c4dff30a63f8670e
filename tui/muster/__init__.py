"""Muster: a terminal cockpit for a team of AI agents whose tasks are markdown files."""

__version__ = "0.2.0"
