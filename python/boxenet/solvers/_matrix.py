"""A caller's matrix, checked and laid out for the core. It is copied only where it must be."""

import sys
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boxenet._checks import Floats, numeric, reals
from boxenet._machine import require_memory

MOST_LINES = 2**31 - 1


@dataclass(frozen=True)
class Centred:
    """A sparse `matrix` less its part along `direction`: (I - uuᵀ/uᵀu)·A, never made dense.

    With u = 1 the columns are centred, which is how an intercept is fitted. The y that goes with
    it should be centred in the same way.
    """

    matrix: Any
    direction: ArrayLike


@dataclass(frozen=True)
class Shifted:
    """A dense `matrix` less its columns' `means`, never copied.

    Digits are lost unless each mean is within a few standard deviations of 0, and y is centred.
    """

    matrix: NDArray[Any]
    means: Floats


class Matrix(NamedTuple):
    """What the core takes, the shape that it stands for, and its stored numbers."""

    core: object
    shape: tuple[int, ...]
    values: NDArray[Any]


def checked_matrix(A: Any) -> Matrix:
    """A dense matrix, a stack of them, or a sparse matrix."""
    if isinstance(A, Centred):
        return _sparse(A.matrix, A.direction)
    if isinstance(A, Shifted):
        plain, means = checked_matrix(A.matrix), contiguous(reals("means", A.means))
        if (
            not isinstance(plain.core, np.ndarray)
            or means.shape != plain.shape[1:]
            or means.ndim > 1
        ):
            raise ValueError("Shifted takes one dense matrix, and a mean for each of its columns")
        return plain._replace(core=(plain.core, means))
    # Whoever holds a sparse matrix has imported its module, which is slow to load.
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(A):
        return _sparse(A, None)
    array = numeric("A", A)
    _check_shape(array.shape, (2, 3))
    size, strides = array.itemsize, array.strides
    in_place = array.dtype in (np.float64, np.float32) and array.flags.aligned
    if not (in_place and size in strides[-2:] and min(strides[-2:]) > 0):
        kind = np.float32 if array.dtype.kind == "f" and size <= 4 else np.float64
        require_memory(array.size * np.dtype(kind).itemsize, "a floating-point copy of A")
        array = np.array(array, kind, order="F" if array.ndim == 2 and array.flags.fnc else "C")
    return Matrix(array, array.shape, array)


def contiguous(values: NDArray[Any], kind: type = np.float64) -> NDArray[Any]:
    """`values` as the core reads them. This takes a fifth of the time of `numpy.require`."""
    array: NDArray[Any] = np.ascontiguousarray(values, kind)
    return array if array.flags.aligned else array.copy()


def refuse_range(name: str, values: NDArray[Any]) -> NoReturn:
    """Say why the core found a norm of `name` out of range."""
    reals(name, [values.min(), values.max()])
    whose = "A's longest column" if name == "A" else name
    raise ValueError(f"the norm of {whose} is neither 0 nor between 1e-70 and 1e70: rescale it")


def _check_shape(shape: tuple[int, ...], dimensions: tuple[int, ...]) -> None:
    if len(shape) not in dimensions:
        raise ValueError(
            f"A must be a matrix (m, n) or a dense stack (k, m, n), not of shape {shape}"
        )
    if 0 in shape:
        raise ValueError(f"A is empty: its shape is {shape}")
    if max(shape) > MOST_LINES:
        raise ValueError(f"A has shape {shape}, past the limit of {MOST_LINES} rows or columns")


def _sparse(A: Any, direction: ArrayLike | None) -> Matrix:
    _check_shape(A.shape, (2,))
    m, n = A.shape
    require_memory(8 * (m + n), f"a {m} × {n} matrix")
    try:
        columns = _rebuilt(A).tocsc()
    except (ValueError, TypeError, IndexError) as error:
        raise ValueError(f"A is a malformed sparse matrix: {error}") from None
    values = contiguous(numeric("A", columns.data))
    rows, starts = contiguous(columns.indices, np.int32), contiguous(columns.indptr, np.int64)
    if direction is not None:
        direction = reals("direction", direction)
        if direction.shape != (m,) or not direction.any():
            raise ValueError(f"direction must have {m} entries, not all 0")
        direction = direction / np.linalg.norm(direction)
    return Matrix((values, rows, starts, m, n, direction), (m, n), values)


def _rebuilt(A: Any) -> Any:
    """A new matrix on A's arrays, fully checked: SciPy's conversions trust their indices too."""
    if A.format == "coo":
        return type(A)((A.data, (A.row, A.col)), shape=A.shape)
    if A.format == "dia":
        return type(A)((A.data, A.offsets), shape=A.shape)
    if A.format == "lil" and list(map(len, A.rows)) != list(map(len, A.data)):
        raise ValueError("its rows and data differ in length")
    if A.format in ("lil", "dok"):
        A = A.tocsr()
    if np.any(np.diff(A.indptr) < 0):
        raise ValueError("indptr must not decrease")
    copy = type(A)((A.data, A.indices, A.indptr), shape=A.shape)
    copy.check_format(full_check=True)
    return copy
