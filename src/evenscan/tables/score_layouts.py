"""Tables of per-case scores: a column for each metric, region or model, or a row for each value."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from evenscan.errors import InputError
from evenscan.metrics import Metric, known_metric
from evenscan.tables import vocabulary
from evenscan.tables.keys import ALL, Block, KeyedTable
from evenscan.tables.table import Table, Texts, distinct
from evenscan.text import listing, squash, words

STATUSES = {"scored", "missed", "false_alarm", "absent", "no_prediction", "error"}
VOXEL_UNITS = {"voxel", "voxels", "vox", "px", "pixels"}
NOT_SCORES = {"fold", "split", "index", "epoch", "seed", "year", "weight", "height"}
ANATOMY = re.compile(
    r"aort|liver|kidney|spleen|pancrea|stomach|bladder|lung|heart|brain|tumou?r|lesion|prostat"
    r"|ventric|atri|myocard|vertebra|colon|esophag|cava|gland|edema|necro|enhanc|vessel|arter|vein"
    r"|femur|hippocamp|^(wt|tc|et|lv|rv|myo|gtv.?|ctv|ptv|wm|gm|csf|pz|tz|(label|class|region)?\d+)$"
)
ARCHITECTURES = re.compile(r"net|model|swin|former|^(med)?sam|baseline|ours|team|method|algo|vit")


@dataclass(frozen=True)
class ScoreColumn:
    name: str
    metric: Metric
    model: str | None = None
    region: str | None = None
    rows_of: tuple[str, str] | None = None  # only where this column has this value


@dataclass(frozen=True)
class ScoreHints:
    own_metrics: Mapping[str, Metric]
    unnamed_metric: Metric | None  # of columns that are named after regions or models
    columns_are: str | None
    one_model: bool  # whether the other inputs show that this table is about one model
    taken: Collection[str]


def metric_in(name: str) -> tuple[Metric, str] | None:
    """The metric in a name such as 'dice_liver' or 'unet HD95', and the rest of the name."""
    parts = list(re.finditer(r"[^\W_]+", name))
    for length in range(len(parts), 0, -1):
        for first in range(len(parts) - length + 1):
            start, end = parts[first].start(), parts[first + length - 1].end()
            if metric := known_metric(name[start:end]):
                rest = re.sub(
                    r"[(\[]\s*(mm|%)?\s*[)\]]|%", "", f"{name[:start].rstrip('_ ')}{name[end:]}"
                )
                return metric, re.sub(r"^[\W_]+|[\W_]+$", "", re.sub(r"[_ ]mm$", "", rest))
    return None


def named_score_columns(keyed: KeyedTable, hints: ScoreHints) -> list[ScoreColumn]:
    """The columns, or the rows, that say which metric they hold."""
    table = keyed.table
    own = {squash(name): metric for name, metric in hints.own_metrics.items()}
    free = _free_columns(keyed, hints)

    def metric_of(name: str) -> Metric | None:
        return own.get(squash(name)) or known_metric(name)

    if (kinds := table.named(vocabulary.METRIC)) and (values := table.named(vocabulary.VALUE)):
        return [
            ScoreColumn(values[0], _with_unit(metric, name), rows_of=(kinds[0], name))
            for name in distinct(table.texts(kinds[0]))[1]
            if (metric := metric_of(name))
        ]
    whole = [ScoreColumn(c, _with_unit(metric, c)) for c in free if (metric := metric_of(c))]
    if "format_version" in table.columns:  # evenscan's own, where nsd_tolerance is no NSD
        return whole
    split = {c: found for c in free if not metric_of(c) and (found := metric_in(c))}
    split = {c: found for c, found in split.items() if found[0].task == "scores"}
    split = {c: found for c, found in split.items() if table.is_numeric(c)}
    rests = list(dict.fromkeys(rest for _, rest in split.values()))
    if whole and not all(ANATOMY.search(squash(rest)) for rest in rests):
        return whole
    columns = [ScoreColumn(c, _with_unit(metric, c)) for c, (metric, _) in split.items()]
    if len(rests) == 1 and not whole and not ANATOMY.search(squash(rests[0])):
        return columns  # val_dice, test_hd95
    return whole + _assign(columns, [rest for _, rest in split.values()], keyed, hints)


def unnamed_score_columns(keyed: KeyedTable, hints: ScoreHints) -> list[ScoreColumn]:
    """Every numeric column, if the file's name or the settings say which metric they hold."""
    if (metric := hints.unnamed_metric) is None:
        return []
    table = keyed.table
    names = [
        name
        for name in _free_columns(keyed, hints)
        if not (vocabulary.is_usual_attribute(name) or vocabulary.is_identifier(name))
        and not (squash(name) in NOT_SCORES or squash(name).startswith("unnamed"))
        and table.is_numeric(name)
    ]
    if len(names) == 1 and squash(names[0]) in vocabulary.VALUE:
        return [ScoreColumn(names[0], metric)]
    names = [name for name in names if not vocabulary.SUMMARY.fullmatch(name)] or names
    return _assign([ScoreColumn(name, metric) for name in names], names, keyed, hints)


