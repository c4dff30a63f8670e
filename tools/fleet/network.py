"""The bridge at home, and a cable from it to each node."""

import json
from contextlib import suppress

from fleet.system import Unavailable, run

BRIDGE = "fleet"
HOME = 1


def address(number: int) -> str:
    return f"10.77.0.{number}"


def _mac(number: int) -> str:
    """Fixed, or a reboot would leave the others with a stale ARP entry."""
    return f"02:00:00:77:00:{number:02x}"


def require_empty() -> None:
    links = json.loads(run("ip", "-json", "link", "show"))
    up = [link["ifname"] for link in links if "UP" in link["flags"]]
    if BRIDGE in up:
        raise Unavailable("another fleet is using this network namespace")
    if up != ["lo"]:
        raise Unavailable("needs a network with only loopback: use tools/scripts/no_route.sh")


def add_bridge() -> None:
    try:
        run("ip", "link", "add", BRIDGE, "address", _mac(HOME), "type", "bridge")
    except RuntimeError as error:
        raise Unavailable(f"cannot make a bridge: {error}") from None


def raise_bridge() -> None:
    run("ip", "address", "add", f"{address(HOME)}/24", "dev", BRIDGE)
    run("ip", "link", "set", BRIDGE, "up")


def remove_bridge() -> None:
    run("ip", "link", "delete", BRIDGE)


class Cable:
    def __init__(self, number: int) -> None:
        self._number = number
        self._name = f"{BRIDGE}{number}"

    def lay(self, pid: int) -> None:
        """Its far end is eth0 in that process's namespace."""
        peer = ["peer", "name", "eth0", "address", _mac(self._number), "netns", str(pid)]
        run("ip", "link", "add", self._name, "up", "master", BRIDGE, "type", "veth", *peer)

    def cut(self) -> None:
        run("ip", "link", "set", self._name, "nomaster")

    def heal(self) -> None:
        run("ip", "link", "set", self._name, "master", BRIDGE)

    def remove(self) -> None:
        with suppress(RuntimeError):  # never laid, or gone with its namespace
            run("ip", "link", "delete", self._name)
