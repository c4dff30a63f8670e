"""Seeing a run to its end from a command, which works whether or not a worker is running."""

import os
import threading
import time

from muster.delivery import results
from muster.model.board import Board
from muster.model.record import Run
from muster.model.settings import WORKER
from muster.operations import budget
from muster.operations.perform import VerbResult, perform
from muster.runs.supervision import Supervisor
from muster.store import run_layout as layout
from muster.store.runs import Facts, Result, read_facts, run_path
from muster.store.store import Store
from muster.store.transaction import Transaction


def await_end(store: Store, task_id: str) -> None:
    """Of a run that has been called off."""
    board = store.load()
    run = board.record(board.get(task_id)).run
    if run is None:
        return
    ended = threading.Event()
    supervisor = Supervisor(store, ended.set)
    while board.worker and _is_open(board, task_id, run) and not _has_runner(store, run):
        time.sleep(0.05)  # it is claimed, and about to be launched
        board = store.load()
    supervisor.watch(run)
    while not ended.is_set():
        supervisor.stop(run)
        ended.wait(0.2)
    close(store, task_id, run, supervisor.ended[run.id], read_facts(store, run.id))


def _has_runner(store: Store, run: Run) -> bool:
    return os.path.exists(run_path(store, run.id, layout.RUNNER))


def _is_open(board: Board, task_id: str, run: Run) -> bool:
    now = board.record(board.get(task_id)).run
    return bool(now and now.id == run.id)


def close(store: Store, task_id: str, run: Run, result: Result | None, facts: Facts) -> None:
    def settle(tx: Transaction) -> VerbResult:
        if _is_open(tx.board, task_id, run):  # or the worker has come first
            results.close_run(tx, tx.board.get(task_id), result, facts)
            budget.publish(tx)
        return VerbResult(None, "")

    perform(store, WORKER, settle)
