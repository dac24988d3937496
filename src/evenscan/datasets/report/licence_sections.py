"""The sections on licences: the list of datasets, their pool, and each one."""

from typing import Any

import numpy as np
import pandas as pd

from evenscan.core import blocks
from evenscan.core.blocks import Section, texts
from evenscan.datasets.access import CONDITIONS
from evenscan.datasets.card import SECTIONS, field_label
from evenscan.datasets.evidence import ITEM_PREFIX, OVERRIDDEN, TERMS, USED, place_of
from evenscan.datasets.findings import MANY, combination_sentence, reuse_sentence, span
from evenscan.datasets.issues import ISSUES, SEVERITIES
from evenscan.datasets.report.rate_section import has_licences
from evenscan.datasets.stars import CRITERIA
from evenscan.datasets.survey import Survey
from evenscan.datasets.terms import shortened
from evenscan.text import listing

KINDS = {
    "exact": "",
    "unversioned": "no exact version",
    "qualified": "with added terms",
    "conflict": "at odds with each other",
    "multiple": "for different parts",
    "public_domain": "a statement, not a licence",
    "custom": "",
    "pointer": "points elsewhere",
    "missing": "no licence",
    "remark": "a remark, not a licence",
}
USE_HEADERS = {
    "commercial_use": "Commercial use",
    "derivatives": "Derivatives",
    "redistribution": "Redistribution",
}
FIELD_ORDER = ("title", *" ".join(SECTIONS.values()).split(), *CONDITIONS)
TONES = {"yes": "good", "no": "bad", "unknown": "unknown"}


def list_section(survey: Survey) -> Section | None:
    datasets = survey.tables["datasets"]
    if len(datasets) < 2:
        return None
    gravity = datasets.severity.map(lambda severity: SEVERITIES.index(severity) if severity else -1)
    rows = texts(
        datasets.loc[gravity.sort_values(ascending=False, kind="stable").index],
        licence=lambda row: row.licence.replace(";", "; "),
        stars=lambda row: span(row.stars_low, row.stars_high) * has_licence(row),
        issues=lambda row: row.issues.replace(";", ", "),
        issues_verdict=lambda row: row.severity,
        access=lambda row: row.access.removeprefix("unknown"),
        cases=lambda row: "" if pd.isna(row.n_cases) else f"{row.n_cases:,}",
        year=lambda row: "" if pd.isna(row.year) else str(row.year),
        collection=lambda row: f"part of {row.collection}" if row.collection else "",
    ).assign(
        **{f"{use}_verdict": datasets[use].map(TONES) for use in USE_HEADERS},
        stars_order=datasets.stars_low,
        cases_order=datasets.n_cases.astype(float),
    )
    headers = {
        "dataset": "Dataset",
        "licence": "Licence",
        **USE_HEADERS,
        "stars": "Stars",
        "access": "Access",
        "issues": "Issues",
        "collection": "Collection",
    }
    headers |= {
        "modality": "Modality",
        "problem_type": "Problem",
        "anatomy": "Anatomy",
        "year": "Year",
        "cases": "Cases",
    }
    hidden = [
        "issues_verdict",
        *(f"{use}_verdict" for use in USE_HEADERS),
        "stars_order",
        "cases_order",
        "title",
        "licence_class",
        "countries",
        "venue",
    ]
    pooled = texts(survey.tables["combination"], sentence=_pool_sentence)
    return Section(
        "datasets",
        "Which datasets are there?",
        "The gravest issues come first. Search, filter by a use, sort by a column, or pick a name "
        "to see its "
        "evidence.",
        {"list": rows[[*headers, *hidden]], "pool": pooled[["sentence"]]},
        [
            blocks.search(
                "list",
                headers,
                hint="Name, licence, modality, issue",
                opens="reuse",
                filters=list(USE_HEADERS),
            ),
            *[blocks.sentence("pool") | {"title": "What do they allow together?"}]
            * has_licences(survey),
        ],
    )


def has_licence(row: Any) -> bool:
    return "licence-missing" not in row.unchecked


def _pool_sentence(row: Any) -> str:
    obstacles = row.obstacles.split("; ")
    shown = "; ".join(
        obstacles if len(obstacles) < 4 else [*obstacles[:2], obstacles[-1], "and more"]
    )
    return combination_sentence(row) + f" A merged set cannot be shared: {shown}." * bool(
        row.obstacles
    )


