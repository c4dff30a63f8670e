"""Home's side of a run on another machine. A board with no `machines` imports none of it."""
