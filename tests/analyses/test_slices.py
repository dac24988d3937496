import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.neighbors import NearestNeighbors

import evenscan
from evenscan.api.sharing import shareable
from evenscan.report.exports import paper_tables
from evenscan.stats.neighbours import clustering, nearest
from evenscan.stats.rules import Conditions, contrast
from tests.api.test_sharing import found_in, with_sites
from tests.helpers import one
from tests.support.simulations.slices import NOISES, people, trial


def scored(n=600, seed=0):
    rng = np.random.default_rng(seed)
    return people(rng, n).assign(dice=rng.normal(0.8, 0.04, n))


def slices(frame, **options):
    return evenscan.audit(frame, **{"only": "slices", "permutations": 200, **options})


def test_a_planted_slice_is_recovered_from_columns_that_nobody_named():
    frame = scored(2000)
    inside = (frame.age > 70) & (frame.site == "B")
    frame.loc[inside, "dice"] -= 0.06
    audit = slices(frame[["patient", "dice"]], cases=frame.drop(columns="dice"), by="sex")
    row = one(audit.slices.table, confirmed=True)
    assert (row.rule, row.n_patients) == ("age > 70 and site = B", inside.sum())
    assert [row.estimate, row.rest] == pytest.approx(
        [frame.dice[inside].mean(), frame.dice[~inside].mean()]
    )
    assert row.low < -0.06 < row.high
    assert [finding.sentence[:11] for finding in audit.findings] == ["Exploratory"]


@pytest.mark.parametrize("share", [False, True])
@pytest.mark.parametrize(("by", "label"), [("site", "weak group"), ("sex", "hidden group")])
def test_a_group_that_was_asked_about_is_not_called_hidden(by, label, share):
    frame = scored(2000)
    frame.loc[frame.site == "B", "dice"] -= 0.06
    assert f"- [{label}] Exploratory" in repr(slices(frame, by=by, share=share))


def test_three_conditions_and_a_metric_that_is_better_lower():
    frame = scored(2000).rename(columns={"dice": "hd95"})
    frame.loc[(frame.sex == "F") & (frame.thickness > 2) & (frame.vendor == "two"), "hd95"] += 0.1
    assert (
        slices(frame).findings[0].evidence["rule"] == "sex = F and vendor = two and thickness > 2"
    )


@pytest.mark.parametrize("noise", NOISES)
def test_noise_is_seldom_confirmed(noise):
    found = np.array([trial(noise, 0, 150, 3, seed) for seed in range(45)])
    assert found[:, 0].mean() <= 0.07
    assert found[:, 2:].mean() <= 0.1


def test_a_slice_is_told_of_the_models_that_have_it():
    frames = {name: scored().assign(dice=scored(seed=at + 1).dice) for at, name in enumerate("abc")}
    for frame in frames.values():
        frame.loc[frame.contrast == "no", "dice"] -= 0.05
    frames["b"].loc[frames["b"].site == "C", "dice"] -= 0.08
    found = {(f.evidence["model"], f.evidence["rule"]) for f in slices(frames).findings}
    assert found == {("pooled", "contrast = no"), ("b", "site = C")}


def test_ids_and_whatever_comes_from_the_score_are_not_searched():
    frame = scored()
    frame.loc[frame.contrast == "no", "dice"] -= 0.5
    frame = frame.assign(
        scan_uid=np.arange(600) // 30,
        counter=np.arange(600),
        hd95=1 - frame.dice,
        dice_rank=frame.dice.rank() // 50,
        quality=np.sqrt(frame.dice),
        band=np.where(frame.dice > 0.8, "good", "poor"),
        remark=[f"text {at}" for at in range(600)],
    )
    audit = slices(frame, metrics="dice", id="patient")
    assert set(audit.slices.columns.column) == set(people(np.random.default_rng(), 1)) - {"patient"}
    assert "quality and band (it follows a score" in " ".join(audit.notes)
    assert audit.findings[0].evidence["rule"] == "contrast = no"
    assert "band" in set(
        slices(frame, metrics="dice", id="patient", by="band").slices.columns.column
    )


