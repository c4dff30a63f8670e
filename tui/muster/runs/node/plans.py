"""What a node's clone has beside its parcel."""

from msgspec import Struct

from muster.git.workspace import Workspace


class Plans(Struct):
    space: Workspace  # without home's paths
    object_format: str
    base: str
    refs: dict[str, str]
    config: dict[str, str]
    shallow: str
    ignores: bytes  # the operator's own, which are in no commit
    artifacts: tuple[str, ...]
