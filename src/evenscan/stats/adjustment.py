"""Groups standardised to the same mix of covariates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenscan.stats.arrays import Booleans, Floats, Integers
from evenscan.stats.evidence import Evidence, Outcome

MOST_ABSENT = 0.2  # the share of the cohort that may lie in strata which a group is absent from
LARGEST_WEIGHT = 20


@dataclass(frozen=True, eq=False)
class Covariates:
    """A row for each case."""

    terms: Floats  # a column for each regression term
    strata: Integers  # a column for each covariate

    def take(self, rows: Integers | Booleans) -> "Covariates":
        return Covariates(self.terms[rows], self.strata[rows])


def overlapping(outcome: Outcome, groups: Integers, covariates: Covariates) -> set[int]:
    """The groups that are present in enough of the cohort's strata to be standardised."""
    codes, group_of = np.unique(groups, return_inverse=True)
    enough = np.ones(len(codes), bool)
    for part in _parts(outcome):
        for strata in covariates.strata[part].T:
            table = np.zeros((len(codes), strata.max(initial=0) + 1))
            np.add.at(table, (group_of[part], strata), 1)
            enough &= (table == 0) @ table.sum(axis=0) <= MOST_ABSENT * len(strata)
    return set(codes[enough].tolist())


def standardise(
    outcomes: Sequence[Outcome], groups: Integers, terms: Floats, crude: Mapping[int, Evidence]
) -> dict[int, Evidence]:
    """What each group's estimates would be if it had the covariates of all groups together.

    Each case's influence is regressed on the covariates within groups, with slopes that the groups
    share: for a mean, that is the analysis of covariance with a cluster-robust variance. Estimates
    are NaN where the covariates cannot be told apart from the groups.
    """
    codes, group_of = np.unique(groups, return_inverse=True)
    patients, patient_of = np.unique(outcomes[0].sample.patients, return_inverse=True)
    estimates = np.empty((len(codes), len(outcomes)))
    influence = np.empty((len(codes), len(patients), len(outcomes)))
    for column, outcome in enumerate(outcomes):
        estimates[:, column], by_case = _standardise(outcome, group_of, terms)
        influence[:, :, column] = [np.bincount(patient_of, row) for row in by_case]
    return {
        code: replace(
            crude[code],
            estimate=estimates[group],
            patients=patients,
            n_cases=np.bincount(patient_of, group_of == group).astype(float),
            influence=influence[group],
        )
        for group, code in enumerate(codes.tolist())
    }


def _parts(outcome: Outcome) -> list[Integers]:
    """A statistic that compares classes is standardised within each of them."""
    if outcome.estimator.n_classes == 1:
        return [np.arange(len(outcome.sample.values))]
    classes = outcome.sample.class_codes
    return [np.flatnonzero(classes == code) for code in range(outcome.estimator.n_classes)]


def _standardise(outcome: Outcome, groups: Integers, terms: Floats) -> tuple[Floats, Floats]:
    member = groups == np.arange(groups.max() + 1)[:, None]
    weights = np.ones(len(groups))
    if outcome.estimator.ranks_cases:
        # Ranks are not linear in the mix of cases, so the mix is first evened out by weights.
        for part in _parts(outcome):
            weights[part] = _balancing_weights(member[:, part], terms[part])
    estimates, crude = np.empty(len(member)), np.empty(len(groups))
    for group, rows in enumerate(member):
        estimates[group], crude[rows] = outcome.estimator.fit(
            outcome.sample.weighted(weights).take(rows)
        )

    influence = np.zeros(member.shape)
    for part in _parts(outcome):
        x, weight, group_of = terms[part], weights[part], groups[part]
        sizes = member[:, part] @ weight
        share = member[:, part] * weight / sizes[:, None]
        means = share @ x
        centred, shortfall = x - means[group_of], x.mean(axis=0) - means
        information = (centred.T * weight) @ centred
        inverse = np.linalg.pinv(information, rcond=1e-10, hermitian=True)
        to_slopes = inverse @ (centred.T * weight)
        values = crude[part] * sizes[group_of] / weight
        slopes = to_slopes @ values
        leverage = np.einsum("ij,ji->i", centred, to_slopes)
        residuals = (values - centred @ slopes) / np.sqrt(np.maximum(1 - leverage, 0.1))
        residuals -= (share @ (residuals - values))[group_of]
        estimates += shortfall @ slopes
        influence[:, part] = (share + shortfall @ to_slopes) * residuals
        if np.abs(shortfall - shortfall @ inverse @ information).max(initial=0) > 1e-6:
            estimates[:] = np.nan
    return estimates, influence


def _balancing_weights(member: Booleans, terms: Floats) -> Floats:
    """A group's share of all cases, over its share of the cases with those covariates."""
    design = np.column_stack([np.ones(len(terms)), terms])
    fitted = design @ np.linalg.lstsq(design, member.T.astype(float), rcond=None)[0]
    group_of = member.argmax(axis=0)
    overall = member.mean(axis=1)[group_of]
    local = np.clip(fitted[np.arange(len(terms)), group_of], overall / LARGEST_WEIGHT, 1)
    return np.asarray(overall / local)
