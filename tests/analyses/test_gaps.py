import re

import numpy as np
import pandas as pd
import pytest

from evenscan.api.sharing import shareable
from evenscan.report.exports import paper_tables
from evenscan.report.page import render_page
from tests.helpers import classified, cohort, one, quick_audit


@pytest.mark.parametrize(
    ("n", "gap", "verdict", "n_findings"),
    [
        (200, 0.15, "exceeds", 1),
        (200, 0, "within", 0),
        (200, 0.05, "inconclusive", 1),
        (2000, 0.02, "within", 1),
        (18, 0.3, "not estimable", 0),
    ],
)
def test_verdicts_and_findings(n, gap, verdict, n_findings):
    found = quick_audit(cohort(n, gap))
    assert one(found.gaps.table).verdict == verdict
    assert len(found.findings) == n_findings


def test_not_significant_is_not_called_fair():
    found = quick_audit(cohort(24, spread=0.2))
    assert one(found.gaps.table).verdict == "inconclusive"
    assert "does not show fairness" in repr(found)


def test_a_distance_is_worst_where_it_is_largest():
    frame = cohort(200, gap=0.2)
    gap = one(quick_audit(frame.assign(hd95=100 * frame.dice), metrics="HD95 (mm)").gaps.table)
    assert (gap.worst_group, gap.tolerance, gap.verdict) == ("M", 5, "exceeds")


def test_small_and_missing_groups_stand_beside_a_within():
    frame = cohort(200)
    frame.loc[:3, ["sex", "dice"]] = "X", 0.3
    frame.loc[4:20, "sex"] = None
    found = quick_audit(frame)
    gap = one(found.gaps.table)
    assert (gap.verdict, gap.left_out) == ("within", "X; (missing)")
    assert "X (0.300, 4 patients)" in gap.note
    assert "looks worse" in repr(found)
    assert list(found.gaps.groups.compared) == [True, True, False, False]


@pytest.mark.parametrize("values", [[0.9, 0.9], [1, 1], [0, 1], [0.5, 0.9]])
@pytest.mark.parametrize("metric", ["dice", "hd95"])
def test_no_interval_has_zero_width(values, metric):
    frame = cohort(21).drop(columns="dice").assign(**{metric: np.resize(values, 21)})
    frame.loc[20, "sex"] = "X"
    found = quick_audit(frame)
    for table in (found.gaps.groups, found.gaps.table):
        assert (table.high - table.low > 0.05).all()


def test_copies_of_a_case_add_no_certainty():
    frame = cohort(80).rename(columns={"case": "patient"})
    copies = pd.concat([frame] * 5).assign(case=range(400))
    once, often = (one(quick_audit(own, resamples=2000).gaps.table) for own in (frame, copies))
    assert (often.gap, often.high, often.p) == pytest.approx((once.gap, once.high, once.p), rel=0.1)


def test_one_gap_among_a_thousand_can_be_a_finding():
    rng = np.random.default_rng(0)
    frame = cohort(40)[["case", "sex"]].join(
        pd.DataFrame(rng.beta(8, 2, (40, 1100))).add_prefix("m")
    )
    frame["m7"] = cohort(40, gap=0.5).dice
    found = quick_audit(frame, metrics="dice", columns="models")
    assert [finding.evidence["model"] for finding in found.findings] == ["m7"]


def test_a_finding_names_the_pair_that_differs_and_not_a_noisy_extreme():
    frame = cohort(812, gap=0.06)
    frame.loc[800:, "sex"], frame.loc[800:, "dice"] = "X", np.resize([0.45, 1.0], 12)
    found = quick_audit(frame)
    assert one(found.gaps.table).worst_group == "X"
    assert "where sex is F" in found.findings[0].sentence


def test_leaving_out_failures_does_not_make_a_model_fair():
    whole = cohort(400)
    partial = whole.drop(index=range(0, 80, 2))
    for results in (
        {"whole": whole, "partial": partial},
        {"partial": whole.assign(dice=partial.dice)},
    ):
        found = quick_audit(results)
        gap = one(found.gaps.table, model="partial")
        assert gap.high < gap.tolerance
        assert gap.verdict == "inconclusive"
        assert "40 missing results scored worst" in gap.note
        assert one(found.cohort.missing, model="partial", group="F").rate == 0.2
        assert one(found.gaps.groups, model="partial", group="F").estimate > 0.78
    assert one(quick_audit({"a": partial, "b": partial}).gaps.table, model="a").verdict == "within"


def test_missing_predictions_are_scored_wrong_before_a_within():
    frame = classified(6000)
    assert one(quick_audit(frame, metrics="accuracy").gaps.table).verdict == "within"
    frame.loc[range(0, 1200, 2), "prob"] = np.nan
    assert one(quick_audit(frame, metrics="accuracy").gaps.table).verdict == "inconclusive"


