"""The asymptotic theory: prediction, tuning and limits."""

from boxenet.theory.bayes import bayes_mse
from boxenet.theory.objective import Expectations, expectations
from boxenet.theory.prediction import Prediction, predict
from boxenet.theory.recovery import phase_transition
from boxenet.theory.settings import NoAnswer
from boxenet.theory.sizing import required_delta
from boxenet.theory.tuning import Tuning, tune

__all__ = [
    "Expectations",
    "NoAnswer",
    "Prediction",
    "Tuning",
    "bayes_mse",
    "expectations",
    "phase_transition",
    "predict",
    "required_delta",
    "tune",
]
