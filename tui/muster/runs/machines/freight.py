"""The parcels of a run on a node, as home sends and takes them. See `delivery/parcel_steps.py`."""

from __future__ import annotations

import errno
import json
import os
import re

from muster.runs import wire
from muster.runs.machines.errands import Errand
from muster.store import inbox
from muster.store import run_layout as layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from muster.runs.spec import Step
    from muster.runs.wire import Message

_MOST_BYTES = {wire.CONTENTS: 2**24, wire.FILES: 2**30}
_LEAST_DISK = 50 * 2**20


class Refused(Exception):
    """What the node has sent cannot be taken."""


class Freight:
    def __init__(self, folder: str, step: Step, withheld: Mapping[str, str]) -> None:
        self.folder, self.step, self._withheld = folder, step, withheld
        self.packer: Errand | None = None
        self.unpacker: Errand | None = None
        self._in = os.path.join(folder, layout.FREIGHT, "in")

    def _errand(self, word: str, env: Mapping[str, str]) -> Errand:
        inbox.make(self.folder, layout.FREIGHT)
        words = os.path.join(self.folder, layout.FREIGHT, f"{word}.log")
        return Errand([*self.step["argv"], word], words, env)

    # Outward

    def begin_packing(self) -> Errand:
        """While the link is still being made."""
        self.packer = self.packer or self._errand("pack", self._withheld)
        return self.packer

    def pack(self, had: list[object]) -> None:
        ids = [one for one in had[:1000] if isinstance(one, str) and re.fullmatch(r"\w{,64}", one)]
        self.begin_packing().give(json.dumps(ids))

    def outward(self) -> Iterator[bytes]:
        for name in (wire.CLONE, wire.CONTENTS, wire.HISTORY, wire.FILES):
            yield from wire.file_as(name, os.path.join(self.folder, layout.FREIGHT, "out", name))
        for name in (layout.PROMPT, layout.RESUME_PROMPT):
            yield from wire.file_as(name, os.path.join(self.folder, name))
        for path, name in self.step["trip"]["files"].items():
            if os.path.isdir(path):
                for parent, _, names in os.walk(path):
                    for inner in (os.path.join(parent, one) for one in names):
                        yield from wire.file_as(f"board/{name}{inner.removeprefix(path)}", inner)
            else:
                yield from wire.file_as(f"board/{name}", path)

    # Homeward

    def expect(self) -> Errand:
        """Started before the parcel has come, so that a hand-off does not wait for it."""
        if not self.step["trip"]["returns"]:
            raise ValueError("no work comes home from this run")
        self.unpacker = self.unpacker or self._errand("unpack", {})
        return self.unpacker

    @property
    def is_unpacking(self) -> bool:
        return bool(self.unpacker and self.unpacker.given)

    def open_parcel(self) -> None:
        if self.expect().given:
            raise ValueError("a parcel came before the last was taken")
        inbox.make(*os.path.split(self._in))
        for name in os.listdir(self._in):
            os.unlink(os.path.join(self._in, name))

    def write(self, message: Message) -> None:
        name, data = message["name"], message["data"]
        if name not in _MOST_BYTES or self.unpacker is None or self.unpacker.given:
            raise ValueError("a file came that is no part of a parcel")
        with open(os.path.join(self._in, name), "ab") as file:
            if file.tell() + len(data) > _MOST_BYTES[name]:
                raise Refused("it is over the limit of 1 GiB")
            disk = os.fstatvfs(file.fileno())
            if disk.f_bavail * disk.f_frsize < min(_LEAST_DISK, file.tell()):
                raise OSError(errno.ENOSPC, "the disk has no room for its work")
            file.write(data)

    def clear(self) -> None:
        import shutil

        shutil.rmtree(os.path.join(self.folder, layout.FREIGHT), ignore_errors=True)
