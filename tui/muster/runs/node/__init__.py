"""The other machine's side: `muster node attach`, and the keeper that holds a run to its lease."""
