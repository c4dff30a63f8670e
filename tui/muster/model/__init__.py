"""Plain typed values."""