def test_a_miss_stays_in_the_mean_distance_and_a_false_zero_is_pointed_out():
    frame = cohort(5).assign(dice=[0, 0, 0, 0.9, 0.5], hd95=[np.inf, np.nan, 0, 2, 30])
    found = quick_audit(frame)
    assert one(found.gaps.overall, metric="hd95").estimate == (30 + 30 + 0 + 2 + 30) / 5
    assert "2 misses" in " ".join(found.notes)
    assert "1 result with a Dice of 0 and a perfect HD95" in " ".join(found.notes)


def test_undefined_rates_and_few_positives():
    frame = classified(600)
    frame.loc[:99, ["sex", "label"]] = "none", 0
    frame.loc[100:199, ["sex", "label"]] = "few", 0
    frame.loc[100:102, ["label", "prob"]] = 1, 0.9
    frame = frame.rename(columns={"sex": "arm"})
    groups = quick_audit(frame, by="arm").gaps.groups
    for metric in ("sensitivity", "auroc"):
        assert np.isnan(one(groups, metric=metric, group="none").estimate)
        assert "not estimable" in one(groups, metric=metric, group="none").note
        assert not one(groups, metric=metric, group="few").compared
    few = one(groups, metric="sensitivity", group="few")
    assert (few.estimate, few.low, few.prevalence) == pytest.approx((1, 0.025 ** (1 / 3), 0.03))
    assert one(groups, metric="specificity", group="none").compared


def test_equalised_odds_is_the_larger_of_the_two_gaps():
    frame = classified(2000)
    frame.loc[(frame.sex == "F") & (frame.label == 0), "prob"] **= 0.3
    gaps = quick_audit(frame).gaps
    opportunity, odds = (
        one(gaps.parity, criterion=c) for c in ("equal opportunity", "equalised odds")
    )
    assert opportunity.gap == one(gaps.table, metric="sensitivity").gap
    assert (odds.gap, odds.verdict) == (one(gaps.table, metric="specificity").gap, "exceeds")


def confounded(own_effect):
    frame = cohort(1000, spread=0.03)
    poor = np.random.default_rng(1).random(1000) < np.where(frame.sex == "F", 0.8, 0.2)
    dice = frame.dice - 0.2 * poor + own_effect * (frame.sex == "F")
    return frame.assign(dice=dice - 0.15, site=np.where(poor, "poor", "good"))


@pytest.mark.parametrize(
    ("own", "change"), [(0, "removed"), (-0.1, "remains"), (0.06, "reversed"), (0.12, "revealed")]
)
def test_what_adjusting_does_to_a_gap(own, change):
    gap = one(quick_audit(confounded(own), adjust_for="site").gaps.adjusted)
    assert gap.change == change
    assert gap.gap == pytest.approx(abs(own), abs=0.006)


def test_a_group_absent_from_a_large_stratum_is_not_estimable():
    frame = confounded(0)
    frame.loc[frame.sex == "F", "site"] = "poor"
    found = quick_audit(frame, adjust_for="site").gaps
    assert one(found.adjusted).verdict == "not estimable"
    assert "overlap" in one(found.adjusted_groups, group="F").note


def test_a_bent_numeric_covariate_is_adjusted_away():
    frame = cohort(2000, spread=0.03)
    size = np.random.default_rng(1).lognormal(np.where(frame.sex == "F", 0, 0.6), 0.8)
    gap = one(
        quick_audit(
            frame.assign(size=size, dice=frame.dice * size / (size + 0.5)), adjust_for="size"
        ).gaps.adjusted
    )
    assert gap.crude_gap > 0.08
    assert gap.gap < 0.01


@pytest.mark.parametrize(
    "failed",
    [
        {"dice": 0, "hd95": np.inf},
        {"dice": 0, "hd95": 0},
        {"dice": np.nan, "hd95": np.inf},
        {"dice": np.nan, "hd95": np.nan, "status": "error"},
    ],
)
def test_no_way_of_writing_a_failure_leaves_a_within(failed):
    frame = cohort(400).assign(hd95=np.linspace(2, 3, 400), status="scored")
    assert set(quick_audit(frame).gaps.table.verdict) == {"within"}
    frame.loc[range(0, 200, 2), list(failed)] = list(failed.values())
    assert "within" not in set(quick_audit(frame).gaps.table.verdict)


def test_cases_that_no_model_scored_are_named_beside_a_within():
    frame = cohort(400)
    found = quick_audit(frame[["case", "dice"]][100:], cases=frame)
    assert "100 cases in the tables with no result" in repr(found)


def test_a_sample_too_small_to_show_rare_failures_is_not_within():
    assert one(quick_audit(cohort(30, spread=0.005)).gaps.table).verdict == "inconclusive"
    perfect = classified(1040).assign(label=1, prob=0.9, sex=["F"] * 40 + ["M"] * 1000)
    assert one(quick_audit(perfect, metrics="sensitivity").gaps.table).high == pytest.approx(
        1 - 0.05 ** (1 / 40)
    )


