"""`muster init`, on a PATH that has only stand-ins and a few real tools."""

import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from muster.store.settings_file import parse_settings
from support import Project, muster

PLAIN = """\
# Muster's settings. After a change: `muster doctor`, then `muster worker reload`.
name: "shop"

agents:
  # codex: {preset: codex}               # found on PATH: uncomment to use it
  # rex: {command: [python3, rex.py]}   # any program; its prompt comes on stdin
  # aria: {}                             # no command: pulls with `muster next --as aria`

review: human            # or none, an agent's name, or a list: [monica, human]
# gate: pytest -q        # must pass before review
# workspace: worktree    # a git branch and worktree for each task

# notify: [ntfy://my-topic]   # or notify_command: mail -s Muster me@example.com
# notify_on: [urgent, question, permission, gave_up, login]   # left out: every kind

limits:
  running: 4             # runs at once
  attempts: 3            # then the task is held for you
  run_time: 1h
  daily_cost: 20         # dollars
"""
MAKEFILE = {"Makefile": "test:\n\t./check\n"}
PYTEST = {"tests/test_a.py": "def test_a(): pass\n"}
UNITTEST = {"tests/test_a.py": "import unittest\nclass A(unittest.TestCase): pass\n"}
BUILT = '[build-system]\nbuild-backend = "hatchling.build"\n'
EXTRA = '[project.optional-dependencies]\ntest = ["pytest"]\ndocs = ["sphinx"]\n'
VENV = "python3 -m venv .venv && .venv/bin/python -m pip install -q "
IN_VENV = ".venv/bin/python -m pytest -q"


def package(script="jest", **more):
    stated = {"scripts": {"test": script}, "devDependencies": {"jest": "29"}, **more}
    return {"package.json": json.dumps(stated)}


