"""What follows from a failed gate: a doubt, then the blame or a wait for a green target."""

from msgspec.structs import replace

from muster.git.workspace import workspace_for
from muster.model.gates import Doubt, GateNotes, Trial
from muster.model.record import GateResult, Record
from muster.model.task import Task
from muster.operations import lifecycle
from muster.rules import gate_output, gates, machines, review
from muster.store.transaction import Transaction

_TRIALS_KEPT = 30


def save_notes(tx: Transaction, key: str, notes: GateNotes) -> None:
    control = tx.board.control
    tx.set_control(replace(control, gates=control.gates | {key: notes}))


def note_pass(tx: Transaction, task: Task) -> None:
    save_notes(tx, gates.key_of(tx.board, task), gates.notes_of(tx.board, task))


def note_trial(tx: Transaction, key: str, trial: Trial) -> None:
    notes = tx.board.control.gates.get(key) or GateNotes()
    earlier = notes.trial_of(trial.commit, trial.node)
    others = [one for one in notes.trials if one != earlier]
    save_notes(tx, key, replace(notes, trials=(*others, trial)[-_TRIALS_KEPT:]))


def failed(tx: Transaction, task: Task, record: Record, doubt: Doubt) -> None:
    """A shared folder has no target that could be tried alone."""
    if not (record.branch and doubt.commit and gates.has_passed(tx.board, task)):
        _blame(tx, task, record, doubt)
        return
    handed = replace(review.hand_in_of(task, record), doubt=doubt)
    if not (doubt.merged or doubt.in_setup):
        handed = replace(handed, gate=GateResult(False, doubt.output))
    settle_doubt(tx, tx.update(task, "", record=replace(record, hand_in=handed)))


def settle_doubt(tx: Transaction, task: Task) -> None:
    """As far as the trials so far allow. While it stays, a run is due that tries its commit."""
    board, record = tx.board, tx.board.record(task)
    handed, notes = review.hand_in_of(task, record), gates.notes_of(board, task)
    doubt, key = handed.doubt, gates.key_of(board, task)
    if doubt is None or record.run or record.obstacle or task.held:
        return
    trial = notes.trial_of(doubt.commit, doubt.node)
    if doubt.gate != key or (doubt.excused and trial and not trial.failure):
        if notes.red and doubt.gate == key:
            target = gates.target_name(board.scope(task), record)
            tx.log("green", task, f"{target} is green again at {doubt.commit:.10}")
            save_notes(tx, key, replace(notes, red=None))
        handed = replace(handed, doubt=None, gate_on_target=True)
        tx.update(task, "", record=replace(record, hand_in=handed))
    elif trial and not trial.failure:
        _blame(tx, task, record, doubt)
    elif trial:
        _excuse(tx, task, record, doubt, trial)


def _excuse(tx: Transaction, task: Task, record: Record, doubt: Doubt, trial: Trial) -> None:
    board, notes = tx.board, gates.notes_of(tx.board, task)
    tip = workspace_for(tx.store, board.scope(task), task, record).tip() or doubt.commit
    if notes.red and not gates.is_awaited(board, doubt.gate):
        notes = replace(notes, red=None)  # it may have been green since
        save_notes(tx, doubt.gate, notes)
    handed = replace(
        review.hand_in_of(task, record), doubt=replace(doubt, excused=True, commit=tip)
    )
    record = replace(record, hand_in=handed)
    if tip != doubt.commit:  # what it built on was red, but the target has moved on
        settle_doubt(tx, tx.update(task, "", record=record))
        return
    since = notes.red_since if notes.red else tx.now
    save_notes(tx, doubt.gate, replace(notes, red=trial, red_since=since))
    if not notes.red:
        tx.log("red", task, gates.red_text(gates.target_name(board.scope(task), record), trial))
    tx.update(task, "", record=replace(record, obstacle=gates.red_obstacle(board, task, trial)))


def what_failed(output: str, cause: str) -> str:
    tests = gate_output.failing_tests(output)
    return tests[0] + (f" and {len(tests) - 1} more" if tests[1:] else "") if tests else cause


def _blame(tx: Transaction, task: Task, record: Record, doubt: Doubt) -> None:
    handed = replace(review.hand_in_of(task, record), doubt=None)
    if doubt.in_setup and not handed.setup_failed:  # once may well be the network's fault
        cause = f"{'merge' if doubt.merged else 'gate'} could not run: {doubt.cause}"
        # Only with a new clone for each run does its author meet that failure, and can mend it.
        handed = replace(handed, setup_failed=machines.has_run_elsewhere(record))
        lifecycle.spend_attempt(tx, task, replace(record, hand_in=handed), "fail", cause, fields={})
        return
    record = replace(record, hand_in=replace(handed, gate=GateResult(False, doubt.output)))
    cause = f"the {_how_it_failed(doubt)}: {what_failed(doubt.output, doubt.cause)}"
    feedback, returned = _words(doubt)
    lifecycle.rework(tx, task, record, "gate", cause, feedback=feedback, returned=returned)


def sent_back_all_the_same(tx: Transaction, task: Task, record: Record) -> Record:
    """For the operator's `retry` of a task that waits for the target."""
    handed = review.hand_in_of(task, record)
    assert handed.doubt
    feedback, returned = _words(handed.doubt)
    feedback += (
        f"\n\nIt also fails on {gates.target_name(tx.board.scope(task), record)} without your "
        "work. The operator asks you to make it pass all the same."
    )
    handed = replace(handed, doubt=None, gate=GateResult(False, handed.doubt.output))
    return lifecycle.send_back(tx, task, replace(record, hand_in=handed), feedback, returned)


def _how_it_failed(doubt: Doubt) -> str:
    what = "gate's setup" if doubt.in_setup else "gate"
    return f"{what} failed on the merged result" if doubt.merged else f"{what} failed"


def _words(doubt: Doubt) -> tuple[str, str]:
    """For the author, and for whoever judges the next revision."""
    output, tests = doubt.output, gate_output.failing_tests(doubt.output)
    briefly = what_failed(output, gate_output.summary(output, failed=True) or doubt.cause)
    return (
        f"The {_how_it_failed(doubt)}. Its output ended:\n\n{output}",
        "\n".join([f"The {_how_it_failed(doubt)}: {briefly}", *tests[1:]]),
    )
