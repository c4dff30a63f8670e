"""Pure functions over a board: no I/O, and the time is handed in."""
