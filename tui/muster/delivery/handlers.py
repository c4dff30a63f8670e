"""Each kind of run has a module here of its own name, which says what to do and what came of it."""

from importlib import import_module
from typing import NamedTuple, Protocol

from muster.delivery.plan import Plan
from muster.model.record import Record, Run, RunKind
from muster.model.settings import Agent
from muster.model.task import Task
from muster.runs.spec import Step
from muster.store.runs import Facts, Result
from muster.store.transaction import Transaction


class Ended(NamedTuple):
    task: Task
    record: Record  # with the run already among the finished ones
    run: Run
    result: Result
    facts: Facts


class Handler(Protocol):
    def steps(self, plan: Plan, agent: Agent | None) -> list[Step]: ...

    def wind_up(self, tx: Transaction, ended: Ended) -> Record:
        """Take note of what the run did to git, which stands whether or not it was still wanted."""

    def settle(self, tx: Transaction, ended: Ended) -> None: ...


def handler_of(kind: RunKind) -> Handler:
    return import_module(f"muster.delivery.{kind}")
