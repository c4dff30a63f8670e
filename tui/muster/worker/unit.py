"""The systemd user unit that keeps a board's worker going through logouts and reboots."""

import os
import pwd
import subprocess
from contextlib import suppress
from glob import escape, glob

from muster.store.files import read_if_there
from muster.store.state_dir import config_home
from muster.store.store import Store

_LINGERING = "/var/lib/systemd/linger"


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return '"' + escaped.replace("%", "%%") + '"'


def _argument(word: str) -> str:
    return _quoted(word).replace("$", "$$")


def text(command: list[str]) -> str:
    kept = [
        f"{name}={os.environ[name]}" for name in ("PATH", "XDG_STATE_HOME") if name in os.environ
    ]
    return f"""\
# Save this as ~/.config/systemd/user/muster.service, then:
#   muster worker reload        accepts muster.yml; the unit runs nothing else
#   loginctl enable-linger      without lingering, systemd ends it when you log out
#   systemctl --user enable --now muster
[Unit]
Description=Muster worker

[Service]
ExecStart={" ".join(map(_argument, command))}
Environment={" ".join(map(_quoted, kept))}
Restart=on-failure
RestartSec=10
# Runs outlive the worker, so a restart or an upgrade loses none.
KillMode=process
# An agent that runs out of memory ends alone.
OOMPolicy=continue

[Install]
WantedBy=default.target
"""


def enabled_for(store: Store) -> str | None:
    """The name of the enabled unit that runs this board's worker."""
    wanted = f"{escape(config_home())}/systemd/user/default.target.wants/*.service"
    board = os.fsencode(f'"--board" {_argument(store.root)}')
    for path in sorted(glob(wanted)):
        with suppress(OSError):
            if board in (read_if_there(path) or b""):
                return os.path.basename(path)
    return None


def start(name: str) -> bool:
    """False where systemd cannot be reached, as after `su`. `restart` skips a failure's delay."""
    with suppress(OSError, subprocess.TimeoutExpired):
        command = ["systemctl", "--user", "restart", "--", name]
        return not subprocess.run(command, capture_output=True, timeout=30).returncode
    return False


def warnings(store: Store) -> list[str]:
    if not (name := enabled_for(store)):
        return []
    found, user, worker = [], pwd.getpwuid(os.getuid()).pw_name, store.worker_state()
    if not os.path.exists(f"{_LINGERING}/{user}"):
        advice = f"`sudo loginctl enable-linger {user}` keeps it going"
        found.append(f"systemd ends {name} and its runs when you log out; {advice}")
    groups = worker and read_if_there(f"/proc/{worker.pid}/cgroup")
    if groups and os.fsencode(f"/{name}") not in groups:
        advice = "`muster worker stop` and `muster worker start` put it there"
        found.append(f"the worker runs outside {name}, without its variables; {advice}")
    return found
