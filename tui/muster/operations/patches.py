"""A seal's patch alone, without the checks, hunks and comments that `changes_of` adds."""

from muster.model.errors import MusterError
from muster.model.record import HandIn
from muster.model.settings import Settings
from muster.operations import file_diffs
from muster.operations.changes import Patch
from muster.operations.file_sides import Reader
from muster.operations.shown_work import sealed
from muster.store.store import Store


def whole_patch(store: Store, settings: Settings, handed: HandIn, limit: int) -> Patch:
    top = store.repository(settings)
    if not (top and handed.base and handed.content):
        return Patch()
    try:
        work, own = sealed(store, settings, handed), store.paths_in(top)
        pairs = file_diffs.compared(file_diffs.in_git(Reader(top), handed.base, work, own, limit))
    except (MusterError, OSError):
        return Patch(whole=False)
    text, paths = "".join(one.patch for one in pairs), frozenset(one.path for one in pairs)
    return cut_to(Patch(text, paths, not any(one.cut for one in pairs)), limit)


def cut_to(patch: Patch, limit: int) -> Patch:
    if len(patch.text) <= limit:
        return patch
    return Patch(patch.text[: patch.text.rfind("\n", 0, limit) + 1], patch.paths, whole=False)
