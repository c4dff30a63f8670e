"""What a node tells `doctor` and the worker about itself."""

import os
import shutil
from collections.abc import Mapping
from glob import escape, glob
from tempfile import TemporaryFile

from muster.git.commands import answer
from muster.runs.node.visit import folder_for

_LEAST_DISK = 20 * 2**20


def gather(board: str, programs: Mapping[str, tuple[str, str | None]]) -> dict[str, object]:
    """Clones are counted for every board, as one that is moved gets another id."""
    base, git = folder_for(board), answer("/", "--version") if shutil.which("git") else None
    kept = glob(f"{escape(os.path.dirname(base))}/*/kept/*")
    folders = sorted({os.path.dirname(one) for one in kept})
    return {
        "git": git,
        "trouble": _why_no_room(base) if git else "git is not installed there",
        "missing": [key for key, program in programs.items() if lacks(*program)],
        "kept": [f"{os.path.dirname(base)}/*/kept" if folders[1:] else "".join(folders), len(kept)],
    }


def lacks(program: str, path: str | None) -> bool:
    return not shutil.which(program, path=path)


def _why_no_room(base: str) -> str:
    try:
        os.makedirs(base, mode=0o700, exist_ok=True)
        TemporaryFile(dir=base).close()
    except OSError as error:
        return f"cannot write in {base}: {error.strerror}"
    return f"under 20 MB is free for {base}" if shutil.disk_usage(base).free < _LEAST_DISK else ""
