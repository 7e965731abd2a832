"""The signal's priors and the measurement model."""

from boxenet.model import priors
from boxenet.model.measurement import Model, Sample

__all__ = ["Model", "Sample", "priors"]
