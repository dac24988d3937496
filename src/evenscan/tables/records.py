"""JSON records, JSON Lines, and nnU-Net's summary.json."""

import json
import re
from typing import Any

import numpy as np

from evenscan.errors import InputError
from evenscan.metrics import known_metric
from evenscan.sources import stem
from evenscan.tables.framing import check_size, table_from_columns
from evenscan.tables.table import Table, cell_text
from evenscan.tables.vocabulary import is_identifier, is_known_header

Record = dict[str, Any]


def read_json(text: str, source: str) -> Table:
    try:
        records = [_flatten(record) for record in _records(_parse(text, source))]
    except (AttributeError, KeyError, TypeError, RecursionError):
        records = []
    header = list(dict.fromkeys(name for record in records for name in record))
    if not header:
        raise InputError(
            "holds JSON, but no records",
            file=source,
            fix='Save a list with an object for each case: [{"case": "a", "dice": 0.9}].',
        )
    check_size(len(records), len(header), source)
    columns = [np.array([cell_text(r.get(name)) for r in records], object) for name in header]
    numbers = np.arange(1, len(records) + 1)
    return table_from_columns([cell_text(name) for name in header], columns, numbers, source)


def _parse(text: str, source: str) -> Any:
    """One document, or a list of several that follow each other."""
    decoder, documents, at = json.JSONDecoder(parse_int=str), [], 0
    while start := re.compile(r"\S").search(text, at):
        try:
            document, at = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise InputError(
                f"is not valid JSON ({error.msg})",
                file=source,
                place=f"line {error.lineno}, column {error.colno}",
                fix="Correct it there, or export it again.",
            ) from None
        documents.append(document)
    return documents[0] if len(documents) == 1 else documents


def _records(document: Any) -> list[Record]:
    if isinstance(document, list):
        return document
    if "metric_per_case" in document:
        cases = [(case["reference_file"], case["metrics"]) for case in document["metric_per_case"]]
        return _nnunet(cases)
    if isinstance(document.get("results"), dict) and "all" in document["results"]:  # nnU-Net v1
        return _nnunet([(case["reference"], case) for case in document["results"]["all"]])
    lists = [v for v in document.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(lists) == 1:
        return lists[0]
    if all(isinstance(value, dict) for value in document.values()):
        if sum(map(is_known_header, document)) > 1:  # pandas' default: an object for each column
            rows = dict.fromkeys(row for column in document.values() for row in column)
            by_row = {row: {name: own.get(row) for name, own in document.items()} for row in rows}
            if any(map(is_identifier, document)):
                return list(by_row.values())
            document = by_row
        return [{"id": key, **record} for key, record in document.items()]
    return [] if any(isinstance(value, list) for value in document.values()) else [document]


def _nnunet(cases: list[tuple[str, Record]]) -> list[Record]:
    records = []
    for file, by_label in cases:
        for label, found in by_label.items():
            if isinstance(found, dict) and label != "0":
                scores = {
                    name: value
                    for name, value in found.items()
                    if (metric := known_metric(name)) and metric.task == "scores"
                }
                # nnU-Net writes NaN where the reference and the prediction are both empty.
                status = "absent" if cell_text(found.get("Dice")) == "" else "scored"
                case = stem(re.split(r"[/\\]", file)[-1])
                records.append({"case": case, "region": label, "status": status, **scores})
    return records


def _flatten(record: Record, prefix: str = "") -> Record:
    flat: Record = {}
    for name, value in record.items():
        if isinstance(value, dict):
            container = name.casefold() in ("metrics", "scores", "results")
            flat |= _flatten(value, prefix if container else f"{prefix}{name}_")
        else:
            flat[prefix + name] = value
    return flat
