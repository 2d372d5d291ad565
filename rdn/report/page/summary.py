"""The first lines of the report: what was found, in a sentence, a few counts and the findings."""

from typing import Any, NamedTuple

from rdn.annotated import AnnotatedMatrix
from rdn.errors import counted, plural
from rdn.normalization.quality.findings import Action, Severity, StudyFinding, gravest_first
from rdn.plots.parts import has_verdicts, is_gene

_FLAGS = {"ok": "not flagged", "mislabeled": "mislabelled", "outlier": "outlying"}


class Count(NamedTuple):
    number: int
    label: str
    section: str
    verdict: str = ""  # A click lists the samples that have it.


def sample_noun(result: AnnotatedMatrix) -> str:
    if "combined" in result.uns:
        return "study"
    return "array" if has_verdicts(result) else "sample"


def gene_noun(result: AnnotatedMatrix) -> str:
    is_normalized = result.uns.get("comparison", {}).get("scale", "given") != "given"
    return "probe set" if is_normalized or "rdn" in result.uns else "gene"


def summarize(result: AnnotatedMatrix) -> dict[str, Any]:
    genes, controls = is_gene(result).sum(), (~is_gene(result)).sum()
    size = f"{counted(result.n_obs, sample_noun(result))} · {counted(genes, gene_noun(result))}"
    findings = _findings(result)
    minor = [(str(each), each.command) for each in findings if each.severity is Severity.NOTE]
    return {
        "size": f"{size} and {counted(controls, 'control')}" if controls else size,
        "headline": _headline(result),
        "counts": _counts(result),
        "findings": [each for each in findings if each.severity is not Severity.NOTE],
        "notes": [*minor, *((text, "") for text in result.uns.get("notes", []))],
    }


def _headline(result: AnnotatedMatrix) -> str:
    obs, uns = result.obs, result.uns
    whole = counted(len(obs), sample_noun(result))
    if has_verdicts(result) and "scale" not in uns:  # One analysis's page leads with that.
        todo = {verb: (obs.action == verb).sum() for verb in (Action.DROP, Action.CHECK)}
        if not any(todo.values()):
            return f"All {whole} can be kept." if len(obs) > 1 else "The array can be kept."
        parts = " and ".join(f"{verb} {number:,}" for verb, number in todo.items() if number)
        return f"Of {whole}, {parts}."
    if "samples" in uns:
        flagged = (obs.flag != "ok").sum()
        return f"{flagged or 'None'} of the {whole} {'are' if flagged > 1 else 'is'} flagged."
    if "genes" in uns:
        return f"{counted(uns['genes'].row.nunique(), 'outlier gene')} among {whole}."
    if "calls" in uns:
        return f"{counted(len(uns['calls']), 'aberrant value')} among {whole}."
    if "compare" in uns:
        if not uns["comparison"]["has_replicates"]:
            return "Without replicates, there are fold changes but no tests."
        changed = _changed_genes(result)
        return f"{changed.number:,} {changed.label}."
    if "combined" in uns:
        alpha = uns["combination"]["alpha"]
        number = (uns["combined"]["adj.P.Val"] < alpha).sum()
        return f"{counted(number, 'gene')} changed at {alpha:.0%} FDR across {whole}."
    return f"{whole}."


def _counts(result: AnnotatedMatrix) -> list[Count]:
    obs, uns = result.obs, result.uns
    found = []
    if has_verdicts(result) and ("scale" not in uns or "samples" not in uns):
        found += [Count((obs.action == a).sum(), f"to {a}", "verdicts", a.value) for a in Action]
    elif "samples" in uns:
        found += [Count((obs.flag == k).sum(), label, "verdicts", k) for k, label in _FLAGS.items()]
    if "compare" in uns and uns["comparison"]["has_replicates"]:
        found.append(_changed_genes(result))
    if "genes" in uns:
        genes = uns["genes"]
        total, kept = genes.row.nunique(), genes.row[genes.decision == "keep"].nunique()
        removed = f", {total - kept:,} marked for removal" if total > kept else ""
        found.append(Count(total, plural(total, "outlier gene") + removed, "genes"))
    if "calls" in uns:
        calls = uns["calls"]
        label = plural(len(calls), "aberrant value")
        if len(calls):
            label += f", in {counted(calls.sampleID.nunique(), sample_noun(result))}"
        found.append(Count(len(calls), label, "calls"))
    return found


def _changed_genes(result: AnnotatedMatrix) -> Count:
    table, alpha = result.uns["compare"], result.uns["comparison"]["alpha"]
    number = table.var_name[table["adj.P.Val"] < alpha].nunique()
    contrasts = len(result.uns["contrasts"])
    where = f" in any of {contrasts} contrasts" if contrasts > 1 else ""
    fold = result.uns["comparison"]["min_fold"]
    beyond = f" more than {fold:g}-fold" if fold > 1 else ""
    noun = "gene" if result.uns["comparison"].get("genes") else gene_noun(result)
    label = f"{plural(number, noun)} changed{beyond} at {alpha:.0%} FDR{where}"
    return Count(number, label, "compare")


def _findings(result: AnnotatedMatrix) -> list[StudyFinding]:
    """From their table, or else from plain sentences."""
    if (table := result.uns.get("study_findings")) is None:
        sentences = result.uns.get("findings", [])
        return [StudyFinding(Severity.WARNING, "", each, "") for each in sentences]
    rows = table.itertuples(index=False)
    return gravest_first([StudyFinding(Severity(severity), *texts) for severity, *texts in rows])
