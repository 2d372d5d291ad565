"""What to do about each verdict and finding, as a whole command where there is one."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rdn.errors import counted, listed
from rdn.normalization.quality.findings import (
    Action,
    Cause,
    Severity,
    StudyFinding,
    Verdict,
    gravest_first,
)
from rdn.notes import Part, say
from rdn.options.command_line import command_line
from rdn.options.shared import Output


def to_drop(names: list[str], verdicts: list[Verdict]) -> Iterator[StudyFinding]:
    """The finding on the arrays that a normalization has judged unfit."""
    if dropped := _with_action(names, verdicts, Action.DROP):
        one = len(dropped) == 1
        yield StudyFinding(
            Severity.WARNING,
            f"{counted(len(dropped), 'array')} to drop",
            f"rdn's tests leave out {listed(dropped, 10)}, but {'it is' if one else 'each is'} "
            "still a column of the matrix.",
            "To use the matrix elsewhere, make it again with --exclude.",
            change={"exclude": dropped} if len(dropped) < len(names) - 1 else {},
        )


def to_check(names: list[str], verdicts: list[Verdict], *, can_go: bool) -> Iterator[StudyFinding]:
    """The finding on doubtful samples; `can_go` if the analyses are possible without them.

    Those that are doubted only for their labels have a finding of their own.
    """
    of_arrays = [
        Verdict(tuple(k for k in each.findings if k.cause not in (Cause.LABEL, Cause.SEX)))
        for each in verdicts
    ]
    if doubtful := _with_action(names, of_arrays, Action.CHECK):
        advice = "For all results without them, use --exclude and a second folder."
        if not can_go:
            advice = "Too few would be left without them, so confirm the results on other samples."
        yield StudyFinding(
            Severity.WARNING,
            f"{counted(len(doubtful), 'sample')} to check",
            f"The results rest in part on samples that are marked check: {listed(doubtful, 10)}.",
            advice,
            change={"exclude": doubtful, "out": "-without"} if can_go else {},
        )


def _with_action(names: list[str], verdicts: list[Verdict], action: Action) -> list[str]:
    return [name for name, each in zip(names, verdicts, strict=True) if each.action is action]


def conclude(findings: Iterable[StudyFinding], name: str, options: Output) -> list[StudyFinding]:
    """Give each finding its command, built from the one that was run, and tell of them all."""
    concluded = [
        replace(each, command=command_line(name, options, each.change)) if each.change else each
        for each in gravest_first(list(findings))
    ]
    for each in concluded:
        text = f"{each}\n  {each.command}" if each.command else str(each)
        is_minor = each.severity is Severity.NOTE
        say(
            Part.NOTE if is_minor else Part.FINDING,
            text,
            logging.INFO if is_minor else logging.WARNING,
        )
    return concluded
