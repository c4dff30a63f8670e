"""The git work of a review: `python -m muster.delivery.review_steps STEP RUN`."""

import os
import sys

from muster.git import commands, review_copy
from muster.git.review_copy import ReviewCopy
from muster.model.errors import MusterError, describe
from muster.store.records import load_json, save_json

_ORDER = "review-copy.json"  # in the run's folder


def order(folder: str, copy: ReviewCopy) -> None:
    save_json(os.path.join(folder, _ORDER), copy, durable=False)


def ordered(folder: str) -> ReviewCopy | None:
    return load_json(os.path.join(folder, _ORDER), ReviewCopy)


def run(step: str, copy: ReviewCopy) -> None:
    if step == "clean_up":
        review_copy.remove(copy.repository, copy.path)
    elif step == "check_out":
        review_copy.make(copy)
    if step == ("after_setup" if copy.setup else "check_out"):
        review_copy.finish(copy)


if __name__ == "__main__":
    commands.patience = None
    try:
        if (wanted := ordered(sys.argv[2])) is None:
            sys.exit("the run's folder is gone")
        run(sys.argv[1], wanted)
    except (OSError, MusterError) as error:
        sys.exit(describe(error))
