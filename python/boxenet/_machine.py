"""What this process may use: threads and memory."""

import math
import os
import sys

from boxenet._checks import whole

if sys.platform == "linux":
    import resource

# Asking the system takes longer than a small solve, and any machine has this much.
_ALWAYS_FITS = 64 << 20

# A thread's stack and its share of glibc's heap count against a cap on the address space.
THREAD_BYTES = 80 << 20
_MOST_THREADS = 1024


def thread_count(n_jobs: int | None) -> int:
    """`n_jobs`, or for None and -1 the usable cores, capped by ``OMP_NUM_THREADS``.

    As in scikit-learn, -2 is one fewer. Only as many start as a cap on memory has room for.
    """
    count = -1 if n_jobs is None else whole("n_jobs", n_jobs, -_MOST_THREADS)
    if count == 0:
        raise ValueError("n_jobs must not be 0: 1 is one thread, and -1 is one for each core")
    if count < 0:
        cores = os.process_cpu_count() or 1
        cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        count += 1 + min(cores, int(cap) if cap.isdecimal() and int(cap) else _MOST_THREADS)
    if count > 1 and (room := _address_room()) < math.inf:
        count = min(count, int(room // (2 * THREAD_BYTES)))  # half is left for the work
    return max(1, min(count, _MOST_THREADS))


def _address_room() -> float:
    """Bytes left under a cap on the address space, such as ``ulimit -v``."""
    if sys.platform != "linux":
        return math.inf
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit == resource.RLIM_INFINITY:
        return math.inf
    import psutil

    return float(limit - psutil.Process().memory_info().vms)


def available_memory() -> int:
    """Bytes that this process can still allocate, under its own and its container's limits."""
    import psutil

    room = [psutil.virtual_memory().available, _address_room()]
    for name in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        if os.path.exists(name):
            with open(name) as file:
                if (text := file.read().strip()).isdecimal():
                    room.append(int(text) - psutil.Process().memory_info().rss)
    return int(max(0, min(room)))


def spare_share(size: int) -> float:
    """Half of the memory that is left, as a share of `size` bytes, for a copy that is optional."""
    return available_memory() / 2 / size if size > 4 * _ALWAYS_FITS else math.inf


def require_memory(size: float, job: str) -> None:
    """Raise MemoryError, before anything is allocated, if `job` needs more bytes than are left."""
    if size > _ALWAYS_FITS and size > (room := available_memory()):
        raise MemoryError(
            f"{job} needs {size / 1e9:.3g} GB of memory, and {room / 1e9:.3g} GB is available"
        )
