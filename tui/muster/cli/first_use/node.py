"""The tests of a project with a package.json."""

import json
import re

from muster.cli.first_use.project import Project, Tests, Unusable

# Each manager's lock files, how it installs from them, and how it runs the script.
_MANAGERS = {
    "pnpm": (("pnpm-lock.yaml",), "pnpm install --frozen-lockfile", "pnpm test"),
    "yarn": (("yarn.lock",), "yarn install", "yarn test"),
    "bun": (("bun.lock", "bun.lockb"), "bun install --frozen-lockfile", "bun run test"),
    "npm": (("package-lock.json", "npm-shrinkwrap.json"), "npm ci", "npm test"),
}
_PLACEHOLDER = re.compile(r"(?:(?:echo\b[^&;|]*|exit \d|true|false)\s*(?:&&|;|$)\s*)*")
_WATCHES = re.compile(r"--watch(?:All)?(?![\w-]|[= ]false)")


def node_tests(project: Project) -> Tests:
    """Its gate is empty if there is no script, as a Makefile may still need the packages."""
    try:
        package = json.loads(project.text("package.json"))
        script = str((package.get("scripts") or {}).get("test") or "").strip()
    except (ValueError, AttributeError, RecursionError):
        raise Unusable("it is not valid JSON, or not a package") from None
    stated = str(package.get("packageManager")).partition("@")[0]
    locked = [name for name, (locks, *_) in _MANAGERS.items() if project.find(*locks)]
    manager = stated if stated in _MANAGERS else next(iter(locked), "npm")
    _, setup, gate = _MANAGERS[manager]
    if manager not in locked:
        setup = f"{manager} install"
    installs = any(package.get(key) for key in ("dependencies", "devDependencies", "workspaces"))
    if not (installs or project.find("pnpm-workspace.yaml") or manager == "yarn"):
        setup = ""
    if _PLACEHOLDER.fullmatch(script):
        gate = ""
    elif _WATCHES.search(script):
        raise Unusable("its test script watches for changes, and would never end")
    elif re.search(r"\b(?:react-scripts|craco) test", script):  # which watch unless told so
        gate = f"CI=true {gate}"
    return Tests(gate, (manager,), setup, "node_modules")