def read_scores(keyed: KeyedTable, columns: list[ScoreColumn]) -> Iterator[Block]:
    table = keyed.table
    values = {name: table.numbers(name) for name in {column.name for column in columns}}
    parts = list(keyed.parts())
    cells = [
        (column, column.model or model, column.region or region, _own_rows(table, column, rows))
        for column in columns
        for model, region, rows in parts
    ]
    by_scale: dict[tuple[str, str], list[NDArray[np.float64]]] = {}
    for column, model, _, rows in cells:
        if column.metric.is_fraction:
            by_scale.setdefault((model, column.metric.label), []).append(values[column.name][rows])
    percent = {key for key, found in by_scale.items() if _in_percent(np.concatenate(found))}
    table.notes.extend(
        f"{label} of {model} is in percent, and was divided by 100."
        for model, label in sorted(percent)
    )

    texts = _statuses(table)
    volumes = [table.numbers(name) for name in table.named(["referenceml"])]
    for column, model, region, rows in cells:
        found = values[column.name][rows] / (100 if (model, column.metric.label) in percent else 1)
        _check_range(table, column, rows, found)
        extra = {"reference_ml": volumes[0][rows]} if volumes else {}
        own_texts = {name: text[rows] for name, text in texts.items()}
        yield Block(model, region, keyed, rows, {column.metric.name: found, **extra}, own_texts)


def _free_columns(keyed: KeyedTable, hints: ScoreHints) -> list[str]:
    busy = {keyed.table.find(name) for name in hints.taken}
    return [column for column in keyed.other_columns if column not in busy]


def _with_unit(metric: Metric, name: str) -> Metric:
    return metric.in_voxels() if VOXEL_UNITS & set(words(name)) else metric


def _assign(
    columns: list[ScoreColumn], names: list[str], keyed: KeyedTable, hints: ScoreHints
) -> list[ScoreColumn]:
    """Take the names as regions or as models."""
    if not columns:
        return []
    role = hints.columns_are
    anatomy, architectures = (
        any(pattern.search(squash(name)) for name in names) for pattern in (ANATOMY, ARCHITECTURES)
    )
    if role is None and keyed.region_column and not keyed.model_column:
        role = "models"
    elif role is None and (keyed.model_column or hints.one_model):
        role = "regions"
    elif role is None and anatomy != architectures:
        role = "regions" if anatomy else "models"
    elif role is None and len(set(names)) > 1:
        raise InputError(
            f"the columns for {listing(dict.fromkeys(names))} may be regions or models",
            file=keyed.table.source,
            fix="Say which: --columns regions, or --columns models.",
        )
    role = role or "regions"
    if hints.columns_are is None:
        keyed.table.notes.append(
            f"Columns taken as {role} (--columns): {listing(dict.fromkeys(names))}."
        )
    return [
        replace(column, model=name) if role == "models" else replace(column, region=name or ALL)
        for column, name in zip(columns, names, strict=True)
    ]


def _own_rows(table: Table, column: ScoreColumn, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    if column.rows_of is None:
        return rows
    return rows.compress(table.texts(column.rows_of[0])[rows] == column.rows_of[1])


def _in_percent(values: NDArray[np.float64]) -> bool:
    """A stray 7 among fractions is a mistake, and so is a stray 85."""
    positive = values[values > 0]
    return bool(positive.size and np.mean(positive > 1) > 2 / 3 and positive.max() > 10)


def _check_range(
    table: Table, column: ScoreColumn, rows: NDArray[np.int64], values: NDArray[np.float64]
) -> None:
    """Also takes off the rounding that puts a perfect score just over its limit."""
    metric = column.metric
    wrong = (values < metric.low - 1e-6) | (values > metric.high + 1e-6)
    wrong |= (np.abs(values) > 1e100) & (not metric.is_distance or np.isfinite(values))
    if wrong.any():
        limits = f"from {metric.low:g} to {metric.high:g}" if metric.low > -np.inf else "finite"
        raise table.take(rows, [column.name]).error(
            wrong,
            column.name,
            f"cannot be a value of {metric.label}, which is {limits}",
            "Correct it, or leave it blank if there is no result.",
        )
    np.clip(values, metric.low, metric.high, out=values)


def _statuses(table: Table) -> dict[str, Texts]:
    for column in table.named(["status"]):
        if set(distinct(table.texts(column))[1]) <= STATUSES:
            reasons = [("reason", table.texts(name)) for name in table.named(["reason"])]
            return dict([("status", table.texts(column)), *reasons])
    return {}
