"""The experiments of "Precise Performance Analysis of the Box-Elastic Net under Matrix
Uncertainties", as studies."""

from boxenet.studies.paper.bench import AGREEMENT
from boxenet.studies.paper.reproduction import reproduce

__all__ = ["AGREEMENT", "reproduce"]
