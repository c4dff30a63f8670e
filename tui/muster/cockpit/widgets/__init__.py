"""Widgets. They are told what to show, and know no screen."""
