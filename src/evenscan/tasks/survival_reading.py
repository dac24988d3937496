"""Finds the times, events and risks of a table of results, and says how it read them."""

from collections.abc import Sequence

import numpy as np

from evenscan.errors import InputError, suggest
from evenscan.stats.arrays import Floats
from evenscan.tables.keys import Block
from evenscan.tables.prediction_layouts import MOST_CLASSES
from evenscan.tables.survival_columns import (
    ENDPOINTS,
    PROBABILITY,
    RISK,
    SURVIVAL,
    TIME,
    endpoints_of,
    kind_of_prediction,
    may_name_event,
    names_death,
    names_event,
    names_time,
    read_events,
)
from evenscan.tables.table import Table
from evenscan.tables.targets import labels_of, loose_numbers, role_of
from evenscan.tasks.folds import read_folds
from evenscan.tasks.task import ResultsTable, TableLayout
from evenscan.text import listing, squash, words

READ_AS = {
    RISK: "a risk: the higher, the earlier the event",
    TIME: "a time: the higher, the later the event",
    PROBABILITY: "the probability of the event",
    SURVIVAL: "the probability of no event",
}


def has_time_and_event(table: ResultsTable, *, any_risk: bool) -> bool:
    """Whether the truth is a time to an event, with a column of events beside it.

    A case table may have both whatever the task, so with no --truth a prediction must be named
    after the time or, if `any_risk`, like a risk.
    """
    times = [table.predictions.truth] if table.predictions.truth else _time_columns(table)
    if times and not table.predictions.truth:
        predictions = table.predictions.predictions or _prediction_columns(table, [])
        subjects = {squash(role_of(column)[1]) for column in predictions}
        if not (any_risk and RISK in map(kind_of_prediction, predictions)):
            times = [time for time in times if squash(role_of(time)[1]) in subjects]
    times = list(filter(names_time, times))
    return bool(times and _event_columns(table)) and any(_holds_times(table, t) for t in times)


def read_survival(table: ResultsTable) -> TableLayout:
    """A block for each model, with `truth`, `event` and `risk`, and what the options add."""
    keyed, hints = table.keyed, table.predictions
    times = _cells(table, "--truth", hints.truth, _time_columns(table), "times")
    flags = _cells(table, "--event", table.event, _events_of(table, _name(times)), "events")
    events, coding = read_events(flags, is_named=table.event is not None)
    shared, used = {"truth": _times(times), "event": events}, [_name(times), _name(flags)]
    keyed.table.notes.append(f"Survival: '{used[0]}' is a time, with {coding} (--truth, --event).")
    if table.horizon is not None:
        shared["horizon"] = np.full(len(events), table.horizon)

    columns = [keyed.table.require(name, "--prediction") for name in hints.predictions]
    columns = columns or [_only(table, "--prediction", _prediction_columns(table, used), "risks")]
    readings = {column: _predictions(table, column) for column in columns}
    if table.fold is not None:
        shared["fold"], name = read_folds(table, [values["risk"] for values in readings.values()])
        used.append(name)
    blocks = []
    for model, region, rows in keyed.parts():
        for column, values in readings.items():
            name = f"{model}/{column}" if keyed.model_column or keyed.model_is_given else column
            in_rows = {key: array[rows] for key, array in (shared | values).items()}
            name = name if len(columns) > 1 else model
            blocks.append(Block(name, region, keyed, rows, in_rows, {}, tuple(used[:2])))
    return TableLayout(blocks, [*used, *columns], used)


def _name(cells: Table) -> str:
    return next(iter(cells.columns))


def _columns(table: ResultsTable) -> list[str]:
    listed = table.predictions.case_table.columns if table.predictions.case_table else ()
    return list({squash(c): c for c in (*listed, *table.keyed.other_columns)}.values())


def _time_columns(table: ResultsTable) -> list[str]:
    taken = set(map(squash, [*table.predictions.taken, *_endpoint_flags(table)]))
    free = (column for column in _columns(table) if squash(column) not in taken)
    return [c for c in free if names_time(c) and role_of(c)[0] in ("", "truth")]


def _event_columns(table: ResultsTable) -> list[str]:
    columns = [column for column in _columns(table) if not names_time(column)]
    named = [*_endpoint_flags(table), *filter(names_event, columns)]
    return named or list(filter(may_name_event, columns))


