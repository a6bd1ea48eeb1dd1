"""Whether there is memory for one more worker."""

from contextlib import suppress
from pathlib import Path

RESERVE_BYTES = 500_000_000
_CGROUP = Path("/sys/fs/cgroup")


def _available_bytes() -> int:
    import psutil

    available: int = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # in a container, the machine's figure is not ours
        limit, used = (int((_CGROUP / name).read_text()) for name in ("memory.max", "memory.current"))
        counters = dict(line.split() for line in (_CGROUP / "memory.stat").read_text().splitlines())
        available = min(available, limit - used + int(counters.get("inactive_file", 0)))
    return available


def has_room_for(copies: int, pid: int) -> bool:
    """Whether so many more processes fit, each as large as this one."""
    import psutil

    try:
        size: int = psutil.Process(pid).memory_info().rss
    except psutil.Error:
        return True
    return _available_bytes() > RESERVE_BYTES + copies * size
