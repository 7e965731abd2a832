import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import io, sparse

# With l1 = 1 the normal equations are [[2, 1], [1, 2]]·x = (6.5, 4.5).
A = np.array([[1.0, 0], [0, 1], [1, 1]])
Y = np.array([3.0, 1, 4])
X = [17 / 6, 5 / 6]


def solved(boxenet, words):
    return np.array(boxenet(f"solve {words} --l1 1 --tol 1e-13 --json").json()["x"])


def assert_close(x, expected):
    assert np.shape(x) == np.shape(expected)
    np.testing.assert_allclose(x, expected, atol=1e-6)


@pytest.mark.parametrize("y", [Y, Y[None], Y[:, None], Y.astype(np.uint8)])
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(boxenet, save, y):
    save("data.npz", A=A, y=y)
    assert_close(solved(boxenet, "data.npz --lower -inf"), X)


@pytest.mark.parametrize("y", [Y[None], Y[:, None], sparse.csc_array(Y[:, None])])
@pytest.mark.parametrize("matrix", [A, A.astype(np.int16), A > 0, sparse.csc_array(A)])
@pytest.mark.parametrize("how", [{}, {"do_compression": True}, {"format": "4"}])
def test_mat(boxenet, how, matrix, y):
    io.savemat("data.mat", {"H": matrix, "r": y, "A": "a note"}, **how)
    assert_close(solved(boxenet, "data.mat --matrix H --target r"), X)


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_a_sparse_matrix_in_parts(boxenet, layout):
    sparse.save_npz("A.npz", sparse.coo_array(A).asformat(layout))
    with np.load("A.npz") as file:
        parts = dict(file)
    np.savez("named.npz", y=Y, **parts)
    del parts["format"]
    np.savez("bare.npz", y=Y, **parts)
    assert_close(solved(boxenet, "named.npz"), X)
    assert_close(solved(boxenet, "bare.npz"), X)


def test_the_layout_of_a_square_sparse_matrix_is_not_guessed(boxenet):
    np.savez("data.npz", data=[1.0], indices=[1], indptr=[0, 1, 1], shape=[2, 2], y=[1, 1])
    assert "format=" in boxenet("solve data.npz").refusal()


def test_many_targets_and_stacks(boxenet):
    io.savemat("many.mat", {"A": A, "y": np.c_[Y, -Y]})
    assert_close(solved(boxenet, "many.mat"), np.c_[X, np.negative(X)])
    io.savemat("pages.mat", {"A": np.dstack([A, -A, A]), "y": np.c_[Y, Y, -Y]})
    np.savez("stack.npz", A=[A, -A, A], y=[Y, Y, -Y])
    for name in ("pages.mat", "stack.npz"):
        assert_close(solved(boxenet, name), np.outer([1, -1, -1], X))


def test_the_axis_of_an_ambiguous_stack_is_not_guessed(boxenet):
    pages, targets = np.dstack([A, -A]), np.c_[Y, Y]
    io.savemat("data.mat", {"A": pages, "y": targets, "columns": targets[:, None]})
    assert "(m, 1, k)" in boxenet("solve data.mat").refusal()
    assert_close(solved(boxenet, "data.mat --target columns"), np.outer([1, -1], X))


def test_bounds_and_weights_from_the_file(boxenet):
    io.savemat("data.mat", {"A": np.eye(2), "y": [3, 1], "w": [4, 0], "top": [[9], [0.5]]})
    assert_close(solved(boxenet, "data.mat --l1-weights w --upper top"), [1, 0.5])


def test_outputs_hold_the_solution(boxenet):
    np.savez("data.npz", A=np.eye(2), y=[3, 0])
    for name in ("x.npz", "x.mat"):
        outcome = boxenet(f"solve data.npz --l1 1 --lower 0.5 --upper 1 --out {name}")
        assert outcome.status == 0 and "converged  yes" in outcome.out
    with np.load("x.npz") as saved:
        assert saved["x"].tolist() == [1, 0.5] and saved["objective"] == 5.75
        assert saved["converged"] and saved["version"] == 1
    assert io.loadmat("x.mat", spmatrix=False)["x"].tolist() == [[1], [0.5]]
    assert sorted(path.name for path in Path().iterdir()) == ["data.npz", "x.mat", "x.npz"]


