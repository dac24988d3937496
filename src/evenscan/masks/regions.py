"""Regions as users write them: NAME=1,2 or a mapping from names to labels."""

import operator
import re
from collections.abc import Iterable, Mapping

from evenscan.errors import InputError

RegionsLike = Mapping[str, Iterable[int] | int | str | None] | Iterable[str] | str


def parse_regions(regions: RegionsLike | None) -> dict[str, tuple[int, ...] | None] | None:
    """The labels of each region. None, written `any`, stands for every non-zero label."""
    if not regions:
        return None
    if isinstance(regions, Mapping):
        return {str(name): _labels(str(name), labels) for name, labels in regions.items()}
    parsed: dict[str, tuple[int, ...] | None] = {}
    for text in [regions] if isinstance(regions, str) else regions:
        name, _, labels = (part.strip() for part in str(text).partition("="))
        if name in parsed or not name:
            raise InputError(
                f"the region '{text}' has no name of its own", fix="Give each another name."
            )
        parsed[name] = _labels(name, labels or ("any" if name == "foreground" else name))
    return parsed


def _labels(name: str, given: Iterable[int] | int | str | None) -> tuple[int, ...] | None:
    if given is None or (isinstance(given, str) and given == "any"):
        return None
    try:
        if isinstance(given, str):
            labels = [int(part) for part in re.split(r"[,+\s]+", given.strip())]
        else:
            labels = list(map(operator.index, given if isinstance(given, Iterable) else [given]))
    except (TypeError, ValueError):
        labels = []
    if not labels or 0 in labels:
        raise InputError(
            f"the region '{name}' has the labels '{given}'",
            fix="Give whole numbers other than 0, as in --region core=1,4, or 'any'.",
        )
    return tuple(sorted(set(labels)))
