"""What a result holds, whichever function made it. `Contents` declares the parts."""

from collections.abc import Container

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Bools, Floats, Ints, Strings
from rdn.errors import InputError
from rdn.normalization.quality.measures import MEASURES
from rdn.structure import participation

_UNITS = {
    "log": "Log expression",
    "counts": "log2(scaled count + 1)",
    "linear": "Expression (log2, scaled)",
    "methylation": "Methylation (beta value)",
    "logit": "Methylation (log2 odds)",
}
# The search for aberrant values never works on beta values.
_ABERRANT_UNITS = _UNITS | {"methylation": _UNITS["logit"]}


def need(parts: Container[str], key: str, what: str) -> None:
    if key not in parts:
        raise InputError(f"this result has no {what}")


def text(column: pd.Series) -> pd.Series:
    """With "" for what is missing."""
    return column.astype(object).where(column.notna(), "").astype(str)


def has_verdicts(result: AnnotatedMatrix) -> bool:
    """Whether rdn judged the samples. A sheet may have a column called ``action`` too."""
    is_given = "action" in list(result.uns.get("sheet_columns", []))
    return participation.has_verdicts(result.obs) and not is_given


def flags(result: AnnotatedMatrix) -> Strings:
    return np.array(result.obs.flag if "samples" in result.uns else ["ok"] * result.n_obs, str)


def is_dropped(result: AnnotatedMatrix) -> Bools:
    if not participation.has_verdicts(result.obs):
        return np.zeros(result.n_obs, bool)
    return (result.obs.action == "drop").to_numpy()


def column_words(result: AnnotatedMatrix, name: str) -> str:
    """A column of ``obs`` as a reader knows it: "motif correction" for ``motifs_rms``."""
    if name in list(result.uns.get("sheet_columns", [])):
        return name
    return (name in MEASURES and MEASURES[name].as_suspect) or name.replace("_", " ")


def class_numbers(obs: pd.DataFrame) -> Ints:
    """Each sample's class, counted from 0; -1 if it has none."""
    if "class" not in obs:
        return np.full(len(obs), -1)
    labels = text(obs["class"])
    return pd.factorize(labels.where(labels != ""), sort=True)[0]


def judged_by_class(result: AnnotatedMatrix) -> bool:
    """Whether scores and silhouettes refer to classes, which takes one of two or more samples."""
    sizes = np.bincount(class_numbers(result.obs) + 1)[1:]
    # A subset may have lost that class.
    return bool(sizes.max(initial=0) >= 2 or result.uns["samples"].get("by_class"))


def is_gene(result: AnnotatedMatrix) -> Bools:
    """For each column of ``X``: whether it is no control probe set."""
    return ~np.asarray(result.var.get("control", np.zeros(result.n_vars)), bool)


def gene_names(result: AnnotatedMatrix) -> pd.Index:
    return pd.Index(result.var.get("name", result.var_names)).astype(str)


def _symbols(var: pd.DataFrame) -> pd.Index:
    """Empty strings where they are not known."""
    return pd.Index(text(var["symbol"]) if "symbol" in var else np.full(len(var), "", object))


def gene_labels(result: AnnotatedMatrix, columns: Ints) -> list[str]:
    """The symbols, or else the names."""
    pairs = zip(_symbols(result.var.iloc[columns]), gene_names(result)[columns], strict=True)
    return [symbol or name for symbol, name in pairs]


def gene_title(result: AnnotatedMatrix, column: int) -> str:
    name, symbol = gene_names(result)[column], _symbols(result.var.iloc[[column]])[0]
    return name if symbol in ("", name) else f"{symbol} ({name})"


def columns_of(result: AnnotatedMatrix, genes: pd.Series) -> Ints:
    """Where `genes` are in ``X``, or -1; of a repeated name, the first."""
    names = gene_names(result)
    first = np.flatnonzero(~names.duplicated())
    return np.append(first, -1)[names[first].get_indexer(pd.Index(genes).astype(str))]


def genes_named(result: AnnotatedMatrix, name: str) -> list[int]:
    """By their name, or by their symbol in any letter case. The gene's representative is first."""
    matches = np.flatnonzero(gene_names(result) == name)
    if not len(matches) and name:
        symbols = (each.upper().replace("///", ";").split(";") for each in _symbols(result.var))
        matches = np.flatnonzero([name.upper() in map(str.strip, each) for each in symbols])
    is_chosen = np.asarray(result.var.get("represents_gene", np.zeros(result.n_vars)), bool)
    return sorted(matches.tolist(), key=lambda column: not is_chosen[column])


def find_gene(result: AnnotatedMatrix, name: str) -> int:
    if not (found := genes_named(result, name)):
        raise InputError(f"this result has no gene {name!r}")
    return found[0]


def find_sample(result: AnnotatedMatrix, name: str) -> int:
    need(result.obs_names, name, f"{'array' if has_verdicts(result) else 'sample'} {name!r}")
    return result.obs_names.tolist().index(name)


def _aberrant_kind(result: AnnotatedMatrix) -> str | None:
    return result.uns.get("aberrant", result.uns).get("data")


def holds_counts(result: AnnotatedMatrix) -> bool:
    return _aberrant_kind(result) == "counts"


def as_plotted(
    result: AnnotatedMatrix, values: Floats, samples: Ints | slice = slice(None)
) -> Floats:
    """Values of ``X`` with a row for each of `samples`, on the scale that `unit` names.

    Counts are brought to one depth, or a shallow sample would look low in every gene.
    """
    if not holds_counts(result):
        return values
    scaled: Floats = (values.T / result.obs["sizeFactor"].to_numpy(np.float32)[samples]).T
    scaled += 1
    return np.log2(scaled, out=scaled)


def unit(result: AnnotatedMatrix) -> str:
    if "rdn" in result.uns:
        return "Expression (log2)"
    if kind := _aberrant_kind(result):
        return _ABERRANT_UNITS[kind]
    return _UNITS[result.uns.get("scale", {}).get("kind", "log")]


def comparable_values(result: AnnotatedMatrix) -> Floats:
    """(samples, genes), without the controls."""
    return as_plotted(result, result.X[:, is_gene(result)])
