"""One soak's folder: its board, its journal and the processes that carry its mark."""

import json
import os
import random
import subprocess
import sys
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import yaml

from soak import agent, journal, task_files
from soak.task_files import TaskFile

LEASE = 4  # seconds


class Site:
    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.seed = folder.resolve(), seed
        self.project = self.folder / "project"
        self.board = self.project / "board"
        self.counts: Counter[str] = Counter()
        self._counting = threading.Lock()
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("MUSTER_", "GIT_"))}
        inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # or every process compiles Muster anew
        tools = str(Path(__file__).parent.parent)
        self.environment = inherited | {
            journal.FOLDER_VARIABLE: str(self.folder),
            "MUSTER_BOARD": str(self.board),
            "PYTHONPATH": os.pathsep.join(filter(None, [tools, inherited.get("PYTHONPATH")])),
            "XDG_STATE_HOME": str(self.folder / "state"),
            "XDG_CONFIG_HOME": str(self.folder / "config"),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_SYSTEM": os.devnull,
        }

    def dice(self, purpose: str) -> random.Random:
        return random.Random(f"{self.seed} {purpose}")

    def count(self, what: str) -> None:
        with self._counting:
            self.counts[what] += 1

    def record(self, *event: str, **named: str) -> None:
        journal.record(str(self.folder), *event, **named)

    # Setting up

    def make_folders(self) -> None:
        for folder in (self.board / "active", self.board / "completed", self.folder / "locks"):
            folder.mkdir(parents=True)
        (self.folder / "journal").touch()

    def build(self, *, worktrees: bool = False, role: str = "work") -> None:
        self.make_folders()

        def command(role: str) -> list[str]:
            return [sys.executable, "-S", "-m", "soak.agent", role, str(self.seed)]

        settings: dict[str, Any] = {
            "agents": {
                "eng": {"command": command(role), "count": 10},
                "critic": {"command": command("review"), "count": 10, "role": "reviewer"},
                "aria": {},
            },
            "review": "critic",
            "retry_delay": "200ms",
            "limits": {
                "running": 14,
                "silence": "3s",
                "lease": f"{LEASE}s",
                "free_memory": "off",
                "log_size": 65536,
            },
        }
        if worktrees:
            settings |= {"workspace": "worktree", "gate": command("gate")}
            self.init_repository()
            self.git("commit", "-q", "--allow-empty", "-m", "Start")
        (self.board / "muster.yml").write_text(yaml.safe_dump(settings))

    def init_repository(self) -> None:
        self.git("init", "-q", "-b", "main")
        self.git("config", "user.name", "Soak")
        self.git("config", "user.email", "soak@example.com")

    def add_tasks(self, how_many: int, doomed: int = 0) -> list[str]:
        dice, ids = self.dice("tasks"), [str(number + 1) for number in range(how_many)]
        hopeless = dice.sample(ids[how_many // 2 :], doomed)
        for index, task in enumerate(ids):
            needs = task_files.random_needs(dice, ids[:index])
            priority = dice.choice(task_files.PRIORITIES)
            remark = agent.DOOMED if task in hopeless else ""
            task_files.write(self.board, task, priority, needs, remark)
            self.record("added", task, detail=" ".join(needs))
            self.record("priority", task, detail=priority)
        for task in hopeless:
            self.record("permanent", task)
        return ids

    def git(self, *arguments: str) -> None:
        subprocess.run(["git", *arguments], cwd=self.project, env=self.environment, check=True)

    # Files

    def task(self, task: str) -> TaskFile | None:
        """None if the file is torn, which is recorded, or is nowhere."""
        for folder in ("active", "completed"):
            for path in self.board.glob(f"{folder}/{task:0>3}-*.md"):
                if found := self.look_at(path):
                    return found
        return None

    def look_at(self, path: Path) -> TaskFile | None:
        try:
            return task_files.read(path)
        except task_files.Torn as error:
            self.record("torn", task_files.id_of(path), detail=str(error))
        except FileNotFoundError:
            pass
        return None

    def open_run(self, task: str) -> str | None:
        with suppress(FileNotFoundError, ValueError):  # a torn record is for the checks to report
            stored = json.loads((self.board / ".muster" / "tasks" / f"{task}.json").read_bytes())
            return str(stored["run"]["id"]) if stored.get("run") else None
        return None

    def ids_in(self, folder: str) -> list[str]:
        return sorted((task_files.id_of(p) for p in self.board.glob(f"{folder}/*.md")), key=int)

    # Processes

    def spawn(self, *arguments: str, **options: Any) -> subprocess.Popen[Any]:
        options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("env", self.environment)
        command = [sys.executable, "-m", "muster", *arguments]
        return subprocess.Popen(command, cwd=self.project, **options)

    def start_worker(self) -> subprocess.Popen[bytes]:
        with open(self.folder / "worker.log", "ab") as log:
            return self.spawn("worker", "run", stdout=log, stderr=log)

    def processes(self) -> list[psutil.Process]:
        """Only this soak starts anything with its folder in that variable."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(journal.FOLDER_VARIABLE) == str(self.folder):
                    found.append(process)
        return found

    def end_processes(self) -> None:
        while left := self.processes():
            for process in left:
                with suppress(psutil.Error):
                    process.kill()
