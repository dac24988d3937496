import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from evenscan import InputError
from evenscan.analyses.checklist import checklist
from evenscan.core.drawing import figure_file
from evenscan.core.figures import whole_spec
from evenscan.core.typesetting import latex_text
from evenscan.report.exports import chart_file
from evenscan.report.page import build_sections
from evenscan.text import markdown_text
from tests.helpers import classified, cohort, one, quick_audit

ODD = "[a](b) <i>|\\input{x} 5% & $_#^~`\n*"


def words_in(svg):
    return " ".join(ElementTree.fromstring(svg).itertext())


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    frame = cohort(gap=0.2).replace({"F": ODD})
    audit = quick_audit({ODD: frame}, by=["sex", "age:50"], adjust_for="age", title=ODD)
    folder = audit.save(tmp_path_factory.mktemp("odd")).parent
    saved = [*folder.glob("figures/*"), *folder.glob("paper/*"), folder / "model-card.md"]
    return audit, {path.relative_to(folder).as_posix(): path.read_bytes() for path in saved}


def test_the_demo_has_each_figure_and_table_twice(demo):
    audit, folder = demo
    names = {path.stem for path in folder.glob("figures/*.svg")}
    charts = {
        f"{section.name}-{block['data']}"
        for section in build_sections(audit)
        for block in section.blocks
        if block["type"] == "chart"
    }
    assert names >= charts | {"groups-1", "leaderboard", "map-1", "map-4"}
    assert all((folder / f"figures/{n}.pdf").read_bytes().startswith(b"%PDF") for n in names)
    tables = [
        "cohort",
        "overall",
        "groups",
        "gaps",
        "leaderboard",
        "variance",
        "clusters",
        "slices",
        "inequality",
    ]
    wanted = {f"{name}.{kind}" for name in tables for kind in ("md", "tex")}
    assert {path.name for path in folder.glob("paper/*")} >= wanted
    row = one(audit.gaps.groups, model="birch", region="core", metric="dice", group="West")
    shown = f"{row.n_patients} | {row.estimate:.3f} ({row.low:.3f} to {row.high:.3f}) |"
    line = f"| birch | core | Dice | site | West | {row.n_cases} | {shown}"
    assert line in (folder / "paper/groups.md").read_text()
    assert line in (folder / "model-card.md").read_text()


def test_a_finding_that_the_first_screen_leaves_out_has_its_figure(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.concat(
        cohort(2000, gap=gap, spread=0.02, seed=rng).assign(region=region)
        for region, gap in {"liver": 0.1, "spleen": -0.01}.items()
    ).drop(columns="age")
    audit = quick_audit(frame, out=tmp_path)
    assert [finding.verdict for finding, _ in audit.headlines] == ["exceeds"]
    for number, region in enumerate(["liver", "spleen"], start=1):
        assert region in words_in((tmp_path / f"figures/groups-{number}.svg").read_text())


def test_figures_are_the_same_bytes_each_time(demo):
    audit, folder = demo
    sections = {section.name: section for section in build_sections(audit)}
    block = next(own for own in sections["space"].blocks if own["type"] == "chart")
    rows = sections["space"].data["points"].head(20)
    for kind in ("svg", "pdf"):
        assert (
            len({figure_file(whole_spec(block["spec"], rows, "A title"), kind) for _ in range(6)})
            == 1
        )
    assert chart_file(audit, "spatial", 1, {}, "pdf") in [
        path.read_bytes() for path in folder.glob("figures/map-*.pdf")
    ]


def test_any_selection_can_be_exported(odd):
    audit, files = odd
    assert chart_file(audit, "gaps", 2, {}, "pdf") == files["figures/gaps-groups.pdf"]
    assert "over 50 (n = " in words_in(chart_file(audit, "gaps", 2, {"attribute": "age"}, "svg"))
    for arguments, message in [
        (("gap", 2, {}, "svg"), "Did you mean 'gaps'"),
        (("gaps", 0, {}, "svg"), r"block 0 is no figure.*\[2, 3, 5\]"),
        (("gaps", 2, {"attribute": "site"}, "svg"), "no attribute 'site'"),
        (("gaps", 2, {}, "png"), "cannot be saved as 'png'"),
    ]:
        with pytest.raises(InputError, match=message):
            chart_file(audit, *arguments)


def test_users_text_stays_text(odd):
    _, files = odd
    assert "<i>|\\input{x}" in words_in(files["figures/gaps-groups.svg"])
    for name, data in files.items():
        if name.endswith((".md", ".tex")):
            assert not re.search(r"<i>|\[a\]\(|\\input\{|\n\*$", data.decode(), re.MULTILINE)
    rows = files["paper/groups.md"].decode().splitlines()[2:]
    assert len({len(re.findall(r"(?<!\\)\|", row)) for row in rows}) == 1
    assert markdown_text("_a_ b_c http://d www.e") == r"\_a\_ b_c http\://d www\.e"
    assert latex_text("-1 a--b 5% {x}") == r"$-$1 a-{}-b 5\% \{x\}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="There is no pdflatex on the PATH.")
def test_the_latex_compiles(odd, demo, tmp_path):
    tables = [data for name, data in odd[1].items() if name.endswith(".tex")]
    tables.append((demo[1] / "paper/slices.tex").read_bytes())
    start = rb"\documentclass{article}\usepackage{array,booktabs,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_bytes(b"\n".join([start, *tables, rb"\end{document}"]))
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert run.returncode == 0, run.stdout[-800:]


def test_the_checklist_follows_the_audit(demo):
    masks = checklist(demo[0]).set_index("item")
    frame = classified().assign(race=["a"] * 397 + ["b"] * 3, tumour_site=["x", "y"] * 200)
    audit = quick_audit(frame, by=["sex", "race", "tumour_site"], only=["gaps", "curves"])
    classifier = checklist(audit).set_index("item")
    assert "3 groups by site" in masks.has["TRIPOD+AI 23b"]
    assert "No attribute is named like site" in classifier.lacks["TRIPOD+AI 23b"]
    assert "No classifier" in masks.lacks["CLAIM 38"]
    assert all(
        part in classifier.has["CLAIM 38"] for part in ("AUROC", "ROC curves", "Calibration")
    )
    assert "Pictures" in masks.has["CLAIM 39"]
    assert "Examples" in classifier.lacks["CLAIM 39"]
    assert "230 of 230 cases" in masks.has["CLAIM 35"]
    assert classifier.has["FDA draft: race"] == "Nothing."
    assert "large enough" in classifier.lacks["FDA draft: race"]
    card = (demo[1] / "model-card.md").read_text()
    assert all(f"| {item} |" in card for item in masks.index)
    assert "does not show that a study or a device meets" in card
