"""Random commands and hand edits on real files, against a small model of the rules."""

import json
import os
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from muster.operations.reconcile import reconcile
from muster.store.files import read_if_there
from muster.store.transaction import transaction
from support import Project, save

OPERATOR, HUMAN = None, "human"
AGENTS = ["ann", "bob"]  # both work, and bob also reviews before the operator does
PRIORITIES = ["critical", "high", "medium", "low"]

picks = st.integers(0, 11)
agents = st.sampled_from(AGENTS)
anyone = st.sampled_from([OPERATOR, *AGENTS])
mostly_operator = st.sampled_from([OPERATOR] * 4 + AGENTS)
priorities = st.sampled_from(PRIORITIES)


@dataclass
class Task:
    id: str
    priority: str
    needs: set
    status: str = "todo"  # also while it waits; `blocked` is a hold with no reason
    hold: str | None = None
    assignee: str | None = None
    claimant: str | None = None
    author: str | None = None
    kept_for: str | None = None
    approvals_due: list = field(default_factory=list)
    archived_done: bool = False
    notes: list = field(default_factory=list)

    @property
    def done(self):
        return self.status == "done" or (self.status == "archived" and self.archived_done)

    @property
    def held(self):
        return self.hold or ("no reason given" if self.status == "blocked" else None)

    @property
    def rework_of(self):
        return self.kept_for if self.assignee in (None, self.kept_for) else None

    def put(self, status):
        self.archived_done, self.status, self.claimant = self.done, status, None

    def hand_in(self):
        self.author, self.kept_for = self.claimant, None
        self.approvals_due = [seat for seat in ("bob", HUMAN) if seat != self.author]
        self.put("review")

    def hold_for(self, reason):
        self.hold = reason
        if self.claimant:
            self.put("todo")


