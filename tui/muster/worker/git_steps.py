"""The git steps, as a run of release 1 starts them after an upgrade."""

import sys

from muster.delivery.git_steps import main

_RENAMED = {"note_litter": "note_setup_outputs", "note_gate_litter": "note_gate_outputs"}

if __name__ == "__main__":
    main(_RENAMED.get(sys.argv[1], sys.argv[1]), sys.argv[2])
