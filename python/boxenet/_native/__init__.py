"""Loads the build of the C++ core that suits this processor.

The environment variable ``BOXENET_LEVEL`` (baseline, avx2 or avx512) overrides the choice.
"""

import os
from importlib import import_module
from importlib.util import find_spec

_built = [name for name in ("baseline", "avx2", "avx512") if find_spec(f"{__name__}._{name}")]
if not _built:
    raise ImportError("boxenet's C++ core is not built: install the package with pip")

levels = [n for n in import_module(f"{__name__}._{_built[0]}").supported_levels() if n in _built]
level = os.environ.get("BOXENET_LEVEL") or levels[-1]
if level not in levels:
    raise ImportError(f"BOXENET_LEVEL is {level!r}, but this machine runs {', '.join(levels)}")

_core = import_module(f"{__name__}._{level}")
solvers, theory, simulation = _core.solvers, _core.theory, _core.simulation
