import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evenscan.stats import ranks

scores = st.lists(st.integers(0, 8), min_size=2, max_size=7).map(lambda own: np.array(own) / 8)


@given(scores)
def test_ranks_are_competition_ranks(values):
    assert ranks.ranks_of(values).tolist() == stats.rankdata(-values, "min").tolist()


def test_rounding_does_not_break_a_tie():
    assert ranks.ranks_of(np.array([0.1 + 0.2, 0.3, 0.2])).tolist() == [1, 1, 3]


@given(scores, st.randoms())
def test_kendall_tau_is_scipys(values, random):
    other = np.array([random.randrange(4) for _ in values], float)
    wanted = stats.kendalltau(values, other).statistic
    assert ranks.kendall_tau(values, other[None])[0] == pytest.approx(wanted, nan_ok=True)


@given(scores, st.randoms())
def test_the_front_and_the_leaders_are_those_of_a_search(first, random):
    second = np.array([random.randrange(9) / 8 for _ in first])
    points = list(zip(first, second, strict=True))
    beaten = [any(a >= x and b >= y and (a, b) != (x, y) for a, b in points) for x, y in points]
    assert (~ranks.on_front(first, second)).tolist() == beaten
    stretches = ranks.leaders(first, second)
    for weight in np.linspace(0.001, 0.9973, 40):
        blend = (1 - weight) * first + weight * second
        found = {model for start, end, model in stretches if start < weight < end}
        assert found == set(np.flatnonzero(blend > blend.max() - 1e-9))


def sets_of(values, noise, n_patients=10**6, n_differing=1000):
    differing = np.full((len(values),) * 2, n_differing)
    return ranks.rank_sets(values, values + noise, n_patients=n_patients, n_differing=differing)


def test_margins_are_tukeys_for_independent_normal_scores():
    noise = np.random.default_rng(0).normal(size=(40_000, 6))
    wanted = stats.studentized_range.ppf(0.95, 6, np.inf)
    assert sets_of(np.zeros(6), noise).margins[0, 1] == pytest.approx(wanted, rel=0.015)


def test_stepping_down_parts_a_pair_that_one_step_would_not():
    noise = np.random.default_rng(0).normal(size=(20_000, 6))
    values = np.array([500.0, 400, 300, 200, 3.9, 0])
    found = sets_of(values, noise)
    assert found.margins[4, 5] > 3.9
    assert found.low.tolist() == found.high.tolist() == [1, 2, 3, 4, 5, 6]


def test_too_few_patients_cannot_part_a_pair():
    values, still = np.array([1.0, 0]), np.zeros((100, 2))
    assert sets_of(values, still, n_differing=5).high.tolist() == [2, 2]
    assert sets_of(values, still, n_differing=6).high.tolist() == [1, 2]
