"""A diff laid out for reading: its rows, and how each is drawn. No widget is in here."""
