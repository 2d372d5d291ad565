"""Which samples take part in each analysis, going by their verdicts."""

from collections.abc import Sequence
from enum import Enum
from itertools import zip_longest

import numpy as np
import pandas as pd

from rdn.arrays import Bools
from rdn.normalization.quality.findings import Action, Cause, Finding, Verdict


class Purpose(Enum):
    """Arrays to drop serve none. Each value has the causes that leave an array out too."""

    COMPARISON = frozenset[Cause]()
    # A good array that is unlike the others is the very one to search.
    ABERRANT = frozenset({Cause.WEAK, Cause.NOISY})
    # One wrong sample would give thousands of genes an outlying value.
    OUTLIER_GENES = frozenset(
        {Cause.WEAK, Cause.NOISY, Cause.TISSUE, Cause.LABEL, Cause.OUTLIER, Cause.GENES}
    )


def takes_part(verdicts: Sequence[Verdict], purpose: Purpose) -> Bools:
    is_sound = [each.action is not Action.DROP for each in verdicts]
    return np.array([purpose.value.isdisjoint(each.causes) for each in verdicts], bool) & is_sound


def has_verdicts(qc: pd.DataFrame) -> bool:
    """A sheet of the user's can have columns of these names too, with other content."""
    return "action" in qc and "cause" in qc and set(qc["action"]) <= set(Action)


def verdicts_in(qc: pd.DataFrame) -> list[Verdict]:
    """The verdicts of ``qc.tsv``, or of a result's ``obs``."""
    if not has_verdicts(qc):
        return []
    rows = qc.reindex(columns=["action", "cause", "verdict"]).to_numpy(object, na_value="")
    return [_verdict(Action(action), str(causes), str(text)) for action, causes, text in rows]


def _verdict(action: Action, words: str, text: str) -> Verdict:
    """An action that a user has typed into the file holds even without a cause."""
    causes = [Cause(word) for word in words.split(",") if word in set(Cause)]
    if not causes and action is not Action.KEEP:
        return Verdict((Finding(Cause.OUTLIER, action, "marked in qc.tsv"),))
    found = text.rpartition(": ")[0].split("; ", len(causes) - 1)
    pairs = zip_longest(causes, found[: len(causes)], fillvalue="")
    return Verdict(tuple(Finding(Cause(cause), action, each) for cause, each in pairs))


def without_labels(verdict: Verdict) -> Verdict:
    """What a run said of an array's label does not hold for a sheet that has been corrected."""
    kept = (k for k in verdict.findings if k.cause != Cause.LABEL or k.action is Action.DROP)
    return Verdict(tuple(kept))
