"""How unevenly does each model serve patients, whatever their groups?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from evenscan.analyses.gaps.tables import private
from evenscan.core.columns import MEASURE, NOTE, with_bounds
from evenscan.core.result import Result, Skipped
from evenscan.core.tables import Column, Shared, TableSpec, holding
from evenscan.stats.inequality import INDICES, inequality, lorenz_curve
from evenscan.study.joined import Study
from evenscan.tasks.measures import Measure
from evenscan.tasks.registry import task_measuring

SHARES = np.linspace(0, 1, 21)
# With fewer patients, a sample of a skewed score often lacks the failures that drive the indices.
ENOUGH_PATIENTS = 100
FEW = f"Under {ENOUGH_PATIENTS} patients: the interval may be too narrow."
AT_MOST_ONE = ("gini", "atkinson", "hoover")

INEQUALITY = TableSpec(
    "inequality",
    "model, region, metric and index",
    (
        *MEASURE,
        Column(
            "index",
            "text",
            "the measure of unevenness, such as `gini`, or `worst_tenth` for those cases' mean",
            Shared.AS_IS,
        ),
        *with_bounds("estimate", "its value over all cases"),
        NOTE,
    ),
)
LORENZ = TableSpec(
    "lorenz",
    "point on a Lorenz curve",
    private(
        *MEASURE,
        Column("share_of_cases", "real", "a fraction of the cases, the lowest values first"),
        Column("share_of_total", "real", "the fraction of the sum of all values that they hold"),
    ),
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Inequality(Result):
    """How unevenly each model's results are spread over the cases, whatever their groups.

    Attributes
    ----------
    table
        Each index of inequality, with its interval.
    lorenz
        The points of each Lorenz curve.
    """

    table: pd.DataFrame = holding(INEQUALITY)
    lorenz: pd.DataFrame = holding(LORENZ)


def analyse_inequality(study: Study) -> Inequality | Skipped:
    measures = [measure for measure in study.results.measures if _has_a_total(measure)]
    if not measures:
        return Skipped("a score or a loss for each case that is never negative, such as Dice")
    rows, curves = [], []
    for measure in measures:
        sample, metric = measure.counted.outcome.sample, measure.metric
        found = inequality(
            sample.values, sample.patients, study.draws, higher_is_better=metric.better == "higher"
        )
        n_patients = study.n_patients(measure.counted.cases)
        ends = np.array([found.low, found.high])
        note = FEW if n_patients < ENOUGH_PATIENTS else ""
        if n_patients < study.settings.min_group:
            note, ends[:] = "Too few patients for an interval (--min-group).", np.nan
        for name, estimate, low, high in zip(INDICES, found.estimate, *ends, strict=True):
            most = 1 if name in AT_MOST_ONE else metric.high if name == "worst_tenth" else np.inf
            rows.append(
                {
                    **measure.key,
                    "index": name,
                    "estimate": estimate,
                    "low": low,
                    "note": note,
                    "high": np.minimum(high, most),
                }
            )
        curve = zip(SHARES.round(2), lorenz_curve(sample.values, SHARES), strict=True)
        curves += [{**measure.key, "share_of_cases": x, "share_of_total": y} for x, y in curve]
    return Inequality(table=INEQUALITY.frame(rows), lorenz=LORENZ.frame(curves))


def _has_a_total(measure: Measure) -> bool:
    values = measure.counted.outcome.sample.values
    per_case = task_measuring(measure.metric).is_case_mean(measure.metric)
    return per_case and len(values) > 1 and bool(values.min() >= 0)
