"""The confirmed slices in sentences."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isnan
from typing import Any

import numpy as np

from evenscan.analyses.slices.searching import Slice
from evenscan.analyses.slices.traits import LESION_ML
from evenscan.core.analysis import Pointer, selection_of
from evenscan.core.claims import Claim, Wording
from evenscan.core.record import Record
from evenscan.core.result import Finding, Row
from evenscan.stats.confidence import level_text
from evenscan.study.grouping import LESION_SIZE
from evenscan.study.joined import Study
from evenscan.text import squash

WITHHELD_RULE = "(the rule is withheld)"
EVIDENCE = "model region metric rule n_patients estimate rest difference low high q"


@dataclass(frozen=True, kw_only=True)
class WorseInSlice(Claim):
    """A model, or the mean of all, does worse on the patients who meet a rule."""

    row: Mapping[str, Any]  # of `table`
    has_classes: bool
    is_pooled: bool
    n_models: int | None = None  # no table has it, so a shared copy leaves it unsaid
    attribute: str = ""  # the rule's only column, if its groups were compared anyway

    def sentence(self, wording: Wording) -> str:
        row = self.row
        metric, patients = (
            wording.metric(row["metric"]),
            wording.count(row["n_patients"], "patient"),
        )
        models = "models" if self.n_models is None else f"{self.n_models} models"
        who = f"the {models} on average do" if self.is_pooled else f"{row['model']} does"
        region = f" for {wording.names.region(row['region'])}" if wording.n_regions > 1 else ""
        sentence = f"Exploratory: {who} worse{region}"
        if row["rule"] == WITHHELD_RULE:
            sentence += f" in {patients} {WITHHELD_RULE}"
        else:
            mix = " at the same mix of classes" if self.has_classes else ""
            sentence += (
                f" where {wording.names.rule(row['rule'])}: {metric.label} "
                f"{metric.show(row['estimate'])} ({patients}) against "
                f"{metric.show(row['rest'])}{mix}"
            )
        if not isnan(difference := row["difference"]):
            ends = sorted([row["low"], row["high"]], reverse=bool(difference < 0))
            span = metric.span(*(end * np.sign(difference) for end in ends))
            sentence += (
                f". Checked on {'about' if wording.is_shared else 'the'} {row['n_held_out']:,} of "
                f"them who were not used to find this group, the difference is "
                f"{metric.show(abs(difference))} ({level_text()} interval {span})"
            )
        if self.is_pooled:
            sentence += f", and {row['n_models_worse']} of the models show it singly"
        return f"{sentence}."

    def evidence(self) -> Row:
        evidence = {name: self.row[name] for name in EVIDENCE.split()}
        asked = {"attribute": self.attribute} if self.attribute else {}
        return evidence | asked | {"kind": "slice", "exploratory": True}


def topic(finding: Finding) -> tuple[Hashable, ...]:
    """A slice of one attribute yields its headline to that attribute's gaps."""
    return finding.evidence.get("attribute", (finding.analysis,)), "slice"


def pointer(_: Record, finding: Finding) -> Pointer:
    selection = selection_of(finding)
    label = "weak group" if selection.pop("attribute", None) else "hidden group"
    return Pointer(label, "slices", selection)


def slice_findings(study: Study, confirmed: Sequence[Slice]) -> tuple[Finding, ...]:
    """One for each slice, told of the models together if most show it, and else of each."""

    def is_common(one: Slice) -> bool:
        return 2 * one.n_models_worse > len(one.target.scores.models)

    def is_told_by(one: Slice, other: Slice) -> bool:
        if one.target.scores is not other.target.scores or one.target is other.target:
            return False
        if one.target.is_pooled:
            return not is_common(one) and not one.columns.isdisjoint(other.columns)
        return other.target.is_pooled and is_common(other) and one.is_like(other)

    asked = {squash(one.name): one.name for one in study.attributes}
    asked[squash(LESION_ML)] = LESION_SIZE
    metrics = [scores.metric for scores in study.case_scores]

    def attribute(one: Slice) -> str:
        column, *others = one.columns
        return "" if others else asked.get(squash(column), "")

    def weight(one: Slice) -> tuple[bool, int, float]:
        return bool(attribute(one)), metrics.index(one.target.scores.metric), one.q

    told = [one for one in confirmed if not any(is_told_by(one, other) for other in confirmed)]
    n_regions = len({scores.region for scores in study.case_scores})
    wording = replace(Wording.of(study), n_regions=n_regions)
    return tuple(
        WorseInSlice(
            row=one.row(study),
            has_classes=one.target.classes is not None,
            is_pooled=one.target.is_pooled,
            n_models=len(one.target.scores.models),
            attribute=attribute(one),
        ).finding("slices", wording)
        for one in sorted(told, key=weight)
    )
