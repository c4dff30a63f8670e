"""Sealing a branch's hand-in, and running the gate on what is sealed."""

from msgspec.structs import replace

from muster.delivery.handlers import Ended
from muster.delivery.plan import Plan
from muster.delivery.worktrees import tidy_up
from muster.model.record import GateResult, Record, RunKind
from muster.model.settings import Agent
from muster.model.text import printable, some_paths
from muster.operations import lifecycle, seals
from muster.rules import gate_output, review, stages
from muster.runs.spec import Step
from muster.store.runs import Result
from muster.store.transaction import Transaction

_CONFLICT = (
    "This work conflicts with the target branch in: {}.\n\nThe target branch is merged into "
    "your worktree. Resolve the conflict markers in those files, keeping both sides' intent. Where "
    "git could write none, as in a binary file, write or `touch` the version to keep. Where one "
    "side deleted the file, `git add` keeps it and `git rm` deletes it."
)


def steps(plan: Plan, agent: Agent | None) -> list[Step]:
    sealing = [*plan.opening("open"), plan.git("seal")] if plan.space else []
    return [*sealing, *plan.command(RunKind.GATE, plan.settings.gate, plan.workdir)]


def wind_up(tx: Transaction, ended: Ended) -> Record:
    record, facts = ended.record, ended.facts
    if facts.commit and record.hand_in and not record.hand_in.commit and _is_current(ended):
        handed = replace(record.hand_in, commit=facts.commit, base=facts.base, seal=facts.seal)
        record = replace(record, hand_in=handed)
    return tidy_up(tx, ended._replace(record=record))


def _is_current(ended: Ended) -> bool:
    """The operator may have rejected it, and handed in another, while this run was stopping."""
    seal, handed = ended.facts.seal, ended.record.hand_in
    return seal is None or bool(handed and seal.name.endswith(f"/{handed.revision}"))


def settle(tx: Transaction, ended: Ended) -> None:
    task, record, _, result, _ = ended
    if not result.ok:
        fail(tx, ended)
        return
    handed = review.hand_in_of(task, record)
    if result.step == RunKind.GATE:
        handed = replace(handed, gate=GateResult(True, printable(result.tail)))
    record = replace(record, hand_in=handed)
    if not record.branch and seals.mismatch(tx.store, tx.board, task, record):
        # A gate that formats has changed the folder. Nobody has judged it yet, so that is sealed.
        there = seals.present(tx.store.workdir(tx.board.scope(task)), handed.artifacts)
        record = seals.of_folder(tx, task, record, replace(handed, artifacts=there))
    lifecycle.advance(tx, task, record, "gate" if handed.gate else "", "passed")


def fail(tx: Transaction, ended: Ended, where: str = "") -> None:
    """Back to the author if the work is at fault; otherwise the same step is tried again."""
    task, record, run, result, facts = ended
    if _is_red(result):
        output = printable(result.tail)
        handed = replace(review.hand_in_of(task, record), gate=GateResult(False, output))
        tests = gate_output.failing_tests(output)
        what = _some_tests(tests) if tests else result.cause
        feedback = f"The gate failed{where}. Its output ended:\n\n{output}"
        briefly = what if tests else gate_output.summary(output, failed=True) or what
        returned = "\n".join([f"The gate failed{where}: {briefly}", *tests[1:]])
        record, cause = replace(record, hand_in=handed), f"the gate failed{where}: {what}"
        lifecycle.rework(tx, task, record, "gate", cause, feedback=feedback, returned=returned)
    elif facts.conflicts:
        feedback = _CONFLICT.format(some_paths(facts.conflicts, 50))
        returned = f"It conflicted with the target in {some_paths(facts.conflicts, 3)}"
        lifecycle.rework(
            tx, task, record, "conflict", result.cause, feedback=feedback, returned=returned
        )
    elif facts.unfit:
        returned = f"It could not be handed in: {result.cause}"
        feedback = f"{returned}.\n\n{facts.unfit}"
        lifecycle.rework(
            tx, task, record, "fail", result.cause, feedback=feedback, returned=returned
        )
    else:
        cause = f"{stages.label(run.kind, tx.board.scope(task))} could not run: {result.cause}"
        lifecycle.spend_attempt(tx, task, record, "fail", cause, fields={})


def _some_tests(tests: list[str]) -> str:
    return tests[0] + (f" and {len(tests) - 1} more" if tests[1:] else "")


def _is_red(result: Result) -> bool:
    return result.step == RunKind.GATE and result.exit_code is not None and not result.stopped
