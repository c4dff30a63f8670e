"""The git soak with a remote, where a teammate pushes, breaks main and mends it.

Beside the git soak's events, the journal has:

    pushed      the teammate's commit and its token are on origin
    rival       one of those conflicts with this task's work
    teammate    the teammate did this, and Muster met it
    away, back  origin is about to be out of Muster's reach, or is within it again
    outrun      origin moved while this merge was at its gate, or at its push
    broken      the gate failed in this run because of what the teammate broke
    tried       the gate came to its end on this commit of the target alone
    waited      the teammate saw the task wait for the test that it had broken
    blamed      an author was handed that test's output to put right
"""
