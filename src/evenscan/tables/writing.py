"""CSV files in which users' text stays text."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

# What a spreadsheet would run as a formula. A plain signed number is safe.
FORMULA = re.compile(r"'*(?![-+]?\d+(\.\d+)?\Z)(\s*[=+@-]|[\t\r])")


def defuse(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text


def undo_defusing(text: str) -> str:
    return text[1:] if text[:1] == "'" and FORMULA.match(text, 1) else text


def write_csv(table: pd.DataFrame, path: Path) -> None:
    columns = {}
    for name, column in table.items():
        if not pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column):
            codes, values = pd.factorize(column)
            column = np.array([*map(_cell, values), ""], dtype=object)[codes]
        columns[defuse(str(name))] = np.asarray(column)
    path.parent.mkdir(parents=True, exist_ok=True)
    # RFC 4180's line end, which also has a lone carriage return in a cell quoted.
    pd.DataFrame(columns).to_csv(
        path, index=False, lineterminator="\r\n", errors="backslashreplace"
    )


def _cell(value: object) -> str:
    return str(value).lower() if isinstance(value, bool | np.bool_) else defuse(str(value))
