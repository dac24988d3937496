import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from evenscan.stats import estimators
from evenscan.stats.adjustment import standardise
from evenscan.stats.bootstrap import MAX_BUNDLES, PatientDraws, difference_variance, resample
from evenscan.stats.comparison import against_chance, benjamini_hochberg, pairwise_differences
from evenscan.stats.curves import quantile_bins, recalibrate, roc_curve, threshold_for
from evenscan.stats.estimators import Sample
from evenscan.stats.evidence import Outcome, weigh_groups
from evenscan.stats.intervals import rate_interval


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def means(values, groups, patients=None, estimator=estimators.MEAN):
    patients = np.arange(len(values)) if patients is None else patients
    return weigh_groups(
        [Outcome(estimator, Sample(np.asarray(values, float), patients), 1)], groups
    )


def compared(evidence, rng, n_resamples=20_000):
    draws = PatientDraws(
        max(e.patients.max() for e in evidence.values()) + 1, n_resamples=1000, rng=rng
    )
    groups = [resample(group, draws) for group in evidence.values()]
    differences = pairwise_differences(groups, draws)
    return differences, *against_chance(groups, differences, n_resamples=n_resamples, rng=rng)


@pytest.mark.parametrize(
    ("estimator", "peer"),
    [
        (estimators.AUROC, metrics.roc_auc_score),
        (estimators.AVERAGE_PRECISION, metrics.average_precision_score),
        (
            estimators.ROOT_MEAN_SQUARE,
            lambda y, s, **k: metrics.root_mean_squared_error(0 * s, s, **k),
        ),
        (
            estimators.balanced_rate(2),
            lambda y, s, **k: metrics.balanced_accuracy_score(y, np.where(s, y, 1 - y), **k),
        ),
    ],
)
def test_estimates_and_influences_are_scikit_learns_value_and_slope(rng, estimator, peer):
    truth = rng.integers(2, size=50)
    values = (rng.normal(size=50) + truth).round(1)  # with ties
    values = (
        (values > 0).astype(float)
        if estimator.n_classes == 2 and not estimator.ranks_cases
        else values
    )
    estimate, influence = estimator.fit(Sample(values, np.arange(50), truth))
    assert estimate == pytest.approx(peer(truth, values))
    slopes = [
        (peer(truth, values, sample_weight=1 + 1e-6 * step) - estimate) / 1e-6
        for step in np.eye(50)
    ]
    np.testing.assert_allclose(influence, slopes, atol=1e-6)


@pytest.mark.parametrize("shift", [0, 0.1])
@pytest.mark.parametrize("n_patients", [60, 600])
def test_calibration_error_is_unbiased_at_any_size_with_repeated_cases(rng, n_patients, shift):
    found = []
    for _ in range(1000):
        scores = rng.uniform(0.1, 0.8, n_patients)
        errors = (rng.random(n_patients) < scores + shift) - scores
        sample = Sample(errors, np.arange(n_patients), (scores * 10).astype(int))
        found.append(
            estimators.SQUARED_BIAS.fit(sample.take(np.arange(n_patients).repeat(2))).estimate
        )
    assert np.mean(found) == pytest.approx(shift**2, abs=3 * stats.sem(found))


def test_variances_are_the_jackknifes_and_allow_for_pairing(rng):
    patients = rng.integers(80, size=400)
    values = rng.normal(size=80)[patients] + rng.normal(size=400)
    shifts = np.array([values[patients != p].mean() - values.mean() for p in np.unique(patients)])
    wanted = (len(shifts) - 1) * (shifts**2).mean()
    assert means(values, np.zeros(400, int), patients)[0].sample_variance == pytest.approx(wanted)

    groups = rng.integers(2, size=400)
    fit = sm.OLS(values, sm.add_constant(groups)).fit(
        cov_type="cluster", cov_kwds={"groups": patients}
    )
    differences, _, _ = compared(means(values, groups, patients), rng)
    assert differences.error[0, 0] == pytest.approx(fit.bse[1], rel=0.03)


def test_the_weight_matrix_gives_what_resampling_the_cases_gives(rng):
    patients, groups = rng.integers(40, size=200), rng.integers(2, size=200)
    values = rng.normal(size=200)
    draws = PatientDraws(40, n_resamples=5, rng=rng)
    evidence = means(values, groups, patients)
    for group in evidence.values():
        group.prior_variance[:] = 0
    first, second = (resample(group, draws) for group in evidence.values())
    _, variances = difference_variance(first, second, draws, share_patients=True)
    for draw, counts in enumerate(draws.counts.T):
        assert counts.sum() == 40
        errors = []
        for code, group in enumerate([first, second]):
            own = groups == code
            mean = np.average(values[own], weights=counts[patients[own]])
            assert group.evidence.estimate + group.deviation[draw] == pytest.approx(mean)
            total = np.bincount(patients[own], values[own] - mean, 40) / counts[patients[own]].sum()
            errors.append(total * group.evidence.correction**0.5)
        assert variances[draw, 0] == pytest.approx(counts @ (errors[0] - errors[1]) ** 2)


def test_a_huge_cohort_agrees_with_normal_theory(rng):
    n = 4 * MAX_BUNDLES
    groups, values = np.arange(n) % 2, rng.normal(size=n)
    values[groups == 1] += 0.022 - values[groups == 1].mean() + values[groups == 0].mean()
    peer = stats.ttest_ind(values[groups == 0], values[groups == 1], equal_var=False)
    differences, p, chance_gap = compared(means(values, groups), rng, 4000)
    assert differences.margin()[0, 0] == pytest.approx(
        np.ptp(peer.confidence_interval()) / 2, rel=0.06
    )
    assert p[0] == pytest.approx(peer.pvalue, rel=0.25)
    assert chance_gap[0] == pytest.approx(0.6745 * (4 / n) ** 0.5, rel=0.08)


