"""The mama-mia protocol, against its published figures and a plain implementation of its rules."""

import numpy as np
import pandas as pd
import pytest

import evenscan
from evenscan.cli import main
from tests.helpers import block, one, save_mask

EXACT = {"abs": 5e-7}


def sentences(ranked):
    return " ".join(finding.sentence for finding in ranked.findings)


def test_the_organisers_nnunet(data, tmp_path):
    arguments = [data / "mama-mia/nnunet_cv_per_case.csv", "--protocol", "mama-mia", "--out"]
    arguments += [tmp_path, "--cases", data / "mama-mia/clinical_and_imaging_info.csv"]
    assert main(["rank", *map(str, arguments)]) == 0
    ranked = evenscan.load(tmp_path)
    entry = one(ranked.leaderboard.table, baseline=False)
    assert [entry.performance, entry.fairness, entry.score] == pytest.approx(
        [0.756270, 0.831701, 0.793985], **EXACT
    )
    assert ranked.leaderboard.fairness.fairness.tolist() == pytest.approx(
        [0.942226, 0.882560, 0.670315], **EXACT
    )
    assert [entry.chance_low, entry.chance_fairness, entry.chance_high] == pytest.approx(
        [0.81, 0.89, 0.94], abs=0.012
    )
    assert "0.832, is within what chance alone gives" in (tmp_path / "report.html").read_text()
    assert "fairness by menopause is below chance" in sentences(ranked)


def test_an_entrants_probabilities_and_the_truth_itself(data):
    cases = data / "mama-mia/clinical_and_imaging_info.csv"
    file = data / "mama-mia/radiomics_test_probabilities.csv"
    ranked = evenscan.rank(
        file, cases=cases, protocol="mama-mia", truth="pcr", predictions="pcr_probability"
    )
    table = ranked.leaderboard.table
    entry = one(table, baseline=False)
    assert [entry.performance, entry.fairness, entry.score] == pytest.approx(
        [0.519309, 0.193036, 0.356173], **EXACT
    )
    assert one(table, model="always no").score == 0.75
    assert table["rank"][table.baseline].isna().all()
    assert "always no, scores 0.750" in ranked.findings[0].sentence
    assert "not better than chance" in sentences(ranked)
    assert ranked.leaderboard.summary.perfect_score[0] == pytest.approx(0.833333, **EXACT)

    truth = pd.read_csv(cases).merge(pd.read_csv(file))[["patient_id", "pcr"]]
    itself = evenscan.rank(truth, cases=cases, protocol="mama-mia").leaderboard.entries
    assert itself.score.tolist() == pytest.approx([0.833333], **EXACT)


def patients(rng, n):
    return pd.DataFrame(
        {
            "patient_id": [f"P_{at:03d}" for at in range(n)],
            "age": rng.choice([0, 35, 40, 41, 50, 60, 70, 71, 100, 101, np.nan], n),
            "menopausal_status": rng.choice(["pre", "Peri (6-12 months)", "POST", None, "male"], n),
            "breast_density": rng.choice(["a", "b", "c", "d", None, None], n),
            "pcr": np.append([0, 1], rng.choice([0, 1, 1, np.nan], n - 2)),
        }
    )


def groupings(table):
    text = table.menopausal_status.fillna("unknown").str.lower()
    menopause = text.mask(text.str.contains("post"), "post").mask(
        text.str.contains("pre|peri"), "pre"
    )
    return pd.cut(table.age, [0, 40, 50, 60, 70, 100]), menopause, table.breast_density


def rates(group):
    if len({*group.pcr, *group.said}) == 1:
        return 0, 0
    return tuple(np.nan_to_num([group.said[group.pcr == side].mean() for side in (1, 0)]))


