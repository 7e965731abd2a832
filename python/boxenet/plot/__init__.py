"""Results drawn on Matplotlib axes. Each function takes `ax`, or opens a figure, and returns it."""

from boxenet.plot.curves import curve
from boxenet.plot.paths import path
from boxenet.plot.surfaces import surface

__all__ = ["curve", "path", "surface"]
