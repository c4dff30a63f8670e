"""Cells, colours and boxes: how the cockpit gets onto a terminal."""
