"""The manual's examples, run on a simulated study that a stand-in serves as GEO's."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("d*/*.md"), ROOT / "benchmarks/README.md"]


def examples(page):
    return re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


@pytest.mark.parametrize(
    ("page", "made"),
    [
        ("README.md", ["out/report.html"]),
        ("docs/studies.md", ["out/probe_set_annotation.tsv"]),
        ("docs/report.md", ["pca.pdf"]),
        (
            "docs/tutorial.md",
            ["chips.png", "gesd/genes.tsv", "new/qc.tsv", "pathways/gene_sets.tsv"],
        ),
    ],
)
def test_examples_run(cli, study, geo, monkeypatch, page, made):
    monkeypatch.chdir(study.cel.parent)
    shutil.copy(study.cels[0], "new.CEL.gz")
    sexes = (f"{p}{n}\t{'fe' * (n % 2)}male\n" for p in ("GSM", "array") for n in range(1, 7))
    Path("sexes.tsv").write_text("sample\tclass\n" + "".join(sexes))
    pairs = (f"GSM{n}\t{['after', 'before'][n % 2]}\t{(n + 1) // 2}\n" for n in range(1, 7))
    Path("pairs.tsv").write_text("sample\tclass\tpatient\n" + "".join(pairs))
    sets = ("\t".join([str(k), "", *(f"G{n}" for n in range(k, 500, 20))]) for k in range(20))
    Path("ReactomePathways.gmt").write_text("\n".join(sets))
    Path("my-study").symlink_to("brain")
    for language, code in examples(page):
        if language == "python":
            exec(code, {})
        for line in re.findall("^rdn (.*)", code, re.M):
            assert not cli(*shlex.split(line, comments=True)).error, line
    assert all(Path(name).stat().st_size for name in made)


def test_the_steps_one_at_a_time_come_near_the_whole(study, monkeypatch):
    monkeypatch.chdir(study.cel.parent.parent)
    results = []
    for code in (code for language, code in examples("docs/commands.md") if language == "python"):
        exec(code, names := {})
        results.append(np.sort(np.ravel(names["expression"])))
    assert np.corrcoef(results)[0, 1] > 0.98


def test_every_option_in_the_manual_exists(cli):
    commands = "run,compare,combine,normalize,apply,evaluate,inspect,simulate,chips list"
    commands += ",outliers samples,outliers genes,outliers aberrant"
    known = "".join(cli(*command.split(), "--help").out for command in commands.split(","))
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for option in re.findall(r"[` ](--[a-z][a-z-]+)", page.read_text("utf-8")):
            assert re.search(rf"{option}\b", known), f"{page.name}: {option}"


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall("^#+ (.*)", path.read_text("utf-8").lower(), re.M)
                slugs = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in slugs, f"{page.name}: {target}#{anchor}"
