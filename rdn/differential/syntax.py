"""Reading what a user types, a design or arithmetic on levels, into a tree.

Names from files are only ever looked up, and stand in the tree as data. Nothing is handed to Python
to evaluate.
"""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from rdn.errors import InputError

_WORD = r"[^\W\d][\w.]*"
_TOKEN = re.compile(
    r"`(?P<name>(?:[^`]|``)*)`"
    r"""|(?P<text>"[^"]*"|'[^']*')"""
    r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
    rf"|(?P<function>{_WORD})\s*\("
    rf"|(?P<option>{_WORD})\s*=(?!=)"
    rf"|(?P<word>{_WORD})"
    r"|(?P<sign>\*\*|%in%|[=!<>]=|\S)"
)
# How tightly each operator binds, as in R.
_BINDING = {"|": 1, "+": 2, "-": 2, "*": 3, "/": 3, "%in%": 4, ":": 5, "^": 7}
_BINDING_OF_SIGN = 6
# R's codings of labels mean nothing here, since no result depends on the coding.
_CODINGS = ("contr.helmert", "contr.poly", "contr.sum", "contr.treatment")
_CONSTANTS = {"true": 1.0, "t": 1.0, "false": 0.0, "f": 0.0}
_MOST_TOKENS = 400

Setting = float | str | tuple["Setting", ...]


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Operation:
    sign: str
    left: "Node"
    right: "Node"


@dataclass(frozen=True)
class Call:
    function: str
    argument: "Node"
    settings: tuple[tuple[str, Setting], ...]  # One that is given by its place has no name.


Node = float | Name | Operation | Call


class _Token(NamedTuple):
    kind: str
    value: str
    start: int
    end: int


def quoted(name: str) -> str:
    """A name as it is typed so that nothing else can be read into it."""
    return name if re.fullmatch(_WORD, name) else f"`{name.replace('`', '``')}`"


def names_in(node: Node) -> Iterator[str]:
    match node:
        case Name(name):
            yield name
        case Operation(_, left, right):
            yield from names_in(left)
            yield from names_in(right)
        case Call(_, argument, _):
            yield from names_in(argument)


def spelled(node: Node, within: int = 0) -> str:
    match node:
        case Name(name):
            return quoted(name)
        case Operation(sign, left, right):
            binding = _BINDING[sign]
            text = f"{spelled(left, binding)} {sign} {spelled(right, binding + 1)}"
            return f"({text})" if binding < within else text
        case Call(function, argument, settings):
            more = [f"{name}={value!r}".removeprefix("=") for name, value in settings]
            return f"{function}({', '.join([spelled(argument), *more])})"
    return f"{node:.15g}"


def read(
    typed: str, find: Callable[[str], str], names: Collection[str], functions: Collection[str] = ()
) -> tuple[Node, str]:
    """The tree, and the text with each name as `find` gives it.

    Any of the `names` can do without backticks, unless the text already has a meaning without it.
    So the text that is returned reads the same whatever other names there are.
    """
    with suppress(InputError):
        return _Reader(typed, list(_tokens(typed, ())), find, functions).read(quoted)
    with_letters = [name for name in names if re.search(r"[^\W\d]", name)]
    return _Reader(typed, list(_tokens(typed, with_letters)), find, functions).read(quoted)


def read_levels(
    typed: str, find: Callable[[str], str], levels: Collection[str]
) -> tuple[Node, str]:
    """As `read`, but a level's name wins over arithmetic, and a number too can name a level."""
    tokens = list(_tokens(typed, levels))
    signs = ["", *(each.value if each.kind == "sign" else "" for each in tokens), ""]
    for place, token in enumerate(tokens):
        before, after = signs[place], signs[place + 2]
        is_factor = before == "/" or after in ("*", "/")
        follows_levels = before == "*" and tokens[place - 2].kind != "number"
        if token.kind == "number" and not is_factor and not follows_levels:
            tokens[place] = token._replace(kind="name")
    return _Reader(typed, tokens, find, ()).read(str)


