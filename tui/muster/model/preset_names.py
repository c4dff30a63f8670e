"""Each names a module in `agents/presets/`. Runners import this, so it imports nothing."""

PRESETS = ("claude", "codex", "gemini", "opencode", "aider", "openclaw")
