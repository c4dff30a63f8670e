"""Kinds of board. Each is one module with a `Dialect` subclass; see `base.py`."""
