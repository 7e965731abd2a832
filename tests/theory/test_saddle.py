from importlib import import_module
from itertools import pairwise

import numpy as np
import pytest
from mpmath import mp
from scipy import integrate, stats

import boxenet as be
from boxenet import _native
from boxenet.theory import expectations, saddle
from theory import oracle, sweep

MIXTURE = be.priors.Mixture([0.6, 0.3, 0.1], [0, 1, -0.5], [0, 0, 0.5])


@pytest.mark.parametrize("newton_steps", [saddle._NEWTON_STEPS, 1], ids=["newton", "brackets"])
@pytest.mark.parametrize(("draw", "models"), [(sweep.wide, 40), (sweep.binary, 8)])
def test_both_equations_hold_in_high_precision(draw, models, newton_steps, monkeypatch):
    monkeypatch.setattr(saddle, "_NEWTON_STEPS", newton_steps)
    rng = np.random.default_rng(newton_steps)
    for _ in range(models):
        model, keywords = draw(rng, 100)
        p = be.predict(model, **keywords)
        assert (p.mse > 0).all()
        hardest = p.tau.argmin(), (p.beta / p.tau / model.delta).argmin()
        equations, mse = oracle.worst_misses(model, keywords, p, [0, 1, *hardest])
        assert equations < 1e-10
        assert mse < 1e-9


@pytest.mark.parametrize(("lower", "upper"), sweep.BOXES)
def test_the_answer_is_a_saddle_point_of_the_papers_function(lower, upper):
    delta, noise_var, eps2, l1, l2, h = 0.7, 0.2, 0.1, 0.3, 0.2, 1e-4
    model = be.Model(MIXTURE, delta=delta, noise_var=noise_var, eps2=eps2)
    keywords = dict(l1=l1, l2=l2, lower=lower, upper=upper)
    p = be.predict(model, **keywords)
    tau, beta = (
        p.tau * (1 + h * np.array([[-1], [0], [1]])),
        p.beta * (1 + h * np.array([-1, 0, 1])),
    )
    at = expectations(model, tau=tau, beta=beta, **keywords)
    theta = beta / (2 * tau) + l2
    D = (
        beta * tau * delta / 2
        + beta * noise_var / (2 * tau)
        - beta**2 * (theta + 1) / (4 * theta)
        + (beta / (2 * tau) - beta**2 * (1 - eps2) / (4 * theta * tau**2)) * MIXTURE.power
        + 2 * theta * at.envelope
    )
    np.testing.assert_allclose(at.objective, D, rtol=1e-13)
    for line, sign in ((D[:, 1], 1), (D[1], -1)):
        slope, curvature = (line[2] - line[0]) / (2 * h), (line[2] - 2 * line[1] + line[0]) / h**2
        assert sign * curvature > 0
        assert abs(slope / curvature) < 1e-7


@pytest.mark.parametrize(("lower", "upper"), sweep.BOXES)
def test_expectations_of_shrink_and_envelope(lower, upper):
    # At β = 2τ and l2 = 1, θ is 2: the argument is (γX0 + τN)/2 and the threshold l1/4.
    model, tau, t = be.Model(MIXTURE, delta=1, snr=1, eps2=0.36), 0.7, 0.2
    at = expectations(model, tau=tau, beta=2 * tau, l1=4 * t, l2=1, lower=lower, upper=upper)
    normals = stats.norm(0.4 * MIXTURE.means, np.sqrt(0.64 * MIXTURE.variances + tau**2) / 2)
    kinks = np.unique(np.add.outer([-np.inf, lower, 0, upper, np.inf], [-t, t]).clip(-6, 6))
    for function, found in ((be.shrink, at.shrink), (be.envelope, at.envelope)):

        def integrand(a, function=function):
            return function(a, t, lower, upper) * (normals.pdf(a[:, None]) @ MIXTURE.weights)

        pieces = [integrate.fixed_quad(integrand, *ends, n=80)[0] for ends in pairwise(kinks)]
        assert found == pytest.approx(sum(pieces), rel=1e-12)


@pytest.mark.parametrize("prior", [MIXTURE, be.priors.Continuous(stats.uniform(-1, 3), 0.5)])
def test_the_cores_derivatives(prior):
    rng, h = np.random.default_rng(0), 1e-5
    tau, b, l1, l2 = sweep.log_uniform(rng, 0.02, 3, (4, 300))
    rest = (rng.random(300), l1, l2, *sweep.BOXES[rng.integers(len(sweep.BOXES), size=300)].T)
    balance, up, down = prior.measures.whole.balance, np.exp(h), np.exp(-h)
    along_tau = (balance(tau * up, b, *rest) - balance(tau * down, b, *rest)) / (2 * h)
    along_b = (balance(tau, b * up, *rest) - balance(tau, b * down, *rest)) / (2 * h)
    found = balance(tau, b, *rest)
    np.testing.assert_allclose(found[[1, 4]], along_tau[[0, 3]], rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(found[[2, 5]], along_b[[0, 3]], rtol=1e-6, atol=1e-9)


def test_the_cores_normal_tail():
    xi = np.append(np.geomspace(1e-12, 1, 200), np.linspace(1, 36.9, 400))
    zero = be.priors.Bernoulli(0).measures.whole
    inside, outside = zero.within_closed(1.0, 1.0, 0.0, 0.0, 0.0, -np.inf, np.inf, xi)
    with mp.workdps(40):
        want = np.array([[f(mp.mpf(z) / mp.sqrt(2)) for z in xi] for f in (mp.erf, mp.erfc)], float)
    np.testing.assert_allclose(inside, want[0], rtol=2e-14)
    # Rounding z² alone costs z²/2 units in the last place.
    assert (abs(outside / want[1] - 1) < 2.3e-16 * (4 + xi**2 / 2)).all()


@pytest.mark.parametrize("level", _native.levels)
def test_every_instruction_level(level):
    core = import_module(f"boxenet._native._{level}").theory
    measure = core.Measure(MIXTURE.weights, MIXTURE.means, MIXTURE.variances, None)
    model, keywords = sweep.wide(np.random.default_rng(0), 200)
    model = be.Model(MIXTURE, delta=model.delta, snr=model.snr, eps2=model.eps2)
    p = be.predict(model, **keywords)
    channel = (p.tau, p.beta / p.tau / 2, model.eps2, *keywords.values())
    np.testing.assert_allclose(measure.squared_error(*channel)[0], p.mse, rtol=1e-11)
    np.testing.assert_allclose(channel[1] + measure.balance(*channel)[3], model.delta, rtol=1e-11)
