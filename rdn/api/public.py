"""Making a public function, with its signature and docstring, from a class of options."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from rdn.docstrings import Function, sections, with_parameters
from rdn.notes import verbosity
from rdn.parameters import Parameter

Arguments = ParamSpec("Arguments")
Options = TypeVar("Options")
Returned = TypeVar("Returned")

DECLARED: dict[Callable[..., Any], dict[str, Parameter]] = {}


def taking(
    options: Callable[Arguments, Options],
) -> Callable[[Callable[[Options], Returned]], Callable[Arguments, Returned]]:
    """Turn a function of the `options` into one that takes each of their fields."""
    declared = {each.name: Parameter(**each.metadata) for each in fields(options)}  # type: ignore[arg-type]
    parameters = [
        each if declared[each.name].is_positional else each.replace(kind=each.KEYWORD_ONLY)
        for each in inspect.signature(options).parameters.values()
    ]

    def decorate(work: Callable[[Options], Returned]) -> Callable[Arguments, Returned]:
        signature = inspect.signature(work).replace(parameters=parameters)

        @wraps(work)
        def function(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
            try:
                given = signature.bind_partial(*arguments, **keywords).arguments
                signature.bind(**given)
            except TypeError as error:
                raise TypeError(f"{work.__name__}() {error}") from None
            for name in [name for name in given if declared[name].implies]:
                if given[name] is None:
                    del given[name]
                else:
                    given[declared[name].implies] = True
            with verbosity(given.get("verbose", False)):
                return work(options(**given))  # type: ignore[call-arg]

        function.__signature__ = signature  # type: ignore[attr-defined]
        function.__annotations__ = {each.name: each.annotation for each in parameters}
        del function.__wrapped__
        return documented(**declared)(function)

    return decorate


def documented(**texts: Parameter) -> Callable[[Function], Function]:
    """Give a function's docstring its Parameters section."""

    def document(function: Function) -> Function:
        DECLARED[function] = {name: texts[name] for name in inspect.signature(function).parameters}
        both = {name: f"{each.text} {each.in_python}" for name, each in texts.items()}
        return with_parameters(function, both)

    return document


def summary_of(function: Callable[..., Any]) -> str:
    """The docstring up to its first section."""
    return sections(function.__doc__ or "")[0]
