"""Refuses work that would not fit in memory, before any of it is allocated."""

import psutil

from mkl import cgroups
from mkl.errors import InputError

_UNCHECKED_BYTES = 5e7  # asking the system takes about as long as filling this much


def available_bytes() -> int:
    """What this process can still allocate, within `ulimit -v` and the limits of its cgroups."""
    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available, *cgroups.rooms(used.rss)]
    if hasattr(psutil, "RLIMIT_AS"):
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        if limit != psutil.RLIM_INFINITY:
            room.append(limit - used.vms)
    return max(min(room), 0)


def has_room(needed: float, part: float) -> bool:
    """Whether `needed` bytes are at most this part of what is available."""
    return needed <= _UNCHECKED_BYTES or needed <= part * available_bytes()


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Raise unless `needed` bytes are available. `what` is the subject of the message."""
    if needed > _UNCHECKED_BYTES and needed > (available := available_bytes()):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is available; {remedy}"
        )
