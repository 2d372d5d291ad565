"""The commands that start from a matrix."""

from pathlib import Path
from typing import Any

import click

import rdn
from rdn.cli.commands import command
from rdn.errors import counted
from rdn.notes import answer_first, log, printable
from rdn.options.aberrant import AberrantCommand


@command(rdn.compare)
def compare(**options: Any) -> None:
    with answer_first():
        rdn.compare(**options)
    log.info("See %s", Path(options["out"], "compare.tsv"))


@command(rdn.combine)
def combine(**options: Any) -> None:
    rdn.combine(**options)
    log.info("See %s", Path(options["out"], "combined.tsv"))


@command(rdn.outlier_samples)
def samples(**options: Any) -> None:
    from rdn.outliers.samples.wording import flag_texts

    table = rdn.outlier_samples(**options)
    for name, flag, text in zip(table.index, table.flag, flag_texts(table), strict=True):
        if flag != "ok":
            print(
                printable(f"{name}: {flag}, {text}" if flag == "mislabeled" else f"{name}: {flag}")
            )
    found = f"Flagged {(table.flag != 'ok').sum()} of {len(table)} samples"
    log.info("%s; see %s", found, Path(options["out"], "samples.tsv"))


@command(rdn.outlier_genes)
def genes(**options: Any) -> None:
    table = rdn.outlier_genes(**options)
    kept = table.row[table.decision == "keep"].nunique()
    found = f"Found {counted(table.row.nunique(), 'outlier gene')}, and kept {kept:,}"
    log.info("%s; see %s", found, Path(options["out"], "genes.tsv"))


@command(rdn.aberrant_expression)
def aberrant(**options: Any) -> None:
    from rdn.workflows.aberrant.workflow import aberrant_command

    calls = aberrant_command(AberrantCommand(**options)).found.calls
    found = f"Made {counted(len(calls), 'call')} in {counted(calls.sampleID.nunique(), 'sample')}"
    log.info("%s; see %s", found, Path(options["out"], "calls.tsv"))


@click.group(commands=[samples, genes, aberrant])
def outliers() -> None:
    """Find outlier samples, genes and values in any matrix."""


@command(rdn.evaluate, needs_out=False)
def evaluate(**options: Any) -> None:
    print(rdn.evaluate(**options).T.to_string(float_format="{:.3f}".format, na_rep="-"))
