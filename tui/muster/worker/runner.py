"""The runner, as a worker of release 1 starts it after an upgrade."""

import sys

from muster.runs.runner import main

if __name__ == "__main__":
    main(sys.argv[1])