def test_a_left_out_group_is_named_beside_equalised_odds():
    frame = classified(600)
    frame.loc[:5, ["sex", "label", "prob"]] = "X", 1, 0.1
    assert quick_audit(frame).gaps.parity.note.str.contains(r"X \(0.000, 6 patients\)").all()


def test_prevalence_is_not_blamed_on_the_model_and_can_be_adjusted_away():
    rng, frame = np.random.default_rng(0), cohort(6000).drop(columns="dice")
    site = rng.random(6000) < np.where(frame.sex == "F", 0.8, 0.2)
    label = rng.random(6000) < np.where(site, 0.1, 0.4)
    frame = frame.assign(
        site=site, label=label, prob=1 / (1 + np.exp(1 - 1.5 * label + rng.normal(size=6000)))
    )
    found = quick_audit(frame, metrics=["ppv", "average_precision"], adjust_for="site")
    assert ["follows prevalence" in str(f) and "worse" not in str(f) for f in found.findings] == [
        True,
        True,
    ]
    assert list(found.gaps.adjusted.change) == ["removed", "removed"]


def test_a_finding_claims_no_more_than_its_interval():
    found = quick_audit(cohort(30, gap=0.03, spread=0.005))
    (finding,) = found.findings
    assert finding.evidence["low"] < 0 and finding.evidence["q"] < 0.05
    assert "may be lower where sex is F" in finding.sentence and "includes 0" in finding.sentence
    assert "may be lower" in shareable(found).findings[0].sentence
    assert "rules out neither 0 nor" in render_page(found)
    assert "is lower where sex is F" in quick_audit(cohort(200, gap=0.15)).findings[0].sentence


def signed_errors():
    frame = cohort(400).drop(columns=["dice", "age"])
    truth, noise = np.random.default_rng(0).normal([[50], [0]], [[10], [1]], (2, 400))
    return frame.assign(truth=truth, prediction=truth + noise - 3 * (frame.sex == "F"))


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (cohort(200, gap=0.15), {}, "Dice is lower"),
        (confounded(0.06), {"adjust_for": "site"}, "Adjusted for site, "),
        (signed_errors(), {"metrics": "signed_error"}, "Signed error is lower"),
    ],
)
def test_a_shared_copy_says_the_same_sentences(frame, options, words):
    whole = quick_audit(frame, **options)
    shared = shareable(whole)
    assert words in " ".join(map(str, shared.findings))
    for exact, rounded in zip(whole.findings, shared.findings, strict=True):
        claim = re.sub(r" If the gap stays.*", "", exact.sentence)
        assert rounded.sentence == re.sub(r"\((\d+ patients)", r"(about \1", claim)


def test_a_shared_finding_leaves_withheld_estimates_unsaid():
    frame = cohort(201, gap=0.15)
    frame.loc[200, "sex"] = "Rare"
    (finding,) = shareable(quick_audit(frame)).findings
    assert "M. That rests on about 100 patients against about 100 patients: a gap" in str(finding)


def test_the_tables_are_as_declared():
    frame = classified(600)
    frame.loc[:20, "sex"], frame.loc[30:40, "prob"] = None, np.nan
    found = quick_audit(frame, only=["gaps", "curves", "inequality"], adjust_for="age")
    for result in found.results.values():
        for name, table in result.tables.items():
            pd.testing.assert_series_equal(table.dtypes, result.specs()[name].frame().dtypes)


@pytest.mark.parametrize("n_patients", [2, 9, 10])
def test_too_few_patients_give_inequality_no_interval(n_patients):
    frame = cohort(n_patients)
    audit = quick_audit(frame, only="inequality")
    row = one(audit.inequality.table, index="worst_tenth")
    assert row.estimate == pytest.approx(frame.dice.min())
    assert np.isnan([row.low, row.high]).tolist() == [n_patients < 10] * 2
    assert "nan" not in str(paper_tables(audit)["inequality"].rows)


def test_the_paper_tables_of_calibration_and_inequality():
    frame = classified(600)
    frame.loc[:3, "sex"] = "Rare"
    whole = quick_audit(frame, only="curves")
    row = one(whole.curves.table, group="F")
    slope = f"{row.slope:.2f} ({row.slope_low:.2f} to {row.slope_high:.2f})"
    rows = paper_tables(whole)["calibration"].rows
    assert rows[1][:6] == ("sex", "F", "298", f"{row.prevalence:.1%}", "0.5", slope)
    rows = paper_tables(shareable(whole))["calibration"].rows
    assert [row[1:3] for row in rows] == [("all", "600"), ("F", "300"), ("M", "300")]

    whole = quick_audit(cohort(), only="inequality")
    gini = one(whole.inequality.table, index="gini")
    rows, shared = (paper_tables(audit)["inequality"].rows for audit in (whole, shareable(whole)))
    assert rows[0][:2] == ("Gini", f"{gini.estimate:.3f} ({gini.low:.3f} to {gini.high:.3f})")
    assert shared[0] == rows[0] and len(shared) == len(rows) - 2  # a tenth is 6 patients
