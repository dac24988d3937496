"""Scores many cases on several cores, and gathers the scores table."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path

import numpy as np
import pandas as pd

from evenscan.errors import InputError
from evenscan.masks.conventions import convention_named
from evenscan.masks.folders import pair_files
from evenscan.masks.pairs import Labels
from evenscan.masks.task import FOREGROUND, MAX_LABELS, CaseResult, MaskSource, Task, score_case
from evenscan.metrics import SCORE_COLUMNS, SCORES_FORMAT_VERSION
from evenscan.text import count, listing

Progress = Callable[[int, int], None]
PAIRS_WORTH_A_POOL = 32  # starting workers takes about a second
TEXT_COLUMNS = ("case", "model", "region", "status", "convention", "reason", "warning")
KINDS = [
    (name, object if name in TEXT_COLUMNS else int if name == "format_version" else float)
    for name in SCORE_COLUMNS
]


@dataclass(frozen=True)
class ScoringOptions:
    regions: Mapping[str, Labels] | None = None
    convention: str = "monai"
    nsd_tolerance: float = 2.0
    jobs: int | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        convention_named(self.convention)
        if not (isinstance(self.nsd_tolerance, Real) and 0 <= self.nsd_tolerance < math.inf):
            raise InputError(f"--nsd-tolerance is {self.nsd_tolerance!r}", fix="Give 0 mm or more.")
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"--jobs is {self.jobs}", fix="Give 1 or more, or leave it out.")


@dataclass(frozen=True)
class Batch:
    scores: pd.DataFrame
    notes: list[str]
    unmatched: list[tuple[str, str]] = field(default_factory=list)


def score_folders(reference: Path, models: Mapping[str, Path], options: ScoringOptions) -> Batch:
    pairing = pair_files(reference, models)
    batch = score_masks(pairing.references, pairing.predictions, options)
    return Batch(batch.scores, pairing.notes + batch.notes, pairing.unmatched)


def score_masks(
    references: Mapping[str, MaskSource],
    predictions: Mapping[str, Mapping[str, MaskSource]],
    options: ScoringOptions,
) -> Batch:
    """Score each case's reference against each model's prediction of it."""
    rules = (options.regions, options.convention, options.nsd_tolerance)
    tasks = [
        Task(case, reference, {model: of.get(case) for model, of in predictions.items()}, *rules)
        for case, reference in references.items()
    ]
    results = []
    for result in _run(tasks, options.jobs):
        results.append(result)
        if options.progress:
            options.progress(len(results), len(tasks))

    notes: list[str] = []
    if options.regions is None:
        regions = _default_regions(results, notes)
    else:
        regions = list(options.regions)
        notes += _unused_labels(results, options.regions)
    constants = {
        "convention": options.convention,
        "nsd_tolerance": float(options.nsd_tolerance),
        "format_version": SCORES_FORMAT_VERSION,
    }
    rows = [
        {"case": result.case, "model": model, "region": region, "reason": pair.reason}
        | pair.regions.get(region, pair.elsewhere)
        | {"warning": "; ".join(pair.warnings), **constants}
        for result in results
        for model, pair in result.pairs.items()
        for region in regions
    ]
    # Typed arrays spare pandas its guessing, which takes as long as scoring a small pair.
    table = pd.DataFrame(
        {name: np.array([row.get(name, np.nan) for row in rows], kind) for name, kind in KINDS},
        copy=False,
    )
    return Batch(table, notes + _warnings(results))


def _run(tasks: Sequence[Task], jobs: int | None) -> Iterator[CaseResult]:
    n_pairs = sum(len(task.predictions) for task in tasks)
    if jobs != 1 and len(tasks) > 1 and n_pairs >= PAIRS_WORTH_A_POOL:
        import loky  # unlike multiprocessing, it needs no __main__ guard in users' scripts

        workers = min(jobs or loky.cpu_count(), len(tasks))
        if workers > 1:
            pool = loky.ProcessPoolExecutor(workers, env={"OPENBLAS_NUM_THREADS": "1"})
            try:
                yield from pool.map(score_case, tasks, chunksize=1 + len(tasks) // (50 * workers))
            finally:
                pool.shutdown(kill_workers=True)
            return
    yield from map(score_case, tasks)


def _labels_by_model(results: Sequence[CaseResult]) -> dict[str, set[int]]:
    labels: dict[str, set[int]] = defaultdict(set)
    for result in results:
        for model, pair in result.pairs.items():
            labels[model] |= pair.labels
    return labels


def _default_regions(results: Sequence[CaseResult], notes: list[str]) -> list[str]:
    """Decided over the whole cohort, since any one case may lack a label."""
    labels = sorted(set().union(*(result.labels for result in results)))
    by_model = _labels_by_model(results)
    others = {model: sorted(used) for model, used in by_model.items() if sorted(used) != labels}
    differences = [f"{model} uses {listing(used) or 'none'}" for model, used in others.items()]
    if 1 < len(labels) <= MAX_LABELS and len(others) < len(by_model):
        notes.append(f"Regions: the foreground, and each of the labels {listing(labels)}.")
        if others:
            notes.append(f"Some models use other labels: {'; '.join(differences[:5])}.")
        return [FOREGROUND, *map(str, labels)]
    note = "Region: the foreground (any non-zero label)."
    if others and len(labels) > 1:
        note += (
            f" Labels were not scored singly, as the references use {listing(labels)} and "
            f"{differences[0]}; --region names others."
        )
    notes.append(note)
    return [FOREGROUND]


def _unused_labels(results: Sequence[CaseResult], regions: Mapping[str, Labels]) -> list[str]:
    used = {"the references": set().union(*(result.labels for result in results))}
    used |= _labels_by_model(results)
    return [
        f"Region {name} ({listing(labels)}) is empty in every mask of {listing(lacking)}."
        for name, labels in regions.items()
        if labels and (lacking := [side for side in used if used[side].isdisjoint(labels)])
    ]


def _warnings(results: Sequence[CaseResult]) -> list[str]:
    cases = defaultdict(list)
    for result in results:
        for warning in sorted({w for pair in result.pairs.values() for w in pair.warnings}):
            cases[warning].append(result.case)
    return [
        f"Warning for {count(len(names), 'case')} ({listing(names, most=2)}), {warning}."
        for warning, names in cases.items()
    ]
