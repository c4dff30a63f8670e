"""The gate: `python3 -m unittest` finds these."""
