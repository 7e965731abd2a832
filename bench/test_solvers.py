"""Each interface of the solvers against pure NumPy at the same accuracy, and their memory."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp

import boxenet as be

TOL = 1e-8


def numpy_gap(forward, back, y, x, l1, l2, lower, upper):
    """The largest relative duality gap among problems in rows. Needs l2 > 0 or a finite box."""
    r = y - forward(x)
    v = 2 * back(r)
    z = np.clip(np.sign(v) * np.maximum(abs(v) - l1, 0) / max(2 * l2, 1e-200), lower, upper)
    at_x, at_z = (l1 * abs(t) + l2 * t * t for t in (x, z))
    return np.max((at_x - at_z - v * (x - z)).sum(-1) / ((r * r).sum(-1) + at_x.sum(-1)))


def products(A):
    """x ↦ Ax and r ↦ Aᵀr, for problems in rows."""
    if A.ndim == 3:
        return lambda x: (A @ x[..., None])[..., 0], lambda r: (r[:, None] @ A)[:, 0]
    return lambda x: (A @ x.T).T, lambda r: (A.T @ r.T).T


def numpy_solve(A, y, l1, l2, lower, upper, x=None):
    """Accelerated proximal gradient with restarts, vectorised over problems in rows."""
    forward, back = products(A)
    v = back(y)
    for _ in range(15):
        top = np.linalg.norm(v := back(forward(v)), axis=-1, keepdims=True)
        v /= top
    step = 1 / (1.2 * top)
    x = z = np.zeros_like(v) if x is None else x
    age = np.zeros_like(top)
    for count in range(1, 10**6):
        a = z + step * back(y - forward(z))
        shrunk = np.sign(a) * np.maximum(abs(a) - step * l1 / 2, 0)
        new = np.clip(shrunk / (1 + step * l2), lower, upper)
        age = np.where(((z - new) * (new - x)).sum(-1, keepdims=True) > 0, 0, age + 1)
        z, x = new + age / (age + 3) * (new - x), new
        if count % 10 == 0 and numpy_gap(forward, back, y, x, l1, l2, lower, upper) <= TOL:
            return x
    raise RuntimeError("the baseline did not converge")


def regression(shape, sides=(), density=None, share=0.05):
    """A, y in rows, and the keywords, for a signal with one entry in twenty at ±1."""
    rng = np.random.default_rng(0)
    if density:
        count = int(density * shape[0] * shape[1])
        places = rng.integers(shape[0], size=count), rng.integers(shape[1], size=count)
        A = sp.csc_array((rng.standard_normal(count), places), shape=shape)
    else:
        A = rng.standard_normal(shape)
    return observed(rng, A, sides, share)


def observed(rng, A, sides=(), share=0.05):
    shape = A.shape
    forward, back = products(A)
    chance = min(shape[-2:]) / shape[-1] / 40
    signal = rng.choice([-1.0, 0, 1], (*sides, shape[-1]), p=[chance, 1 - 2 * chance, chance])
    y = forward(signal)
    y += 0.3 * y.std() * rng.standard_normal(y.shape)
    l1 = 2 * share * abs(back(y)).max()
    return A, y, dict(l1=l1, l2=l1 / 20, lower=-1, upper=1)


def measure(benchmark, group, run, A, y, keywords):
    """Times `run`, which returns answers in rows, and checks them."""
    benchmark.group = group
    x = benchmark.pedantic(run, rounds=5)
    assert numpy_gap(*products(A), y, x, **keywords) <= 1.01 * TOL


@pytest.mark.parametrize("how", ["cd", "cd, Fortran", "cd, float32", "admm", "numpy"])
@pytest.mark.parametrize("shape", [(350, 500), (2800, 4000), (500, 20000), (20000, 500)], ids=str)
def test_dense(benchmark, shape, how):
    A, y, keywords = regression(shape)
    A = A.astype(np.float32).astype(float)
    given = {"cd, Fortran": np.asfortranarray, "cd, float32": np.float32}.get(how, np.asarray)(A)
    method = how.partition(",")[0]

    def run():
        if how == "numpy":
            return numpy_solve(A, y, **keywords)
        return be.solve(given, y, method=method, **keywords).x

    measure(benchmark, f"solve {shape}", run, A, y, keywords)


@pytest.mark.parametrize("how", ["boxenet", "numpy"])
@pytest.mark.parametrize(
    ("name", "shape", "sides", "density"),
    [
        ("sparse", (1000, 5000), (), 1e-2),
        ("sparse", (20000, 100000), (), 1e-3),
        ("200 right-hand sides", (100, 60), (200,), None),
        ("50 right-hand sides", (1000, 2000), (50,), None),
        ("stack", (2000, 32, 16), (2000,), None),
        ("stack", (100, 300, 200), (100,), None),
    ],
    ids=str,
)
def test_other_shapes(benchmark, name, shape, sides, density, how):
    A, y, keywords = regression(shape, sides, density)

    def run():
        if how == "numpy":
            return numpy_solve(A, y, **keywords)
        return be.solve(A, y, **keywords).x if A.ndim == 3 else be.solve(A, y.T, **keywords).x.T

    measure(benchmark, f"{name} {shape}", run, A, y, keywords)


@pytest.mark.parametrize("how", ["boxenet", "numpy"])
@pytest.mark.parametrize(
    ("shape", "density"), [((200, 1000), None), ((6000, 20000), 2e-3)], ids=str
)
def test_wide_ridge(benchmark, shape, density, how):
    A, y, keywords = regression(shape, density=density)
    keywords.update(l1=0.0, l2=0.03 * (A * A).sum() / shape[1])

    def run():
        return numpy_solve(A, y, **keywords) if how == "numpy" else be.solve(A, y, **keywords).x

    measure(benchmark, f"wide ridge {shape}", run, A, y, keywords)


def one_hot(rng, m):
    sizes = np.array([4, 7, 12, 30, m // 100])
    levels = rng.integers(sizes, size=(m, 5)) + sizes.cumsum() - sizes
    return sp.csc_array((np.ones(5 * m), (np.arange(5 * m) // 5, levels.ravel())))


def word_counts(rng, m):
    chances = 1 / np.arange(20, m + 20)
    places = rng.integers(m, size=50 * m), rng.choice(m, 50 * m, p=chances / chances.sum())
    return sp.csc_array((np.ones(50 * m), places), shape=(m, m))


def equicorrelated(rng, m):
    return rng.standard_normal((m // 20, m // 10)) + 0.5 * rng.standard_normal((m // 20, 1))


@pytest.mark.parametrize("how", ["boxenet", "numpy"])
@pytest.mark.parametrize("size", [2000, 20000])
@pytest.mark.parametrize("design", [one_hot, word_counts, equicorrelated])
def test_shared_direction(benchmark, design, size, how):
    rng = np.random.default_rng(0)
    A, y, keywords = observed(rng, design(rng, size), share=0.01)

    def run():
        return numpy_solve(A, y, **keywords) if how == "numpy" else be.solve(A, y, **keywords).x

    measure(benchmark, f"{design.__name__} {A.shape}", run, A, y, keywords)


@pytest.mark.parametrize(("n", "how"), [(1000, "boxenet"), (1000, "numpy"), (20000, "boxenet")])
def test_deconvolution(benchmark, n, how):
    rng, offsets = np.random.default_rng(0), np.arange(-8, 9)
    A = sp.diags(np.exp(-(offsets**2) / 8), offsets, shape=(n, n), format="csc")
    y = A @ (rng.random(n) * (rng.random(n) < 0.03)) + 0.01 * rng.standard_normal(n)
    keywords = dict(l1=0.02, l2=0, lower=0, upper=1)

    def run():
        return numpy_solve(A, y, **keywords) if how == "numpy" else be.solve(A, y, **keywords).x

    measure(benchmark, f"deconvolution of {n}", run, A, y, keywords)


@pytest.mark.parametrize("how", ["boxenet", "numpy"])
@pytest.mark.parametrize("stride", [1, 2], ids=["deblurring", "enlarging"])
@pytest.mark.parametrize("side", [48, 256])
def test_image(benchmark, side, stride, how):
    rng, offsets = np.random.default_rng(0), np.arange(-2, 3)
    blur = sp.diags(np.exp(-(offsets**2) / 2) / 2.5, offsets, shape=(side, side), format="csr")
    A = sp.kron(blur[::stride], blur[::stride], format="csc")
    image = np.kron(rng.random((side // 8, side // 8)), np.ones((8, 8)))
    y = A @ image.ravel() + 0.01 * rng.standard_normal(A.shape[0])
    keywords = dict(l1=0.001, l2=0.003, lower=0, upper=1)

    def run():
        return numpy_solve(A, y, **keywords) if how == "numpy" else be.solve(A, y, **keywords).x

    measure(benchmark, f"image of {side} × {side}, every {stride}", run, A, y, keywords)


@pytest.mark.parametrize("how", ["boxenet", "numpy"])
@pytest.mark.parametrize(
    ("shape", "density"), [((100, 500), None), ((1000, 3000), None), ((5000, 3000), 4e-3)], ids=str
)
def test_path(benchmark, shape, density, how):
    A, y, keywords = regression(shape, density=density)
    l1s = keywords["l1"] * np.geomspace(20, 1, 50)

    def run():
        if how == "boxenet":
            return be.path(A, y, **{**keywords, "l1": l1s}).x[-1]
        x = None
        for l1 in l1s:
            x = numpy_solve(A, y, **{**keywords, "l1": l1}, x=x)
        return x

    measure(benchmark, f"path of 50 points {shape}", run, A, y, keywords)


def onto_simplex(v):
    """The nearest point to v that is non-negative and sums to 1."""
    means = (np.sort(v)[::-1].cumsum() - 1) / np.arange(1, len(v) + 1)
    return np.maximum(v - means.max(), 0)


@pytest.mark.parametrize("how", ["boxenet", "numpy"])
@pytest.mark.parametrize(
    ("shape", "density"), [((100, 60), None), ((2000, 3000), None), ((10000, 50000), 2e-3)], ids=str
)
def test_total(benchmark, shape, density, how):
    A, y, _ = regression(shape, density=density)
    y /= min(shape) / 20

    def gap(x):
        """Frank and Wolfe's bound, over the objective."""
        r = y - A @ x
        slopes = 2 * (A.T @ r)
        return (slopes.max() - slopes @ x) / (r @ r)

    def run():
        if how == "boxenet":
            return be.solve(A, y, lower=0, total=1).x
        v = A.T @ y
        for _ in range(15):
            top = np.linalg.norm(v := A.T @ (A @ v))
            v /= top
        x = z = onto_simplex(0 * v)
        age = count = 0
        while (count := count + 1) % 10 or gap(x) > TOL:
            new = onto_simplex(z + A.T @ (y - A @ z) / (1.2 * top))
            age = 0 if (z - new) @ (new - x) > 0 else age + 1
            z, x = new + age / (age + 3) * (new - x), new
        return x

    benchmark.group = f"least squares on the simplex {shape}"
    assert gap(benchmark.pedantic(run, rounds=3)) <= 1.01 * TOL


