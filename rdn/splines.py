"""Smooth curves as columns of a regression. Each curve is 0 at the first knot."""

import numpy as np

from rdn.arrays import Floats


def natural_spline(x: Floats, knots: Floats) -> Floats:
    """Cubic between the knots and straight beyond them, with a column fewer than there are knots.

    The columns span what those of R's ``ns`` do.
    """
    x, knots = ((each - knots[0]) / np.ptp(knots) for each in (x, knots))
    beyond = np.maximum(x - knots[:, None], 0)
    cubes = beyond * beyond * beyond  # Many times faster than a power.
    curves = (cubes[:-1] - cubes[-1]) / (1 - knots[:-1, None])
    return np.column_stack([x, *(curves[:-1] - curves[-1])])


def polynomial_spline(x: Floats, knots: Floats, degree: int) -> Floats:
    """Polynomials that join smoothly at the inner knots, and span what those of R's ``bs`` do."""
    x, knots = ((each - knots[0]) / np.ptp(knots) for each in (x, knots))
    pieces = np.maximum(x - knots[1:-1, None], 0) ** degree
    return np.column_stack([*(x ** (power + 1) for power in range(degree)), *pieces])
