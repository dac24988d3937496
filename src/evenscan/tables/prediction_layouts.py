"""Tables of truths and predictions: binary, multi-label, multi-class and regression.

A block has `truth` and, for a classifier, a `score`, a `decision` or both. For a regression it
has `prediction`.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evenscan.errors import InputError, suggest
from evenscan.tables.keys import ALL, Block, KeyedTable
from evenscan.tables.table import Table, Texts, distinct
from evenscan.tables.vocabulary import is_missing
from evenscan.text import listing, squash

Floats = NDArray[np.float64]
# A one-column table with the same rows as the results, from them or from the case table.
Lookup = Callable[[str], Table | None]

TRUTH_WORDS = {"label", "truth", "true", "gt", "target", "actual", "groundtruth", "ytrue"}
SCORE_WORDS = {"prob", "proba", "probs", "probability", "score", "logit", "yprob", "yscore"}
DECISION_WORDS = {"pred", "preds", "prediction", "predicted", "ypred", "output"}
FILLER = {"y", "ground", "class"}
YES = {"1", "true", "yes", "y", "t", "pos", "positive", "present", "malignant", "abnormal"}
NO = {"0", "false", "no", "n", "f", "neg", "negative", "absent", "benign", "normal"}
MOST_CLASSES = 12  # of those coded as numbers; with more, the truth is a quantity


@dataclass(frozen=True)
class PredictionHints:
    truth: str | None
    predictions: Sequence[str]
    positive: str | None
    wants_regression: bool
    needs_probabilities: bool
    known_columns: Sequence[str]


@dataclass(frozen=True)
class Target:
    truth: Table
    region: str
    predictions: tuple[str, ...]

    @property
    def column(self) -> str:
        return next(iter(self.truth.columns))


def role_of(header: str) -> tuple[str, str]:
    """'truth', 'score', 'decision' or '', and the header without the words that say so."""
    parts = re.findall(r"[^\W_]+", header)
    folded = {part.casefold() for part in parts}
    roles = {"score": SCORE_WORDS, "decision": DECISION_WORDS, "truth": TRUTH_WORDS}
    role = next((name for name, marks in roles.items() if folded & marks), "")
    role = role or ("truth" if folded == {"y"} else "")
    marks = FILLER.union(*roles.values()) if role else set()
    return role, "_".join(part for part in parts if part.casefold() not in marks)


def find_targets(keyed: KeyedTable, hints: PredictionHints, lookup: Lookup) -> list[Target]:
    table = keyed.table
    roles = {column: role_of(column) for column in keyed.other_columns}
    given = [table.require(name, "--prediction") for name in hints.predictions]
    by_subject: dict[str, list[str]] = {}
    for wanted in ("score", "decision"):  # a score says more than the decision made from it
        found: dict[str, list[str]] = {}
        for column, (role, subject) in roles.items():
            if (column in given and wanted == "score") or (not given and role == wanted):
                found.setdefault(squash(subject), []).append(column)
        by_subject = found | by_subject
    every = tuple(c for c in given or roles if any(c in found for found in by_subject.values()))

    if hints.truth is not None:
        if (truth := lookup(hints.truth)) is None:
            raise InputError(
                f"has no column '{hints.truth}' for --truth, nor has a case table",
                file=table.source,
                fix=suggest(hints.truth, hints.known_columns),
            )
        column = next(iter(truth.columns))
        subject = role_of(column)[1]
        own = () if given or not subject else tuple(by_subject.get(squash(subject), ()))
        chosen = own or tuple(c for c in every if c != column)
        if not chosen or (len(chosen) > 1 and not given and not _are_classes(chosen, truth)):
            raise InputError(
                f"the predictions of '{column}' could not be told from {listing(roles)}",
                file=table.source,
                fix="Name each with --prediction COLUMN.",
            )
        return [Target(truth, subject or ALL, chosen)]

    truths = {squash(subject): c for c, (role, subject) in roles.items() if role == "truth"}
    targets = []
    for subject, columns in by_subject.items():
        name = role_of(columns[0])[1]
        if truth_table := lookup(truths.get(subject, name or "label")):
            targets.append(Target(truth_table, name or ALL, tuple(columns)))
    if "" in truths and (truth_table := lookup(truths[""])):
        named = tuple(c for c in every if role_of(c)[1] and role_of(c)[0] == "score")
        if (every and not targets) or (len(named) > 1 and _are_classes(named, truth_table)):
            return [Target(truth_table, ALL, named or every)]
    if given and not targets:
        raise InputError(
            "has predictions and no truth", file=table.source, fix="Name it with --truth COLUMN."
        )
    return targets


def read_predictions(keyed: KeyedTable, target: Target, hints: PredictionHints) -> Iterator[Block]:
    table = keyed.table
    labels = _labels(target.truth, target.column)
    classes = sorted(set(distinct(labels)[1]) - {""})
    if not classes:
        raise InputError(
            f"'{target.column}' is blank for every case",
            file=target.truth.source,
            fix="Check --truth.",
        )
    by_class = len(target.predictions) > 1 and _are_classes(target.predictions, target.truth)
    if len(target.predictions) > 2 and by_class:
        task, readings = "multi-class", {"": _class_scores(table, target, labels, hints)}
    else:
        columns = target.predictions
        if _is_quantity(table, target, classes, hints):
            task, truth = "regression", _finite(target.truth, target.column)
            found = [{ALL: {"truth": truth, "prediction": _finite(table, c)}} for c in columns]
        elif len(classes) > 2 and not set(classes) <= YES | NO and hints.positive is None:
            task = "multi-class"
            found = [_class_decisions(table, c, target, labels, classes) for c in columns]
        else:
            positives = _positives(target, classes, hints.positive)
            task = f"binary, with {listing(sorted(positives))} as positive"
            if by_class:
                columns = tuple(c for c in columns if _class_of(c) in map(squash, positives))
            found = [{ALL: _binary(table, c, labels, positives, hints)} for c in columns]
        readings = dict(zip(columns if len(columns) > 1 else [""], found, strict=True))
    table.notes.append(f"'{target.column}' is predicted by {listing(target.predictions)}: {task}.")

    for model, region, rows in keyed.parts():
        subject = target.region if keyed.region_column is None else region
        for column, by_region in readings.items():
            name = f"{model}/{column}" if keyed.model_column or keyed.model_is_given else column
            for part, values in by_region.items():
                place = subject if part == ALL else part if subject == ALL else f"{subject}={part}"
                own = {key: array[rows] for key, array in values.items()}
                yield Block(name if column else model, place, keyed, rows, own)


def _labels(table: Table, column: str) -> Texts:
    codes, found = distinct(table.ids(column))
    return np.array(["" if is_missing(text) else text.casefold() for text in found], object)[codes]


def _class_of(column: str) -> str:
    return squash(role_of(column)[1])


def _are_classes(columns: Sequence[str], truth: Table) -> bool:
    """Whether the columns are named after the truth's classes."""
    classes = set(map(squash, distinct(_labels(truth, next(iter(truth.columns))))[1])) - {""}
    return 2 * len(classes & set(map(_class_of, columns))) > max(len(columns), 2)


