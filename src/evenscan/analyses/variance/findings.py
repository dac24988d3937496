"""The variance analysis in sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from evenscan.analyses.variance.fitting import MODEL, PATIENT, SURE
from evenscan.analyses.variance.result import Variance
from evenscan.analyses.variance.terms import TRUE_CLASS
from evenscan.core.claims import Claim, Wording
from evenscan.core.result import Finding, Row
from evenscan.text import listing

LEAST_SHARE = 0.1  # below this, neither side matters, whichever is the larger
NEAR_COPIES = 2  # effective models


def probability(p: float) -> str:
    return "over 0.99" if p > 0.99 else "under 0.01" if p < 0.01 else f"{p:.2f}"


def percent(share: float) -> str:
    return f"{share:.1%}" if 0.0005 <= share < 0.0095 else f"{share:.0%}"


def share_text(row: Any) -> str:
    return f"{percent(row.share)} ({percent(row.share_low)} to {percent(row.share_high)})"


def rows_of(table: pd.DataFrame, fit: Any) -> pd.DataFrame:
    """A table's rows for the region and metric of some row."""
    return table[(table.region == fit.region) & (table.metric == fit.metric)]


def _where(region: str, wording: Wording) -> str:
    return f" in {wording.names.region(region)}" if wording.n_regions > 1 else ""


@dataclass(frozen=True, kw_only=True)
class PatientOrModel(Claim):
    """Which of the two accounts for more of a score's variance."""

    fit: Any  # a row of `summary`
    components: pd.DataFrame  # its rows of `table`
    scales: pd.DataFrame  # and of `scales`

    @classmethod
    def of(cls, result: Variance, fit: Any) -> "PatientOrModel":
        components, scales = rows_of(result.table, fit), rows_of(result.scales, fit)
        return cls(fit=fit, components=components, scales=scales)

    @property
    def is_news(self) -> bool:
        """Whether one side surely matters more, and matters at all."""
        share, component = self.components.share, self.components.component
        sides = share[component == MODEL].sum(), share[component.isin([PATIENT, "case"])].sum()
        return self.fit.conclusion in (PATIENT, MODEL) and max(sides) >= LEAST_SHARE

    def sentence(self, wording: Wording) -> str:
        fit = self.fit
        shares = {row.component: share_text(row) for row in self.components.itertuples()}
        case = f", their single cases for {shares['case']}" if "case" in shares else ""
        scale = "" if fit.scale == "raw" else f" on the {fit.scale} scale"
        patients = (
            f"patients account for {shares['patient']} of the variance in "
            f"{wording.metric(fit.metric).label}{scale}{case}"
        )
        runs = f"the luck of a run for {shares['run']}" if "run" in shares else ""
        if MODEL not in shares:
            return f"In this one model{_where(fit.region, wording)}, {patients}, and {runs}."
        answer = {
            PATIENT: "The patient matters more than the model",
            MODEL: "The model matters more than the patient",
        }.get(fit.conclusion, "It is unclear whether the patient or the model matters more")
        exceeds = "patient and case exceed" if case else "patient exceeds"
        sentence = (
            f"{answer}{_where(fit.region, wording)}: {patients}, {runs and f'{runs}, '}and the "
            f"{fit.n_models} models for {shares['model']}. The probability that the {exceeds} the "
            f"model is {probability(fit.p_patient_over_model)}."
        )
        if otherwise := [
            f"{probability(row.p_patient_over_model)} on the {row.scale} scale"
            for row in self.scales[self.scales.conclusion != fit.conclusion].itertuples()
        ]:
            sentence += f" That depends on the scale: it is {listing(otherwise)}."
        if fit.effective_models < NEAR_COPIES and fit.conclusion == PATIENT:
            sentence += (
                f" These models err alike (they count as {fit.effective_models:.1f}), so another "
                "kind of model could still matter."
            )
        return sentence

    def evidence(self) -> Row:
        fit = self.fit
        return {
            "region": fit.region,
            "metric": fit.metric,
            "kind": "variance",
            "conclusion": fit.conclusion,
            "p_patient_over_model": fit.p_patient_over_model,
            "n_patients": fit.n_patients,
        }


@dataclass(frozen=True, kw_only=True)
class BestModelVaries(Claim):
    """One model is surely the best in a group, and another surely in another."""

    region: str
    metric: str
    attribute: str
    groups: dict[str, list[str]]  # by the model that is the best in them

    def sentence(self, wording: Wording) -> str:
        best = (f"{model} ({'; '.join(groups)})" for model, groups in self.groups.items())
        return (
            f"The best model for {wording.metric(self.metric).label}{_where(self.region, wording)} "
            f"depends on {self.attribute}: it is {listing(best)}, each with a probability of at "
            f"least {SURE}."
        )

    def evidence(self) -> Row:
        key = {"region": self.region, "metric": self.metric}
        return key | {"kind": "best model", "attribute": self.attribute}


def variance_findings(result: Variance, wording: Wording) -> tuple[Finding, ...]:
    """What the tables say, by region and metric."""
    return tuple(claim.finding("variance", wording) for claim in _claims(result))


def _claims(result: Variance) -> Iterator[Claim]:
    for fit in result.summary.itertuples():
        if (split := PatientOrModel.of(result, fit)).is_news:
            yield split
        best = rows_of(result.best_models, fit)
        for attribute, rows in best[best.probability >= SURE].groupby("attribute", sort=False):
            groups = {model: list(led.group) for model, led in rows.groupby("model", sort=False)}
            if len(groups) > 1 and attribute != TRUE_CLASS:
                yield BestModelVaries(
                    region=fit.region, metric=fit.metric, attribute=attribute, groups=groups
                )
