"""The theory's expectations from raw moments in mpmath, independent of the core's formulas."""

import itertools

from mpmath import mp, mpf


def eta(a, t, lower, upper):
    return min(max(mp.sign(a) * max(abs(a) - t, 0), lower), upper)


def normal_moments(a, z):
    """∫ Z^k φ over [a, z], for k = 0, 1, 2."""
    a, z = (min(max(end, mpf(-60)), mpf(60)) for end in (a, z))
    mass = mp.ncdf(z) - mp.ncdf(a)
    return mass, mp.npdf(a) - mp.npdf(z), mass + a * mp.npdf(a) - z * mp.npdf(z)


@mp.workdps(60)
def check(prior, tau, beta, delta, noise_var, eps2, l1, l2, lower, upper):
    """The relative miss of each saddle-point equation at (tau, beta), and the mse there."""
    tau, beta, delta, noise_var, eps2, l1, l2, lower, upper = (
        mpf(float(x)) for x in (tau, beta, delta, noise_var, eps2, l1, l2, lower, upper)
    )
    b, gamma = beta / (2 * tau), mp.sqrt(1 - eps2)
    c, t = b / (b + l2), l1 / (2 * (b + l2))
    kinks = {k + s for k in (0, lower, upper) for s in (-t, t) if mp.isfinite(k)}
    ends = sorted({-mp.inf, mp.inf, *kinks})
    power = square = cross = free = 0
    for component in zip(prior.weights, prior.means, prior.variances, strict=True):
        weight, mu, v = map(mpf, map(float, component))
        centre, sd = c * gamma * mu, c * mp.sqrt(gamma**2 * v + tau**2)
        power += weight * (mu**2 + v)
        for a, z in itertools.pairwise(ends):
            # η is a line between its kinks, and two points give that line.
            left = a if mp.isfinite(a) else z - 1
            right = z if mp.isfinite(z) else a + 1
            low, high = eta(left, t, lower, upper), eta(right, t, lower, upper)
            slope = mp.nint((high - low) / (right - left))
            p, q = low + slope * (centre - left), slope * sd
            m0, m1, m2 = normal_moments((a - centre) / sd, (z - centre) / sd)
            square += weight * (p * p * m0 + 2 * p * q * m1 + q * q * m2)
            cross += weight * (mu * (p * m0 + q * m1) + c * gamma * v * slope * m0)
            free += weight * slope * m0
    first = (noise_var + power + square - 2 * gamma * cross) / (delta * tau**2) - 1
    second = (b + c * free) / delta - 1
    return float(abs(first)), float(abs(second)), float(square - 2 * cross + power)


def worst_misses(model, keywords, prediction, places):
    """The largest miss of either equation, and the largest relative error of the mse."""
    equations = mse = 0
    for k in places:
        numbers = [prediction.tau, prediction.beta, model.delta, model.noise_var, model.eps2]
        numbers += [keywords[name] for name in ("l1", "l2", "lower", "upper")]
        first, second, want = check(
            model.prior, *(x[k] if hasattr(x, "shape") else x for x in numbers)
        )
        equations = max(equations, first, second)
        mse = max(mse, abs(prediction.mse[k] / want - 1))
    return equations, mse
