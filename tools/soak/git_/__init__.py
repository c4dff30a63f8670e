"""The git soak: what was reviewed is what ships, and no work is lost.

Every line that anyone writes is a unique token, so git and the journal can be compared. Beside
the plain soak's events, the journal has:

    offer       the detail is the tokens that the run hands in
    shown       the tokens that a reviewer was shown; its verdict follows
    unnamed     the review did not name this file, which was to be left out
    shipped     `on_approved` had its effect, with the tokens that it was given
    unlanded    it was given a commit whose tokens were not in the target
    trespass    setup or the gate ran in the operator's checkout
    stumbled    an agent's git command failed, and so did its run
    deed        the operator did this
    answering   the operator is about to end this hold; `freed` follows if that was acknowledged
    committed, dropped      the operator put a token on the target, or took it off again
    disturbed   the operator's checkout was changed when or how it should not have been
    obstructed  a page or log of Muster's made a git command fail
"""
