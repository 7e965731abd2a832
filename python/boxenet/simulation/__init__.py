"""Monte Carlo trials of the Box-Elastic Net, at any size and on any executor."""

from boxenet.simulation.results import Estimate, Simulation
from boxenet.simulation.run import simulate

__all__ = ["Estimate", "Simulation", "simulate"]
