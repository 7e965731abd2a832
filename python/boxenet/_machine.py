"""What this process may use: threads and memory."""

import os

from boxenet._checks import whole

# Asking the system takes longer than a small solve, and any machine has this much.
_ALWAYS_FITS = 64 << 20


def thread_count(n_jobs: int | None) -> int:
    """`n_jobs`, or for None and -1 the usable cores, capped by ``OMP_NUM_THREADS``."""
    if n_jobs is not None and n_jobs != -1:
        return min(whole("n_jobs", n_jobs), 1024)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores or 1, int(cap) if cap.isdecimal() and int(cap) else 1024)


def available_memory() -> int:
    """Bytes that this process can still allocate, under its own and its container's limits."""
    import psutil

    room = [psutil.virtual_memory().available]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        if limit != psutil.RLIM_INFINITY:
            room.append(limit - process.memory_info().vms)
        for name in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
            if os.path.exists(name):
                with open(name) as file:
                    if (text := file.read().strip()).isdecimal():
                        room.append(int(text) - process.memory_info().rss)
    return max(0, min(room))


def require_memory(size: float, job: str) -> None:
    """Raise MemoryError, before anything is allocated, if `job` needs more bytes than are left."""
    if size > _ALWAYS_FITS and size > (room := available_memory()):
        raise MemoryError(
            f"{job} needs {size / 1e9:.3g} GB of memory, and {room / 1e9:.3g} GB is available"
        )
