"""What a node keeps while it is off, and where boot.sh shows it."""

import sys
from pathlib import Path

from fleet.namespaces import UID
from fleet.system import REPO

USER = "node"
HOME = Path("/home/node")
SETUP = Path("/opt/fleet")
NOMAD_DATA = Path("/var/lib/nomad")
PATH = f"{HOME}/bin:{SETUP}/bin:/usr/bin:/bin"
MUSTER = Path(sys.prefix) / "bin/muster"


def format_disk(disk: Path, name: str) -> None:
    for folder in ("root", "home/bin", "nomad", "setup/bin"):
        (disk / folder).mkdir(parents=True)
    setup = disk / "setup"
    (setup / "bin/muster").symlink_to(MUSTER)
    (setup / "passwd").write_text(
        f"{USER}:x:{UID}:{UID}::{HOME}:/bin/sh\nnobody:x:65534:65534::/nonexistent:/bin/false\n"
    )
    (setup / "group").write_text(f"{USER}:x:{UID}:\nnogroup:x:65534:\n")
    (setup / "hosts").write_text(f"127.0.0.1 localhost {name}\n")


def software() -> list[Path]:
    """The folders that a node has read-only, at the same paths as home, besides /usr and /etc."""
    named = [Path(sys.prefix), Path(sys.base_prefix), REPO / "tui", REPO / ".tools"]
    folders = {path for folder in named for path in (folder, folder.resolve())}
    return sorted(folder for folder in folders if not folder.is_relative_to("/usr"))
