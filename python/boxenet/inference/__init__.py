"""The error of a fit, and intervals around it, from one data set with an independent design."""

from boxenet.inference.diagnosis import Diagnosis, diagnose
from boxenet.inference.search import autotune

__all__ = ["Diagnosis", "autotune", "diagnose"]
