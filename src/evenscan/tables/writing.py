"""CSV files in which users' text stays text."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

ROWS_AT_A_TIME = 100_000
# What a spreadsheet would run as a formula. A plain signed number is safe.
FORMULA = re.compile(r"'*(?![-+]?\d+(\.\d+)?\Z)(\s*[=+@-]|[\t\r])")


def defuse(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text


def undo_defusing(text: str) -> str:
    return text[1:] if text[:1] == "'" and FORMULA.match(text, 1) else text


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(defuse(str(name)) for name in table.columns)
        for start in range(0, len(table), ROWS_AT_A_TIME):
            block = table.iloc[start : start + ROWS_AT_A_TIME]
            writer.writerows(zip(*(_cells(column) for _, column in block.items()), strict=True))


def _cells(column: pd.Series) -> list[str]:
    codes, found = pd.factorize(column.to_numpy(object if column.dtype == "Int64" else None))
    if found.dtype.kind in "iuf":
        texts: Iterable[str] = (
            found.astype(str) if found.itemsize < 8 else map(repr, found.tolist())
        )
    else:
        texts = (_text(value) for value in found.tolist())
    return list(np.array([*texts, ""], dtype=object)[codes])


def _text(value: object) -> str:
    if isinstance(value, str):
        return value if value[:1].isalnum() else defuse(value)
    return str(value).lower() if isinstance(value, bool | np.bool_) else defuse(str(value))
