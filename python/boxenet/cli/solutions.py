"""A solution written as NumPy's .npz or MATLAB's .mat file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from boxenet._files import atomic_write


def check_solution_path(path: Path) -> None:
    """Refuse, before the work is done, a name that the solution could not be written under."""
    if path.suffix.lower() not in (".npz", ".mat") or path.is_dir():
        raise ValueError(f"--out must name a .npz or a .mat file, not {path}")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")


def write_solution(path: Path, fields: Mapping[str, Any]) -> None:
    """Write the fields as plain arrays, in the format that the suffix names."""
    arrays = {**fields, "version": 1}
    with atomic_write(path) as file:
        if path.suffix.lower() == ".mat":
            from scipy.io import savemat

            savemat(file, arrays, oned_as="column")
        else:
            np.savez(file, **arrays)
