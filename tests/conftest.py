import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import rdn
from rdn.cli import main
from rdn.download import http as web
from rdn.simulation import simulate_chip
from tests.support import packages
from tests.support.cohort import cohort  # noqa: F401
from tests.support.full_result import full_result  # noqa: F401
from tests.support.services import series_matrix, serve

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Parallel workers must agree on the tests' names, and packed bytes may hold the time."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def affy():
    """The folder of real Affymetrix files; see data/README.md."""
    folder = os.environ.get("RDN_TEST_DATA")
    if not folder or not Path(folder, "affy").is_dir():
        pytest.skip("RDN_TEST_DATA is not set")
    return Path(folder, "affy").resolve()


@pytest.fixture(scope="session")
def outlier_data(affy):
    return affy.parent / "outliers"


@pytest.fixture(scope="session")
def u95_table(affy):
    return affy / "chip_hgu95av2/HG-U95Av2_probe_tab.gz"


@pytest.fixture(scope="session")
def simulated_chip():
    return simulate_chip(200, 240, seed=1)


@pytest.fixture(scope="session")
def chip(simulated_chip):
    return simulated_chip.chip()


@pytest.fixture(scope="session")
def _study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return folder, rdn.simulate(folder, arrays=6, rows=100, cols=130, seed=2)


@pytest.fixture
def study(_study, tmp_path):
    """A small simulated study on disk, which a test may change."""
    folder = shutil.copytree(_study[0], tmp_path / "study")
    return SimpleNamespace(
        truth=_study[1],
        simulated=simulate_chip(100, 130, seed=2),
        cel=folder / "cel",
        cels=sorted((folder / "cel").iterdir()),
        chip=folder / "chip",
        cdf=folder / "chip/Sim.CDF",
        table=folder / "chip/Sim_probe_tab",
        fasta=folder / "chip/Sim_target",
    )


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command line in this process. `error` is the message that it exits with."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["rdn", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return SimpleNamespace(error=stopped.value.code or None, out=capsys.readouterr().out)

    return run


@pytest.fixture
def services(monkeypatch, tmp_path):
    """Bioconductor, GEO and ArrayExpress with nothing in them yet, and an empty cache."""
    with serve() as running:
        monkeypatch.setenv("RDN_BIOCONDUCTOR", f"{running.address}/bioc")
        monkeypatch.setenv("RDN_GEO", f"{running.address}/geo")
        monkeypatch.setenv("RDN_ARRAYEXPRESS", f"{running.address}/biostudies")
        monkeypatch.setenv("RDN_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(web, "PAUSES", (0, 0))
        yield running


@pytest.fixture
def bioconductor(services, study):
    """With the packages for `study`. Two sets share gene 1, and the third measures two genes."""
    sets = study.simulated.probesets.tolist()
    pairs = [(name, str(max(n, 1))) for n, name in enumerate(sets[:500])] + [(sets[2], "10")]
    services.publish("simcdf", packages.cdf_package("sim", study.simulated, swapped=True))
    services.publish("simprobe", packages.probe_package("sim", study.simulated))
    services.publish("sim.db", packages.gene_package("sim", [*pairs, (sets[-1], None)]))
    services.publish("org.Hs.eg.db", packages.symbol_package({str(n): f"G{n}" for n in range(600)}))
    return services


@pytest.fixture
def geo(study, bioconductor):
    files = {f"GSM{n}_liver.CEL.gz": path.read_bytes() for n, path in enumerate(study.cels, 1)}
    matrices = {
        platform: series_matrix(
            [f"GSM{n}" for n in numbers],
            title=[[f"Liver {n}" for n in numbers]],
            characteristics_ch1=[[f"age: {n}0" for n in numbers]],
        )
        for platform, numbers in {"GPL1": (3, 2, 1), "GPL2": (4, 5)}.items()
    }
    bioconductor.publish_series("GSE12654", files, matrices)
    return bioconductor
