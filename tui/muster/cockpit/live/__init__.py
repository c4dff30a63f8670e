"""What the cockpit shows, read on other threads than the one that takes keys."""
