"""The slices, without single patients or rules that could point to one."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from evenscan.analyses.slices.findings import WITHHELD_RULE, WorseInSlice
from evenscan.analyses.slices.result import SEARCHED_COLUMNS, SLICES, Slices
from evenscan.core.blocks import selected
from evenscan.core.disclosure.cells import KEY
from evenscan.core.disclosure.dates import mentions_date
from evenscan.core.disclosure.rounding import LEAST_PATIENTS
from evenscan.core.disclosure.rules import Disclosure, Sharing
from evenscan.core.record import Record
from evenscan.core.result import Finding
from evenscan.core.tables import Tables
from evenscan.tasks.registry import task_measuring


def _large(table: pd.DataFrame) -> pd.DataFrame:
    """The slices that are shared, numbered as in the shared table."""
    return table[table.n_patients >= LEAST_PATIENTS].reset_index(drop=True)


def slice_tables(tables: Tables, _: Slices, disclosure: Disclosure) -> Tables:
    """The rules and the searched columns, without those that could name a few patients."""
    census, groups, withheld = disclosure.census, disclosure.large_groups, disclosure.withheld
    # A rule has edges of its own, so no date may be in one.
    dates = set(filter(disclosure.calendar.is_date, tables["slice_columns"].column))
    attributes = disclosure.private | dates
    whole, columns = _large(tables["slices"]), tables["slice_columns"]
    private = [
        name
        for name in columns.column
        if census.is_private_column(name) or name.casefold() in map(str.casefold, attributes)
    ]
    exclusions = {f"{attribute} != {group}".casefold() for attribute, group in groups}
    exposing = {f"{cell[-2]} = {cell[-1]}".casefold() for cell in withheld}

    def shown(rule: str) -> str:
        # A value that a rule excludes, unlike one that it asks for, may be a single patient's.
        rare = any(
            " != " in part and part not in exclusions for part in rule.casefold().split(" and ")
        )
        named = any(re.search(rf"(^| and ){re.escape(name)} ", rule) for name in private)
        telling = rule.casefold() in exposing or census.is_private(rule) or mentions_date(rule)
        return WITHHELD_RULE if rare or named or telling else rule

    table = SLICES.shared(whole).assign(rule=pd.array(list(map(shown, whole.rule)), dtype=str))
    table.loc[table.rule == WITHHELD_RULE, ["estimate", "rest"]] = np.nan
    few = whole.n_held_out < LEAST_PATIENTS
    table.loc[few, ["difference", "low", "high"]], table.loc[few, "n_held_out"] = np.nan, 0
    kept = columns[~columns.column.isin(private)]
    return {"slices": table, "slice_columns": SEARCHED_COLUMNS.shared(kept)}


def _findings(shared: Slices, whole: Slices, record: Record) -> Iterator[Finding]:
    # By their places, as a shared row's rule may be withheld and its rounded numbers not unique.
    large, rows = _large(whole.table), shared.table.to_dict("records")
    for finding in whole.findings:
        key = {name: finding.evidence[name] for name in (*KEY[:3], "rule")}
        for at in selected(large, key).index[:1]:
            is_withheld = rows[at]["rule"] == WITHHELD_RULE
            yield WorseInSlice(
                row=rows[at],
                has_classes=task_measuring(record.metric(key["metric"])).has_classes,
                is_pooled=key["model"] not in record.about["models"],
                attribute="" if is_withheld else finding.evidence.get("attribute", ""),
            ).finding("slices", record.wording)


SHARING = Sharing(tables=slice_tables, findings=_findings)
