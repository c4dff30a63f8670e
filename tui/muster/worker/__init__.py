"""The pass, the daemon, accepted settings, alerts and housekeeping."""
