"""Recognises what each results table holds, and turns all of them into measures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from evenscan.errors import InputError
from evenscan.metrics import DEFAULT_MASK_METRICS, METRICS, SCORES_FORMAT_VERSION, Metric
from evenscan.stats.arrays import Integers
from evenscan.study.choosing import choose_metrics, parse_metrics
from evenscan.study.cohort import Cohort
from evenscan.study.inputs import ResultsInput
from evenscan.study.measures import Measure
from evenscan.study.prediction_measures import (
    Threshold,
    decide,
    prediction_measures,
    supported_metrics,
)
from evenscan.study.score_measures import score_measures
from evenscan.study.series import Series, assemble
from evenscan.study.settings import Settings, check_format_version
from evenscan.tables.keys import Block, KeyedTable
from evenscan.tables.prediction_layouts import PredictionHints, find_targets, read_predictions
from evenscan.tables.score_layouts import (
    ScoreHints,
    named_score_columns,
    read_scores,
    unnamed_score_columns,
)
from evenscan.tables.table import distinct
from evenscan.text import listing


@dataclass(eq=False)
class Results:
    series: list[Series] = field(default_factory=list)
    metrics: list[Metric] = field(default_factory=list)
    measures: list[Measure] = field(default_factory=list)
    thresholds: dict[tuple[str, str], float] = field(default_factory=dict)
    scoring: dict[str, str] = field(default_factory=dict)  # how evenscan scored the masks


def taken_columns(settings: Settings) -> list[str]:
    """The columns that the settings give a role other than key or score."""
    grouped = [
        part.split(":")[0] for by in settings.by + settings.adjust_for for part in by.split("+")
    ]
    return [*grouped, *settings.predictions, *filter(None, [settings.truth, settings.patient])]


def read_results(
    inputs: Sequence[tuple[ResultsInput, KeyedTable]],
    cohort: Cohort,
    patients: Integers,
    settings: Settings,
) -> Results:
    asked = parse_metrics(settings.metrics)
    threshold = Threshold.parse(settings.threshold)
    predicting = PredictionHints(
        settings.truth,
        settings.predictions,
        settings.positive,
        wants_regression=bool(asked) and all(m.task == "regression" for m in asked.values()),
        needs_probabilities=settings.threshold is None
        and not (asked and set(asked) <= {"auroc", "average_precision"}),
        known_columns=cohort.columns,
    )
    results = Results(scoring=_scoring_rules([keyed for _, keyed in inputs]))
    available: dict[str, Metric] = {}
    scores: list[Block] = []
    predictions: list[Block] = []
    for given, keyed in inputs:
        hints = ScoreHints(
            asked,
            given.metric or (next(iter(asked.values())) if len(asked) == 1 else None),
            settings.columns,
            one_model=given.model_is_given or len({one.model for one, _ in inputs}) > 1,
            taken=taken_columns(settings),
        )
        columns = (
            [] if settings.truth or settings.predictions else named_score_columns(keyed, hints)
        )
        targets = (
            [] if columns else find_targets(keyed, predicting, partial(cohort.cells_beside, keyed))
        )
        if not (columns or targets):
            if (own := hints.unnamed_metric) and own.name not in METRICS and not settings.columns:
                keyed.table.require(own.name, "--metric")
            columns = unnamed_score_columns(keyed, hints)
        if not (columns or targets):
            raise InputError(
                "has no known metric, and no truth and prediction, among "
                f"{listing(keyed.table.columns, most=12)}",
                file=keyed.table.source,
                fix="Say what it holds: --metric dice for a column of Dice a region or model, "
                "--metric COLUMN:higher for your own, or --truth and --prediction.",
            )
        scores += read_scores(keyed, columns) if columns else []
        predictions += [
            b for target in targets for b in read_predictions(keyed, target, predicting)
        ]
        for column in columns:
            metric = (
                column.metric.in_voxels()
                if results.scoring.get("convention") == "mama-mia"
                else column.metric
            )
            if available.setdefault(metric.name, metric).unit != metric.unit:
                raise InputError(
                    f"has {metric.label} in {metric.unit}, and other results have it in "
                    f"{available[metric.name].unit}",
                    file=keyed.table.source,
                    fix="Audit them separately.",
                )

    source = inputs[0][1].table.source
    if scores and predictions:
        raise InputError(
            f"holds predictions, and {scores[0].keyed.table.source} holds scores",
            file=predictions[0].keyed.table.source,
            fix="Audit them separately.",
        )
    results.series = assemble(scores or predictions, cohort)
    if predictions:
        results.thresholds = decide(results.series, threshold, cohort.notes)
        available = {
            name: METRICS[name] for one in results.series for name in supported_metrics(one)
        }
    defaults = DEFAULT_MASK_METRICS if results.scoring else ()
    results.metrics = choose_metrics(asked, available, defaults, settings.tolerance, source)
    if not asked:
        cohort.notes.append(
            f"Metrics: {listing((m.name for m in results.metrics), most=20)} (--metric)."
        )
    if predictions:
        found = list(
            prediction_measures(results.series, results.metrics, patients, cohort.ids, cohort.notes)
        )
    else:
        found = score_measures(results.series, results.metrics, patients, cohort.notes)
    order = {(one.model, one.region): at for at, one in enumerate(results.series)}
    results.measures = sorted(
        found, key=lambda m: (order[m.model, m.region], results.metrics.index(m.metric))
    )
    return results


def _scoring_rules(tables: Sequence[KeyedTable]) -> dict[str, str]:
    """Scores that evenscan wrote say how they were made, and must all agree."""
    rules: dict[str, str] = {}
    for table in (keyed.table for keyed in tables):
        if not {"format_version", "convention", "nsd_tolerance"} <= set(table.columns):
            continue
        newest = np.nan_to_num(table.numbers("format_version"), nan=1).max()
        check_format_version(int(newest), SCORES_FORMAT_VERSION, table.source)
        for name in ("convention", "nsd_tolerance"):
            for value in filter(None, distinct(table.ids(name))[1]):
                if rules.setdefault(name, value) != value:
                    raise InputError(
                        f"was scored with the {name} {value}, and other results with {rules[name]}",
                        file=table.source,
                        fix="Score them all in the same way.",
                    )
    return rules
