"""The functions that a design can have, under R's names and with R's settings.

Those that learn from the data, such as a mean or knots, do so from the `seen` values, so that other
values can be put through the same curve.
"""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

import numpy as np

from rdn.arrays import Floats
from rdn.differential.syntax import Call, Name, Node, Operation, Setting, spelled
from rdn.errors import InputError
from rdn.splines import natural_spline, polynomial_spline

ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}


def _log(x: Floats, _: Floats, /, base: float = np.e) -> Floats:
    return np.log(x) / np.log(base)


def _scale(x: Floats, seen: Floats, /, center: float = 1, scale: float = 1) -> Floats:
    mean = seen.mean() if center else 0
    return (x - mean) / (np.sqrt(np.square(seen - mean).sum() / (len(seen) - 1)) if scale else 1)


def _poly(x: Floats, seen: Floats, /, degree: float = 1, raw: float = 0) -> Floats:
    count = _count(degree, seen) + 1
    if raw:
        return np.vander(x, count, increasing=True)[:, 1:]
    powers, fitted = (np.vander(_scale(each, seen), count, increasing=True) for each in (x, seen))
    triangle = np.linalg.qr(fitted).R
    return (powers @ np.linalg.inv(triangle) * np.sign(triangle.diagonal()))[:, 1:]


def _bs(
    x: Floats, seen: Floats, /, df: float = 0, knots: Setting = (), degree: float = 3
) -> Floats:
    return polynomial_spline(x, _knots(seen, df - degree, knots), _count(degree, seen))


def _ns(x: Floats, seen: Floats, /, df: float = 1, knots: Setting = ()) -> Floats:
    return natural_spline(x, _knots(seen, df - 1, knots))


def _knots(seen: Floats, inner: float, given: Setting) -> Floats:
    if given == ():
        return np.unique(np.quantile(seen, np.linspace(0, 1, _count(max(inner, 0) + 1, seen) + 1)))
    return np.unique(np.append(np.array(given, float), [seen.min(), seen.max()]))


def _count(number: float, seen: Floats) -> int:
    if number not in range(1, distinct := len(np.unique(seen))):
        raise InputError(f"a curve through {distinct} values needs from 1 to {distinct - 1} terms")
    return int(number)


OF_NUMBERS: dict[str, Callable[..., Floats]] = {
    "I": lambda x, _, /: x,
    "as.numeric": lambda x, _, /: x,
    "log": _log,
    "log2": lambda x, _, /: np.log2(x),
    "log10": lambda x, _, /: np.log10(x),
    "sqrt": lambda x, _, /: np.sqrt(x),
    "exp": lambda x, _, /: np.exp(x),
    "center": lambda x, seen, /: x - seen.mean(),
    "scale": _scale,
    "poly": _poly,
    "bs": _bs,
    "ns": _ns,
    "cr": _ns,
}
# Each gives the levels that come first.
OF_LABELS: dict[str, Callable[..., Setting]] = {
    "C": lambda levels=(): levels,
    "factor": lambda levels=(): levels,
    "as.factor": lambda: (),
    "relevel": lambda ref: ref,
}


def apply(function: Callable[..., Any], call: Call, *values: Floats) -> Any:
    placed = [value for name, value in call.settings if not name]
    named = {name: value for name, value in call.settings if name}
    try:
        return function(*values, *placed, **named)
    except InputError as error:
        raise InputError(f"in {call.function}(), {error}") from None
    except (TypeError, ValueError):
        known = ", ".join(list(signature(function).parameters)[len(values) :]) or "none"
        typed = ", ".join(name or repr(value) for name, value in call.settings) or "nothing"
        raise InputError(
            f"{call.function}() cannot do with {typed}; its settings are: {known}"
        ) from None


def evaluate(node: Node, columns: Mapping[str, Floats], seen: int) -> Floats:
    """A value for each row of the `columns`, or several for a curve. The first rows are `seen`."""

    def single(part: Node) -> Floats:
        if (values := evaluate(part, columns, seen)).ndim > 1:
            raise InputError(f"the curve {spelled(part)} cannot be inside another function")
        return values

    match node:
        case Name(name):
            return columns[name]
        case Operation(sign, left, right) if sign in ARITHMETIC:
            return ARITHMETIC[sign](single(left), single(right))
        case Call(function, argument, _) if function in OF_NUMBERS:
            values = single(argument)
            if not np.isfinite(values).all():
                raise InputError(f"{spelled(argument)} is not a finite number throughout")
            return apply(OF_NUMBERS[function], node, values, values[:seen])
        case float():
            return np.full(len(next(iter(columns.values()))), node)
    raise InputError(f"{spelled(node)} is not arithmetic on numbers")
