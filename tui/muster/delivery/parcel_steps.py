"""Home's git work for a run on a node: `python -m muster.delivery.parcel_steps RUN pack|unpack`.

The task's worktree at home stays the truth. A node gets a parcel of it, and each parcel that comes
back is laid over it, so all that seals, shows or keeps a worktree's work needs no second way.
Each waits for a word on its input, and can be killed and run again.
"""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from muster.delivery.git_steps import prepare_for_run, read_job
from muster.git import commands, inspection, packs, unpacking
from muster.git.commands import answer, git, names
from muster.git.parcel import Extras, Parcel, read_parcel, take
from muster.git.repository import resolve, shared_folder, tracking_ref
from muster.git.unfit import Unfit
from muster.git.workspace import Workspace
from muster.git.worktree import Worktree
from muster.model.errors import MusterError, describe
from muster.model.text import file_size, shown_path, some_paths
from muster.runs import wire
from muster.runs.node.plans import Plans
from muster.store import run_layout as layout
from muster.store.files import locked, read_bytes, read_if_there, remove_tree
from muster.store.records import load_json, save_json
from muster.store.state_dir import config_home

_ORDER = "parcel-order.json"  # in the run's folder
_CARRIED = "carried.json"  # the last parcel that both sides have
_MOST_TAGS = 50
_SPARE_ROOM = 2 * 2**20
_IN_LFS = ":(attr:filter=lfs)"


class Order(msgspec.Struct):
    space: Workspace  # its worktree is what to pack; with none, the target
    artifacts: tuple[str, ...] = ()
    loose: bool = False  # with the author's files that no hand-in would hold
    returns: bool = False


def order(folder: str, wanted: Order) -> None:
    save_json(os.path.join(folder, _ORDER), wanted)


def why_not_travel(checkout: str) -> str | None:
    if names(checkout, "ls-files", "--", _IN_LFS):
        return "the repository uses Git LFS, whose files Muster does not carry to another machine"
    return None


def pack(folder: str, wanted: Order) -> None:
    space, freight = wanted.space, os.path.join(folder, layout.FREIGHT)
    top, tree = space.worktree or space.repository, Worktree(space)
    if wanted.returns:
        prepare_for_run(tree, read_job(folder), folder)
    if cause := why_not_travel(top):
        raise MusterError("cannot_travel", cause)
    shared = shared_folder(space.repository)
    remove_tree(f"{freight}/out")
    os.mkdir(f"{freight}/out")
    with packs.quarantine(f"{freight}/objects", f"{shared}/objects"):
        parcel = _parcel_of(tree, wanted)
        plans = _plans(tree, wanted, parcel, shared)
        if not (listed := sys.stdin.read()):
            return
        had, history = packs.among(top, json.loads(listed)), [*parcel.history, *plans.refs.values()]
        # One at a time, as packing a long history takes much memory.
        with locked(f"{shared}/objects/pack" if not had else freight):
            packs.write(top, f"{freight}/out/{wire.HISTORY}", history, had)
        if parcel.files != parcel.staged:
            packs.write(
                top, f"{freight}/out/{wire.FILES}", [parcel.files], packs.among(top, history)
            )
    save_json(f"{freight}/out/{wire.CLONE}", plans, durable=False)
    parcel.save(f"{freight}/out/{wire.CONTENTS}")
    parcel.save(f"{freight}/{_CARRIED}")


def _parcel_of(tree: Worktree, wanted: Order) -> Parcel:
    if not tree.path:
        tip = tree.target_tip()
        files = git(tree.repository, "rev-parse", f"{tip}^{{tree}}")
        return Parcel(tip, files, files, None, [], [])
    try:
        return take(tree, Extras(wanted.artifacts, ignored=wanted.loose, large=wanted.loose))[0]
    except Unfit as unfit:
        where = f"in its worktree at home, which `muster shell {tree.space.task_id}` opens"
        raise MusterError("cannot_travel", f"{unfit.message} {where}") from None


