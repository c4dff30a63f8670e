"""One run: its spec, its runner and its processes."""
