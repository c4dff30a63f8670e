"""Presets, prompts, and parsers that turn any agent's output into one kind of event."""