@pytest.mark.parametrize("seed", range(12))
def test_a_submitted_table_scores_as_the_rules_say(tmp_path, seed):
    rng = np.random.default_rng(seed)
    table = patients(rng, 14 + 30 * seed)
    table["said"] = np.where(rng.random(len(table)) < 0.9, table.pcr.fillna(0), 1).astype(int)
    (tmp_path / "team").mkdir()
    # The scores say the opposite, so they must not be what decides.
    submitted = table[["patient_id"]].assign(pcr=table.said, score=0.9 - 0.8 * table.said)
    submitted.to_csv(tmp_path / "team/predictions.csv", index=False)
    ranked = evenscan.rank(
        tmp_path / "team", cases=table.drop(columns="said"), protocol="mama-mia", resamples=50
    )
    known = table.dropna(subset="pcr")
    disparities = [
        np.ptp([rates(group) for _, group in known.groupby(by, observed=True)], axis=0).sum()
        for by in groupings(known)
    ]
    true, false = rates(known)
    entry = one(ranked.leaderboard.table, model="team")
    assert entry.performance == pytest.approx((true + 1 - false) / 2)
    assert entry.fairness == pytest.approx(1 - np.clip(np.mean(disparities), 0, 1))
    assert (ranked.account.kind == "no_truth").sum() == len(table) - len(known)


def test_submitted_masks_score_as_the_rules_say(tmp_path):
    table = patients(np.random.default_rng(1), 12)
    full, empty, affine = block(), block(label=0), np.diag([3.0, 3, 3, 1])
    shifted = block(start=(3, 3, 1))
    pairs = [
        (full, full),
        (full, empty),
        (empty, full),
        (empty, empty),
        (full, shifted),
        (full, None),
    ]
    for case, masks in zip(table.patient_id, pairs * 2, strict=True):
        for folder, mask in zip(("labels", "team/pred_segmentations"), masks, strict=True):
            if mask is not None:
                save_mask(tmp_path / folder / f"{case}.nii.gz", mask, affine)
    table["dice"] = [1, 0, 0, 0, 0.8, 0] * 2
    table["distance"] = [0, 1, 1, 0, 1 / 150, 1] * 2  # one voxel, and not its 3 mm
    ranges = [
        np.ptp(table.groupby(by, observed=True)[["dice", "distance"]].mean().to_numpy(), axis=0)
        for by in groupings(table)
    ]
    options = {"reference": tmp_path / "labels", "cases": table.iloc[:, :5], "protocol": "mama-mia"}
    ranked = evenscan.rank(tmp_path / "team", resamples=50, out=tmp_path / "out", **options)
    entry = one(ranked.leaderboard.table, model="team")
    assert entry.performance == pytest.approx((table.dice.mean() + 1 - table.distance.mean()) / 2)
    assert entry.fairness == pytest.approx(1 - np.mean(ranges))
    again = evenscan.rank(tmp_path / "out/study.toml")
    pd.testing.assert_frame_equal(again.leaderboard.table, ranked.leaderboard.table)


def test_a_tables_distance_is_not_clipped_and_a_blank_one_of_a_miss_is_the_limit():
    table = patients(np.random.default_rng(0), 3)
    results = table[["patient_id"]].assign(dice=[0.5, 0.1, 0], hd95=[15, 300, np.nan])
    entry = evenscan.rank(results, cases=table, protocol="mama-mia").leaderboard.entries
    assert entry.performance.tolist() == pytest.approx([(0.2 + 1 - (0.1 + 2 + 1) / 3) / 2])


def test_a_submission_is_never_its_own_truth():
    table = patients(np.random.default_rng(0), 40)
    submitted = table[["patient_id"]].assign(pcr=1, score=0.7)
    with pytest.raises(evenscan.InputError, match="no case table holds the truth"):
        evenscan.rank(submitted, cases=table.drop(columns="pcr"), protocol="mama-mia")
    with pytest.raises(evenscan.InputError, match="is not the truth that"):
        evenscan.audit(submitted, cases=table, truth="pcr")


def test_density_is_a_to_d_and_a_submission_needs_its_table(tmp_path):
    table = patients(np.random.default_rng(0), 60)
    results = table[["patient_id"]].assign(dice=np.linspace(0.2, 0.9, 60), hd95=5)

    def score(density):
        cases = table.assign(breast_density=density)
        return evenscan.rank(results, cases=cases, protocol="mama-mia").leaderboard.table.score[0]

    density = table.breast_density
    assert score(density.str.upper().fillna("not assessed")) == score(density)
    with pytest.raises(evenscan.InputError, match="is one of a, b, c and d"):
        score("dense")
    with pytest.raises(evenscan.InputError, match=r"has no predictions\.csv"):
        evenscan.rank(tmp_path, cases=table, protocol="mama-mia")
