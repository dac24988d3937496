"""What every analysis returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

TEXT_COLUMNS = {
    *("model", "region", "metric", "attribute", "group", "other", "worst_group", "best_group"),
    *("verdict", "left_out", "note", "change", "index", "criterion", "summary"),
}


@dataclass(frozen=True)
class Finding:
    """One plain sentence, and the numbers behind it."""

    sentence: str
    analysis: str
    verdict: str = ""
    evidence: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.sentence


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """Subclasses add a field for each table. Its metadata names the table's file."""

    findings: tuple[Finding, ...] = ()

    @classmethod
    def table_fields(cls) -> dict[str, str]:
        return {own.metadata["file"]: own.name for own in fields(cls) if "file" in own.metadata}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables by the names of their files."""
        found = {file: getattr(self, name) for file, name in self.table_fields().items()}
        return {file: table for file, table in found.items() if table is not None}


@dataclass(frozen=True)
class Skipped:
    """An analysis that the inputs cannot support."""

    enabled_by: str


def tidy(rows: Iterable[Mapping[str, Any]], columns: str) -> pd.DataFrame:
    """A table that has its columns, and their types, even with no rows."""
    names = columns.split()
    table = pd.DataFrame(list(rows), columns=names)
    for name in names:
        if name in TEXT_COLUMNS:
            table[name] = table[name].astype(object).where(table[name].notna(), "").astype(str)
        else:
            kind = int if name.startswith("n_") else bool if name == "compared" else float
            table[name] = table[name].astype(kind)
    return table
