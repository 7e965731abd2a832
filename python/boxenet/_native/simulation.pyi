from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from boxenet._checks import Floats

SEED_WORDS: int

def run_trials(
    signals: Floats,
    seeds: NDArray[np.uint64],
    owners: NDArray[np.int64],
    settings: Floats,
    ensemble: str,
    tol: float,
    x: Floats,
    reports: Floats,
    reserve: Callable[[float, float], None],
    poll: Callable[[], None],
    /,
) -> None: ...
def run_given(
    A: Floats,
    y: Floats,
    setting: Floats,
    tol: float,
    x: Floats,
    report: Floats,
    poll: Callable[[], None],
    /,
) -> None: ...
def reveal_trial(
    x0: Floats, seed: NDArray[np.uint64], setting: Floats, tol: float, /
) -> tuple[Floats, Floats, Floats]: ...
def reveal_products(
    m: int, seed: NDArray[np.uint64], vectors: Floats, /
) -> tuple[Floats, Floats, Floats]: ...
def draw(ensemble: str, seed: NDArray[np.uint64], count: int, /) -> NDArray[np.float32]: ...
