from typing import Any

from boxenet._checks import Floats

class OutOfRange(ValueError): ...

def shrink(a: Floats, t: Floats, lower: Floats, upper: Floats, /) -> Floats | float: ...
def envelope(a: Floats, t: Floats, lower: Floats, upper: Floats, /) -> Floats | float: ...
def solve(
    matrix: object,
    y: Floats,
    x: Floats,
    l1: float,
    l2: float,
    terms: tuple[Floats, Floats, Floats, Floats, float | None],
    settings: tuple[float, int, int, int],
    correlation: Floats | None,
    /,
) -> Floats: ...
def path(
    matrix: object,
    y: Floats,
    x: Floats,
    l1: Floats,
    l2: Floats,
    order: Any,
    terms: tuple[Floats, Floats, Floats, Floats, float | None],
    settings: tuple[float, int, int, int],
    /,
) -> Floats: ...