def numpy_nnls(gram, pull):
    """Lawson and Hanson's active-set method, on the normal equations."""
    x, free = np.zeros(len(pull)), np.zeros(len(pull), bool)
    while (slope := np.where(free, 0, pull - gram[free].T @ x[free])).max() > 1e-12 * pull.max():
        free[slope.argmax()] = True
        while True:
            goal = np.linalg.solve(gram[np.ix_(free, free)], pull[free])
            reach = np.where(goal < 0, x[free] / (x[free] - goal + 1e-300), 1)
            x[free] = np.where(
                reach == reach.min(), np.maximum(goal, 0), x[free] + reach.min() * (goal - x[free])
            )
            if reach.min() == 1:
                break
            free &= x > 0
    return x


@pytest.mark.parametrize("how", ["boxenet", "numpy"])
@pytest.mark.parametrize("total", [None, 1])
@pytest.mark.parametrize("shape", [(50, 20), (200, 500)], ids=str)
def test_unmixing(benchmark, shape, total, how):
    rng = np.random.default_rng(0)
    A = abs(rng.standard_normal(shape).cumsum(axis=0)) / np.sqrt(shape[0])
    Y = A @ rng.dirichlet(np.full(shape[1], 4 / shape[1]), 200).T
    Y += 0.02 * rng.standard_normal(Y.shape)
    weight = 1e6 if total else 0  # the usual way to impose a sum on NNLS: one heavy row

    def run():
        if how == "boxenet":
            return be.solve(A, Y, lower=0, total=total).x
        gram = A.T @ A + weight
        return np.transpose([numpy_nnls(gram, pull) for pull in Y.T @ A + weight])

    benchmark.group = f"200 pixels, no penalty, total={total} {shape}"
    misfit = ((Y - A @ benchmark.pedantic(run, rounds=3)) ** 2).sum(axis=0)
    assert misfit == pytest.approx(
        be.solve(A, Y, lower=0, total=total, method="admm").objective, rel=1e-4
    )


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("shape", [(4000, 64, 32), (200, 500)], ids=str)
def test_threads(benchmark, shape, n_jobs):
    A, y, keywords = regression(shape, shape[:1] if len(shape) == 3 else (1000,))
    given = y if A.ndim == 3 else y.T
    benchmark.group = f"threads {shape}"
    assert benchmark(be.solve, A, given, n_jobs=n_jobs, **keywords).converged.all()


