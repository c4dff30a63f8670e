"""A task's changes, as a reviewer gets them."""

from muster.operations.changes import changes_of
from muster.operations.perform import perform

LINES = "".join(f"line {number}\n" for number in range(1, 41))


def look(project, task=1):
    store = project.store()
    board = store.load()
    return store, board, board.get(str(task))


def changes(project, actor="operator", **options):
    return changes_of(*look(project), actor, **options)


def act(project, verb, *arguments, **options):
    return perform(project.store(), "operator", verb, *arguments, **options)


def edits(shown):
    """Each file's removed and added lines."""
    return {
        file.path: [
            line.sign + line.text for hunk in file.hunks for line in hunk.lines if line.sign != " "
        ]
        for file in shown.files
    }
