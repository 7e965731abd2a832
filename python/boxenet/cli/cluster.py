"""The Dask cluster that ``--scheduler`` names."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager

_PATIENCE_SECONDS = 10


@contextmanager
def connect(address: str | None) -> Iterator[Executor | None]:
    """Yield the cluster's executor, or None if there is no address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ImportError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    # Dask logs a traceback for each failure that it also raises.
    log = logging.getLogger("distributed.client")
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        with Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False) as client:
            yield client.get_executor()
    except (CancelledError, KilledWorker) as error:
        cause = "keeps losing workers" if isinstance(error, KilledWorker) else "dropped the trials"
        raise RuntimeError(
            f"the cluster at {address} {cause}. The same command resumes from those that finished"
        ) from error
    finally:
        log.setLevel(level)
