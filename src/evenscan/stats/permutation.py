"""The studentised permutation test of whole patients."""

from collections.abc import Sequence

import numpy as np

from evenscan.compiled import kernel
from evenscan.stats.arrays import Floats, Integers
from evenscan.stats.evidence import Evidence

FIRST_ROUND = 2000
# An outcome that chance has matched this often has its p-value to a tenth, and stops.
ENOUGH_MATCHES = 100
# With a group larger than this, patients are drawn with replacement and that group's noise is
# scaled down from this many. Its t statistic is normal by then, and the cost stops growing.
LARGE_GROUP = 2500


def permutation_test(
    groups: Sequence[Evidence], observed: Floats, *, n_resamples: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The p-value of each outcome's largest pairwise |t|, and its median gap under no difference.

    Studentising keeps the test valid when groups differ in spread (Chung and Romano, Annals of
    Statistics 41:484, 2013). A patient's cases in one group move together.
    """
    groups = sorted(groups, key=lambda group: np.count_nonzero(group.n_cases))
    centre = np.average([g.estimate for g in groups], 0, [g.n_cases.sum() for g in groups])
    n_cases = np.concatenate([g.n_cases[g.n_cases > 0] for g in groups])
    totals = np.concatenate(
        [
            (g.influence * g.n_cases.sum() + np.outer(g.n_cases, g.estimate - centre))[
                g.n_cases > 0
            ]
            for g in groups
        ]
    )
    sizes = np.array([np.count_nonzero(g.n_cases) for g in groups], np.int64)
    spread = np.array([g.prior_variance * g.n_cases.sum() for g in groups])
    weight = np.array([g.prior_weight for g in groups])

    matches, tried = np.zeros((2, len(observed)))
    chance_gap = np.zeros(len(observed))
    active, done = np.arange(len(observed)), 0
    while active.size and done < n_resamples:
        n_now = min(max(done, FIRST_ROUND), 16 * FIRST_ROUND, n_resamples - done)
        columns = (np.ascontiguousarray(part[:, active]) for part in (totals, spread, weight))
        squared_t, gaps = _shuffle(*columns, n_cases, sizes, n_now, rng)
        if not done:
            chance_gap = np.median(gaps, axis=0)
        matches[active] += (squared_t >= observed[active] ** 2 * (1 - 1e-9) - 1e-12).sum(axis=0)
        done += n_now
        tried[active] = done
        active = active[matches[active] < ENOUGH_MATCHES]
    return (matches + 1) / (tried + 1), chance_gap


@kernel
def _shuffle(
    totals: Floats,
    spread: Floats,
    weight: Floats,
    n_cases: Floats,
    sizes: Integers,
    n_resamples: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The largest squared t and the gap, for each shuffle and outcome. `sizes` ascend."""
    (n_units, n_outcomes), n_groups = totals.shape, len(sizes)
    exact = sizes[-1] <= LARGE_GROUP
    squared_t, gaps = np.zeros((n_resamples, n_outcomes)), np.zeros((n_resamples, n_outcomes))
    mean, variance = np.empty((n_groups, n_outcomes)), np.empty((n_groups, n_outcomes))
    # Row g sums over group g, and the last row over everyone.
    cases, cases_squared = np.zeros(n_groups + 1), np.zeros(n_groups + 1)
    total, crossed = np.zeros((n_groups + 1, n_outcomes)), np.zeros((n_groups + 1, n_outcomes))
    squared = np.zeros((n_groups + 1, n_outcomes))
    order = np.arange(n_units)

    def add_up(row: int, units: Integers) -> None:
        n = n_squared = 0.0
        for outcome in range(n_outcomes):
            total[row, outcome] = crossed[row, outcome] = squared[row, outcome] = 0.0
        for unit in units:
            size = n_cases[unit]
            n, n_squared = n + size, n_squared + size * size
            for outcome in range(n_outcomes):
                value = totals[unit, outcome]
                total[row, outcome] += value
                crossed[row, outcome] += value * size
                squared[row, outcome] += value * value
        cases[row], cases_squared[row] = n, n_squared

    add_up(n_groups, order)
    for shuffle in range(n_resamples):
        at = 0
        for group in range(n_groups):
            drawn = min(sizes[group], LARGE_GROUP)
            if exact and group == n_groups - 1:  # the largest group is whoever is left
                cases[group], cases_squared[group] = cases[-1], cases_squared[-1]
                for other in range(group):
                    cases[group] -= cases[other]
                    cases_squared[group] -= cases_squared[other]
                for sums in (total, crossed, squared):
                    for outcome in range(n_outcomes):
                        sums[group, outcome] = sums[n_groups, outcome]
                    for other in range(group):
                        for outcome in range(n_outcomes):
                            sums[group, outcome] -= sums[other, outcome]
            else:
                for slot in range(at, at + drawn):
                    if exact:
                        pick = slot + int(rng.random() * (n_units - slot))
                        order[slot], order[pick] = order[pick], order[slot]
                    else:
                        order[slot] = int(rng.random() * n_units)
                add_up(group, order[at : at + drawn])
                at += drawn

            n, scale = cases[group], drawn / sizes[group]
            correction = drawn / max(drawn - 1, 1) / (n * n)
            for outcome in range(n_outcomes):
                centre = total[group, outcome] / n
                squares = squared[group, outcome] - 2 * centre * crossed[group, outcome]
                own = max(squares + centre * centre * cases_squared[group], 0.0) * correction
                own += weight[group, outcome] * max(spread[group, outcome] / n - own, 0.0)
                mean[group, outcome], variance[group, outcome] = centre * scale**0.5, own * scale
            for other in range(group):
                for outcome in range(n_outcomes):
                    gap = abs(mean[group, outcome] - mean[other, outcome])
                    ratio = gap * gap / (variance[group, outcome] + variance[other, outcome])
                    gaps[shuffle, outcome] = max(gaps[shuffle, outcome], gap)
                    squared_t[shuffle, outcome] = max(squared_t[shuffle, outcome], ratio)
    return squared_t, gaps