def _endpoint_flags(table: ResultsTable) -> list[str]:
    """The columns of two values that have only the endpoint's name, as OS beside OS.time."""
    times = list(filter(names_time, _columns(table)))
    return [
        column
        for column in times
        if set(words(column)) <= ENDPOINTS
        and any(set(words(column)) < set(words(time)) for time in times)
        and (cells := table.truth_cells(column))
        and len(set(labels_of(cells, _name(cells))) - {""}) <= 2
    ]


def _events_of(table: ResultsTable, time: str) -> list[str]:
    """The events of the time's own endpoint. Deaths alone do not end a time to progression."""
    columns, own = _event_columns(table), endpoints_of(time)
    if not own:
        return columns
    if same := [column for column in columns if endpoints_of(column) == own]:
        return same
    return [c for c in columns if not endpoints_of(c) and (own == {"os"} or not names_death(c))]


def _prediction_columns(table: ResultsTable, used: Sequence[str]) -> list[str]:
    taken = set(map(squash, [*used, *table.predictions.taken]))
    return [
        column
        for column in table.keyed.other_columns
        if role_of(column)[0] in ("score", "decision") or kind_of_prediction(column) == RISK
        if squash(column) not in taken and loose_numbers(table.keyed.table, column) is not None
    ]


def _holds_times(table: ResultsTable, name: str) -> bool:
    """Whether a column has quantities, and not classes such as survival at two years."""
    cells = table.truth_cells(name)
    if cells is None or (values := loose_numbers(cells, _name(cells))) is None:
        return False
    found = np.unique(values[np.isfinite(values)])
    return len(found) > MOST_CLASSES or bool((found % 1).any())


def _only(table: ResultsTable, flag: str, found: Sequence[str], what: str) -> str:
    if len(found) == 1:
        return found[0]
    if found:
        problem, fix = f"{listing(map(repr, found))} could each be the {what}", "the right one"
    else:
        problem, fix = f"has no column of {what} among {listing(_columns(table), most=12)}", "it"
    raise InputError(
        problem,
        file=table.keyed.table.source,
        fix=f"Name {fix} with {flag} COLUMN. If the results are not of survival, give another "
        "--task, and no --event or --horizon.",
    )


def _cells(table: ResultsTable, flag: str, given: str | None, found: list[str], what: str) -> Table:
    name = given or _only(table, flag, found, what)
    if (cells := table.truth_cells(name)) is None:
        raise InputError(
            f"has no column '{name}' for {flag}, nor has a case table",
            file=table.keyed.table.source,
            fix=suggest(name, table.predictions.known_columns),
        )
    return cells


def _times(cells: Table) -> Floats:
    times = cells.numbers(column := _name(cells))
    if (wrong := (times < 0) | (times > 1e100)).any():
        fix = "Correct it, or leave it blank. If it stands for unknown, blank it with --recode."
        raise cells.error(wrong, column, "is no time, which is a number from 0 up", fix)
    return times


def _predictions(table: ResultsTable, column: str) -> dict[str, Floats]:
    """A `risk` that is higher for an earlier event, and a `probability` if it is one."""
    cells = table.keyed.table
    values = cells.numbers(column)
    if (wrong := np.abs(values) > 1e100).any():
        raise cells.error(wrong, column, "is not finite", "Correct it, or leave it blank.")
    if (kind := table.prediction_is or kind_of_prediction(column)) is None:
        raise InputError(
            "its name does not show whether a higher value means an earlier event or a later one",
            file=cells.source,
            place=f"column '{column}'",
            fix="Add --prediction-is risk, or time, probability (of the event) or survival (the "
            "probability of none).",
        )
    note = f"'{column}' is read as {READ_AS[kind]}"
    if kind in (RISK, TIME):
        cells.notes.append(f"{note} (--prediction-is).")
        return {"risk": values if kind == RISK else 0 - values}
    if (wrong := (values < 0) | (values > 1)).any():
        other = RISK if kind == PROBABILITY else TIME
        fix = f"Correct it or, to use only the order of the values, give --prediction-is {other}."
        raise cells.error(wrong, column, "is not a probability", fix)
    # 1 - x would make ties of the smallest probabilities.
    risk, chance = (values, values) if kind == PROBABILITY else (0 - values, 1 - values)
    if table.horizon is None:
        cells.notes.append(f"{note} (--prediction-is). For its calibration, give its --horizon.")
        return {"risk": risk}
    cells.notes.append(f"{note} by the time {table.horizon:g} (--prediction-is, --horizon).")
    return {"risk": risk, "probability": chance}