def test_an_uncertified_answer_is_kept_and_flagged(boxenet):
    rng = np.random.default_rng(0)
    np.savez("data.npz", A=rng.normal(size=(40, 80)) + 3, y=rng.normal(size=40))
    outcome = boxenet("solve data.npz --l1 1e-3 --method admm --max-iter 1 --out x.npz")
    assert outcome.status == 3 and outcome.err.startswith("boxenet: warning: ")
    assert len(outcome.err.splitlines()) == 1 and Path("x.npz").exists()


def test_the_input_is_never_replaced(boxenet):
    np.savez("data.npz", A=A, y=Y)
    before = Path("data.npz").read_bytes()
    Path("link.npz").hardlink_to("data.npz")
    for name in ("data.npz", "./data.npz", "link.npz"):
        assert "replace the input" in boxenet(f"solve data.npz --out {name}").refusal()
    assert "--out" in boxenet("solve data.npz --out data").refusal()
    assert "no folder" in boxenet("solve data.npz --out nowhere/x.npz").refusal()
    assert Path("data.npz").read_bytes() == before


def test_a_failed_write_leaves_the_old_output(boxenet, monkeypatch):
    np.savez("data.npz", A=A, y=Y)
    Path("x.npz").write_text("old")

    def disk_fills(file, **arrays):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez", disk_fills)
    assert "cannot write x.npz: No space" in boxenet("solve data.npz --out x.npz").refusal()
    assert Path("x.npz").read_text() == "old"


class MakesAFile:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_nothing_is_unpickled(boxenet):
    np.savez("data.npz", A=np.array([MakesAFile()]), y=Y, B=A)
    Path("whole.npz").write_bytes(pickle.dumps(MakesAFile()))
    assert "pickled" in boxenet("solve data.npz").refusal()
    assert "whole.npz" in boxenet("solve whole.npz").refusal()
    assert_close(solved(boxenet, "data.npz --matrix B"), X)
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(
    ("start", "named"),
    [
        (b"MATLAB 7.3 MAT-file, Platform: GLNXA64".ljust(124) + b"\0\2IM", "version 7.3"),
        (b"# Created by Octave 7.3.0\n# name: A\n# type: matrix\n", "Octave's text"),
        (b"Octave-1-L\0\1\0\0\0A", "Octave's binary"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (gzip.compress(b"# Created by Octave"), "gzip"),
        (b" 1.00000000e+00 0.00000000e+00\n", "not a .npz or a binary .mat"),
        (b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_format_is_named_with_the_cure(boxenet, start, named):
    Path("data.mat").write_bytes(start)
    refusal = boxenet("solve data.mat").refusal()
    assert named in refusal and "save('-v7'" in refusal


@pytest.mark.parametrize("name", ["data.npz", "data.mat"])
def test_a_file_cut_short_anywhere_is_refused(boxenet, name):
    np.savez("data.npz", A=A, y=Y)
    io.savemat("data.mat", {"A": A, "y": Y}, do_compression=True)
    whole = Path(name).read_bytes()
    for length in range(0, len(whole) - 8, 13):
        Path(name).write_bytes(whole[:length])
        assert name in boxenet(f"solve {name}").refusal()


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"H": A, "y": Y}, "only 'H', 'y': name one with --matrix"),
        ({"A": {"inner": A}, "y": Y}, "struct"),
        ({"A": A, "y": Y[:2]}, "y"),
        ({"A": A * 1j, "y": Y}, "to_real"),
        ({"A": A, "y": [1, np.nan, 2]}, "NaN"),
    ],
)
def test_bad_variables(boxenet, variables, cause):
    io.savemat("data.mat", variables)
    assert cause in boxenet("solve data.mat").refusal()


def test_a_missing_file(boxenet):
    assert "absent.npz: No such file" in boxenet("solve absent.npz").refusal()


def test_a_compressed_matrix_is_sized_before_it_is_unpacked(boxenet, monkeypatch):
    io.savemat("data.mat", {"A": np.zeros((3000, 3000)), "y": np.ones(3000)}, do_compression=True)
    monkeypatch.setattr("boxenet._machine.available_memory", lambda: 10**7)
    assert "reading data.mat needs 0.072 GB" in boxenet("solve data.mat").refusal()


def test_a_sparse_target_with_a_wild_index_is_refused(boxenet):
    io.savemat("data.mat", {"A": A, "y": sparse.csc_array(Y[:, None])})
    rows, whole = np.int32([0, 1, 2]).tobytes(), Path("data.mat").read_bytes()
    assert whole.count(rows) == 1
    Path("data.mat").write_bytes(whole.replace(rows, np.int32([0, 1, 10**9]).tobytes()))
    assert "'y' in data.mat is damaged" in boxenet("solve data.mat").refusal()
