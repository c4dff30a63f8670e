"""What a runner of release 1 imports when its step ends, which may be after an upgrade."""

from muster.runs.processes import descendants, end_all, of_run

__all__ = ["descendants", "end_all", "of_run"]
