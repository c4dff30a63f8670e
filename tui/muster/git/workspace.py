"""Where a task's branch is worked on. Worktrees live outside the repository."""

import os
from collections.abc import Iterator
from contextlib import suppress
from zlib import crc32

from msgspec import Struct

from muster.git.commands import answer, failure, run_git
from muster.git.repository import current_branch, real_branch, target_tip, tip_of
from muster.model.errors import MusterError
from muster.model.record import Record
from muster.model.settings import OPERATOR, Land, Scope, Settings, project_key
from muster.model.task import Task
from muster.model.text import one_line
from muster.rules.review import next_revision
from muster.store import state_dir
from muster.store.files import read_if_there, safe_name, write_atomic
from muster.store.store import Store
from muster.store.workdirs import first_release_place, subfolder_of


class Workspace(Struct, frozen=True):
    repository: str  # the operator's checkout
    branch: str
    target: str | None
    worktree: str
    scratch: str  # where it is merged and gated before the target moves
    subfolder: str  # the workdir within a checkout
    board_paths: tuple[str, ...]
    task_id: str
    title: str
    # A run of the first release has none of the rest.
    board: str = ""
    name: str = "upgraded"  # the place's
    size_limit: int | None = Settings().limits.file_size
    last_seal: str | None = None  # what to go on from if the branch has been deleted
    land: Land = "merge"
    remote: str | None = None
    agent: str | None = None  # whose work it is, and which revision that will be
    revision: int = 1
    bases: tuple[str, ...] = ()  # of its revisions so far

    def tip(self) -> str | None:
        return target_tip(self.repository, self.remote, self.target)

    @property
    def target_name(self) -> str:
        return f"{self.remote}/{self.target}" if self.remote else f"{self.target}"

    @property
    def workdir(self) -> str:
        return os.path.normpath(os.path.join(self.worktree, self.subfolder))

    @property
    def base_ref(self) -> str:
        return base_ref(self.name)

    @property
    def subject(self) -> str:
        return f"{self.task_id}: {one_line(self.title, 72)}"

    @property
    def message(self) -> str:
        """Of a commit that Muster makes on the task's branch."""
        who = f"{self.agent}, " if self.agent else ""
        return f"Task {self.subject} ({who}revision {self.revision})"

    @property
    def pull_branch(self) -> str:
        """On the remote, where another board or an earlier task may have had the same id."""
        return f"muster/{self.name}"

    @property
    def pull_ref(self) -> str:
        """That branch, as last fetched."""
        return f"refs/muster/{self.name}/pull"

    @property
    def had_ref(self) -> str:
        """The newest commit of that branch whose changes the work is known to include."""
        return f"refs/muster/{self.name}/had"

    @property
    def offered_ref(self) -> str:
        """What was merged into the worktree since. Its author may yet throw that away."""
        return f"refs/muster/{self.name}/offered"

    @property
    def pull_refs(self) -> dict[str, str]:
        """What to fetch beside the target."""
        wanted = self.land == "pull_request"
        return {f"refs/heads/{self.pull_branch}": self.pull_ref} if wanted else {}


def base_ref(place_name: str) -> str:
    """What the work started from. The target cannot say, as its history may be rewritten."""
    return f"refs/muster/{place_name}/base"


def workspace_for(store: Store, settings: Scope, task: Task, record: Record) -> Workspace:
    repository = store.repository(settings) or os.path.realpath(store.workdir(settings))
    place = record.place or first_release_place(store, task, record)
    handed = record.hand_in
    sealed = (*record.earlier, handed) if handed else record.earlier
    return Workspace(
        repository=repository,
        branch=place.branch or "",
        target=place.target or target_of(store, settings),
        worktree=place.worktree or "",
        scratch=os.path.join(state_dir.worktrees_folder(store.root), f"merge-{place.name}"),
        subfolder=subfolder_of(store, settings),
        board_paths=tuple(store.paths_in(repository)),
        task_id=task.id,
        title=task.title,
        board=store.root,
        name=place.name,
        size_limit=settings.limits.file_size,
        last_seal=handed.commit if handed and not handed.final else None,
        land="pull_request" if settings.remote and record.own_pull else settings.land,
        remote=settings.remote,
        bases=tuple(dict.fromkeys(one.base for one in sealed if one.base and not one.final)),
        agent=_author(record),
        revision=handed.revision if handed and record.in_review else next_revision(record),
    )


def _author(record: Record) -> str | None:
    if record.in_review and (handed := record.hand_in):
        return OPERATOR if handed.by_operator else handed.author
    return record.working or record.last_worker


def reserve_branch(repository: str, task: Task, start: str) -> str:
    """Make a branch that nothing else has. Git creates it only if it is new, so no race is lost."""
    said = ""
    for branch in _branch_names(repository, safe_name(task.key)):
        if not tip_of(repository, branch):
            made = run_git(repository, "update-ref", f"refs/heads/{branch}", start, "")
            if made.returncode == 0:
                return branch
            said = made.stderr
    raise failure(repository, f"no branch could be made: {said}")


def _branch_names(repository: str, key: str) -> Iterator[str]:
    first = f"muster-{key}" if tip_of(repository, "muster") else f"muster/{key}"
    yield first
    yield from (f"{first}-{number}" for number in (*range(2, 10), os.urandom(3).hex()))


def target_of(store: Store, settings: Scope) -> str | None:
    """For work that starts now."""
    pinned = read_if_there(_target_file(store, settings))
    repository = store.repository(settings)
    named = settings.target_branch or os.fsdecode(pinned or b"")
    if repository is None:
        return named or None
    return real_branch(repository, named) if named else current_branch(repository)


def _target_file(store: Store, settings: Scope) -> str:
    name = f"target-{crc32(project_key(settings.project).encode()):08x}"
    return os.path.join(state_dir.board_home(store.root), name if settings.project else "target")


def pin_target(store: Store, settings: Scope) -> None:
    """Remember the branch that is checked out, so that a later checkout redirects nothing."""
    if settings.workspace == "worktree" and (repository := store.repository(settings)):
        with suppress(MusterError):  # a task's first run says what is wrong
            if branch := current_branch(repository):
                write_atomic(_target_file(store, settings), os.fsencode(branch))


def first_release_target(repository: str, branch: str) -> str | None:
    ref = answer(repository, "symbolic-ref", "--quiet", _marker(branch))
    return ref and ref.removeprefix("refs/heads/")


def forget_first_release_target(space: Workspace) -> None:
    if first_release_target(space.repository, space.branch):
        run_git(space.repository, "symbolic-ref", "--delete", _marker(space.branch))


def _marker(branch: str) -> str:
    return f"refs/muster-target/{branch.removeprefix('muster/')}"
