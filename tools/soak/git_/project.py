"""The repository and the board that the git soak starts from."""

import itertools
import shlex
import sys
from typing import Any

import yaml

from soak import task_files
from soak.git_ import misdeeds
from soak.git_.desk import DEALT, WISHES, submodule_of
from soak.git_.repository import TARGET, TRACKED_LITTER, Repository, upstream
from soak.site import Site

UPDATING = "updating"  # a folder appears here while a task's files reach the operator's checkout


def deal(site: Site, tasks: int) -> dict[str, str]:
    """Round-robin, so that a board of one task for each misdeed has them all."""
    names = site.dice("misdeeds").sample(misdeeds.NAMES, len(misdeeds.NAMES))
    return dict(zip(map(str, range(1, tasks + 1)), itertools.cycle(names), strict=False))


def keeps_history(site: Site) -> bool:
    return site.seed % 2 == 0


def build(site: Site, dealt: dict[str, str], agents: str = "soak.git_.agent", **more: Any) -> None:
    """`agents` is the module that plays every role, and `more` goes into muster.yml."""
    site.make_folders()
    for name in (WISHES, UPDATING, ".git"):  # an empty .git higher up is no repository
        (site.folder / name).mkdir()
    _write_settings(site, agents, more)
    _write_tasks(site, dealt)
    site.init_repository()
    git = Repository(site.project)
    git("config", "merge.ff", "only")
    git("config", "maintenance.auto", "false")
    git("config", "filter.slow.clean", "cat")
    git("config", "filter.slow.smudge", _slow_filter(site))
    (site.project / ".gitattributes").write_text("*.slow filter=slow\n")
    (site.project / ".gitignore").write_text("out/\n")
    (site.project / TRACKED_LITTER).write_text("version 1\n")
    _add_submodules(site, [task for task, name in dealt.items() if name.startswith("submodule")])
    git("add", "-A")
    git("commit", "-qm", "Start")
    if site.seed % 3 == 0:
        git("branch", "muster")


def _write_settings(site: Site, agents: str, more: dict[str, Any]) -> None:
    def command(role: str) -> list[str]:
        return [sys.executable, "-S", "-m", agents, role, str(site.seed)]

    settings = {
        "agents": {
            "eng": {"command": command("work"), "count": 4},
            "critic": {"command": command("review"), "count": 4, "role": "reviewer"},
        },
        "review": "critic",
        "workspace": "worktree",
        "target_branch": TARGET,
        "git_history": keeps_history(site),
        "retry_delay": "200ms",
        "limits": {
            "running": 6,
            "attempts": 5,
            "silence": "8s",
            "free_memory": "off",
            "log_size": 65536,
            "file_size": misdeeds.FILE_SIZE,
        },
    } | {role: command(role) for role in ("setup", "gate", "on_approved")}
    (site.board / "muster.yml").write_text(yaml.safe_dump(settings | more))


def _write_tasks(site: Site, dealt: dict[str, str]) -> None:
    dice, productive = site.dice("tasks"), list[str]()
    for task, name in dealt.items():
        needs = task_files.random_needs(dice, productive)
        priority = dice.choice(task_files.PRIORITIES)
        task_files.write(site.board, task, priority, needs, f"\n\n{DEALT} {name}")
        site.record("added", task, detail=" ".join(needs))
        if name != "no_change":
            productive.append(task)


def _slow_filter(site: Site) -> str:
    """Pauses a task's first update of the operator's checkout, as a download by LFS would."""
    project, marker = shlex.quote(str(site.project)), shlex.quote(str(site.folder / UPDATING))
    first = f'mkdir {marker}/"$MUSTER_TASK" 2>/dev/null'
    mine = 'case %f in work/"$MUSTER_TASK"/*) true;; *) false;; esac'
    return f'[ "$(pwd -P)" = {project} ] && {mine} && {first} && sleep 3; cat'


def _add_submodules(site: Site, tasks: list[str]) -> None:
    git, origin = Repository(site.project), upstream(site.folder)
    git("init", "-q", "--bare", "-b", TARGET, origin.path)
    blob = origin("hash-object", "-w", "--stdin", stdin="A library\n")
    tree = origin("mktree", stdin=f"100644 blob {blob}\tREADME\n")
    commit = origin("commit-tree", "-m", "Start", tree)
    origin("update-ref", "HEAD", commit)
    for path in map(submodule_of, tasks):
        (site.project / path).mkdir(parents=True)
        git("config", "-f", ".gitmodules", f"submodule.{path}.path", path)
        git("config", "-f", ".gitmodules", f"submodule.{path}.url", origin.path)
        git("config", f"submodule.{path}.url", origin.path)
        git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
