import os
import subprocess
import sys

import pandas as pd
import pytest

from evenscan.cli import main
from tests.helpers import block, cohort, save_mask


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort(200, gap=0.2).to_csv("unfair.csv", index=False)
    cohort(200).to_csv("fair.csv", index=False)
    cohort(12).to_csv("tiny.csv", index=False)
    for folder in ("labels", "unet"):
        for case in ("c0000", "c0001"):
            save_mask(tmp_path / folder / f"{case}.nii.gz", block())


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("unfair.csv", 0),
        ("unfair.csv --fail-on exceeds", 3),
        ("unfair.csv --fail-on exceeds --tolerance dice=0.3", 0),
        ("fair.csv --fail-on inconclusive", 0),
        ("tiny.csv --fail-on exceeds", 0),
        ("tiny.csv --fail-on inconclusive", 3),
    ],
)
def test_exit_codes_of_a_finished_audit(tmp_path, capsys, command, code):
    assert main(f"audit {command} --by sex --resamples 100 --out out".split()) == code
    assert (tmp_path / "out/report.html").exists()
    assert "Case ids: column 'case'" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("audit fair.cvs", "Did you mean 'fair.csv'"),
        ("audit fair.csv --by sxe", "sex"),
        ("audit fair.csv --by age:50,40", "not ascending"),
        ("audit fair.csv --metric auroc", "does not give the metric"),
        ("audit fair.csv --tolerance 0.1", "dice=0.03"),
        ("audit fair.csv --tolerance dice=-1", "--tolerance"),
        ("audit fair.csv --tolerance hd95=3", "do not give"),
        ("audit fair.csv --min-group 0", "--min-group"),
        ("audit fair.csv --seed x", "--seed"),
        ("audit fair.csv --only gap", "Did you mean 'gaps'"),
        ("audit fair.csv --fail-on bad", "exceeds"),
        ("audit fair.csv --threshold high", "--threshold"),
        ("audit fair.csv --cases fair.csv --cases tiny.csv", "Join the tables into one"),
        ("audit fair.csv --seed 1 --seed 2", "--seed takes one value. Give it once"),
        ("audit fair.csv --colour", "--colour"),
        ("audit unet", "--reference"),
        ("audit unet --reference labels --cases fair.csv --by agee", "Did you mean 'age'"),
        ("score labels nowhere", "no such file"),
        ("score labels unet unet", "NAME=PATH"),
    ],
)
def test_bad_input_is_exit_2_with_nothing_written(tmp_path, capsys, command, message):
    assert main([*command.split(), "--out", "out"]) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out
    assert not (tmp_path / "out").exists()


def test_an_unreadable_mask_is_exit_1_with_the_rest_written(tmp_path, capsys):
    (tmp_path / "unet/c0001.nii.gz").write_bytes(b"")
    assert main(["score", "labels", "unet", "--out", "scores.csv", "--convention", "medpy"]) == 1
    assert "c0001.nii.gz: is truncated" in capsys.readouterr().err
    scores = pd.read_csv("scores.csv")
    assert (list(scores.status), set(scores.convention)) == (["scored", "error"], {"medpy"})
    assert main(["audit", "scores.csv", "--out", "out"]) == 1


def test_scores_replace_earlier_scores_but_no_other_file(tmp_path):
    before = (tmp_path / "fair.csv").read_bytes()
    codes = [
        main(["score", "labels", "unet", "--out", name]) for name in ("s.csv", "s.csv", "fair.csv")
    ]
    assert codes == [0, 0, 2]
    assert (tmp_path / "fair.csv").read_bytes() == before


def test_text_from_files_cannot_drive_the_terminal(capsys):
    cohort(200, gap=0.2).replace("F", "\x1b[2J[bold]F").to_csv("odd.csv", index=False)
    assert main(["audit", "odd.csv", "--out", "out"]) == 0
    assert "\\x1b[2J[bold]F" in capsys.readouterr().out


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    ).stdout


def test_help_imports_nothing_heavy():
    printed = python(
        "import sys; from evenscan.cli import main; main(['audit', '--help']);"
        "print({'numpy', 'pandas', 'numba', 'pydantic'} & set(sys.modules))"
    )
    assert "--adjust-for" in printed
    assert printed.endswith("set()\n")


def test_kernels_run_with_nowhere_to_keep_a_cache():
    code = (
        "import numpy; from evenscan.masks.runs import contains;"
        "print(contains(numpy.array([1, 3]), numpy.array([2]), 0), contains.stats.cache_path)"
    )
    assert python(code, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator") == "[ True] None\n"


@pytest.mark.parametrize("command", ["audit", "rank", "monitor"])
def test_the_help_starts_with_the_flags_that_matter(command, capsys):
    assert main([command, "--help"]) == 0
    text = capsys.readouterr().out
    assert text.index("Start here") < text.index("--by ") < text.index("Comparing groups")
    assert "─ Parameters" not in text  # where a flag with no panel would be
