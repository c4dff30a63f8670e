"""Pure functions from values to styled lines."""
