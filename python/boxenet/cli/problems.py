"""A problem read from NumPy's .npz or MATLAB's .mat file."""

import math
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from boxenet._machine import require_memory

_AGAIN = "save it again with save('-v7', 'data.mat', 'A', 'y')"
# How the formats begin that are often named .mat or .npz and cannot be read.
_UNREADABLE = {
    b"MATLAB 7.3": f"is in MATLAB's version 7.3 format: {_AGAIN}",
    b"\x89HDF": f"is in HDF5 format: {_AGAIN}",
    b"# Created by Octave": f"is in Octave's text format: {_AGAIN}",
    b"# name:": f"is in Octave's text format: {_AGAIN}",
    b"Octave-1-": f"is in Octave's binary format: {_AGAIN}",
    b"\x1f\x8b": f"is compressed with gzip, as by Octave's save -zip: {_AGAIN}",
    b"\x93NUMPY": "holds a single array: save both with numpy.savez('data.npz', A=A, y=y)",
}
_SPARSE_PARTS = ("data", "indices", "indptr", "shape")


def read_problem(
    path: Path, matrix: str, target: str, vectors: Mapping[str, str]
) -> dict[str, Any]:
    """`solve`'s arguments A and y, and the keywords in `vectors`, from the variables so named."""
    names = {"A": matrix, "y": target, **vectors}
    with open(path, "rb") as file:
        start = file.read(32)
        file.seek(0)
        for signature, complaint in _UNREADABLE.items():
            if start.startswith(signature):
                raise ValueError(f"{path} {complaint}")
        from_numpy = start.startswith(b"PK")
        # A version 4 file has no signature, but unlike text it starts with a small integer.
        if not (from_numpy or start.startswith(b"MATLAB") or 0 in start[:4]):
            raise ValueError(
                f"{path} is {'not a .npz or a binary .mat file' if start else 'empty'}: "
                f"{_AGAIN}, or with numpy.savez"
            )
        found = _read_npz(file, path, names) if from_numpy else _read_mat(file, path, names)

    for key, name in names.items():
        if name not in found:
            held = ", ".join(repr(other) for other in found)
            option = {"A": "matrix", "y": "target"}.get(key, key.replace("_", "-"))
            raise ValueError(
                f"{path} has no variable {name!r}{held and ', only '}{held}: "
                f"name one with --{option}"
            )
    for name in names.values():
        if not hasattr(found[name], "dtype") or found[name].dtype.kind not in "biufc":
            raise ValueError(f"{name!r} in {path} is text, a struct or a cell array, not numbers")
        if not isinstance(found[name], np.ndarray) and found[name].format == "csc":
            # SciPy's conversions would trust these indices.
            with _reading(f"{name!r} in {path}"):
                found[name].check_format(full_check=True)

    problem = {key: found[name] for key, name in names.items()}
    A, y = problem["A"], _dense(problem["y"])
    if A.ndim == 3 and not from_numpy:
        A, y = _stack(A, y, path)
    elif A.ndim == 2 and y.ndim == 2 and y.size == A.shape[0] and 1 in y.shape:
        y = y.ravel()
    return {key: _dense(problem[key]).squeeze() for key in vectors} | {"A": A, "y": y}


@contextmanager
def _reading(path: Path | str, hint: str = "") -> Iterator[None]:
    """On a damaged file the readers raise errors of many types, which name no file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"{path} is damaged or incomplete ({error}){hint}") from error


def _read_npz(file: BinaryIO, path: Path, names: Mapping[str, str]) -> dict[str, Any]:
    """Every variable's name, with its value if it is wanted."""
    with _reading(path):
        archive = zipfile.ZipFile(file)
    members = {
        info.filename.removesuffix(".npy"): info
        for info in archive.infolist()
        if info.filename.endswith(".npy")
    }
    wanted = set(names.values())
    in_parts = names["A"] not in members and members.keys() >= set(_SPARSE_PARTS)
    if in_parts:
        wanted |= {*_SPARSE_PARTS, "format"}
    wanted &= members.keys()
    require_memory(sum(members[name].file_size for name in wanted), f"reading {path}")

    found: dict[str, Any] = dict.fromkeys(members)
    for name in wanted:
        with _reading(path), archive.open(members[name]) as member:
            pickled = b"'|O'" in member.read(128).partition(b"\n")[0]
            member.seek(0)
            if not pickled:
                found[name] = np.lib.format.read_array(member, allow_pickle=False)
        if pickled:
            raise ValueError(
                f"{name!r} in {path} is a pickled Python object, which is never loaded: save an "
                "array of numbers, or a sparse matrix with scipy.io.savemat"
            )
    if in_parts:
        found[names["A"]] = _from_parts(found, path)
    return found


def _from_parts(parts: Mapping[str, Any], path: Path) -> Any:
    """A compressed sparse matrix from the arrays that ``scipy.sparse.save_npz`` writes."""
    from scipy.sparse import csc_array, csr_array

    with _reading(path):
        m, n = parts["shape"]
        layouts = {"csr": (csr_array, m), "csc": (csc_array, n)}
        fitting = [
            build
            for name, (build, count) in layouts.items()
            if len(parts["indptr"]) == count + 1
            and ("format" not in parts or parts["format"].astype(str) == name)
        ]
        if len(fitting) == 1:
            return fitting[0]((parts["data"], parts["indices"], parts["indptr"]), shape=(m, n))
    raise ValueError(
        f"cannot tell how the sparse matrix in {path} is laid out: "
        "save it with format='csr' or format='csc', and an indptr to match"
    )


def _read_mat(file: BinaryIO, path: Path, names: Mapping[str, str]) -> dict[str, Any]:
    """Every variable's name, with its value if it is wanted."""
    from scipy.io import loadmat, whosmat

    wanted, listing = set(names.values()), []
    # whosmat fails on MATLAB's objects, such as tables and strings, which loadmat can skip.
    with _reading(path), suppress(TypeError):
        listing = whosmat(file)
    unpacked = sum(
        math.prod(shape) * np.dtype(kind).itemsize
        for name, shape, kind in listing
        if name in wanted and kind.startswith(("double", "single", "int", "uint"))
    )
    require_memory(unpacked, f"reading {path}")

    found: dict[str, Any] = {name: None for name, *_ in listing}
    hint = ". If Octave saved a sparse logical matrix in it, save double(A) instead"
    with _reading(path, hint), warnings.catch_warnings():
        # A variable that loadmat cannot read is only a warning to it.
        warnings.filterwarnings("error", "Unreadable variable")
        loaded = loadmat(file, variable_names=list(wanted), spmatrix=False)
    return found | {name: value for name, value in loaded.items() if name in wanted}


def _dense(array: Any) -> Any:
    return array if isinstance(array, np.ndarray) else array.toarray()


def _stack(A: Any, y: Any, path: Path) -> tuple[Any, Any]:
    """MATLAB counts a stack's problems on the last axis, and `solve` on the first."""
    pages = y.shape == (A.shape[0], A.shape[2]) or y.shape == (A.shape[0], 1, A.shape[2])
    if pages and y.shape == A.shape[:2]:
        raise ValueError(
            f"the stack in {path}, of shape {A.shape}, could hold its problems on the first axis "
            "or the last: save y with shape (m, 1, k) for A of shape (m, n, k)"
        )
    return (np.moveaxis(A, 2, 0), y.reshape(len(y), -1).T) if pages else (A, y)
