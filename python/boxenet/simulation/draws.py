"""What Python draws for a trial: its signal, its seed, and the matrices of a user's ensemble."""

import math

import numpy as np
from numpy.typing import NDArray

from boxenet._checks import Floats, reals
from boxenet._machine import require_memory
from boxenet._native import simulation as core
from boxenet.simulation.plan import Ensemble, Experiment

type Seeds = NDArray[np.uint64]


def draw_signals(experiment: Experiment, trials: NDArray[np.int64]) -> tuple[Floats, Seeds]:
    """Each trial's x0, and the seed of its matrices and noise.

    Both come from Philox, keyed by the run's seed and with the trial in its counter's top word.
    """
    source = np.random.Philox(experiment.seed)
    rng, start = np.random.Generator(source), source.state
    prior, n, k = experiment.prior, experiment.n, experiment.nonzeros
    signals = np.zeros((len(trials), n))
    seeds = np.empty((len(trials), core.SEED_WORDS), np.uint64)
    for i, trial in enumerate(trials.tolist()):
        start["state"]["counter"][-1] = trial
        source.state = start
        seeds[i] = source.random_raw(core.SEED_WORDS)
        if callable(experiment.ensemble):
            signals[i] = prior.sample(n, rng)
        elif k:
            # With independent entries the columns are interchangeable, so the support may as well
            # come first. Choosing it would hold the GIL for a tenth of a small trial.
            signals[i, :k] = prior.sample_nonzero(k, rng)
    return signals, seeds


def draw_matrix(ensemble: Ensemble, rng: np.random.Generator, m: int, n: int) -> Floats:
    """One checked matrix from the user's function."""
    assert callable(ensemble)
    require_memory(8.0 * m * n, f"a {m} × {n} matrix")
    matrix = reals("the ensemble's matrix", ensemble(rng, m, n))
    if matrix.shape != (m, n):
        raise ValueError(f"ensemble must return a matrix of shape {(m, n)}, not {matrix.shape}")
    return matrix


def draw_problem(
    ensemble: Ensemble, setting: Floats, x0: Floats, seed: Seeds
) -> tuple[Floats, Floats]:
    """A and y from the user's function."""
    m, noise_var, eps2 = int(setting[0]), setting[1], setting[2]
    rng = np.random.default_rng(seed)
    noise = rng.normal(0, math.sqrt(noise_var), m)
    H = draw_matrix(ensemble, rng, m, len(x0))
    # BLAS would split this sum by its thread count, which differs between executors.
    y = np.einsum("ij,j->i", H, x0) + noise
    A = np.multiply(math.sqrt(1 - eps2), H, order="C")
    if eps2:
        A += math.sqrt(eps2) * draw_matrix(ensemble, rng, m, len(x0))
    return A, y
