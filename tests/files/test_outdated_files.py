"""What a new run must leave in its folder, although it has no more use for it."""

import pytest

import rdn
from rdn import InputError


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def rma(study, out):
    return lambda **options: rdn.normalize(
        study.cel, chip=study.chip, method="rma", out=out, **options
    )


def test_an_outdated_result_goes_unless_it_was_edited(rma, out):
    rma(format=["gct", "parquet"])
    (out / "expression.gct").write_text("edited")
    rma(without="quantile")
    assert not (out / "expression.parquet").exists()
    assert (out / "expression.gct").read_text() == "edited"


def test_an_outdated_result_stays_if_it_is_an_input(rma, out):
    rma()
    rdn.outlier_samples(out, out=out, figures=False, report=False)
    sheet = (out / "samples.tsv").read_bytes()
    rma(without="quantile", samples=out / "samples.tsv")
    assert not (out / "tree.tsv").exists()
    assert (out / "samples.tsv").read_bytes() == sheet


def test_a_link_to_a_file_that_is_away_is_not_replaced(rma, out, tmp_path):
    out.mkdir()
    (out / "qc.tsv").symlink_to(tmp_path / "unplugged disk/qc.tsv")
    with pytest.raises(InputError, match=r"qc\.tsv: is not one of rdn's results"):
        rma()
    assert (out / "qc.tsv").is_symlink()
