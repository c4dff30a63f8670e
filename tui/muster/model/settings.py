"""The contents of muster.yml. Durations are in seconds and sizes in bytes."""

import shlex
from typing import Annotated, Any, Literal
from unicodedata import normalize

from msgspec import UNSET, Meta, Struct, UnsetType, to_builtins
from msgspec.structs import asdict, replace

from muster.model.reasons import NeedKind
from muster.model.secrets import GITEA_TOKENS, GITHUB_TOKENS, NOMAD_SECRETS

HUMAN = "human"  # the operator's seat in a `review` list
OPERATOR = "operator"
WORKER = "worker"
HOME = "home"  # the machine that the board is on
RESERVED_NAMES = (HUMAN, OPERATOR, WORKER, "none")
NAME_PATTERN = r"\w[\w.-]{0,47}"
PROJECT_LIMIT = 60  # characters in a name
# Each is a module of agents/presets/.
PRESETS = ("claude", "codex", "gemini", "opencode", "aider", "openclaw", "acp")
COMMAND_KEYS = ("setup", "gate", "on_approved", "notify_command")  # besides each agent's `command`

Command = str | tuple[str, ...]  # a string goes to `sh -c`
Count = Annotated[int, Meta(ge=1)]
Dollars = Annotated[float, Meta(ge=0)]
Seconds = Annotated[float, Meta(gt=0)]
Retries = Annotated[int, Meta(ge=0, le=10)]
Land = Literal["merge", "squash", "pull_request"]
ForgeKind = Literal["github", "gitea", "forgejo"]
MergeMethod = Literal["squash", "merge", "rebase"]


class Prices(Struct, frozen=True):
    """Dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cached: Dollars | None = None


class AgentSettings(Struct, frozen=True):
    preset: str | None = None
    command: Command | None = None
    model: str | None = None
    args: tuple[str, ...] = ()
    count: Annotated[int, Meta(ge=1, le=200)] | None = None
    role: Literal["worker", "reviewer"] = "worker"
    tags: tuple[str, ...] = ()
    prompt: str | None = None
    review: tuple[str, ...] | None = None
    account: str | None = None
    prices: Prices | None = None
    memory: Annotated[int, Meta(ge=0)] | None = None  # at its peak; a preset knows its own
    env: dict[str, str] = {}
    machine: str = HOME


class NomadSettings(Struct, frozen=True):
    """What each run's job asks for."""

    memory: Annotated[int, Meta(ge=0)] = 2**30
    cpu: Count = 100  # MHz
    meta: dict[str, str] = {}
    node_pool: str | None = None
    datacenters: tuple[str, ...] = ("*",)
    user: str | None = None


class Machine(Struct, frozen=True):
    """It has one of the first three."""

    ssh: str | None = None
    nomad: NomadSettings | None = None
    command: Command | None = None
    running: Count | UnsetType | None = UNSET
    lease: Annotated[float, Meta(ge=2)] = 300
    muster: str = "muster"

    @property
    def slots(self) -> int | None:
        """Nomad keeps its own queue."""
        return (None if self.nomad else 4) if self.running is UNSET else self.running

    def for_engine(self) -> dict[str, Any]:
        """As plain values, since a runner loads no settings."""
        plain: dict[str, Any] = to_builtins(replace(self, running=None))
        return plain

    @property
    def engine(self) -> str:
        return "nomad" if self.nomad else "ssh" if self.ssh else "command"


class ForgeSettings(Struct, frozen=True):
    """What it leaves unset is told from the remote's URL and the repository's own settings."""

    kind: ForgeKind | None = None
    url: str | None = None
    token_file: str | None = None
    method: MergeMethod | None = None


class Limits(Struct, frozen=True):
    running: Count = 4
    attempts: Count = 3
    review_rounds: Count = 3
    launches: Count = 12
    launches_per_hour: Count | None = 180
    awaiting_review: Count | None = 10
    run_time: Seconds = 3600
    silence: Seconds | None = 900
    lease: Seconds = 7200
    absence: Seconds | UnsetType | None = UNSET  # as long as the lease
    added_tasks: Count | None = 30
    answer_wait: Annotated[float, Meta(ge=0)] | None = 300
    task_cost: Dollars | None = None
    daily_cost: Dollars | None = 20
    daily_tokens: Count | None = None
    free_memory: Annotated[int, Meta(ge=0)] | None = 150 * 2**20
    log_size: Annotated[int, Meta(ge=4096)] = 2 * 2**20
    file_size: Annotated[int, Meta(ge=1)] | None = 10 * 2**20
    kept_runs: Count = 200

    @property
    def patience(self) -> float | None:
        """How long a pulling agent may stay away from its work."""
        return self.lease if self.absence is UNSET else self.absence


