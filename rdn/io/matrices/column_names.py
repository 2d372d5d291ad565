"""What the name of a column says about whether it is a sample. Values never decide that."""

import re
from collections.abc import Sequence

import numpy as np

from rdn.arrays import Bools

TRAIT = re.compile(  # of samples
    r"(?i)age|sex|gender|class|label|group|condition|batch|time|day|dose|stage|grade|status"
    r"|replicate|rin|pmi|bmi"
)
# The other patterns apply to a name's `_words`.
_ABOUT_GENES = re.compile(
    r"\bbase ?mean|\bave ?expr\b|^(log ?cpm|amean|ci [lr]|unnamed 0)$|\b(std ?err(or)?|detection)\b"
    r"|\b([pq] ?val(ue)?s?|p ?adj(ust(ed)?)?|fdr|lfc ?se|log ?10 ?[pq])\b"
    r"|^(row |grand )?(total|sum|min|max|median|var(iance)?)s?( (of|all|counts?|reads|expr\w*))*$"
    r"|^\D*\b(sds?|std?ev|sem|cv|means?|averages?|avg)\b\D*$|^(base pos|probe ?set id|id ref)"
    r"|^((gene|entrez|ncbi|tax|transcript|tx|exons?|probe|effective|eff|chr(om(osome)?)?|start|end"
    r"|stop|position|strand|length|len|width|size|description|symbol|ids?|name|gc|content"
    r"|percent(age)?|bp|rank|score|stat|num(ber)?|gweight) ?)*$"
)
_FOLD_CHANGE = re.compile(r"fold ?change|\blog ?(2|10)? ?fc\b|. fc$|^lfc$")
# The first of these that a table has is the sample's value.
_MEASURES = (
    *("(raw |read |expected )?(?<!spectral )counts?", "(num )?reads", "(max )?lfq intensity"),
    *("avg beta", "avg signal", "signal", "intensity", "tpm", "cpm", "[fr]pkm"),
)


def _words(name: str) -> str:
    """``log2FoldChange`` and ``log2.fold_change`` as words in lower case."""
    spelled = name.replace("+", " plus ")
    return " ".join(re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", spelled)).strip().lower()


def is_about_genes(name: str) -> bool:
    """Whether it is the name of an annotation, a summary or a statistic."""
    return bool(_ABOUT_GENES.search(re.sub("avg (?=signal|beta)", "", _words(name))))


def describing_columns(names: Sequence[str]) -> Bools:
    """Which columns of numbers are named as something other than a sample's value."""
    words = list(map(_words, names))
    is_change = np.array([bool(_FOLD_CHANGE.search(each)) for each in words])
    aside = np.array(list(map(is_about_genes, names)))
    if not is_change.all():  # or each sample against its own reference
        aside |= is_change
    # limma and edgeR put bare letters behind their other statistics.
    aside[1:] |= aside[:-1] & np.isin(names[1:], ["t", "B", "F", "LR"])
    return aside | _further_measures(words)


def _further_measures(words: list[str]) -> Bools:
    """The columns other than the counts in ``A_count, A_TPM, B_count, B_TPM, Peptides``."""
    for measure in _MEASURES:
        bare = [re.sub(rf"^{measure} | {measure}$", "", name) for name in words]
        is_main = np.not_equal(bare, words)
        samples = [name for name, chosen in zip(bare, is_main, strict=True) if chosen]
        if len(samples) > 1 and set(samples) <= set(words):  # A, B, A_TPM, B_TPM
            return is_main
        if len(samples) > 1 and sum(f" {samples[0]} " in f" {name} " for name in words) > 1:
            return ~is_main
    return np.zeros(len(words), bool)
