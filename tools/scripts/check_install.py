"""Installs Muster as a user would, outside the checkout, and runs it there.

Once with pipx from a built wheel, and once with uv from a git URL, which holds what is committed.
Run as root, the installs and commands run as `nobody`.
"""

import json
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
COCKPIT = CHECKOUT / "tui/muster/cockpit"
EXTRAS = ("apprise", "websocket", "mcp")
IS_ROOT = os.getuid() == 0
# Root's own Python may lie in its home, where nobody else can run it.
PYTHON = (
    IS_ROOT and shutil.which("python3", path=f"/usr/local/bin:{os.defpath}")
) or sys.executable


class Newcomer:
    """An ordinary user with an empty home."""

    def __init__(self, home):
        self.home = home
        self.account = pwd.getpwnam("nobody") if IS_ROOT else pwd.getpwuid(os.getuid())
        self.own(home.parent)
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("MUSTER_", "XDG_", "PYTHON", "VIRTUAL_ENV", "PIPX_", "UV_TOOL"))
            and "CACHE" not in name
        } | {"HOME": str(home), "PATH": f"{home}/.local/bin{os.pathsep}{os.defpath}"}

    def own(self, folder):
        for path in [folder, *folder.rglob("*")]:
            os.lchown(path, self.account.pw_uid, self.account.pw_gid)

    def run(self, *command, cwd=None):
        switch = {"user": self.account.pw_uid, "group": self.account.pw_gid, "extra_groups": []}
        done = subprocess.run(
            command,
            cwd=cwd or self.home,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            **(switch if IS_ROOT else {}),
        )
        if done.returncode:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
        return done.stdout


def expect(holds, complaint):
    if not holds:
        raise SystemExit(complaint)


def try_out(user):
    demo = json.loads(user.run("muster", "--json", "demo", "--headless"))
    statuses = {str(task["id"]): task["status"] for task in demo["tasks"]}
    expect(statuses["10"] == "done", f"the demo left its first proposal {statuses['10']}")
    expect(statuses["23"] == "review", f"the demo left its first code task {statuses['23']}")

    user.run("mkdir", "project")
    project = user.home / "project"
    user.run("muster", "init", cwd=project)
    user.run("muster", "add", "A first task", cwd=project)
    expect("A first task" in user.run("muster", "list", cwd=project), "`list` lacks the new task")
    expect("`daily_cost`" in user.run("muster", "help", "settings"), "the manual is not installed")

    python = (user.home / ".local/bin/muster").resolve().with_name("python")
    where = "import muster.cockpit.app as app; print(app.__file__)"
    installed = Path(user.run(python, "-c", where).strip()).parent
    for sheet in COCKPIT.rglob("*.tcss"):
        expect((installed / sheet.relative_to(COCKPIT)).exists(), f"{sheet.name} is not installed")
    probe = "import importlib.util as u, sys; print(*filter(u.find_spec, sys.argv[1:]))"
    present = user.run(python, "-c", probe, *EXTRAS).strip()
    expect(not present, f"a base install has an extra's package: {present}")


def main():
    with tempfile.TemporaryDirectory(prefix="muster-install-") as name:
        folder = Path(name)
        python, installers = folder / "installers/bin/python", folder / "installers"
        quietly = {"check": True, "stdout": subprocess.DEVNULL}
        subprocess.run([sys.executable, "-m", "build", "-o", folder, CHECKOUT], **quietly)
        subprocess.run(["git", "clone", "-q", "--no-local", CHECKOUT, folder / "clone"], **quietly)
        subprocess.run([PYTHON, "-m", "venv", installers], **quietly)
        pins = CHECKOUT / "constraints.txt"
        subprocess.run([python, "-m", "pip", "install", "-q", "-c", pins, "pipx", "uv"], **quietly)
        (wheel,) = folder.glob("*.whl")
        ways = {
            "pipx, from the wheel": ["pipx", "install", wheel],
            "uv, from a git URL": [
                *("uv", "tool", "install", "--python", python),
                f"git+{(folder / 'clone').as_uri()}",
            ],
        }
        for way, command in ways.items():
            home = folder / "home"
            home.mkdir()
            user = Newcomer(home)
            user.run(python, "-m", *command)
            try_out(user)
            shutil.rmtree(home)
            print(f"ok  {way}, as {user.account.pw_name}")


if __name__ == "__main__":
    main()
