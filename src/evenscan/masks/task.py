"""The unit of work that a worker is given: one case, for all models."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from evenscan.errors import InputError
from evenscan.masks.conventions import CONVENTIONS
from evenscan.masks.nifti import read_nifti
from evenscan.masks.pairs import Labels, Scorer, Scores
from evenscan.masks.volume import Volume

FOREGROUND = "foreground"
MAX_LABELS = 1000  # a volume with more is an image or an instance map, not a set of regions

MaskSource = Path | Volume


@dataclass(frozen=True)
class Task:
    case: str
    reference: MaskSource
    predictions: Mapping[str, MaskSource | None]
    regions: Mapping[str, Labels] | None  # None: the foreground, and each label that turns up
    convention: str
    nsd_tolerance: float


@dataclass(frozen=True)
class PairResult:
    regions: dict[str, Scores]
    elsewhere: Scores  # for a label that other cases have and this pair has not
    labels: frozenset[int] = frozenset()
    reason: str = ""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class CaseResult:
    case: str
    pairs: dict[str, PairResult]
    labels: frozenset[int] = frozenset()


def score_case(task: Task) -> CaseResult:
    try:
        reference = _load(task.reference)
    except InputError as error:
        left_out = PairResult({}, {"status": "error"}, reason=f"Unusable reference: {error}")
        return CaseResult(task.case, dict.fromkeys(task.predictions, left_out))
    scorer = Scorer(reference, CONVENTIONS[task.convention], task.nsd_tolerance)
    pairs = {
        model: _score_pair(task, scorer, reference, source)
        for model, source in task.predictions.items()
    }
    return CaseResult(task.case, pairs, reference.labels)


def _score_pair(
    task: Task, scorer: Scorer, reference: Volume, source: MaskSource | None
) -> PairResult:
    warnings = tuple(f"reference: {warning}" for warning in reference.warnings)
    status, reason = "no_prediction", "No prediction file for this case."
    prediction = None
    if source is not None:
        try:
            prediction = _load(source).laid_on(reference.grid)
        except InputError as error:
            status, reason = "error", str(error)
    if prediction is None:
        regions = _regions(task, reference.labels)
        failures = {name: scorer.failure(labels, status) for name, labels in regions.items()}
        return PairResult(failures, scorer.failure((), status), reason=reason, warnings=warnings)

    seen = prediction.labels | reference.labels
    if len(seen) == 1 and task.regions is None:  # the one label is the foreground
        scores = dict.fromkeys(_regions(task, seen), scorer.score(prediction, None))
    else:
        scores = {name: scorer.score(prediction, it) for name, it in _regions(task, seen).items()}
    warnings += tuple(f"prediction: {warning}" for warning in prediction.warnings)
    return PairResult(scores, scorer.score(prediction, ()), prediction.labels, warnings=warnings)


def _load(source: MaskSource) -> Volume:
    return source if isinstance(source, Volume) else read_nifti(source)


def _regions(task: Task, labels: frozenset[int]) -> Mapping[str, Labels]:
    if task.regions is not None:
        return task.regions
    each = {str(label): (label,) for label in labels} if len(labels) <= MAX_LABELS else {}
    return {FOREGROUND: None, **each}
