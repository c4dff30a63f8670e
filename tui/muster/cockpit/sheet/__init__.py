"""A diff as rows that a cursor can rest on, and how each row looks."""