def _finite(table: Table, column: str) -> Floats:
    values = table.numbers(column)
    if (wrong := np.abs(values) > 1e100).any():
        raise table.error(wrong, column, "is not finite", "Correct it, or leave it blank.")
    return values


def _is_quantity(table: Table, target: Target, classes: list[str], hints: PredictionHints) -> bool:
    if hints.wants_regression:
        return True
    if len(classes) <= 2 or hints.positive or not target.truth.is_numeric(target.column):
        return False
    truth, predicted = target.truth.parse(target.column)[0], table.parse(target.predictions[0])[0]
    truth, predicted = truth[np.isfinite(truth)], predicted[np.isfinite(predicted)]
    between_classes = (predicted % 1).any() and (predicted.max() > 1 or predicted.min() < 0)
    mostly_binary = np.isin(truth, (0, 1)).mean() > 0.9
    return not mostly_binary and bool(
        len(classes) > MOST_CLASSES or (truth % 1).any() or between_classes
    )


def _positives(target: Target, classes: list[str], given: str | None) -> set[str]:
    if given is not None and given.casefold() in classes:
        return {given.casefold()}
    if given is None and (set(classes) <= YES | NO or set(classes) == {"-1", "1"}):
        return set(classes) & YES or {"1"}
    raise InputError(
        f"it is not clear which of {listing(classes)} in '{target.column}' is positive",
        file=target.truth.source,
        fix="Name one of them with --positive VALUE.",
    )