def _plans(tree: Worktree, wanted: Order, parcel: Parcel, shared: str) -> Plans:
    space, top = tree.space, tree.repository
    tip = space.tip() or parcel.head
    base = tree.base() if wanted.loose else parcel.head
    listing = ("--format=%(refname) %(objectname)", "--sort=-creatordate", f"--merged={tip}")
    tags = git(top, "for-each-ref", f"--count={_MOST_TAGS}", *listing, "refs/tags").splitlines()
    refs = dict(one.split() for one in tags if one.isascii())
    refs |= {f"refs/heads/{space.target or 'main'}": tip, space.base_ref: base}
    refs |= {tracking_ref(space.remote, space.target): tip} if space.remote else {}
    said = answer(top, "config", "-z", "--get-regexp", r"^user\.(name|email)$") or ""
    config = dict(one.partition("\n")[::2] for one in said.split("\0") if one)
    config = commands.IDENTITY | config
    there = replace(space, repository="", worktree="", scratch="", board="")
    return Plans(
        replace(there, land="merge", remote=None, last_seal=None, bases=()),
        "sha1" if len(tip) == 40 else "sha256",
        base,
        refs,
        {key: shown_path(value) for key, value in config.items()},
        (read_if_there(f"{shared}/shallow") or b"").decode(),
        _own_ignores(top, shared),
        wanted.artifacts,
    )


def _own_ignores(top: str, shared: str) -> bytes:
    usual = os.path.join(config_home(), "git/ignore")
    files = [
        answer(top, "config", "--path", "core.excludesFile") or usual,
        f"{shared}/info/exclude",
    ]
    paths = (os.path.join(top, one) for one in files)
    return b"".join(read_bytes(path) + b"\n" for path in paths if os.path.isfile(path))


def unpack(folder: str, wanted: Order) -> None:
    space, freight = wanted.space, os.path.join(folder, layout.FREIGHT)
    objects = f"{shared_folder(space.repository)}/objects"
    if not sys.stdin.read():
        return
    tree, before = Worktree(space), read_parcel(f"{freight}/{_CARRIED}")
    parcel = inspection.read_untrusted(f"{freight}/in/{wire.CONTENTS}")
    is_new = not tree.exists  # the operator has deleted it
    if is_new:
        tree.open()
    with packs.quarantine(f"{freight}/objects", objects):
        pack_file = f"{freight}/in/{wire.FILES}"
        _need_room(sum(map(os.path.getsize, filter(os.path.exists, [pack_file]))), freight, objects)
        changes = inspection.admit(space, parcel, before, pack_file)
        if is_new:
            changes = unpacking.differences(tree.path, "HEAD", parcel.files)
        unstaged, seen = unpacking.unstaged(tree.path, parcel), {one.path for one in changes}
        fresh = (one for one in unstaged if one.path not in seen)
        changes += unpacking.only_staged(tree.path, fresh)
        _need_room(inspection.size_of(tree.path, changes), tree.path)
        packs.copy(tree.path, objects, parcel.history, packs.among(tree.path, before.commits))
        _note_setup_there(tree, parcel, has_work=bool(changes))
        if theirs := unpacking.change_files(tree, changes):
            print(f"home had its own {some_paths(theirs)}, which is now in {tree.kept}")
        if (head := resolve(tree.path, "HEAD")) not in (None, before.head, parcel.head):
            print(
                f"commit {head:.10}, made at home meanwhile, is undone; its edits stay in the work"
            )
    pointers = unpacking.moved_submodules(unstaged)
    _patiently(tree, lambda: unpacking.move_to(tree, parcel, pointers))
    parcel.save(f"{freight}/{_CARRIED}")


def _note_setup_there(tree: Worktree, parcel: Parcel, *, has_work: bool) -> None:
    notes, outputs = tree.notes, parcel.outputs or []
    set_up = notes.set_up and not has_work  # the agent may have installed more, but only there
    if (set_up, outputs) != (notes.set_up, notes.outputs_on_node):
        notes.set_up, notes.outputs_on_node = set_up, outputs
        tree.save()


def _need_room(size: int, *folders: str) -> None:
    for folder in folders:
        if shutil.disk_usage(folder).free < size + _SPARE_ROOM:
            print(f"{file_size(size + _SPARE_ROOM)} must be free for {shown_path(folder)}")
            sys.exit(layout.NO_ROOM)


def _patiently(tree: Worktree, step: Callable[[], None]) -> None:
    """The operator's git may hold the worktree's index, and a killed one may have left its lock."""
    for _ in range(10):
        with suppress(MusterError):
            return step()
        time.sleep(0.3)
    tree.open()  # which removes such a lock
    return step()


if __name__ == "__main__":
    commands.patience = None
    try:
        if (given := load_json(os.path.join(sys.argv[1], _ORDER), Order)) is None:
            sys.exit("the run's folder is gone")
        {"pack": pack, "unpack": unpack}[sys.argv[2]](sys.argv[1], given)
    except (OSError, MusterError) as error:
        sys.exit(describe(error))