def reuse_section(survey: Survey) -> Section | None:
    tables = survey.tables
    if tables["datasets"].empty:
        return None
    criteria = tables["star_criteria"]
    criteria = criteria.assign(
        test=criteria.criterion.map(
            {code: criterion.violation for code, criterion in CRITERIA.items()}
        ),
        cost=criteria.criterion.map(
            {code: f"{criterion.cost:g}" for code, criterion in CRITERIA.items()}
        ),
        violated_verdict=criteria.violated.map({"yes": "bad", "no": "good", "unknown": "unknown"}),
    )
    statements = texts(
        tables["licence_statements"],
        statement=lambda row: shortened(row.statement, 400),
        read=_read_as,
    )
    issues = tables["dataset_issues"].assign(severity_verdict=tables["dataset_issues"].severity)
    summary = texts(tables["datasets"], sentence=reuse_sentence)
    evidence = texts(tables["dataset_evidence"], source=place_of)
    unchecked = texts(tables["datasets"], sentence=_unchecked_sentence)
    worst = tables["dataset_issues"].sort_values(
        "severity",
        key=lambda severities: -severities.map(SEVERITIES.index).astype(int),
        kind="stable",
    )
    stars = {"test": "Criterion", "violated": "Applies", "cost": "Its cost", "criterion": "Code"}
    is_few = len(summary) < MANY
    return Section(
        "reuse",
        "May it be reused?",
        "What each source says of the licence, what that allows, and what to fix.",
        {
            "summary": summary[["dataset", "sentence"]],
            "issues": issues,
            "unchecked": unchecked[["dataset", "sentence"]][unchecked.sentence != ""],
            "statements": statements[["dataset", "source", "statement", "read", "covers"]],
            "criteria": criteria,
            "values": _value_rows(survey),
            "limits": evidence[evidence.field == TERMS][
                ["dataset", "source", "quotation", "value"]
            ],
        },
        [
            blocks.sentence("summary"),
            blocks.wordy_table(
                "issues",
                {"code": "Issue", "severity": "Severity", "evidence": "Evidence", "fix": "Fix"},
            ),
            blocks.sentence("unchecked"),
            blocks.wordy_table(
                "statements",
                {"source": "Source", "statement": "Says", "read": "Read as", "covers": "For"},
                "Licence statements",
            ),
            blocks.wordy_table(
                "limits",
                {"source": "Source", "quotation": "Says", "value": "Which"},
                "What limits the licence, or may",
            ),
            blocks.wordy_table(
                "values",
                {"field": "Field", "value": "Value", "status": "Note"}
                | {"quotation": "Read from", "source": "Source"},
            )
            | {"title" if is_few else "folded": "What the sources say is in it"},
            blocks.table("criteria", stars)
            | {"title" if is_few else "folded": "Stars, by the (Re)usable Data Project’s criteria"},
        ],
        selectors=["dataset"],
        start={"dataset": [*worst.dataset[:1], ""][0]},
    )


def _value_rows(survey: Survey) -> pd.DataFrame:
    """Each value beside its source's words. Values on which sources differ stand together."""
    values, evidence = survey.tables["dataset_values"], survey.tables["dataset_evidence"]
    evidence = texts(evidence, source=place_of).astype({"source": values.source.dtype})
    is_value = ~evidence.field.str.match(f"{TERMS}|{ITEM_PREFIX}|licence|code_licence|upstream")
    keys = ["dataset", "field", "value", "source"]
    quoted = evidence[is_value][[*keys, "quotation", "status"]]
    kept = pd.MultiIndex.from_frame(values[keys[:3]])
    agrees = pd.MultiIndex.from_frame(quoted[keys[:3]]).isin(kept)
    overridden = quoted[(quoted.status == OVERRIDDEN) & ~agrees]
    rows = pd.concat([values[keys].merge(quoted, how="left"), overridden])
    rows = (
        rows.fillna("")
        .groupby(["dataset", "field", "source", "quotation", "status"], sort=False)
        .value.agg("; ".join)
        .reset_index()
    )
    order = {field: at for at, field in enumerate(FIELD_ORDER)}
    rows = rows.iloc[np.argsort(rows.field.map(order).fillna(len(order)), kind="stable")]
    shown = texts(
        rows,
        field=lambda row: field_label(row.field),
        quotation=lambda row: row.quotation and f"“{shortened(row.quotation, 400)}”",
        status=lambda row: row.status.removeprefix(USED),
    )
    return shown.assign(status_verdict=np.where(shown.status != "", "unknown", ""))


def _read_as(row: Any) -> str:
    is_exact = row.spdx.count(";") >= row.family.count(";") and row.spdx
    names = (row.spdx if is_exact else row.family).replace(";", " and ")
    return ", ".join(filter(None, [names, KINDS[row.kind]]))


def _unchecked_sentence(row: Any) -> str:
    if not row.licence:
        return ""
    opening = "" if row.issues else "No issue was found. "
    codes = listing(row.unchecked.split(";"), most=len(ISSUES))
    return (
        opening + f"Not checked, as the inputs do not say enough: {codes}." * bool(codes)
    ).strip()
