"""The matrix without the terms that are only adjusted for, as limma's removeBatchEffect gives."""

import numpy as np

from rdn.arrays import Floats
from rdn.differential.fit import Fit
from rdn.differential.linear_model import Units, fit_genes, whiten
from rdn.io.tables.columns import has_labels


def untested_columns(fit: Fit) -> list[str]:
    """The columns that no contrast is about, nor depends on. A unit is one if none lies between."""
    design = fit.plan.design
    kept = {each for name in fit.plan.tested for each in (name, *design.partners(name))}
    names = [name for name in design.formula.columns if name not in kept]
    if design.unit and all(map(fit.is_within_units, range(len(fit.plan.contrasts)))):
        names.append(design.unit.name)
    return names


def adjusted_values(fit: Fit) -> Floats:
    """The values as they would be in the average batch, and at the mean of each number."""
    design, names = fit.plan.design, untested_columns(fit)
    terms = [term for term in design.terms if term.columns and set(term.columns) <= set(names)]
    values = fit.values.astype(np.float32)
    units = fit.units if design.unit else None
    shifts = np.zeros(design.matrix.shape)
    for term in terms:
        own = design.matrix[:, design.terms[term]]
        is_of_labels = all(has_labels(design.sheet[name]) for name in term.columns)
        centre = (np.unique(own, axis=0) if is_of_labels else own).mean(axis=0)
        shifts[:, design.terms[term]] = own - centre
    every = [row[None] for row in np.eye(design.matrix.shape[1])]
    found = fit_genes(fit.values, design.matrix, every, fit.weights, units)
    # What missing values leave undetermined stays in.
    coefficients = np.nan_to_num(np.vstack([each.effects for each in found.estimates]))
    if design.unit and design.unit.name in names:
        left = (fit.values - design.matrix @ coefficients).T[..., None]
        is_known = ~np.isnan(left[..., 0])
        within = whiten(np.nan_to_num(left), is_known.astype(float), Units(design.unit.codes))
        values -= (left - within)[..., 0].T
    return values - (shifts @ coefficients).astype(np.float32)
