"""Writes docs/api.md from the docstrings: ``python -m tests.support.api_reference``."""

import inspect
import re
from pathlib import Path

import rdn
from rdn.api.public import DECLARED
from rdn.figures import _PARAMETERS

PAGE = Path(__file__).parents[2] / "docs/api.md"
HEAD = """# Python reference

Every [command](commands.md) is a function with the same options and defaults: `--skip-bad` is
`skip_bad=True`, and an option that can be repeated takes a list. Bad input raises
`rdn.InputError`. This page is generated from the docstrings, which `help()` shows too.
"""


def _markdown(text):
    return text.replace("``", "`").strip()


def _parameters(function):
    rows = ["| Parameter | Default | Meaning |", "|---|---|---|"]
    for name, each in inspect.signature(function).parameters.items():
        about = DECLARED[function][name]
        default = "required" if each.default is each.empty else f"`{each.default!r}`"
        literals = "".join(re.findall(r"Literal\[(.*?)\]", str(each.annotation))[:1])
        choices = f"Choices: {literals.replace(chr(39), '`')}." if literals else ""
        meaning = " ".join(filter(None, (about.text, about.in_python, choices)))
        rows.append(f"| `{name}` | {default} | {meaning.replace('|', '&#124;')} |")
    return "\n".join(rows)


def _section(name, function):
    summary, *sections = re.split(r"\n\n(\w+)\n-+\n", inspect.getdoc(function))
    parts = [_markdown(summary)]
    if function not in DECLARED:
        signature = inspect.signature(function)
        plain = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
        parts.insert(0, f"`{name}{inspect.Signature(plain)}`")
    for title, text in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```pycon\n{text.strip()}\n```")
        elif title == "Parameters":  # Those of the figures are listed once, for them all.
            parts += [_parameters(function)] if function in DECLARED else []
        else:
            parts.append(f"**{title}:** {_markdown(text)}")
    return "\n\n".join([f"### `{name}`", *parts])


def _about_figures():
    rows = [f"| `{name}` | {_markdown(text)} |" for name, text in _PARAMETERS.items()]
    table = "\n".join(["| Parameter | Meaning |", "|---|---|", *rows])
    return [_markdown(inspect.getdoc(rdn.figures)), table]


def reference():
    parts = [HEAD.strip()]
    for title, module in (("Functions", rdn), ("Figures", rdn.figures)):
        parts += [f"## {title}", *_about_figures() * (module is not rdn)]
        for name in module.__all__:
            if inspect.isfunction(function := getattr(module, name)):
                parts.append(_section(f"{module.__name__}.{name}", function))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
