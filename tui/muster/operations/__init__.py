"""The verbs: the only way to change a board."""
