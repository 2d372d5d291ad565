"""Making a command from a public function: the same options, defaults and texts."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click

from rdn.api.public import DECLARED, summary_of
from rdn.notes import verbosity
from rdn.parameters import Parameter

Run = Callable[..., None]
_JOINT = "\0"  # No argument can hold it.


def command(
    function: Callable[..., Any],
    *,
    needs_out: bool = True,
    python_only: Sequence[str] = (),
    more: Sequence[click.Option] = (),
) -> Callable[[Run], click.Command]:
    """Decorate a function that takes `function`'s arguments by name, and prints the outcome."""

    def decorate(run: Run) -> click.Command:
        declared = {k: about for k, about in DECLARED[function].items() if k not in python_only}
        signature, summary = inspect.signature(function).parameters, summary_of(function)
        parameters = [
            _for_click(signature[name], about, is_required=needs_out and name == "out")
            for name, about in declared.items()
        ]
        return _Command(
            declared,
            name=run.__name__.rstrip("_"),
            callback=run,
            params=[*parameters, *more],
            help=summary,
            short_help=summary.partition("\n")[0],
        )

    return decorate


class _Command(click.Command):
    def __init__(self, declared: dict[str, Parameter], **settings: Any) -> None:
        super().__init__(**settings)
        self._declared = declared

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = {flag for each in self.get_params(ctx) for flag in each.opts}
        most = {
            _flag(k): each.most_words for k, each in self._declared.items() if each.most_words > 1
        }
        return super().parse_args(ctx, list(_join_phrases(args, most, flags)))

    def invoke(self, ctx: click.Context) -> Any:
        """An option that implies another does so only if it was typed."""
        for name, about in self._declared.items():
            if (
                about.implies
                and ctx.get_parameter_source(name) is click.core.ParameterSource.DEFAULT
            ):
                del ctx.params[name]
        with verbosity(ctx.params.get("verbose", False)):
            return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        names = [str(each.name) for each in self.params if isinstance(each, click.Argument)]
        if arguments := [self._declared[name] for name in names]:
            with formatter.section("Arguments"):
                formatter.write_dl([(str(each.metavar), each.text) for each in arguments])
        super().format_options(ctx, formatter)


def _join_phrases(args: list[str], most_words: dict[str, int], flags: set[str]) -> Iterator[str]:
    """Make one argument of an option's words, which click cannot take if the option repeats."""

    def is_word(arg: str) -> bool:  # A level can begin with a hyphen, as -/- does.
        return not arg.startswith("--") and not (arg.startswith("-") and arg in flags)

    rest = list(args)
    while rest:
        arg = rest.pop(0)
        flag, equals, first = arg.partition("=")
        if flag not in most_words:
            yield arg
            continue
        words = [first] if equals else []
        while rest and len(words) < most_words[flag] and is_word(rest[0]):
            words.append(rest.pop(0))
        yield f"{flag}={_JOINT.join(words)}"


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _for_click(
    parameter: inspect.Parameter, about: Parameter, *, is_required: bool
) -> click.Parameter:
    name, types = parameter.name, list(_alternatives(parameter.annotation))
    is_repeatable = any(get_origin(each) is Iterable for each in types)
    choices = [word for each in types if get_origin(each) is Literal for word in get_args(each)]
    settings: dict[str, Any] = {"metavar": about.metavar or "|".join(choices) or None}
    if is_required or parameter.default is parameter.empty:
        settings["required"] = True
    else:
        settings["default"] = parameter.default
    if parameter.kind is not parameter.KEYWORD_ONLY and not about.flags:
        is_needed = settings.get("required", False)
        count = -1 if is_repeatable else 1
        return click.Argument([name], is_needed, nargs=count, metavar=settings["metavar"])

    flags = about.flags or (_flag(name),)
    if types == [bool]:  # A switch that is on gets a --no- form; one that is off needs none.
        flags = (f"{_flag(name)}/{_flag(f'no_{name}')}",) if parameter.default else flags
        settings["is_flag"] = True
    else:
        settings["type"] = types[0] if types in ([int], [float]) else str
    if about.most_words > 1:
        settings["callback"] = lambda _, __, phrases: [each.split(_JOINT) for each in phrases]
    text = f"{about.text} Repeatable." if is_repeatable else about.text
    return click.Option(
        [name, *flags],
        multiple=is_repeatable,
        help=text,
        show_default=parameter.default not in ((), ""),
        **settings,
    )


def _alternatives(annotation: Any) -> Iterator[Any]:
    is_union = get_origin(annotation) in (Union, UnionType)
    return (
        each
        for each in (get_args(annotation) if is_union else [annotation])
        if each is not NoneType
    )
