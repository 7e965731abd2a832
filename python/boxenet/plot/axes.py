"""What the drawings share: axes, labels, and the way from a result to its numbers."""

from typing import Any

from matplotlib.axes import Axes

from boxenet._checks import choice
from boxenet.simulation.results import METRICS

LABELS = {
    "mse": "mean squared error",
    "on_support": "on-support rate",
    "off_support": "off-support rate",
    "symbol_error": "symbol error rate",
    "l1": r"$\lambda_1$",
    "l2": r"$\lambda_2$",
    "delta": r"$\delta$",
    "eps2": r"$\epsilon^2$",
    "kappa": r"$\kappa$",
    "threshold": r"$\xi$",
    "omega": r"$\omega$",
    "noise_var": r"$\sigma^2$",
    "snr": "SNR",
    "snr_db": "SNR (dB)",
    "target_mse": "target mse",
}


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def field(result: Any, metric: str) -> Any:
    """`metric` of a prediction, a tuning or a simulation. Anything else is itself the numbers."""
    choice("metric", metric, METRICS)
    result = getattr(result, "prediction", result)
    if not hasattr(result, metric):
        return result
    if (values := getattr(result, metric)) is None:
        raise ValueError(f"metric {metric!r} does not apply to this result's prior")
    return values
