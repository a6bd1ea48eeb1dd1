"""How many calls this machine lets a process have open."""

import sys

MOST_CONNECTIONS = 1000  # to one model
OPEN_FILES_WANTED = 8192


def most_connections() -> int:
    """For one model. Each takes a file descriptor, of which a shell allows as few as 256 unless more are asked for."""
    if sys.platform == "win32":
        return MOST_CONNECTIONS
    import resource

    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES_WANTED if ceiling == resource.RLIM_INFINITY else min(OPEN_FILES_WANTED, ceiling)
    if 0 <= allowed < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))
    return min(MOST_CONNECTIONS, wanted // 4)