def _tokens(typed: str, names: Collection[str]) -> Iterator[_Token]:
    longest_first = sorted(names, key=len, reverse=True)
    end = 0
    while found := _TOKEN.search(typed, end):
        kind, start, end = str(found.lastgroup), found.start(), found.end()
        value = found[kind].replace("``", "`") if kind == "name" else found[kind]
        for name in longest_first:
            stop = start + len(name)
            is_there = typed[start:stop].lower() == name.lower()
            if is_there and stop > end and not re.match(r"[\w.]", typed[stop:]):
                kind, value, end = "name", typed[start:stop], stop
        yield _Token(kind, "^" if (kind, value) == ("sign", "**") else value, start, end)
    yield _Token("end", "", len(typed), len(typed))


class _Reader:
    def __init__(
        self, typed: str, ahead: list[_Token], find: Callable[[str], str], known: Collection[str]
    ) -> None:
        self._typed, self._ahead, self._find, self._functions = typed, ahead, find, known
        self._found: list[tuple[_Token, str]] = []

    def read(self, spell: Callable[[str], str]) -> tuple[Node, str]:
        if len(self._ahead) > _MOST_TOKENS:
            raise InputError(f"has more than {_MOST_TOKENS} parts")
        self._skip("~")
        tree = self._expression()
        if self._ahead[0].kind != "end":
            raise self._unexpected(self._ahead[0])
        text = self._typed
        for token, name in reversed(self._found):
            text = text[: token.start] + spell(name) + text[token.end :]
        return tree, text.strip().removeprefix("~").strip()

    def _expression(self, within: int = 0) -> Node:
        left = self._operand()
        while (token := self._ahead[0]).kind == "sign" and _BINDING.get(token.value, 0) > within:
            self._ahead.pop(0)
            binding = _BINDING_OF_SIGN if token.value == "^" else _BINDING[token.value]
            left = Operation(token.value, left, self._expression(binding))
        return left

    def _operand(self) -> Node:
        token = self._ahead.pop(0)
        match token.kind, token.value:
            case "number", digits:
                return float(digits)
            case "word" | "name", typed:
                if self._skip("~"):
                    raise InputError("has something before the ~")
                self._found.append((token, self._find(typed)))
                return Name(self._found[-1][1])
            case "function", function if function in self._functions:
                return Call(function, self._expression(), tuple(self._settings()))
            case "function", function:
                known = ", ".join(self._functions) or "none"
                raise InputError(f"has the function {function}; those that it can have are {known}")
            case "sign", "(":
                inner = self._expression()
                self._expect(")")
                return inner
            case "sign", "+" | "-" as sign:
                return Operation(sign, 0.0, self._expression(_BINDING_OF_SIGN))
        raise self._unexpected(token)

    def _settings(self) -> Iterator[tuple[str, Setting]]:
        while self._skip(","):
            name = self._ahead.pop(0).value if self._ahead[0].kind == "option" else ""
            if self._ahead[0].value in _CODINGS:
                self._ahead.pop(0)
            else:
                yield name, self._setting()
        self._expect(")")

    def _setting(self) -> Setting:
        token = self._ahead.pop(0)
        match token.kind, token.value:
            case "number", digits:
                return float(digits)
            case "sign", "-" if self._ahead[0].kind == "number":
                return -float(self._ahead.pop(0).value)
            case "text", text:
                return text[1:-1]
            case "word", word if word.lower() in _CONSTANTS:
                return _CONSTANTS[word.lower()]
            case ("function", "c") | ("sign", "["):
                items = [self._setting()]
                while self._skip(","):
                    items.append(self._setting())
                self._expect("]" if token.value == "[" else ")")
                return tuple(items)
        raise self._unexpected(token)

    def _skip(self, sign: str) -> bool:
        if is_next := self._ahead[0][:2] == ("sign", sign):
            self._ahead.pop(0)
        return is_next

    def _expect(self, sign: str) -> None:
        if not self._skip(sign):
            raise self._unexpected(self._ahead[0])

    def _unexpected(self, token: _Token) -> InputError:
        if token.kind == "end":
            return InputError("cannot be read: it ends too soon")
        if token.value == ".":
            return InputError("cannot be read: a dot does not stand for names; name each one")
        return InputError(
            f"cannot be read: {self._typed[token.start : token.end]!r} has no meaning there. A "
            "name with odd characters goes in backticks."
        )
