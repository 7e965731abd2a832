"""Bad input gets an error that names the argument and the cause."""

import numpy as np
import pytest
import scipy.sparse as sp

import boxenet as be

INF, NAN = np.inf, np.nan

REFUSED = [
    (dict(A=[[1, NAN], [0, 1]]), "A contains NaN"),
    (dict(A=[[1, -INF], [0, 1]], y=[0, 0]), "A contains an infinite"),
    (dict(A=sp.csr_array([[1, NAN], [0, 1]])), "A contains NaN"),
    (dict(A=np.ma.masked_equal(np.eye(2), 0)), "A has masked"),
    (dict(A=np.eye(2) * 1j), "A is complex.*to_real"),
    (dict(A=sp.eye(2) * 1j), "A is complex.*to_real"),
    (dict(A=np.empty((2, 0))), "A is empty"),
    (dict(A=[1, 2]), "A must be a matrix"),
    (dict(A=[[1, 2], [3]]), "A must be a number or an array"),
    (dict(A=[["a", "b"], ["c", "d"]]), "A must hold numbers"),
    (dict(A=1e200 * np.eye(2)), "A's longest column.*rescale"),
    (dict(A=1e-200 * np.eye(2)), "A's longest column.*rescale"),
    (dict(A=sp.coo_array((2, 2**31))), "past the limit"),
    (dict(y=[1e-200, 0]), "norm of y.*rescale"),
    (dict(y=[1, NAN]), "y contains NaN"),
    (dict(y=[1, INF]), "y contains an infinite"),
    (dict(y=np.ma.masked_equal([1, 2], 2)), "y has masked"),
    (dict(y=[1, 1j]), "y is complex.*to_real"),
    (dict(y=[1, 2, 3]), r"y .*\(3,\)"),
    (dict(l1=-1), "l1 must be at least 0"),
    (dict(l2=NAN), "l2 contains NaN"),
    (dict(l2=INF), "l2 contains an infinite"),
    (dict(l1_weights=[1, -1]), "l1_weights must be at least 0"),
    (dict(l2_weights=[1, 1, 1]), "l2_weights has shape"),
    (dict(l1_weights=[1, INF], lower=1), "l1_weights is infinite.*excludes 0"),
    (dict(lower=[0, 2], upper=1), "lower is above upper: 2 > 1"),
    (dict(lower=INF), "lower cannot be"),
    (dict(upper=NAN), "upper contains NaN"),
    (dict(upper=[1, 1, 1]), "upper has shape"),
    (dict(lower=1e200), "overflows"),
    (dict(lower=0, upper=1, total=3), "total = 3 is out of the box's reach"),
    (dict(l1_weights=[INF, INF], total=1), "total = 1 is out of the box's reach"),
    (dict(method="newton"), "method must be one of"),
    (dict(tol=-1), "tol must be at least 0"),
    (dict(max_iter=0), "max_iter must be at least 1"),
    (dict(max_iter=1.5), "max_iter must be a whole"),
    (dict(n_jobs=0), "n_jobs must not be 0"),
    (dict(x0=[1, 2, 3]), "x0 has shape"),
    (dict(x0=[1, NAN]), "x0 contains NaN"),
]


@pytest.mark.parametrize("function", [be.solve, be.path])
@pytest.mark.parametrize(("change", "message"), REFUSED)
def test_bad_arguments(function, change, message):
    with pytest.raises(ValueError, match=message):
        function(**{"A": np.eye(2), "y": [1, 2], **change})


def test_solve_takes_scalar_penalties():
    with pytest.raises(ValueError, match="l1 must be one number"):
        be.solve(np.eye(2), [1, 2], l1=[1, 2])


def test_a_bad_matrix_deep_in_a_stack():
    A = np.ones((200, 3, 2))
    A[150, 1, 1] = NAN
    with pytest.raises(ValueError, match="A contains NaN"):
        be.solve(A, np.ones((200, 3)), n_jobs=2)
    with pytest.raises(ValueError, match=r"a stack A of \(200, 3, 2\) needs \(200, 3\)"):
        be.solve(A, np.ones(3))


@pytest.mark.parametrize("form", ["csc", "csr", "bsr"])
@pytest.mark.parametrize(
    ("part", "values"),
    [
        ("indices", [0, 7, 2]),
        ("indices", [0, -1, 2]),
        ("indices", [0, 2**32 + 1, 2]),
        ("indices", [0, 1]),
        ("indptr", [0, 9, 2, 3]),
        ("indptr", [0, 9, 0, 0]),
        ("indptr", [0, 1, 2, 9]),
        ("indptr", [1, 1, 2, 3]),
        ("indptr", [0, 3]),
    ],
)
def test_malformed_compressed_matrices(form, part, values):
    A = sp.eye(3, format="csr").asformat(form)
    setattr(A, part, np.array(values))
    with pytest.raises(ValueError, match="malformed sparse"):
        be.solve(A, np.ones(3))


def test_malformed_coordinates_and_lists():
    coo, lil = sp.eye(3, format="coo"), sp.eye(3, format="lil")
    coo.row[1], lil.rows[1][0] = 50, 50
    for A in (coo, lil):
        with pytest.raises(ValueError, match="malformed sparse"):
            be.solve(A, np.ones(3))


def test_jobs_that_cannot_fit_in_memory():
    A, y = sp.eye(10**6, format="csc"), np.ones(10**6)
    with pytest.raises(MemoryError, match=r"method='admm' needs .* GB"):
        be.solve(A, y, method="admm")
    with pytest.raises(MemoryError, match="1000000 points needs"):
        be.path(A, y, points=10**6)
    with pytest.raises(MemoryError, match="copy of A needs"):
        be.solve(np.broadcast_to(1, (10**6, 10**6)), y)
