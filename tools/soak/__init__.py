"""Muster under faults, judged by records that Muster did not write. Needs Linux."""
