"""From the folders of several comparisons to one table of genes: ``rdn combine``."""

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Floats
from rdn.differential import pooling
from rdn.differential.table import FDR
from rdn.errors import InputError, counted, in_words
from rdn.io.files import as_paths
from rdn.normalization.quality.findings import Severity, StudyFinding
from rdn.notes import Notes, log
from rdn.options.combine import CombineOptions
from rdn.plots.result_table import with_source
from rdn.report import content
from rdn.workflows.combine.checks import check_arrays, check_scales
from rdn.workflows.combine.genes import match_rows
from rdn.workflows.combine.studies import TABLE, ComparedStudy, read_studies
from rdn.workflows.matrix_output import open_folder, report_name, write_page
from rdn.workflows.outcome import Outcome

COMBINED = "combined.tsv"
_TESTED = ["logFC", "SE", "P.Value", "adj.P.Val"]


def combine_studies(options: CombineOptions) -> pd.DataFrame:
    folders, notes = as_paths(options.folders), Notes()
    inputs = [*folders, *(each / TABLE for each in folders)]
    with open_folder(options, "combined", [COMBINED], inputs) as folder:
        studies = read_studies(folders, options.contrast)
        if folder:
            if any(map(folder.path.samefile, folders)):
                raise InputError(f"{folder.path}: is one of the studies. Choose another folder.")
            folder.claim_for_matrix(None, [each.name for each in studies], 0)
        notes.tell(*map(_describe, studies))
        genes, tables = match_rows(studies, notes)
        check_arrays(studies, tables, notes)
        check_scales(studies, notes)
        result = _pooled(studies, genes, tables)
        table, findings = result.uns["combined"], _findings(result)
        for finding in findings:
            log.warning("Warning: %s", finding)
        content.add_findings(result, findings)
        result.uns["notes"] = list(notes)
        counts = (table["adj.P.Val"] < FDR).sum(), table["P.Value"].count(), table.holds.sum()
        answer = "{:,} of {:,} shared genes at {fdr:.0%} FDR; {:,} hold without any one study."
        log.info("%s", answer.format(*counts, fdr=FDR))
        if folder:
            about = {"studies": result.obs.to_dict("index"), "findings": result.uns["findings"]}
            about |= {"agreement": {key: each.tolist() for key, each in result.obsp.items()}}
            outcome = Outcome({COMBINED: table}, settings=result.uns["combination"], details=about)
            with folder.staging(outcome.record(result.shape[::-1], notes)) as staged:
                outcome.write_files(staged)
                if options.report:
                    title = content.title_of(folders)
                    write_page(staged, report_name(folder), lambda: result, title)
        return with_source(table.set_index("gene"), lambda: result)


def _describe(study: ComparedStudy) -> str:
    contrast, samples = study.contrast, counted(study.fingerprints.shape[1], "sample")
    text = f"{study.name}: {contrast['contrast']}, from {samples}"
    if contrast["test"]:
        text += f"; a positive logFC is higher in {contrast['test']}"
    if contrast["contrast"] != contrast["stored"]:
        text += f". Its own table has the reverse, {contrast['stored']}, so it is turned round"
    return f"{text}."


def _pooled(
    studies: list[ComparedStudy], genes: pd.DataFrame, tables: list[pd.DataFrame]
) -> AnnotatedMatrix:
    """The studies stand in the place of samples, and the genes in the order of the table."""
    # An undetected gene's change is all but 0 with a small error, and would outweigh the others.
    tested = [each.loc[each.SE > 0, _TESTED].dropna() for each in tables]
    places = np.unique(np.concatenate([each.index for each in tested]))

    def matrix(column: str) -> Floats:
        return np.array([each[column].reindex(places) for each in tested])

    changes, errors, p_values = matrix("logFC"), matrix("SE"), matrix("P.Value")
    freedom = np.array(list(map(pooling.freedom_of, changes / errors, p_values)))
    names = [each.name for each in studies]
    columns = {"gene": genes.gene.to_numpy()[places], **pooling.pool(changes, errors, freedom)}
    if (genes.entrez != "").any():
        columns["entrez"] = genes.entrez.to_numpy()[places]
    for kind, rows in (("logFC", changes), ("SE", errors)):
        columns |= {f"{kind}.{name}": row for name, row in zip(names, rows, strict=True)}
    order = np.lexsort((-np.abs(columns["logFC"]), columns["P.Value"]))
    table = pd.DataFrame(columns).take(order).reset_index(drop=True)

    obs = pd.DataFrame([each.contrast for each in studies], names)[["contrast"]]
    result = content.from_matrix(changes[:, order], table.gene.tolist(), obs.assign(df=freedom))
    result.obsp["both"], result.obsp["same"] = pooling.agreement(changes, p_values)
    result.var["symbol"] = result.var["name"]  # So a gene is found in any letter case.
    result.uns["combined"] = table
    result.uns["combination"] = {"alpha": FDR, "methods": pooling.METHODS}
    return result


def _findings(result: AnnotatedMatrix) -> list[StudyFinding]:
    opposed = result.obs_names[pooling.runs_against(result.obsp["both"], result.obsp["same"])]
    if opposed.empty:
        return []
    whom = "each other" if len(opposed) == result.n_obs else "the other studies"
    verb = "runs" if len(opposed) == 1 else "run"
    text = f"{in_words(opposed)} {verb} against {whom} in most of the genes that change."
    advice = (
        "Check the direction of each contrast, and the labels. To turn one round, give --contrast "
        "once for each folder, with that one's levels in the other order."
    )
    return [StudyFinding(Severity.SERIOUS, "A contrast may be reversed", text, advice)]