class ProjectSettings(Struct, frozen=True):
    """What it leaves unset is the board's."""

    workdir: str | UnsetType = UNSET
    workspace: Literal["shared", "worktree"] | UnsetType = UNSET
    gate: Command | UnsetType | None = UNSET
    gate_retries: Retries | UnsetType = UNSET
    gate_machine: str | UnsetType | None = UNSET
    setup: Command | UnsetType | None = UNSET
    review: tuple[str, ...] | UnsetType = UNSET
    target_branch: str | UnsetType | None = UNSET
    land: Land | UnsetType = UNSET
    remote: str | UnsetType | None = UNSET
    forge: ForgeSettings | UnsetType = UNSET
    on_approved: Command | UnsetType | None = UNSET
    prompt: str | None = None
    daily_cost: Dollars | None = None


class Settings(Struct, frozen=True):
    name: str | None = None
    workdir: str | None = None
    agents: dict[str, AgentSettings] = {}
    review: tuple[str, ...] = (HUMAN,)  # empty for `none`
    gate: Command | None = None
    gate_retries: Retries = 0
    gate_machine: str | None = None  # None is the author's
    allow: tuple[str, ...] = ()
    workspace: Literal["shared", "worktree"] = "shared"
    setup: Command | None = None
    target_branch: str | None = None
    land: Land = "merge"
    remote: str | None = None
    forge: ForgeSettings = ForgeSettings()
    poll_every: Seconds = 30
    on_approved: Command | None = None
    dispatch_from: tuple[Literal["backlog", "todo"], ...] = ("backlog", "todo")
    retry_delay: Annotated[float, Meta(ge=0)] = 30
    limits: Limits = Limits()
    notify: tuple[str, ...] = ()
    notify_command: Command | None = None
    notify_on: tuple[NeedKind, ...] | None = None  # None is every kind
    git_history: bool = False
    statuses: dict[str, str] = {}
    projects: dict[str, ProjectSettings] = {}
    machines: dict[str, Machine] = {}  # by lower-case name


class Scope(Settings, frozen=True):
    """The settings that hold for a task: the board's, with its project's laid over them."""

    project: str | None = None  # as muster.yml lists it
    own_review: bool = False
    prompt: str | None = None
    daily_cost: float | None = None


def project_key(name: str | None) -> str:
    """A project's name as it is compared. Empty for none."""
    return " ".join(normalize("NFC", name).casefold().split()) if name else ""


def scopes_of(settings: Settings) -> dict[str, Scope]:
    """By `project_key`. The first is for tasks of no listed project."""
    shared = asdict(settings)
    found = {"": Scope(**shared)}
    for name, project in settings.projects.items():
        own = {key: value for key, value in asdict(project).items() if value is not UNSET}
        found[project_key(name)] = Scope(**shared | own, project=name, own_review="review" in own)
    return found


class Agent(Struct, frozen=True):
    """One member of the team. A name that muster.yml does not list is a pulling agent."""

    name: str
    pool: str
    settings: AgentSettings = AgentSettings()

    @property
    def pulls(self) -> bool:
        return self.settings.command is None and self.settings.preset is None

    @property
    def reviewer(self) -> bool:
        return self.settings.role == "reviewer"

    @property
    def account(self) -> str:
        """Agents of one account share its usage limit and its login. Each machine has its own."""
        own = self.settings
        where = f"@{self.machine}" if self.machine and own.preset else ""
        return own.account or f"{own.preset or self.pool}{where}"

    @property
    def machine(self) -> str | None:
        """None at home."""
        return None if self.settings.machine == HOME else self.settings.machine

    def answers_to(self, name: str) -> bool:
        return name.lower() in (self.name.lower(), self.pool.lower())


def as_shell(command: Command | None) -> str:
    return command if isinstance(command, str) else shlex.join(command or ())


def allowed_commands(settings: Settings) -> list[str]:
    """What an agent may run unasked. More arguments are always allowed, so `make *` is `make`."""
    others = (one.strip().removesuffix(" *") for one in settings.allow)
    return [one for one in (as_shell(settings.gate), *others) if one.strip()]


def withheld_variables(settings: Settings) -> tuple[str, ...]:
    """The tokens that a board pushes with, or starts jobs with, are for Muster's own steps."""
    pushes = settings.remote or any(one.remote for one in settings.projects.values())
    of_nomad = NOMAD_SECRETS if any(one.nomad for one in settings.machines.values()) else ()
    return (*GITHUB_TOKENS, *GITEA_TOKENS, *of_nomad) if pushes else of_nomad


def team(settings: Settings) -> list[Agent]:
    """Every agent, with pools spelled out: eng-1, eng-2."""
    return [
        Agent(pool if entry.count is None else f"{pool}-{number}", pool, entry)
        for pool, entry in settings.agents.items()
        for number in range(1, (entry.count or 1) + 1)
    ]
