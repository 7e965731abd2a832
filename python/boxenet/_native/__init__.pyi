from . import simulation as simulation
from . import solvers as solvers
from . import theory as theory

level: str
levels: list[str]
