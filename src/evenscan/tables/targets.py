"""Which columns hold truths, and which columns predict each of them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from evenscan.errors import InputError, suggest
from evenscan.tables.keys import ALL, KeyedTable
from evenscan.tables.table import Table, Texts, distinct
from evenscan.tables.vocabulary import is_missing
from evenscan.text import listing, squash

# A one-column table with the same rows as the results, from them or from the case table.
Lookup = Callable[[str], Table | None]

TRUTH_WORDS = {"label", "truth", "true", "gt", "target", "actual", "groundtruth", "ytrue"}
SCORE_WORDS = {"prob", "proba", "probs", "probability", "score", "logit", "yprob", "yscore"}
DECISION_WORDS = {"pred", "preds", "prediction", "predicted", "ypred", "output"}
FILLER = {"y", "ground", "class"}


@dataclass(frozen=True)
class PredictionHints:
    truth: str | None
    predictions: Sequence[str]
    positive: str | None
    wants_regression: bool
    needs_probabilities: bool
    has_threshold: bool
    known_columns: Sequence[str]


@dataclass(frozen=True)
class Target:
    truth: Table
    region: str
    predictions: tuple[str, ...]
    decisions: str | None = None  # a column of classes that stands beside a column of scores
    decisions_stand: bool = False  # whatever threshold made them

    @property
    def column(self) -> str:
        return next(iter(self.truth.columns))


def role_of(header: str) -> tuple[str, str]:
    """'truth', 'score', 'decision' or '', and the header without the words that say so."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=prob)(?=\d)", " ", header)
    parts = re.findall(r"[^\W_]+", spaced)
    folded = {part.casefold() for part in parts}
    roles = {"score": SCORE_WORDS, "decision": DECISION_WORDS, "truth": TRUTH_WORDS}
    role = next((name for name, marks in roles.items() if folded & marks), "")
    role = (
        "truth"
        if folded == {"y"} or (folded & {"true", "actual", "gt"} and "prob" not in folded)
        else role
    )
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
        is_elsewhere = truth.source != table.source
        chosen = own or tuple(c for c in every if c != column or (given and is_elsewhere))
        if not chosen or (len(chosen) > 1 and not given and not are_classes(chosen, truth)):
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
            beside = [c for c in roles if roles[c] == ("decision", name) and c not in columns]
            decisions = beside[0] if beside and not (given or hints.has_threshold) else None
            targets.append(Target(truth_table, name or ALL, tuple(columns), decisions))
    if "" in truths and (truth_table := lookup(truths[""])):
        named = tuple(c for c in every if role_of(c)[1] and role_of(c)[0] == "score")
        if (every and not targets) or (len(named) > 1 and are_classes(named, truth_table)):
            mixed = len({roles[column][0] for column in every}) > 1
            if mixed and not given and not are_classes(named, truth_table):
                raise InputError(
                    f"{listing(every)} could each be the prediction",
                    file=table.source,
                    fix="Name it with --prediction COLUMN.",
                )
            return [Target(truth_table, ALL, every if given else named or every)]
    if given and not targets:
        raise InputError(
            "has predictions and no truth", file=table.source, fix="Name it with --truth COLUMN."
        )
    return targets


def labels_of(table: Table, column: str) -> Texts:
    codes, found = distinct(table.ids(column))
    return np.array(["" if is_missing(text) else text.casefold() for text in found], object)[codes]


def class_of(column: str) -> str:
    return squash(role_of(column)[1])


def are_classes(columns: Sequence[str], truth: Table) -> bool:
    """Whether the columns are named after the truth's classes."""
    classes = set(map(squash, distinct(labels_of(truth, next(iter(truth.columns))))[1])) - {""}
    return 2 * len(classes & set(map(class_of, columns))) > max(len(columns), 2)