def _indicator(labels: Texts, chosen: set[str]) -> Floats:
    codes, found = distinct(labels)
    return np.array([float(text in chosen) if text else np.nan for text in found])[codes]


def _scores(table: Table, column: str, hints: PredictionHints) -> Floats:
    values = _finite(table, column)
    if hints.needs_probabilities and (wrong := (values < 0) | (values > 1)).any():
        raise table.error(
            wrong,
            column,
            "is not a probability",
            "Correct it or, if the scores are on another scale, give a --threshold.",
        )
    return values


def _binary(
    table: Table, column: str, labels: Texts, positives: set[str], hints: PredictionHints
) -> dict[str, Floats]:
    truth, classes = _indicator(labels, positives), set(distinct(labels)[1])
    if len(distinct(table.columns[column][:1000])[1]) <= MOST_CLASSES + 4:
        decisions = _labels(table, column)
        usual = YES | NO if positives <= YES else set()
        if set(distinct(decisions)[1]) <= classes | usual | {""}:
            return {"truth": truth, "decision": _indicator(decisions, positives | usual & YES)}
    return {"truth": truth, "score": _scores(table, column, hints)}


def _class_decisions(
    table: Table, column: str, target: Target, labels: Texts, classes: list[str]
) -> dict[str, dict[str, Floats]]:
    decisions = _labels(table, column)
    if table.is_numeric(column) and (np.nan_to_num(table.parse(column)[0]) % 1).any():
        codes, found = distinct(labels)
        usual = [text for _, text in sorted(zip(-np.bincount(codes), found, strict=True)) if text]
        usual = [text for text in usual if text in YES | NO] or usual[:2]
        raise target.truth.error(
            ~np.isin(labels, [*usual, ""]),
            target.column,
            f"is another class than {listing(usual)}, but '{column}' holds one score",
            "Correct it, leave it blank, or name the positive class with --positive VALUE.",
        )
    if not set(distinct(decisions)[1]) & set(classes):
        raise table.error(
            decisions != "", column, f"is none of {listing(classes)}", "Use the truth's classes."
        )
    return _one_against_rest(labels, decisions, classes)


def _class_scores(
    table: Table, target: Target, labels: Texts, hints: PredictionHints
) -> dict[str, dict[str, Floats]]:
    spelling = {squash(text): text for text in distinct(labels)[1]}
    classes = [spelling.get(_class_of(column), _class_of(column)) for column in target.predictions]
    if (unknown := ~np.isin(labels, [*classes, ""])).any():
        raise target.truth.error(
            unknown, target.column, "is a class with no column of scores", "Correct it, or add one."
        )
    scores = np.column_stack([_scores(table, column, hints) for column in target.predictions])
    scores[np.isnan(scores).any(axis=1)] = np.nan
    decisions = np.where(
        np.isnan(scores[:, 0]), "", np.array(classes, object)[scores.argmax(axis=1)]
    )
    regions = _one_against_rest(labels, decisions, sorted(set(classes) & set(spelling.values())))
    for name, column in zip(classes, scores.T, strict=True):
        regions.get(_class_region(name), {})["score"] = column
    return regions


def _class_region(name: str) -> str:
    return "class all" if name == ALL else name  # ALL is also a kind of leukaemia


def _one_against_rest(
    labels: Texts, decisions: Texts, classes: list[str]
) -> dict[str, dict[str, Floats]]:
    """A region for each class, and one for all, in which a class that never occurs is -1."""

    def numbered(texts: Texts) -> Floats:
        codes, found = distinct(texts)
        number = {"": np.nan} | {name: float(at) for at, name in enumerate(classes)}
        return np.array([number.get(text, -1.0) for text in found])[codes]

    regions = {ALL: {"truth": numbered(labels), "decision": numbered(decisions)}}
    for name in classes:
        regions[_class_region(name)] = {
            "truth": _indicator(labels, {name}),
            "decision": _indicator(decisions, {name}),
        }
    return regions
