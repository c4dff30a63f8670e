"""The tests of a Python project.

Packages go into a .venv of the worktree's own: the operator's may hold an editable install, which
would test their checkout instead.
"""

import os
import re
import shlex
import shutil
import tomllib
from typing import Any

from muster.cli.first_use.project import Project, Tests, Unusable

_PYTHON = ".venv/bin/python"
_ACTIVATE = ". .venv/bin/activate && "
_TEST_FILES = ("test_*.py", "*/test_*.py", "*_test.py", "tests.py", "*/tests.py", "test.py")
_FOR_TESTS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = (
    "requirements.txt",
    "requirements/base.txt",
    *(f"requirements[-_/]{name}.txt" for name in _FOR_TESTS),
    *(f"{name}[-_/]requirements.txt" for name in _FOR_TESTS),
)
# Or Poetry would install into the environment that the worker was started in.
_POETRY = (
    "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true "
    "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"
)


def uv_tests(project: Project) -> Tests | None:
    if not (runner := _runner(project)):
        return None
    groups = [name for name in _for_tests(project, "dependency-groups") if name != "dev"]
    options = "".join(f" --extra {name}" for name in _extras(project))
    options += "".join(f" --group {name}" for name in groups)
    lent = " --with pytest" if _lacks_pytest(runner, project.text("uv.lock")) else ""
    gate = f"uv run{options}{lent} python {runner}"
    return Tests(gate, ("uv",), f"uv sync{options}", ".venv", _ACTIVATE)


def poetry_tests(project: Project) -> Tests | None:
    if not (project.find("poetry.lock") or _table(project, "tool", "poetry")):
        return None
    if not (runner := _runner(project)):
        return None
    groups = _for_tests(project, "tool", "poetry", "group")
    optional = [g for g in groups if _table(project, "tool", "poetry", "group", g).get("optional")]
    setup = _POETRY + "".join(f" --with {name}" for name in optional)
    setup += "".join(f" --extras {name}" for name in _extras(project))
    if _lacks_pytest(runner, project.text("pyproject.toml")):
        setup += f" && {_PYTHON} -m pip install -q pytest"
    return Tests(f"{_PYTHON} {runner}", ("poetry",), setup, ".venv", _ACTIVATE)


def tox_tests(project: Project) -> Tests | None:
    """One environment, as the others may need interpreters that are not here."""
    has_tests = re.search(r"(?m)^\[testenv\]", project.text("tox.ini"))
    return Tests("tox -e py", ("tox",)) if has_tests else None


def pip_tests(project: Project) -> Tests | None:
    if not (runner := _runner(project)):
        return None
    wanted, with_pytest = _to_install(project), "pytest" in runner
    source = "PYTHONPATH=src " if project.find("src/*.py") and "-e" not in wanted else ""
    if not wanted and not with_pytest:
        return Tests(f"{source}python3 {runner}", ("python3",), prefix=source)
    if set(wanted) <= {"pytest"} and shutil.which("pytest"):
        return Tests(f"{source or 'PYTHONPATH=. '}pytest -q", ("pytest",), prefix=source)
    if _lacks_venv():
        raise Unusable("python3 cannot make a virtual environment; install python3-venv")
    wanted += ["pytest"] if with_pytest and "pytest" not in wanted else []
    setup = f"python3 -m venv .venv && {_PYTHON} -m pip install -q {shlex.join(wanted)}"
    return Tests(f"{source}{_PYTHON} {runner}", ("python3",), setup, ".venv", _ACTIVATE + source)


def loose_tests(project: Project) -> Tests | None:
    """With nothing at the top that says what to install."""
    if project.find("pyproject.toml", "setup.py", "requirements.txt"):
        return None
    if below := project.find("*/pyproject.toml", "*/setup.py", "*/requirements.txt"):
        raise Unusable("its project is not at the top; see `muster help projects`", below[0])
    return pip_tests(project)


def _runner(project: Project) -> str | None:
    """Python's arguments. None if there are no tests, which a runner would take for a failure."""
    if not (files := project.find(*_TEST_FILES)):
        return None
    stated = project.find("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", *_REQUIREMENTS)
    texts = [project.text(path) for path in (*stated, *files[:5])]
    if project.find("pytest.ini", "*conftest.py") or any("pytest" in text for text in texts):
        return "-m pytest -q"
    if project.find("manage.py"):
        return "manage.py test"
    if not any("unittest" in text and "TestCase" in text for text in texts[len(stated) :]):
        return "-m pytest -q"
    folder, name = os.path.split(files[0])
    start = f" -s {shlex.quote(folder)}" if folder and not _is_package(project, folder) else ""
    pattern = "" if name.startswith("test") else " -p '*_test.py'"
    return f"-m unittest discover{start}{pattern}"


def _is_package(project: Project, folder: str) -> bool:
    above = os.path.dirname(folder)
    return f"{folder}/__init__.py" in project.paths and (not above or _is_package(project, above))


def _to_install(project: Project) -> list[str]:
    """Pip's arguments."""
    extras = _extras(project)
    if _is_installable(project):
        wanted = ["-e", f".[{','.join(extras)}]" if extras else "."]
    else:
        optional = _table(project, "project", "optional-dependencies")
        lists = [_table(project, "project").get("dependencies"), *map(optional.get, extras)]
        wanted = [one for listed in lists for one in _strings(listed)]
    groups = _table(project, "dependency-groups")
    wanted += [one for name in _FOR_TESTS for one in _strings(groups.get(name))]
    return wanted + [word for path in project.find(*_REQUIREMENTS) for word in ("-r", path)]


def _is_installable(project: Project) -> bool:
    """Setuptools, left to find the packages, takes `board` for a second one and gives up."""
    build = _table(project, "build-system")
    guesses = "setuptools" in str(build.get("build-backend", "setuptools")) and not (
        _table(project, "tool", "setuptools") or project.find("src/*.py", "setup.cfg")
    )
    return bool(project.find("setup.py") or (build and not guesses))


def _extras(project: Project) -> list[str]:
    return _for_tests(project, "project", "optional-dependencies")


def _for_tests(project: Project, *keys: str) -> list[str]:
    table = _table(project, *keys)
    return [name for name in _FOR_TESTS if name in table]


def _table(project: Project, *keys: str) -> dict[str, Any]:
    try:
        found: Any = tomllib.loads(project.text("pyproject.toml"))
    except (tomllib.TOMLDecodeError, RecursionError):
        raise Unusable("it is not valid TOML", "pyproject.toml") from None
    for key in keys:
        found = found[key] if isinstance(found.get(key), dict) else {}
    return dict(found)


def _strings(listed: object) -> list[str]:
    return [one for one in listed if isinstance(one, str)] if isinstance(listed, list) else []


def _lacks_pytest(runner: str, declared: str) -> bool:
    return "pytest" in runner and "pytest" not in declared.replace("tool.pytest", "")


def _lacks_venv() -> bool:
    """Debian and Ubuntu leave `ensurepip` to a package of its own."""
    folder, name = os.path.split(os.path.realpath(shutil.which("python3") or "/"))
    library = f"{os.path.dirname(folder)}/lib/{name}"
    has_pip = os.path.isfile(f"{library}/ensurepip/__main__.py")
    return os.path.isfile(f"{library}/os.py") and not has_pip
