"""What a user asks of the search. `rdn.api.aberrant` explains each option, and has its default."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from rdn.errors import InputError, check_choice
from rdn.paths import StrPath


@dataclass(frozen=True)
class AberrantOptions:
    out: StrPath | None
    overwrite: bool
    covariates: str | Iterable[str]
    hold_out: str | Iterable[str]
    patient: str | Iterable[str]
    candidates: StrPath | pd.DataFrame | None
    annotation: StrPath | None
    method: str
    q: int | str
    gtf: StrPath | None
    lengths: StrPath | None
    min_fpkm: float
    alpha: float
    min_z: float
    alternative: str
    save_fit: StrPath | None
    fit: StrPath | None
    all_pvalues: bool
    report: bool

    def __post_init__(self) -> None:
        check_choice("method", self.method, ("conditional", "autoencoder"))
        check_choice("alternative", self.alternative, ("both", "less", "greater"))
        for name in ("covariates", "hold_out", "patient"):
            if not isinstance(given := getattr(self, name), str):  # A generator is read only once.
                object.__setattr__(self, name, list(given))
        if not 0 < self.alpha <= 1:
            raise InputError("alpha must lie between 0 and 1")
        if self.q != "threshold" and self.method != "autoencoder":
            raise InputError("only --method autoencoder has a latent size q")
        of_fitting = ["covariates", "hold_out", "gtf", "lengths", "save_fit"]
        for name in of_fitting + ["method"] * (self.method == "autoencoder"):
            if self.fit and getattr(self, name):
                raise InputError(f"{name} belongs to fitting, and has no effect with a saved fit")


def split_names(names: str | Iterable[str]) -> list[str]:
    given = [names] if isinstance(names, str) else names
    return [name for each in given for name in each.split(",")]