class Operations(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.project = Project(Path(self.folder.name))
        (self.project.board / "active").mkdir(parents=True)
        self.project.settings(
            agents={name: {} for name in AGENTS},
            review=["bob", HUMAN],
            limits={"review_rounds": 1000, "awaiting_review": 1000},
        )
        self.long_lived = self.project.store()  # as the worker's and the cockpit's are
        self.tasks = {}

    def teardown(self):
        self.folder.cleanup()

    # The model's answers

    def pick(self, number, *statuses):
        """Usually a task that the verb suits, so that runs get far; otherwise any."""
        suited = [task for task in self.tasks.values() if task.status in statuses]
        tasks = suited if suited and number < 9 else list(self.tasks.values())
        return tasks[number % len(tasks)]

    def unmet(self, task):
        return {one for one in task.needs if not self.tasks[one].done}

    def ready(self, task):
        return task.status in ("backlog", "todo") and not task.held and not self.unmet(task)

    def leads_to(self, task, goal):
        return task is goal or any(self.leads_to(self.tasks[one], goal) for one in task.needs)

    # The real thing

    def files(self):
        paths = (path for path in self.project.board.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in paths if not path.name.endswith("cache")}

    def command(self, allowed, actor, *arguments):
        """Its answer, if the model allows it. Otherwise it must be refused and change nothing."""
        if arguments == ("next",) and not allowed:  # which still takes note of hand edits
            self.workers_pass()
        before = self.files()
        ran = self.project.run("--json", *arguments, *(["--as", actor] if actor else []))
        if allowed:
            assert ran.status == 0, ran.err
            return json.loads(ran.out)
        assert ran.status in (1, 3), ran.out
        assert json.loads(ran.err)["code"]
        assert self.files() == before
        return None

    def listing(self):
        return {task["id"]: task for task in self.project.json("list", "--all")}

    def hand_edit(self, task, pattern, replacement):
        path = self.project.path(task.id)
        save(path, re.sub(pattern, replacement, path.read_text(), count=1, flags=re.MULTILINE))

    def workers_pass(self):
        """Even before it, nothing may be ready that should not be."""
        for task_id, shown in self.listing().items():
            assert self.ready(self.tasks[task_id]) or not shown["ready"], shown
        with transaction(self.long_lived, "worker") as tx:
            assert reconcile(tx) == []

    # Commands

    @initialize()
    def a_few_tasks(self):
        for needs in ([], [], [], [0]):
            self.add(OPERATOR, "medium", needs, "todo")
        for agent in AGENTS:
            self.next(agent)

    @rule(
        actor=anyone,
        priority=priorities,
        needs=st.lists(picks, max_size=2),
        status=st.sampled_from(["todo", "backlog"]),
    )
    def add(self, actor, priority, needs, status):
        ids = {self.pick(number).id for number in needs}
        options = [
            "--priority",
            priority,
            "--status",
            status,
            "--depends-on",
            ",".join(sorted(ids)),
        ]
        task_id = self.command(True, actor, "add", "A task", *options)["id"]
        assert task_id not in self.tasks
        self.tasks[task_id] = Task(task_id, priority, ids, status)

    @rule(actor=anyone, number=picks, priority=priorities)
    def prioritise(self, actor, number, priority):
        task = self.pick(number)
        if self.command(actor != "ann", actor, "edit", task.id, "--priority", priority):
            task.priority = priority

    @rule(actor=mostly_operator, number=picks, assignee=anyone)
    def assign(self, actor, number, assignee):
        task = self.pick(number)
        changed = self.command(actor != "ann", actor, "edit", task.id, "--assignee", assignee or "")
        if changed and assignee != task.assignee:
            task.assignee, task.kept_for = assignee, None

    @rule(actor=mostly_operator, number=picks, other=picks)
    def add_or_remove_dependency(self, actor, number, other):
        task, parent = self.pick(number), self.pick(other)
        removing = parent.id in task.needs
        allowed = actor is OPERATOR and (removing or not self.leads_to(parent, task))
        option = "--remove-dependency" if removing else "--add-dependency"
        if self.command(allowed, actor, "edit", task.id, option, parent.id):
            task.needs ^= {parent.id}

    @rule(actor=anyone, number=picks)
    def note(self, actor, number):
        task = self.pick(number)
        task.notes.append(f"remark {len(task.notes)}.")
        self.command(True, actor, "note", task.id, task.notes[-1])

    @rule(actor=mostly_operator, number=picks)
    def block(self, actor, number):
        task = self.pick(number)
        allowed = task.status not in ("done", "archived") and actor in (OPERATOR, task.claimant)
        if self.command(allowed, actor, "block", task.id, "not yet"):
            task.hold_for("not yet")

    @rule(actor=mostly_operator, number=picks)
    def unblock(self, actor, number):
        held = [task for task in self.tasks.values() if task.held]
        task = held[number] if number < len(held) else self.pick(number)
        if self.command(actor is OPERATOR and task.held, actor, "unblock", task.id):
            task.hold = None
            if task.status == "blocked":
                task.put("todo")

    @rule(actor=mostly_operator, number=picks, to=st.sampled_from(["backlog", "todo", "archived"]))
    def move_or_archive(self, actor, number, to):
        task = self.pick(number)
        arguments = ("archive", task.id) if to == "archived" else ("move", task.id, to)
        if self.command(actor is OPERATOR, actor, *arguments):
            task.put(to)
            self.workers_pass()

    @rule(actor=mostly_operator, number=picks, force=st.booleans())
    def move_to_done(self, actor, number, force):
        task = self.pick(number)
        if task.done:
            return
        options = ["--force"] if force else []
        if self.command(actor is OPERATOR and force, actor, "move", task.id, "done", *options):
            task.put("done")
            task.hold = task.kept_for = None

    @rule(actor=mostly_operator, number=picks)
    def move_to_review(self, actor, number):
        task = self.pick(number)
        if task.done or task.status == "review":
            return
        if self.command(actor is OPERATOR and not task.held, actor, "move", task.id, "review"):
            task.hand_in()

    @rule(agent=agents)
    def next(self, agent):
        def order(task):
            return PRIORITIES.index(task.priority), int(task.id)

        tasks = sorted(self.tasks.values(), key=order)
        to_judge = [
            t for t in tasks if t.status == "review" and not t.held and agent in t.approvals_due
        ]
        mine = [t for t in tasks if self.ready(t) and (t.rework_of or t.assignee) in (None, agent)]
        due = to_judge or sorted(mine, key=lambda task: not task.rework_of)
        if answer := self.command(due, agent, "next"):
            assert answer["id"] == due[0].id
            if not to_judge:
                due[0].status, due[0].claimant = "in-progress", agent

    @rule(actor=anyone, number=picks)
    def release(self, actor, number):
        task = self.pick(number, "in-progress")
        allowed = task.claimant and actor in (OPERATOR, task.claimant)
        if self.command(allowed, actor, "release", task.id):
            task.put("todo")
            task.kept_for = None

    @rule(actor=anyone, number=picks)
    def submit(self, actor, number):
        task = self.pick(number, "in-progress")
        allowed = task.claimant and actor in (OPERATOR, task.claimant)
        if self.command(allowed, actor, "submit", task.id):
            task.hand_in()

    @rule(actors=st.lists(anyone, min_size=1, max_size=3), number=picks)
    def approve(self, actors, number):
        task = self.pick(number, "review")
        for actor in actors:
            seat = actor or HUMAN
            allowed = task.status == "review" and not task.held and seat in task.approvals_due
            if self.command(allowed, actor, "approve", task.id):
                task.approvals_due.remove(seat)
                if not task.approvals_due:
                    task.put("done")

    @rule(actor=anyone, number=picks)
    def reject(self, actor, number):
        task = self.pick(number, "review")
        judges = actor is OPERATOR or (actor == "bob" and task.author != "bob")
        if self.command(task.status == "review" and judges, actor, "reject", task.id, "again"):
            task.put("todo")
            task.kept_for = task.author

    # Hand edits

    @rule(number=picks, status=st.sampled_from(["backlog", "todo", "done"]))
    def write_a_status(self, number, status):
        task = self.pick(number, "in-progress", "review")
        self.hand_edit(task, "^status:.*", f"status: {status}")
        if status == "done" and task.claimant:
            task.hand_in()
        elif status != "done" or task.status != "review":
            task.put(status)
        self.workers_pass()

    @rule(number=picks)
    def write_a_bare_blocked(self, number):
        task = self.pick(number)
        if self.ready(task):
            self.hand_edit(task, "^status:.*", "status: blocked")
            task.put("blocked")

    @rule(number=picks)
    def write_or_delete_a_hold(self, number):
        task = self.pick(number)
        self.hand_edit(task, r"^blocked:.*\n", "")
        if task.hold:
            task.hold = None
        else:
            self.hand_edit(task, "^status:", "blocked: by hand\nstatus:")
            task.hold_for("by hand")
        self.workers_pass()

    @rule(number=picks, priority=priorities)
    def write_a_priority_in_place(self, number, priority):
        """With the same inode, mtime and (from the second time) size, to trip a cache."""
        task = self.pick(number)
        path = self.project.path(task.id)
        before = path.stat()
        path.write_text(re.sub("(?m)^priority:.*", f"priority: {priority:8}", path.read_text()))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        task.priority = priority

    # After every step

    @invariant()
    def the_board_is_what_the_model_says(self):
        """So one agent has each claim, no hold lifts by itself, and no step is skipped."""
        listing = self.listing()
        assert listing.keys() == self.tasks.keys()
        for task in self.tasks.values():
            shown = listing[task.id]
            if shown["status"] == "blocked" and task.status == "todo" and self.unmet(task):
                shown["status"] = "todo"
            expected = {
                "status": task.status,
                "priority": task.priority,
                "assignee": task.assignee,
                "claimed_by": task.claimant,
                "blocked": task.held,
                "ready": self.ready(task),
            }
            assert {name: shown[name] for name in expected} == expected, shown
            assert set(shown["depends_on"]) == task.needs
            assert set(shown["blocked_by"]) == self.unmet(task)
            assert re.findall(r"remark \d+\.", Path(shown["path"]).read_text()) == task.notes

    @invariant()
    def the_cache_changes_no_answer(self):
        cache = self.project.board / ".muster" / "cache"
        cached = self.project.store().load()
        saved = read_if_there(str(cache)) or b""  # files younger than a tick are not cached
        cache.unlink(missing_ok=True)
        cold = self.project.store().load()
        cache.write_bytes(saved)
        for board in (cached, self.long_lived.load()):
            assert (board.by_key, board.records) == (cold.by_key, cold.records)


TestOperations = Operations.TestCase
TestOperations.settings = settings(
    max_examples=int(os.environ.get("EXAMPLES", 20)),
    stateful_step_count=30,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
