"""From a claim to done: what each kind of run does, and what its result means."""
