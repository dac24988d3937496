"""The default protocol's arithmetic, and its two promises."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import evenscan
from tests.helpers import classified, cohort, one

seeds = st.integers(0, 10**6)
weights = st.sampled_from([0.0, 0.3, 0.5, 0.9, 1.0])
few = settings(max_examples=30)


def board(results, **options):
    options = {"by": ["sex", "site"], "resamples": 10} | options
    return evenscan.rank(results, **options).leaderboard.table.set_index("model")


def people(rng, n):
    return pd.DataFrame(
        {
            "case": [f"c{at}" for at in range(n)],
            "patient_id": rng.integers(0, n, n),
            "sex": rng.choice(["F", "M"], n),
            "site": rng.choice(list("ABCD"), n, p=[0.5, 0.3, 0.15, 0.05]),
        }
    )


def test_fairness_is_the_damped_worst_of_the_groups_that_are_large_enough():
    frame = cohort(100, gap=0.2).assign(site=["tiny"] * 4 + ["big"] * 96)
    frame.loc[:3, "dice"] = 0
    entry = board({"m": frame}, fairness_weight=0.25).loc["m"]
    overall, women = frame.dice.mean(), frame.dice[frame.sex == "F"].mean()
    fairness = overall - (overall - women) * 50 / (50 + 20)
    assert [entry.performance, entry.fairness] == pytest.approx([overall, fairness])
    assert entry.score == pytest.approx(0.75 * overall + 0.25 * fairness)


def test_classifiers_are_ranked_on_auroc_if_all_give_scores():
    frame = classified().assign(site="A")
    positive = frame.label == 1
    u = stats.mannwhitneyu(frame.prob[positive], frame.prob[~positive]).statistic
    auroc = u / positive.sum() / (~positive).sum()
    assert board({"m": frame}).performance["m"] == pytest.approx(auroc)
    hard = frame.assign(prob=(frame.prob >= 0.5).astype(int))
    balanced = (hard.prob == hard.label).groupby(hard.label).mean().mean()
    both = board({"m": frame, "hard": hard}).loc[["m", "hard"]]
    assert both.performance.tolist() == pytest.approx([balanced] * 2)


def test_levelling_down_loses():
    uneven = cohort(200, gap=0.2).assign(site="A")
    levelled = uneven.assign(dice=uneven.dice - 0.2 * (uneven.sex == "M"))
    assert board({"uneven": uneven, "levelled": levelled})["rank"]["uneven"] == 1


@few
@given(seeds, weights, st.sampled_from(["worst", "shared"]))
def test_a_better_mask_never_lowers_the_score(seed, weight, missing):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(15, 70))
    frame, is_empty = people(rng, n), rng.random(n) < 0.3

    def model():
        failed = rng.random(n) < 0.3
        status = np.where(
            is_empty,
            np.where(failed, "false_alarm", "absent"),
            np.where(failed, "missed", "scored"),
        )
        dice = np.where(status == "absent", np.nan, rng.random(n) * ~failed)
        hd95 = np.where(
            status == "absent", np.nan, np.where(failed, np.inf, rng.lognormal(3, 1.5, n))
        )
        return frame.assign(status=status, dice=dice, hd95=hd95)

    ours, rival = model(), model()[2:]
    better, at = ours.copy(), int(rng.integers(n))
    better.loc[at, ["status", "dice", "hd95"]] = (
        ["absent", np.nan, np.nan]
        if is_empty[at]
        else ["scored", rng.uniform(ours.dice[at], 1), min(ours.hd95[at], 500) * rng.random()]
    )
    before, after = (
        board({"m": own, "rival": rival}, fairness_weight=weight, missing=missing).score["m"]
        for own in (ours, better)
    )
    assert after >= before - 1e-12


@few
@given(seeds, weights, st.sampled_from(["auroc", "balanced_accuracy"]))
def test_a_better_prediction_never_lowers_the_score(seed, weight, metric):
    rng = np.random.default_rng(seed)
    rival = people(rng, 150).assign(label=rng.integers(0, 2, 150), prob=rng.random(150))
    ours = rival.assign(prob=rng.random(150).round(1))
    ours.loc[:5, "prob"] = np.nan
    better, rows = ours.copy(), rng.choice(150, 3)
    better.loc[rows, "prob"] = (ours.prob.fillna(1 - ours.label) * 0.3 + 0.7 * ours.label)[rows]
    before, after = (
        board({"m": own, "rival": rival}, fairness_weight=weight, metrics=metric).score["m"]
        for own in (ours, better)
    )
    assert after >= before - 1e-12


@few
@given(seeds, weights, st.sampled_from(["auroc", "balanced_accuracy", "sensitivity"]))
def test_a_constant_answer_never_beats_an_informative_classifier(seed, weight, metric):
    """Not even one that is always wrong at one site, or that never reaches the threshold."""
    rng = np.random.default_rng(seed)
    frame = people(rng, 400).assign(label=(rng.random(400) < rng.uniform(0.1, 0.9)).astype(int))
    said = np.where(frame.site == "C", 1 - frame.label, frame.label)
    scale = 1 if metric == "balanced_accuracy" else 0.4
    frame["prob"] = scale * (0.6 * said + 0.4 * rng.random(400))
    found = board({"m": frame}, fairness_weight=weight, metrics=metric)
    assert found.score[found.baseline].tolist() == [0.5, 0.5]
    assert found.score["m"] > 0.5 or (weight == 1 and found.score["m"] == 0.5)


def test_an_empty_mask_does_not_win_where_most_references_are_empty():
    frame = people(np.random.default_rng(0), 200)
    frame["status"] = ["scored"] * 20 + ["false_alarm"] * 50 + ["absent"] * 130
    frame["dice"] = [0.8] * 20 + [0] * 50 + [np.nan] * 130
    noisy = frame.assign(
        status=frame.status.replace("absent", "false_alarm"), dice=frame.dice.fillna(0)
    )
    found = board({"m": frame, "noisy": noisy})
    assert found.performance["empty mask"] == pytest.approx(0.9)
    assert found.index.tolist() == ["m", "empty mask", "noisy"]


def test_empty_references_hide_no_gap_in_the_lesions():
    frame = cohort(400, gap=0.3, spread=0).assign(site="A", status="scored")
    frame.loc[40:, ["status", "dice"]] = ["absent", np.nan]
    ranked = evenscan.rank({"m": frame}, by="sex", resamples=10).leaderboard
    assert ranked.entries.fairness.tolist() == pytest.approx([0.65 - 0.15 * 20 / (20 + 20)])
    assert one(ranked.groups, subset="something to find", group="F").performance == 0.5


@few
@given(seeds, weights, st.sampled_from(["mae", "rmse"]))
def test_no_constant_beats_a_regression_that_is_better_overall(seed, weight, metric):
    """Not even the constant that suits the site at which the model fails."""
    rng = np.random.default_rng(seed)
    frame = people(rng, 400)
    frame["label"] = rng.normal(np.where(frame.site == "B", 80, 20), 3)
    models = {"m": frame.assign(prediction=frame.label - 40 * (frame.site == "B"))}
    models |= {f"c{at}": frame.assign(prediction=rng.uniform(20, 80)) for at in range(4)}
    found = board(models, fairness_weight=weight, metrics=metric)
    assert found.performance.idxmax() == "m"
    assert found.score["m"] >= found.score.max() - 1e-12


def test_quantities_and_several_classes_have_a_constant_baseline():
    rng = np.random.default_rng(0)
    frame = people(rng, 200).assign(label=rng.normal(50, 10, 200))
    frame["prediction"] = frame.label + rng.normal(0, 3, 200)
    span, found = np.ptp(frame.label), board({"m": frame}).reset_index()
    for model, answer in (("m", frame.prediction), ("constant answer", frame.label.median())):
        error = (answer - frame.label).abs().mean()
        assert one(found, model=model).performance == pytest.approx(1 - error / span)

    frame["label"] = rng.choice(["cat", "dog", "emu"], 200)
    frame["prediction"] = frame.label.mask(rng.random(200) < 0.3, "dog")
    recalls = (frame.label == frame.prediction).groupby(frame.label).mean()
    assert board({"m": frame}).performance.tolist() == pytest.approx([recalls.mean(), 1 / 3])
