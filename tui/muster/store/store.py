"""One board's files, read into a `Board`."""

import os
from _thread import RLock
from collections.abc import Collection
from contextlib import suppress

from muster.model.board import Board, Control, WorkerState
from muster.model.errors import MusterError
from muster.model.index import PartialIndex, TaskIndex
from muster.model.live import NOTHING_YET, Live
from muster.model.record import Record
from muster.model.settings import Settings, scopes_of
from muster.model.task import Task, id_key
from muster.store import additions, disk_cache, one_task, presence, state_dir
from muster.store.backup import backup_of
from muster.store.cache import UNREADABLE, StatCache, list_files
from muster.store.dialects.base import Dialect
from muster.store.dialects.registry import dialect_at
from muster.store.discovery import git_folder, git_root
from muster.store.files import is_locked, read_bytes, read_if_there, staged, stamp_at, write_atomic
from muster.store.generated import Generated
from muster.store.records import (
    CONTROL_FILE,
    as_json,
    decode_json,
    load_json,
    load_record,
    record_key,
    record_name,
)
from muster.store.run_layout import LIVE
from muster.store.task_files import FILE_LIMIT, list_task_files, load_task, may_be_task


class Store:
    """Safe to share between threads. Reading takes no lock and never writes a task file."""

    dialect: Dialect
    generated: Generated

    def __init__(self, root: str) -> None:
        self.root = root
        self.backup = backup_of(root)
        self.mutex = RLock()
        self.pinned: bytes | None = None  # the worker's own store runs on what was accepted
        self.folders: list[str] = []
        self._tasks = StatCache(lambda path, stamp: load_task(self.dialect, path, stamp))
        self._records = StatCache(lambda name, _: load_record(self.read_private, name))
        self._source, self._settings, self._reading = b"", Settings(), ""
        self._index: TaskIndex | None = None
        self._records_by_key: dict[str, Record] = {}
        self._project_folders: dict[str, str] = {}
        self._restored = self._loaded = False
        self._only: tuple[str, one_task.SavedIds] | None = None

    def path(self, *parts: str) -> str:
        return os.path.normpath(os.path.join(self.root, *parts))

    def private(self, *parts: str) -> str:
        return self.path(".muster", *parts)

    def make_private_folder(self) -> None:
        if not os.path.exists(self.private(".gitignore")):
            with suppress(FileExistsError):
                os.mkdir(self.private())  # never the board itself, if that has been removed
            write_atomic(self.private(".gitignore"), b"*\n", durable=False)

    def narrow_to(self, task_id: str) -> None:
        """Until `widen`, a load may hold just this task. No use once all have been read."""
        path = self.private(one_task.FILE)
        if not self._restored and (saved := disk_cache.restore(path, one_task.SavedIds)):
            self._only, self._restored = (id_key(task_id), saved), True
            self._tasks.entries, self._reading = saved.claimed.copy(), saved.reading

    def widen(self) -> None:
        if self._only:
            self._only = self._index = None
            self._restored = self._loaded = False

    def load(
        self,
        changed: Collection[str] | None = None,
        *,
        to_write: bool = False,
        half_added: bool = False,
    ) -> Board:
        """Read whatever differs from last time, or look only at the `changed` absolute paths."""
        with self.mutex:
            self.restore_cache()
            hidden = additions.unfinished(self)
            worker = self.worker_state()
            anew = self._load_settings(worker is not None)
            if changed is None or anew or not self._index:
                self.folders = self.dialect.folders()
                if not self._only:
                    self._tasks.refresh(list_task_files(self.dialect, self.folders))
                    self._refresh_records()
                elif not self._refresh_only(*self._only):
                    self.widen()
                    return self.load(to_write=to_write, half_added=half_added)
                self._project_folders = self._find_project_folders()
            else:
                for path in changed:
                    self._refresh_path(path)
            control = self._control()
            if not self._loaded:
                self._loaded = True
                # A writer is about to outdate it again, and has the parser loaded anyway.
                if not to_write or self._tasks.unsaved + self._records.unsaved > self.size // 500:
                    self.save_cache()
            traits, name = self.dialect.traits, os.path.basename(self.root)
            if name == "board":
                name = os.path.basename(self.dialect.project())
            index, records = self._contents()
            if not half_added and (hidden := hidden | additions.unfinished(self)):
                index = index.after([(t, None) for t in map(index.by_path.get, hidden) if t])
            runs = [record.run.id for record in records.values() if record.run]
            live = {one: news for one in runs if (news := self.live(one)) != NOTHING_YET}
            return Board(
                index,
                records,
                self._settings,
                traits,
                control,
                worker,
                name,
                in_git=self.backup is not None,
                live=live,
                folders=self._project_folders,
                seen=presence.read(self.private(presence.FILE)),
            )

    def _find_project_folders(self) -> dict[str, str]:
        scopes = scopes_of(self._settings) if self._settings.projects else {}
        distinct = {scope.workdir: scope for scope in scopes.values()}
        found = {
            workdir: self.repository(scope) or os.path.realpath(self.workdir(scope))
            for workdir, scope in distinct.items()
        }
        return {key: found[scope.workdir] for key, scope in scopes.items()}

    def live(self, run_id: str) -> Live:
        """It is only ever replaced whole, but a power loss may leave it empty."""
        try:
            return load_json(self.private(LIVE, f"{run_id}.json"), Live) or NOTHING_YET
        except (MusterError, OSError):
            return NOTHING_YET

    def _control(self) -> Control:
        data = self.read_private(CONTROL_FILE)
        return decode_json(self.private(CONTROL_FILE), data, Control) or Control()

    def _refresh_only(self, key: str, saved: one_task.SavedIds) -> bool:
        """False if it is not found that way, or was edited by hand, which the pages must show."""
        files = one_task.files_of(key, saved, self.root, self.folders)
        if not files or saved.reading != self._reading:
            return False
        self._tasks.refresh(files)
        name = record_name(key)
        self._records.refresh_one(name, stamp_at(self.private("tasks", name)) or UNREADABLE)
        known = [one.identity.checksum for one in self._records.values() if one.identity]
        return any(task.key == key and task.checksum in known for task in self._tasks.values())

    def _refresh_records(self) -> None:
        if self.backup is None and (backup := backup_of(self.root)):  # after a `git init`
            self.backup, self.generated = backup, Generated(self.root, self.dialect, backup)
        listed = dict(list_files(self.private("tasks"), (".json",)))
        missing = self.backup.restore(listed) if self.backup else []
        if missing:
            with suppress(OSError):
                self.make_private_folder()
        self._records.refresh([*listed.items(), *((name, UNREADABLE) for name in missing)])

    def read_private(self, name: str) -> bytes | None:
        """A `git clean` may still be at work, so what was just restored can be gone again."""
        data = read_if_there(self.private(name))
        return self.backup.read(name) if data is None and self.backup else data

    def save_private(self, name: str, value: object) -> None:
        """A file of `.muster/` that must outlive `git clean -x`."""
        data = as_json(value)
        with staged(self.private(name), data) as temporary:
            if self.backup:
                self.backup.keep(name, data)
            os.replace(temporary, self.private(name))

    def prepare_to_write(self) -> None:
        self.generated.arrange()
        if self.backup and not self._only:
            self.backup.keep_records(self._records.entries)

    def _contents(self) -> tuple[TaskIndex, dict[str, Record]]:
        if self._records.take_swaps() or not self._index:
            entries = self._records.entries.items()
            self._records_by_key = {record_key(name): one for name, (_, one) in entries if one}
        swaps = self._tasks.take_swaps()
        kind = PartialIndex if self._only else TaskIndex
        self._index = self._index.after(swaps) if self._index else kind(self._tasks.values())
        return self._index, self._records_by_key.copy()

    def _refresh_path(self, path: str) -> None:
        folder, name = os.path.split(os.path.relpath(path, self.root))
        if folder == ".muster/tasks" and name.endswith(".json"):
            if stamp := stamp_at(path):
                self._records.refresh_one(name, stamp)
            else:
                self._refresh_records()
        elif folder in self.folders and may_be_task(name):
            self._tasks.refresh_one(f"{folder}/{name}", stamp_at(path))

    # Settings

    def settings_source(self) -> bytes | None:
        return read_if_there(self.path("muster.yml"))

    @property
    def settings(self) -> Settings:
        """Those that the last load went by."""
        return self._settings

    def uses_accepted_settings(self) -> bool:
        """Whether the last load went by them, as it does under a worker whatever the file says."""
        return state_dir.accepted_settings(self.root) == self._source

    def settings_accepted(self) -> bool:
        """Whether muster.yml is accepted as it stands."""
        return state_dir.accepted_settings(self.root) == (self.settings_source() or b"")

    def _load_settings(self, worker_runs: bool) -> bool:
        """While a worker runs, everyone goes by its settings. True if tasks must be read anew."""
        source = self.pinned
        if source is None and worker_runs:
            source = state_dir.accepted_settings(self.root)
        if source is None:
            source = self.settings_source() or b""
        if source != self._source:
            self._settings, self._source = disk_cache.settings_from(self.root, source), source
            self._project_folders = self._find_project_folders()
        if hasattr(self, "dialect") and self._reading == self._describe_reading():
            return False
        self.dialect = dialect_at(self.root, self._settings.statuses)
        self.generated = Generated(self.root, self.dialect, self.backup)
        if self._reading != (reading := self._describe_reading()):
            self._tasks.entries, self._index, self._reading = {}, None, reading
        return True

    def _describe_reading(self) -> str:
        configs = [self.dialect.fingerprint(), self._settings.statuses]
        return repr(
            [type(self.dialect).__name__, configs, stamp_at("/etc/localtime"), os.getenv("TZ")]
        )

    def workdir(self, settings: Settings) -> str:
        if settings.workdir:
            return self.path(os.path.expanduser(settings.workdir))
        return git_root(self.root) or dialect_at(self.root, {}).project()

    def repository(self, settings: Settings) -> str | None:
        """The checkout that holds the workdir. A home folder is one only if `workdir` names it."""
        workdir = os.path.realpath(self.workdir(settings))
        return workdir if settings.workdir and git_folder(workdir) else git_root(workdir)

    def paths_in(self, repository: str) -> list[str]:
        """The board's paths relative to the repository; none if the board lies outside it."""
        own = [*self.dialect.own_paths(), ".muster"]
        paths = [os.path.relpath(self.path(name), os.path.realpath(repository)) for name in own]
        return [path for path in paths if path != "." and path.split("/")[0] != ".."]

    # The rest of the board

    def worker_state(self) -> WorkerState | None:
        if not is_locked(self.private("worker.lock")):
            return None
        return load_json(self.private("worker.json"), WorkerState) or WorkerState()

    @property
    def size(self) -> int:
        """How many files a full load looks at."""
        return len(self._tasks.entries) + len(self._records.entries)

    @property
    def log_path(self) -> str:
        return self.generated.log_path

    def text(self, task: Task) -> str:
        """The whole file, for showing."""
        try:
            return read_bytes(self.path(task.path), FILE_LIMIT).decode("utf-8-sig", "replace")
        except OSError as error:
            if task.broken:
                return ""
            # Reading takes no lock, so the task may have been finished and filed meanwhile.
            if (moved := self.load().by_key.get(task.key)) and moved.path != task.path:
                return self.text(moved)
            raise MusterError("io_error", f"{task.path}: {error.strerror}; try again") from None

    def body(self, task: Task) -> str:
        """The markdown after the frontmatter; all of the file if that cannot be told."""
        from muster.store.frontmatter import parse

        text = self.text(task)
        body = None if task.broken or task.odd_header else parse.body_of(text)
        if body is None:
            from muster.store.frontmatter import other_headers

            with suppress(parse.Unreadable):
                body = other_headers.read(text)[1].body
        return (text if body is None else body).replace("\r\n", "\n")

    # The cache

    def restore_cache(self) -> None:
        tried, self._restored = self._restored, True
        if not tried and (
            board := disk_cache.restore(self.private("cache"), disk_cache.SavedBoard)
        ):
            self._tasks.entries, self._records.entries = board.tasks, board.records
            self._reading = board.reading

    def save_cache(self) -> None:
        with self.mutex, suppress(OSError, UnicodeEncodeError):
            reading, tasks = self._reading, self._tasks.entries
            if not self._only and (self._tasks.unsaved or self._records.unsaved):
                self._save("cache", disk_cache.SavedBoard(reading, tasks, self._records.entries))
            earlier = self._only[1] if self._only else None
            if self._tasks.unsaved and (ids := one_task.to_save(reading, tasks, earlier)):
                self._save(one_task.FILE, ids)
            self._tasks.unsaved = self._records.unsaved = 0

    def _save(self, name: str, cache: object) -> None:
        self.make_private_folder()
        disk_cache.save(self.private(name), cache)
