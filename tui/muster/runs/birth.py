"""When a process was born, in terms that setting the clock does not change.

Linux counts from the boot, and works a start time out from the clock as it is now. macOS keeps the
time at which the process started, so it needs none of this. Runners import it: keep it light.
"""

# Beside child.pid, not in it, since a worker of release 1 reads exactly three words there.
FILE = "child.birth"


def boot() -> str | None:
    """What tells this boot from every other."""
    try:
        with open("/proc/sys/kernel/random/boot_id") as file:
            return file.read().strip()
    except OSError:
        return None


def ticks(pid: int) -> int | None:
    """From the boot to the start of the process."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return int(file.read().rpartition(b")")[2].split()[19])
    except (OSError, IndexError, ValueError):
        return None