MEMORY = """
import numpy as np, scipy.sparse as sp, boxenet as be
def peak():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))
rng = np.random.default_rng(0)
A = {matrix}
x = np.zeros(A.shape[1])
x[:: len(x) // {count}] = 1
y = A @ x + 0.1 * rng.standard_normal(A.shape[0])
l1, before = 0.04 * abs(A.T @ y).max(), peak()
assert be.solve(A, y, l1=l1, lower=-1, upper=1).converged
print(before, peak())
"""


def peaks(benchmark, matrix, count):
    """The process's peak bytes before and after a solve."""
    benchmark.group = "memory"
    command = [sys.executable, "-c", MEMORY.format(matrix=matrix, count=count)]
    before, after = map(int, benchmark.pedantic(subprocess.check_output, (command,)).split())
    benchmark.extra_info.update(before=before, after=after)
    return before, after


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    "matrix", ["rng.standard_normal((3000, 10000))", "rng.standard_normal((10000, 3000)).T"]
)
def test_dense_memory(benchmark, matrix):
    before, after = peaks(benchmark, matrix, 200)
    assert after - before < 0.5 * 8 * 3000 * 10000


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_sparse_memory(benchmark):
    matrix = (
        "sp.csc_array((rng.standard_normal(10**7), rng.integers(10**5, size=10**7, dtype='i4'),"
    )
    matrix += " np.arange(0, 10**7 + 1, 10, dtype='i4')), shape=(10**5, 10**6))"
    assert peaks(benchmark, matrix, 5000)[1] < 1.5e9