class Shop(Project):
    def install(self, *programs, script=None):
        for name in programs:
            path = self.root.parent / "bin" / name
            path.write_text(script or f"#!/bin/sh\necho $0 >> {self.root.parent}/trace\n")
            path.chmod(0o755)

    def has(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def taken(self):
        """What `init --yes` says, and the settings that it leaves."""
        ran = muster("init", "--yes")
        assert ran.status == 0, ran.err
        return ran.out, parse_settings((self.board / "muster.yml").read_bytes())


@pytest.fixture
def shop(tmp_path, monkeypatch):
    made = Shop(tmp_path / "shop")
    made.root.mkdir()
    (tmp_path / "bin").mkdir()
    for tool in ("git", "make", "sh"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.chdir(made.root)
    yield made
    made.close()


def test_without_yes_it_only_proposes_and_yes_then_takes_that(shop):
    shop.install("codex")
    shop.has(MAKEFILE)
    shop.git_init()
    said = muster("init").out
    assert (shop.board / "muster.yml").read_text() == PLAIN
    assert all(one in said for one in ("codex", "make test", "worktree", "`muster init --yes`"))
    assert "`muster init --yes` fills it in" in muster("init").err
    shop.install("claude")
    _, settings = shop.taken()
    assert (list(settings.agents), settings.gate) == (["claude", "codex"], "make test")
    assert (settings.workspace, settings.limits.daily_tokens) == ("worktree", 5_000_000)
    assert shop.trace() == []


@pytest.mark.parametrize("first", [[], ["--yes"]])
def test_an_edited_file_is_never_replaced(shop, first):
    shop.has(MAKEFILE)
    muster("init", *first)
    path = shop.board / "muster.yml"
    path.write_text(edited := path.read_text().replace("gate: ", "gate: nice "))
    error = shop.refused("init", "--yes")
    assert (error["code"], path.read_text()) == ("exists", edited)
    assert "gate: make test" in error["error"]


def test_it_says_why_there_are_no_worktrees_and_looks_again(shop):
    shop.install("npm")
    shop.has(package())
    said, settings = shop.taken()
    assert all(one in said for one in ("not a git repository", "needs `npm install`", "No agents"))
    assert (settings.workspace, settings.gate) == ("shared", None)
    (shop.root / "node_modules").mkdir()
    shop.git("init", "-q")
    said, settings = shop.taken()
    assert ("no commit" in said, settings.gate, settings.setup) == (True, "npm test", None)
    shop.git("commit", "--allow-empty", "-m", "Start")
    said, settings = shop.taken()
    assert ("not committed" in said, settings.workspace, settings.gate) == (True, "worktree", None)
    shop.git("checkout", "--detach")
    assert "no branch is checked out" in shop.taken()[0]


def test_the_team_fits_the_machine(shop, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=2**30))
    shop.install("gemini", "opencode", "openclaw")
    said, settings = shop.taken()
    assert (list(settings.agents), settings.limits.running) == (["gemini", "opencode"], 1)
    assert "Not openclaw" in said
    assert shop.json("doctor")["problems"] == []


@pytest.mark.parametrize(
    ("files", "programs", "gate", "setup"),
    [
        ({"Cargo.toml": "", "Makefile": ".PHONY: test\ntest := 1\n"}, "cargo", "cargo test", None),
        ({"go.mod": ""}, "go", "go test ./...", None),
        ({"pom.xml": "", "mvnw": ""}, "java mvn", "sh mvnw -B test", None),
        ({"build.gradle.kts": ""}, "gradle", "gradle --no-daemon test", None),
        (package() | {"package-lock.json": ""}, "npm", "npm test", "npm ci"),
        (package("node --test", devDependencies={}), "npm", "npm test", None),
        (package("react-scripts test"), "npm", "CI=true npm test", "npm install"),
        (package(packageManager="pnpm@9.1.0"), "npm pnpm", "pnpm test", "pnpm install"),
        (package() | {"bun.lock": ""}, "bun", "bun run test", "bun install --frozen-lockfile"),
        (package("") | {"Makefile": "test:\n\tnpx jest"}, "npm npx", "make test", "npm install"),
        (package() | {"Makefile": "test: a\n\tnpm test\na:\n\tnpm ci"}, "npm", "make test", None),
        (UNITTEST, "python3", "python3 -m unittest discover -s tests", None),
        (PYTEST | {"src/a.py": ""}, "pytest", "PYTHONPATH=src pytest -q", None),
        (
            PYTEST | {"requirements.txt": "x"},
            "python3",
            IN_VENV,
            VENV + "-r requirements.txt pytest",
        ),
        (
            PYTEST | {"pyproject.toml": f"\ufeff{BUILT}{EXTRA}".replace("\n", "\r\n")},
            "python3 pytest",
            IN_VENV,
            VENV + "-e '.[test]' pytest",
        ),
        (
            PYTEST | {"pyproject.toml": '[project]\ndependencies = ["a>=1; os_name: #"]'},
            "python3",
            IN_VENV,
            VENV + "'a>=1; os_name: #' pytest",
        ),
        (
            PYTEST | {"setup.py": "", "Makefile": "RUN ?= pytest\ntest:\n\t$(RUN) -x\n"},
            "python3",
            ". .venv/bin/activate && make test",
            VENV + "-e . pytest",
        ),
        (
            PYTEST | {"pyproject.toml": EXTRA, "uv.lock": "pytest"},
            "uv",
            "uv run --extra test python -m pytest -q",
            "uv sync --extra test",
        ),
        (PYTEST | {"tox.ini": "[testenv]\n"}, "tox", "tox -e py", None),
        (
            MAKEFILE | {".gitmodules": "#"},
            "",
            "make test",
            "git submodule update --init --recursive",
        ),
    ],
)
def test_the_gate_suits_a_fresh_worktree(shop, files, programs, gate, setup):
    shop.install(*programs.split())
    shop.has(files)
    shop.git_init()
    _, settings = shop.taken()
    assert (settings.gate, settings.setup) == (gate, setup)
    assert (shop.json("doctor")["problems"], shop.trace()) == ([], [])


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"Cargo.toml": ""}, "Cargo.toml: cargo is not on PATH"),
        ({"Makefile": "define RULE\ntest:\n\ttrue\nendef\n"}, "no test command was found"),
        ({"Makefile": "include config.mk\ntest:\n\ttrue\n"}, "it includes config.mk"),
        ({"Makefile": "test:\n\t@go test ./...\n"}, "Makefile: go is not on PATH"),
        ({"Makefile": "test:\n\tvenv/bin/pytest\n"}, "needs venv, which it does not make"),
        (package('echo "Error: no test specified" && exit 1'), "no test command was found"),
        (package("jest --watchAll"), "would never end"),
        (package() | {"yarn.lock": ""}, "yarn is not on PATH"),
        ({"package.json": "{,}"}, "package.json: it is not valid JSON"),
        (PYTEST | {"pyproject.toml": "[x"}, "not valid TOML"),
        ({"pyproject.toml": BUILT}, "no test command was found"),
    ],
)
def test_it_says_why_there_is_no_gate(shop, files, why):
    shop.install("npm", "python3")
    shop.has(files)
    proposed = json.loads(muster("init", "--json").out)["proposed"]
    assert (proposed["gate"], proposed["remarks"][-1].count(why)) == (None, 1), proposed


def test_a_task_is_tested_reviewed_and_merged_with_no_editing(shop):
    reply = {"type": "text", "part": {"type": "text", "text": "Done"}}
    end = {"type": "step_finish", "part": {"reason": "stop"}}
    lines = "".join(f"echo '{json.dumps(one)}'\n" for one in (reply, end))
    shop.install("opencode", script=f"#!/bin/sh\necho 'PRICE = 2' > src/shop.py\n{lines}")
    (shop.root.parent / "bin/python3").symlink_to(Path(sys.executable).resolve())
    check = "    def test_it(self): self.assertEqual(shop.PRICE, 2)\n"
    test = f"import shop, unittest\nclass Price(unittest.TestCase):\n{check}"
    shop.has({"src/shop.py": "PRICE = 1\n", "tests/test_shop.py": test})
    shop.git_init()
    shop.taken()
    assert muster("doctor").out == "No problems in 0 tasks.\n"
    muster("add", "Raise the price")
    shop.work()
    assert (shop.status(1), (shop.root / "src/shop.py").read_text()) == ("review", "PRICE = 1\n")
    muster("approve", 1)
    shop.work()
    runs = [(run["kind"], run["outcome"]) for run in shop.task(1)["runs"]]
    assert runs == [("work", "ok"), ("gate", "ok"), ("merge", "ok")]
    assert (shop.status(1), shop.git("show", "main:src/shop.py")) == ("done", "PRICE = 2")
