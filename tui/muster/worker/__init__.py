"""The loop, its runners, git workspaces and alerts."""
