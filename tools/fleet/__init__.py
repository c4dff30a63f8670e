"""Two machines beside this one, made of namespaces, each with a real sshd and Nomad client.

Needs Linux, and a caller that was started by tools/scripts/no_route.sh.
"""

from fleet.bed import Fleet
from fleet.node import Node
from fleet.system import Unavailable

__all__ = ["Fleet", "Node", "Unavailable"]
