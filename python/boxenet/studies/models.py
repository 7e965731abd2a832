"""A model from the flat words and numbers of a study file or a command line."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from boxenet._checks import choice, reals
from boxenet.model import Model, priors


def _continuous(dist: str, dist_args: Sequence[float] = (), kappa: float = 1) -> Any:
    from scipy import stats

    family = vars(stats).get(dist)
    if not isinstance(family, stats.rv_continuous):
        raise ValueError(f"dist must name a continuous distribution of scipy.stats, not {dist!r}")
    if not family.numargs <= len(dist_args) <= family.numargs + 2:
        raise ValueError(
            f"dist_args of {dist} are its shapes ({family.shapes or 'none'}) and then, if you "
            f"like, loc and scale: {len(dist_args)} numbers do not fit"
        )
    return priors.Continuous(family(*dist_args), kappa=kappa)


# For each prior: what builds it, the keys that it needs, and those that it may take.
PRIORS: dict[str, tuple[Any, tuple[str, ...], tuple[str, ...]]] = {
    "bernoulli": (priors.Bernoulli, ("kappa",), ()),
    "rademacher": (priors.Rademacher, (), ("kappa",)),
    "gaussian": (priors.Gaussian, (), ("kappa", "mean", "var")),
    "pam": (priors.PAM, ("order",), ("kappa",)),
    "continuous": (_continuous, ("dist",), ("dist_args", "kappa")),
    "discrete": (priors.Discrete, ("values",), ("weights",)),
    "mixture": (priors.Mixture, ("weights", "means", "variances"), ()),
}
# Only these may be arrays: a prior is built from single values.
MEASUREMENT_KEYS = ("delta", "snr", "snr_db", "noise_var", "eps2")
MODEL_KEYS = (
    "prior",
    *dict.fromkeys(key for _, needs, takes in PRIORS.values() for key in needs + takes),
    *MEASUREMENT_KEYS,
)


def build_model(prior: str = "bernoulli", **keys: Any) -> Model:
    """The model that `MODEL_KEYS` describe. A key that its prior has no use for is refused."""
    measurement = {key: keys.pop(key) for key in MEASUREMENT_KEYS if key in keys}
    build, needs, takes = PRIORS[choice("prior", prior.lower(), tuple(PRIORS))]
    if missing := [key for key in needs if key not in keys]:
        raise ValueError(f"the {prior} prior needs {' and '.join(missing)}")
    if unused := [key for key in keys if key not in needs + takes]:
        raise ValueError(f"the {prior} prior takes {', '.join(needs + takes)}, not {unused[0]}")
    if len(measurement.keys() & {"snr", "snr_db", "noise_var"}) != 1:
        raise ValueError("the model needs exactly one of snr, snr_db and noise_var")
    if "snr_db" in measurement:
        decibels = reals("snr_db", measurement.pop("snr_db"), infinite=True)
        with np.errstate(over="ignore"):
            measurement["snr"] = 10 ** (decibels / 10)
    return Model(build(**keys), **measurement)