def test_p_and_chance_gap_agree_with_scipys_permutations(rng):
    first, second = rng.exponential(size=70), rng.exponential(size=50)
    second += first.mean() - second.mean() + 0.5
    options = {"n_resamples": 40_000, "alternative": "greater", "rng": rng}
    welch = stats.permutation_test(
        (first, second),
        lambda a, b, axis: abs(stats.ttest_ind(a, b, axis=axis, equal_var=False).statistic),
        **options,
    )
    plain = stats.permutation_test(
        (first, second), lambda a, b, axis: abs(a.mean(axis) - b.mean(axis)), **options
    )
    _, p, chance_gap = compared(means([*first, *second], np.repeat([0, 1], [70, 50])), rng)
    assert 0.001 < welch.pvalue < 0.05
    assert p[0] == pytest.approx(welch.pvalue, rel=0.3)
    assert chance_gap[0] == pytest.approx(np.median(plain.null_distribution), rel=0.08)


def test_q_is_scipys_and_skips_nan(rng):
    p = rng.random(40) ** 3
    found = benjamini_hochberg(np.append(p, np.nan))
    np.testing.assert_allclose(found, np.append(stats.false_discovery_control(p), np.nan))


@pytest.mark.parametrize("events", [0, 1, 7, 20])
def test_the_interval_of_a_rate_is_clopper_pearsons(events):
    group = means(np.arange(20) < events, np.zeros(20, int), estimator=estimators.RATE)[0]
    assert np.ravel(rate_interval(group)) == pytest.approx(
        proportion_confint(events, 20, method="beta")
    )


def standardised(values, groups, terms):
    outcome = Outcome(estimators.MEAN, Sample(values, np.arange(len(values))))
    evidence = standardise([outcome], groups, terms, weigh_groups([outcome], groups))
    return evidence, [group.estimate[0] for group in evidence.values()]


def test_adjusting_for_a_category_is_direct_standardisation_even_if_gaps_differ(rng):
    site = rng.integers(3, size=3000)
    groups = (rng.random(3000) < np.array([0.1, 0.5, 0.7])[site]).astype(int)
    values = rng.normal(size=3000) + site + 0.3 * groups * (site == 0)
    cells = [[values[(groups == g) & (site == s)] for s in range(3)] for g in range(2)]
    shares = np.bincount(site) / 3000
    evidence, found = standardised(values, groups, np.eye(3)[site])
    assert found == pytest.approx([shares @ [cell.mean() for cell in own] for own in cells])
    variance = sum(shares**2 @ [stats.sem(cell) ** 2 for cell in own] for own in cells)
    assert compared(evidence, rng)[0].error[0, 0] == pytest.approx(variance**0.5, rel=0.03)


def test_adjusting_for_quantities_is_the_weighted_regression(rng):
    groups = rng.integers(2, size=600)
    terms = rng.uniform(size=(600, 2)) + 0.1 * groups[:, None]
    values = terms @ [0.5, -0.2] + 0.3 * groups + rng.normal(size=600)
    chance = sm.OLS(groups, sm.add_constant(terms)).fit().fittedvalues
    weights = 1 / np.where(groups, chance, 1 - chance)
    weights /= (np.bincount(groups, weights) / np.bincount(groups))[groups]
    design = np.column_stack([np.eye(2)[groups], terms - terms.mean(axis=0)])
    wanted = sm.WLS(values, design, weights).fit().params[:2]
    assert standardised(values, groups, terms)[1] == pytest.approx(wanted)


def test_calibration_slope_and_intercept_are_statsmodels(rng):
    patients, logit = rng.integers(300, size=900), rng.normal(-1, 2, 900)
    truth = rng.random(900) < special.expit(0.6 * logit + 0.3)
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": patients}}
    slope = sm.GLM(truth, sm.add_constant(logit), sm.families.Binomial()).fit(**robust)
    intercept = sm.GLM(truth, np.ones(900), sm.families.Binomial(), offset=logit).fit(**robust)
    for found, fit in zip(
        recalibrate(truth, special.expit(logit), patients), (slope, intercept), strict=True
    ):
        assert found.estimate == pytest.approx(fit.params[-1], abs=1e-5)
        assert [found.low, found.high] == pytest.approx(fit.conf_int()[-1], abs=0.004)
    assert np.isnan(recalibrate(logit > 0, special.expit(logit), patients)[0].estimate)


def test_curves_and_thresholds_are_scikit_learns(rng):
    truth = rng.random(300) < 0.3
    scores = (rng.normal(size=300) + truth).round(1)
    false, true, cuts = metrics.roc_curve(truth, scores, drop_intermediate=False)
    np.testing.assert_allclose(roc_curve(truth, scores, most_points=5000), (false, true))
    assert threshold_for(truth, scores, 0.9, positives=True) == cuts[true >= 0.9].max()
    assert threshold_for(truth, scores, 0.8, positives=False) == cuts[1 - false >= 0.8].min()
    assert np.bincount(quantile_bins(rng.random(100), 10)).tolist() == [10] * 10


def test_average_precisions_of_subsets_are_scikit_learns(rng):
    truth = rng.random(80) < 0.4
    scores = (rng.normal(size=80) + truth).round(1)
    members = np.vstack([rng.random((20, 80)) < 0.5, ~truth])
    *found, no_positive = estimators.average_precisions(scores, truth, members)
    wanted = [metrics.average_precision_score(truth[own], scores[own]) for own in members[:-1]]
    assert found == pytest.approx(wanted)
    assert np.isnan(no_positive)