def test_ordinary_columns_with_suspicious_names_are_searched():
    frame, rng = scored(), np.random.default_rng(5)
    names = ["scanner_id", "protocol_name", "weight_loss", "refractive_error", "model"]
    cases = frame[["patient"]].assign(
        **{name: rng.choice(["x", "y"], 600) for name in [*names, "log_loss", "private"]},
        body_mass_index=frame.bmi,
        hospital_number=rng.choice(10**6, 600, replace=False),
    )
    found = slices(frame[["patient", "dice"]], cases=cases, ignore_columns="private").slices
    assert set(found.columns.column) == {*names, "body_mass_index"}


def test_a_group_that_always_fails_a_blank_flag_and_a_true_quantity_are_slices():
    frame, rng = scored(), np.random.default_rng(5)
    for worst in ("one", "two"):
        failed = (frame.vendor == worst) | (rng.random(600) < 0.05)
        assert (
            slices(frame.assign(dice=frame.dice * ~failed)).findings[0].evidence["rule"]
            == f"vendor = {worst}"
        )
    flagged = frame.assign(implant=np.where(rng.random(600) < 0.85, "no", ""))
    flagged["dice"] -= 0.3 * (flagged.implant == "")
    assert slices(flagged).findings[0].evidence["rule"] == "implant is missing"
    guess = frame.age + rng.normal(0, np.where(frame.age > 75, 12, 2))
    ages = frame.drop(columns="dice").assign(guess=guess)
    assert slices(ages, truth="age", predictions="guess").findings[0].evidence["rule"] == "age > 75"


def test_more_of_the_harder_class_is_no_slice():
    frame, rng = scored(3000).drop(columns="dice"), np.random.default_rng(0)
    label = rng.random(3000) < np.where(frame.site == "A", 0.5, 0.05)
    frame = frame.assign(label=label * 1, prob=rng.uniform(0, 0.3, 3000) + 0.2 * label)
    assert slices(frame).findings == []
    frame.loc[frame.smoker == "never", "prob"] = 0.6 - 0.6 * frame.label
    assert slices(frame).findings[0].evidence["rule"] == "smoker = never"


def test_embeddings_show_a_weak_neighbourhood_and_scores_move_no_point(tmp_path):
    frame, rng = scored(300)[["patient", "dice"]], np.random.default_rng(1)
    vectors = rng.normal(size=(300, 40))
    vectors[:40, :5] += 4
    embeddings = pd.DataFrame(vectors).add_prefix("e").assign(patient=frame.patient)[::-1]
    before = slices(frame, embeddings=embeddings).slices
    frame.loc[:39, "dice"] -= 0.1
    after = slices(frame, embeddings=embeddings, out=tmp_path / "a").slices
    pd.testing.assert_frame_equal(before.space[["x", "y"]], after.space[["x", "y"]])
    assert after.clustering.q[0] < 0.01 < before.clustering.q[0]
    weak = set(np.flatnonzero(after.space.p_fwe < 0.05))
    assert len(weak & set(range(40))) >= 38 and len(weak) <= 44
    pd.testing.assert_frame_equal(
        evenscan.audit(tmp_path / "a/study.toml").slices.space, after.space
    )
    embeddings.loc[5, "e3"] = np.nan
    with pytest.raises(evenscan.InputError, match="column 'e3'"):
        slices(frame, embeddings=embeddings)


def test_umap_draws_the_space_and_leaves_its_tests_alone(tmp_path):
    plain = slices(scored(40), out=tmp_path / "a").slices
    command = [sys.executable, "-m", "evenscan", "audit", "a/study.toml", "--projection", "umap"]
    uncompiled = os.environ | {"NUMBA_DISABLE_JIT": "1"}  # compiling UMAP takes a minute
    subprocess.run([*command, "--out", "b"], cwd=tmp_path, env=uncompiled, check=True)
    drawn = evenscan.load(tmp_path / "b").slices
    pd.testing.assert_frame_equal(plain.clustering, drawn.clustering)
    assert np.isfinite(drawn.space.x).all()
    assert not np.allclose(plain.space.x, drawn.space.x)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "umap", None)
    with pytest.raises(evenscan.InputError, match="pip install"):
        slices(scored(60), projection="umap")


