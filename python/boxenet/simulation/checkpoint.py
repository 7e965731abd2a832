"""A file of finished trials: one line of JSON, then fixed-size records, only ever appended.

docs/simulation.md gives the format. Every later release must open version 1.
"""

import json
import os
import time
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from boxenet._checks import Floats
from boxenet._files import atomic_write
from boxenet.simulation.identity import identify, require_same
from boxenet.simulation.plan import Plan
from boxenet.simulation.results import FIELDS, Cells, Table

_FORMAT, _VERSION = "boxenet checkpoint", 1
_RECORD = np.dtype(
    [("trial", "<u8"), ("point", "<u4"), ("fields", "<f8", len(FIELDS)), ("crc", "<u4")]
)
_LONGEST_HEADER = 1 << 20
_RECORDS_AT_ONCE = 1 << 14

# A written record outlives its process at once. Only a power cut needs the slow flush to disk.
_SYNC_SECONDS = 1.0


class Checkpoint:
    """Opens or creates the file, and loads the trials that it holds into `table`."""

    def __init__(self, path: str | os.PathLike[str], plan: Plan, table: Table) -> None:
        self.path, self._plan = Path(path).expanduser(), plan
        header = {"format": _FORMAT, "version": _VERSION, "run": identify(plan)}
        if self.path.exists() and not self.path.is_file():
            raise ValueError(f"checkpoint must be a file, and {self.path} is not one")
        self._created_size = None
        if self.path.exists() and self.path.stat().st_size:
            self._load(header["run"], table)
        else:
            with atomic_write(self.path) as file:
                self._created_size = file.write(json.dumps(header).encode() + b"\n")
        self._file = open(self.path, "ab", buffering=0)  # noqa: SIM115
        self._synced = time.monotonic()

    def append(self, cells: Cells, rows: Floats) -> None:
        records = np.zeros(len(cells), _RECORD)
        records["trial"], records["point"] = np.divmod(cells, self._plan.points)
        records["fields"] = rows
        records["crc"] = _checksums(records)
        data, written = records.tobytes(), 0
        with self._explaining():
            try:
                while written < len(data):
                    written += self._file.write(data[written:])
            finally:
                if torn := written % _RECORD.itemsize:
                    self._file.truncate(self._file.tell() - torn)
            if time.monotonic() > self._synced + _SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()

    def close(self) -> None:
        with self._explaining(), self._file:
            os.fsync(self._file.fileno())
            size = os.fstat(self._file.fileno()).st_size
        # A run that saved nothing must not make the call with corrected settings fail.
        if size == self._created_size:
            self.path.resolve().unlink(missing_ok=True)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OSError(
                error.errno,
                f"cannot write checkpoint {self.path}: {error.strerror}. "
                "The trials saved so far are intact, and the same call resumes from them",
            ) from error

    def _load(self, run: Any, table: Table) -> None:
        with open(self.path, "rb") as file:
            header = file.readline(_LONGEST_HEADER)
            require_same(self.path, _parse(self.path, header), run)
            intact = 0
            for records in _intact_records(file):
                intact += len(records)
                wanted = records["trial"] < self._plan.trials
                kept = records[wanted & (records["point"] < self._plan.points)]
                cells = kept["trial"].astype(np.int64) * self._plan.points + kept["point"]
                table.store(cells, kept["fields"])
            lost = file.tell() - len(header) - intact * _RECORD.itemsize
        if lost:
            with atomic_write(self.path) as repaired, open(self.path, "rb") as file:
                repaired.write(file.readline(_LONGEST_HEADER))
                for records in _intact_records(file):
                    repaired.write(records.tobytes())
            warnings.warn(
                f"checkpoint {self.path} had {lost} half-written or damaged bytes. "
                f"Its {intact} intact results are kept, and the others are run again",
                RuntimeWarning,
                stacklevel=4,
            )


def _checksums(records: NDArray[np.void]) -> list[int]:
    data, size = records.tobytes(), _RECORD.itemsize
    return [zlib.crc32(data[start : start + size - 4]) for start in range(0, len(data), size)]


def _intact_records(file: BinaryIO) -> Iterator[NDArray[np.void]]:
    while data := file.read(_RECORDS_AT_ONCE * _RECORD.itemsize):
        records = np.frombuffer(data, _RECORD, len(data) // _RECORD.itemsize)
        yield records[records["crc"] == _checksums(records)]


def _parse(path: Path, line: bytes) -> dict[str, Any]:
    try:
        header = json.loads(line)
        name, version, run = header["format"], header["version"], header.get("run")
    except ValueError, TypeError, KeyError, RecursionError:
        name = version = run = None
    if name == _FORMAT and version != _VERSION:
        raise ValueError(
            f"checkpoint {path} has format version {version}, and this boxenet reads only "
            f"{_VERSION}: upgrade boxenet"
        )
    if name != _FORMAT or not isinstance(run, dict) or not line.endswith(b"\n"):
        raise ValueError(
            f"checkpoint {path} is not a boxenet checkpoint, or its first line is damaged. "
            "It was left untouched: remove it or give another path"
        )
    return run
