"""Complex problems in real form."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boxenet._checks import numeric


def to_real(A: Any, y: ArrayLike, *, real_signal: bool = False) -> tuple[Any, NDArray[Any]]:
    """The real (A, y) that has the same residual norm as a complex one.

    Parameters
    ----------
    A, y : array_like
        In any of the shapes that `solve` takes. A sparse A stays sparse.
    real_signal : bool
        False, for QAM: A becomes ``[[Re, -Im], [Im, Re]]`` and x holds the real parts and then the
        imaginary ones. True, for PAM and space shift keying: A becomes ``[Re; Im]``.

    Examples
    --------
    >>> import boxenet as be
    >>> A, y = be.to_real([[1j]], [1 + 1j])
    >>> be.to_complex(be.solve(A, y).x)
    array([1.-1.j])
    """
    import scipy.sparse

    is_sparse = scipy.sparse.issparse(A)
    A = A.tocsc() if is_sparse else numeric("A", A, complex_too=True)
    y = numeric("y", y, complex_too=True)
    stacked = A.ndim == 3
    fits = (
        y.shape == A.shape[:2]
        if stacked
        else A.ndim == 2 and y.ndim < 3 and y.shape[:1] == A.shape[:1]
    )
    if not fits:
        raise ValueError(f"y has shape {y.shape}, which does not go with A of shape {A.shape}")
    re, im = A.real, A.imag if A.dtype.kind == "c" else 0.0 * A
    blocks = [[re], [im]] if real_signal else [[re, -im], [im, re]]
    real_A = scipy.sparse.bmat(blocks, format="csc") if is_sparse else np.block(blocks)
    return real_A, np.concatenate([y.real, y.imag], axis=int(stacked))


def to_complex(x: ArrayLike, *, axis: int | None = None) -> NDArray[np.complexfloating[Any, Any]]:
    """Join the real and imaginary halves of an answer to a problem from `to_real`.

    Parameters
    ----------
    axis : int
        The axis of coefficients: 0 for many right-hand sides, 1 for a stack or a path. It is
        required unless x is one-dimensional.

    Examples
    --------
    >>> import boxenet as be
    >>> be.to_complex([1, 2, 3, 4])
    array([1.+3.j, 2.+4.j])
    """
    x = numeric("x", x)
    if axis is None and x.ndim != 1:
        raise ValueError(
            f"axis is required for x of shape {x.shape}: which one holds coefficients?"
        )
    axis = axis or 0
    if not -x.ndim <= axis < x.ndim or x.shape[axis] % 2:
        raise ValueError(f"x of shape {x.shape} has no axis {axis} of even length")
    re, im = np.split(x, 2, axis=axis)
    return re + 1j * im
