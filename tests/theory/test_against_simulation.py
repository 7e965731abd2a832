import numpy as np
import pytest
from scipy import stats

import boxenet as be
from boxenet.theory import expectations

PRIORS = [
    be.priors.Bernoulli(0.1),
    be.priors.Rademacher(),
    be.priors.Rademacher(0.3),
    be.priors.Gaussian(0.2, mean=0.5, var=2),
    be.priors.PAM(4),
    be.priors.PAM(3, 0.6),
    be.priors.Continuous(stats.laplace(), 0.25),
    be.priors.Continuous(stats.beta(0.5, 0.5)),
    be.priors.Discrete([-1, 0, 0.5, 2], [1, 6, 2, 1]),
    be.priors.Discrete(np.random.default_rng(0).normal(size=100_000).clip(0)),
    be.priors.Mixture([0.7, 0.2, 0.1], [0, 1, -1], [0, 0, 0.3]),
]


@pytest.mark.parametrize("prior", PRIORS, ids=repr)
def test_every_metric(prior):
    model = be.Model(prior, delta=0.8, snr=5, eps2=0.1)
    lower, upper = [-np.inf, -1, 0, 0.05], [np.inf, 1.5, np.inf, 1]
    keywords = dict(
        l1=[0.3, 0.1, 0, 0.2], l2=[0.1, 0.2, 0.3, 0], lower=lower, upper=upper, threshold=0.1
    )
    theory = be.predict(model, **keywords)
    trials = be.simulate(model, **keywords, n=4000, trials=16, seed=0, tol=1e-6, n_jobs=1)
    for metric in ("mse", "on_support", "off_support", "symbol_error"):
        want, found = getattr(theory, metric), getattr(trials, metric)
        assert (want is None) == (found is None)
        if want is not None:
            assert (abs(found.mean - want) < 4.5 * found.stderr + 0.002 * want + 1e-4).all(), metric


def test_the_saddle_point_describes_a_solution():
    model = be.Model(be.priors.Gaussian(0.3, mean=1), delta=0.8, snr=5, eps2=0.1)
    keywords, n, rows = dict(l1=0.2, l2=0.1, lower=-0.5, upper=2), 400, []
    for seed in range(60):
        A, y, _ = model.sample(n, seed=seed)
        s = be.solve(A, y, **keywords)
        rows.append([s.x.mean(), s.objective / n, np.square(y - A @ s.x).sum() / n])
    p = be.predict(model, **keywords)
    at = expectations(model, tau=p.tau, beta=p.beta, **keywords)
    misses = np.mean(rows, axis=0) - [at.shrink, at.objective, p.beta**2 / 4]
    assert (abs(misses) < 4 * stats.sem(rows)).all()
