"""Telling whether the work that a verdict is given on is still the work that was shown."""

import os
from zlib import crc32

from muster.model.board import Board
from muster.model.errors import MusterError
from muster.model.task import Task
from muster.operations import seals
from muster.rules.review import hand_in_of
from muster.store.body import done_when
from muster.store.files import stamp_at
from muster.store.store import Store


def fingerprint(store: Store, board: Board, task: Task) -> str:
    record = board.record(task)
    handed, workdir = hand_in_of(task, record), store.workdir(board.scope(task))
    work: object = handed.content or (handed.seal and handed.seal.name)
    if not (work or record.branch):  # a verdict will seal it as it then stands
        stamps = [stamp_at(os.path.join(workdir, path)) for path in handed.artifacts]
        try:
            now = seals.folder_now(store, board, task, record)
            work = [stamps, now and (now.base, now.content)]
        except MusterError:
            work = stamps
    seen = repr([task.created, work, done_when(store.body(task))])
    return f"{handed.revision}-{crc32(seen.encode(errors='replace')):08x}"
