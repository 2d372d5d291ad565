"""The review of a study, as ``rdn run`` and ``rdn compare`` both give it."""

from rdn.advice.review import review
from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Ints
from rdn.differential.plan import Plan
from rdn.errors import in_words
from rdn.structure.describe import Structure
from rdn.workflows.outcome import Outcome

DRIVERS = "drivers.tsv"


def review_study(structure: Structure, plan: Plan | None) -> Outcome:
    found = review(structure, plan)

    def add_to(annotated: AnnotatedMatrix, rows: Ints) -> None:
        annotated.uns["drivers"] = found.drivers
        if found.companions:
            annotated.uns["comparison"]["companions"] = in_words(found.companions)

    return Outcome({DRIVERS: found.drivers}, add_to, findings=found.findings)
