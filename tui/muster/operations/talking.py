"""Speaking to an agent that is at work: tell, allow, deny, answer. None of it needs a worker."""

from msgspec.structs import replace

from muster.model.errors import MusterError
from muster.model.live import Request
from muster.model.record import Run, RunKind
from muster.model.secrets import redact
from muster.model.task import Task
from muster.model.text import one_line
from muster.operations import arguments, holds
from muster.operations.perform import VerbResult, require_current_worker
from muster.rules import asking, permissions
from muster.rules.explain import explain
from muster.store import body, inbox, requests_seen, state_dir
from muster.store.runs import is_alive, run_path
from muster.store.transaction import Transaction

# A run's id and the number of its request, from a caller who has shown that one to the operator.
# Without the id, it is the open run's.
Seen = tuple[str | None, int]
_RESTARTED = "once its program has been started again, which costs no attempt"


def tell(tx: Transaction, task_id: str, message: str) -> VerbResult:
    """The note comes first: whatever becomes of this run, the next prompt carries it."""
    permissions.require(tx.board, tx.actor, "tell")
    task, text = tx.board.get(task_id), arguments.text(message, "the message", required=True)
    record = tx.board.record(task)
    if record.lease:
        name = record.lease.agent
        task = tx.update(task, "tell", text, note=f"Told {name}: {text}")
        return VerbResult(task, f"{name} pulls its work, so it is a note that `muster show` gives")
    run = record.run
    if not (run and run.agent and run.stop_at is None):
        note = f"`muster note {task.id} TEXT` leaves word for its next run"
        why = explain(tx.state, task).text
        raise MusterError("not_running", f"no agent is at work on {task.id} ({why}); {note}")
    require_current_worker(tx, "tell")
    intent = run.intent if run.kind == RunKind.WORK else None  # a reviewer judges afresh
    record = replace(record, run=replace(run, told=True, intent=intent))
    task = tx.update(task, "tell", text, record=record, note=f"Told {run.agent}: {text}")
    inbox.tell(run_path(tx.store, run.id), text)
    if asked := waiting(tx, run):
        how = f"once its request is settled: {asking.advice(task, asked[0])}"
    else:
        how = "at its next step" if tx.board.live(run).listens else _RESTARTED
    return VerbResult(task, f"{run.agent} gets it {how}")


def allow(
    tx: Transaction, task_id: str, *, always: bool = False, seen: Seen | None = None
) -> VerbResult:
    task, run, request = _asked(tx, task_id, "allow", seen, question=False)
    if not seen and requests_seen.is_newer_than_seen(tx.store, tx.now, task.key, request.number):
        now = one_line(asking.wording(run, request), 400)
        advice = f"`muster allow {task.id} --request {request.number}` allows that"
        raise MusterError(
            "changed", f"the request that you saw is settled, and now {now}; {advice}"
        )
    path = state_dir.always_allowed_path(tx.store.root)
    allowed = state_dir.always_allowed(tx.store.root) if always else []
    # The rule is kept only if the answer stands, and the runner is woken to find both.
    _reply(tx, task, run, request, True, "", wake=not always)
    if always:
        state_dir.make_board_home(tx.store.root)
        inbox.put(path, list(dict.fromkeys([*allowed, request.rule or request.text])))
        inbox.ring(run_path(tx.store, run.id))
    tx.log("allow", task, ("always: " if always else "") + redact(request.text[:2000]))
    kept = f" (from now on, until you take it out of {path})" if always else ""
    return VerbResult(task, f"Allowed: {one_line(request.text, 400)}{kept}")


def deny(
    tx: Transaction, task_id: str, reason: str = "", *, seen: Seen | None = None
) -> VerbResult:
    task, run, request = _asked(tx, task_id, "deny", seen, question=None)
    text = arguments.text(reason, "the reason")
    _reply(tx, task, run, request, False, text and f"The operator has denied this: {text}")
    tx.log("deny", task, redact(request.text[:2000]))
    return VerbResult(task, f"Denied: {one_line(request.text, 400)}")


def answer(tx: Transaction, task_id: str, message: str, *, seen: Seen | None = None) -> VerbResult:
    """The question of a run that is waiting, or else the one that holds the task."""
    permissions.require(tx.board, tx.actor, "answer")
    task, text = tx.board.get(task_id), arguments.text(message, "the answer", required=True)
    if seen is None and not waiting(tx, tx.board.record(task).run):
        if task.urgent and not asking.held_question(task, tx.board.record(task)):
            return _answer_urgent(tx, task, text)
        return holds.answer(tx, task, text)
    task, run, request = _asked(tx, task_id, "answer", seen, question=True)
    note = f"{run.agent} asked: {request.text[: arguments.TEXT_LIMIT]}\n\nAnswer: {text}"
    task = tx.update(task, "answer", text, note=note)
    _reply(tx, task, run, request, True, text)
    return VerbResult(task, f"{run.agent} has your answer")


def _answer_urgent(tx: Transaction, task: Task, text: str) -> VerbResult:
    """It goes to whoever is at work there, or else to the note's author."""
    record = tx.board.record(task)
    if record.run and record.run.agent and record.run.stop_at is None:
        return tell(tx, task.id, text)
    author = body.author_of(task.urgent[-1])
    to = f"@{author} " if author and permissions.is_agent(author) else ""
    task = tx.update(task, "answer", text, note=f"{to}Answer: {text}")
    return VerbResult(task, f"Answered on {task.id}")


def waiting(tx: Transaction, run: Run | None) -> list[Request]:
    if not (run and (asked := asking.requests(tx.board, run)) and is_alive(tx.store, run.id)):
        return []
    return [one for one in asked if not inbox.answer_to(run_path(tx.store, run.id), one.number)]


def _asked(
    tx: Transaction, task_id: str, verb: str, seen: Seen | None, *, question: bool | None
) -> tuple[Task, Run, Request]:
    """With `question` None, a request of either kind will do."""
    permissions.require(tx.board, tx.actor, verb)
    task = tx.board.get(task_id)
    run = tx.board.record(task).run
    asked = waiting(tx, run)
    if seen:
        asked = [one for one in asked if run and seen in ((run.id, one.number), (None, one.number))]
        if not asked:
            raise _too_late(task)
    if not (run and asked):
        raise MusterError("not_asked", f"{task.id} asks for nothing: {explain(tx.state, task)}")
    request = next((one for one in asked if question in (None, one.is_question)), None)
    if request is None:
        what = one_line(asking.wording(run, asked[0]), 400)
        raise MusterError("wrong_step", f"{what}; use {asking.advice(task, asked[0])}")
    return task, run, request


def _reply(
    tx: Transaction,
    task: Task,
    run: Run,
    request: Request,
    allowed: bool,
    text: str,
    *,
    wake: bool = True,
) -> None:
    if not inbox.answer(run_path(tx.store, run.id), request.number, allowed, text, wake=wake):
        raise _too_late(task)


def _too_late(task: Task) -> MusterError:
    return MusterError("not_asked", f"that request of {task.id} is no longer waiting")