@given(st.lists(st.floats(-1e6, 1e6, width=32) | st.just(np.nan), min_size=2, max_size=120))
def test_a_condition_holds_for_the_cases_that_its_text_names(listed):
    values = np.array([*listed, 0.0, 1.0])
    conditions = Conditions([values])
    for at, (_, sign, cut) in enumerate(conditions.listed):
        wanted = {">": values > cut, "<=": values <= cut, "is": np.isnan(values) != cut}
        members = conditions.members((at,), np.arange(len(values)))
        np.testing.assert_array_equal(members, wanted[sign])


def test_the_contrast_is_welchs_for_a_small_varied_slice_and_counts_patients():
    rng = np.random.default_rng(0)
    losses, inside = np.append(rng.normal(2, 3, 20), rng.normal(size=200)), np.arange(220) < 20
    t = stats.ttest_ind(losses[inside], losses[~inside], equal_var=False).statistic
    found = contrast(losses, np.arange(220), inside)
    assert found.p == pytest.approx(2 * stats.t.sf(t, 19))
    assert contrast(losses.repeat(4), np.arange(220).repeat(4), inside.repeat(4)) == pytest.approx(
        found
    )


def test_neighbours_and_morans_i():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(600, 3))
    found, graph = nearest(points, 7, rng), NearestNeighbors(n_neighbors=7).fit(points)
    np.testing.assert_array_equal(np.sort(found), np.sort(graph.kneighbors()[1]))
    z, weights = points[:, 0] - points[:, 0].mean(), graph.kneighbors_graph().toarray()
    moran = clustering(points[:, 0], found, np.arange(600)[None]).moran[0]
    assert moran == pytest.approx(600 / weights.sum() * (z @ weights @ z) / (z @ z))


def test_numbered_wards_are_codes_unless_they_are_given_an_order():
    frame = scored(1200)[["patient", "dice"]].assign(ward=np.arange(1200) % 20 + 1)
    frame.loc[frame.ward == 9, "dice"] -= 0.1
    found = slices(frame)
    assert found.findings[0].evidence["rule"] == "ward = 9"
    assert not found.slices.table.rule.str.contains("[<>]").any()
    assert list(slices(frame, by="ward:10").slices.columns.summary) == ["numbers"]
    graded = frame.assign(grade=frame.ward % 5).drop(columns="ward")
    assert list(slices(graded).slices.columns.summary) == ["numbers"]
    assert list(slices(graded, by="grade:categories").slices.columns.summary) == ["5 values"]


def test_the_paper_and_the_shared_copy_tell_the_same_slice(tmp_path):
    frame = with_sites(scored(604)[["dice"]], East=301, West=300, Rarehaven=3)
    frame = frame.assign(case=[f"zq{at:04d}" for at in range(604)])
    frame.loc[frame.site == "East", "dice"] -= 0.1
    whole = slices(dict.fromkeys("ab", frame))
    whole.save(tmp_path, share=True)
    assert found_in(tmp_path, [*frame.case, "Rarehaven"]) == set()
    shared, row = evenscan.load(tmp_path), whole.slices.table.iloc[0]
    assert shared.findings[0].sentence == (
        whole.findings[0]
        .sentence.replace("the 2 models", "the models")
        .replace("(301 patients)", "(about 300 patients)")
        .replace(f"on the {row.n_held_out} of", f"on about {(row.n_held_out + 5) // 10 * 10} of")
    )
    for audit, n_patients in ((whole, "301"), (shared, "300")):
        cells = ("a", "site = East", n_patients, f"{row.estimate:.3f}", f"{row.rest:.3f}")
        assert paper_tables(audit)["slices"].rows[0][:5] == cells


def test_a_shared_slice_keeps_its_mix_of_classes_and_a_withheld_one_has_no_means():
    frame, rng = scored(1000)[["patient", "smoker"]], np.random.default_rng(0)
    label = rng.integers(0, 2, 1000)
    prob = np.where(frame.smoker == "never", 0.5, 0.1 + 0.7 * label) + rng.uniform(0, 0.1, 1000)
    frame = frame.assign(label=label, prob=prob)
    assert "at the same mix of classes" in shareable(slices(frame)).findings[0].sentence
    dated = frame.assign(smoker=np.where(frame.smoker == "never", "2021-03-04", "2022-05-06"))
    sentence = shareable(slices(dated)).findings[0].sentence
    assert (
        "patients (the rule is withheld). Checked on about" in sentence
        and "against" not in sentence
    )
