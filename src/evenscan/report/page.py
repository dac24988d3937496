"""The report as one offline file."""

import base64
import hashlib
import json
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from evenscan.analyses.record import Record
from evenscan.errors import OutputError
from evenscan.output import replacing_file
from evenscan.report import methods, overview
from evenscan.report.adjusted_section import adjusted_section
from evenscan.report.blocks import Section
from evenscan.report.cohort_sections import cohort_section, missing_section, overall_section
from evenscan.report.curve_section import curve_section, parity_section
from evenscan.report.gap_section import gap_section
from evenscan.report.inequality_section import inequality_section
from evenscan.report.rank_check_sections import (
    breakdown_section,
    external_section,
    guessing_section,
)
from evenscan.report.rank_sections import fairness_section, leaderboard_section, rules_section

SECTIONS = (
    gap_section,
    adjusted_section,
    parity_section,
    curve_section,
    overall_section,
    leaderboard_section,
    fairness_section,
    rules_section,
    guessing_section,
    breakdown_section,
    external_section,
    inequality_section,
    missing_section,
    cohort_section,
)
EXPORTS = "window.vegaEmbed = vegaEmbed;"
SKIPPED_TITLES = {
    "curves": "ROC and reliability curves",
    "inequality": "Inequality indices",
    "leaderboard": "The leaderboard",
}


def build_sections(record: Record) -> list[Section]:
    return [section for build in SECTIONS if (section := build(record))]


def render_page(record: Record) -> str:
    sections = build_sections(record)
    scripts = [_vega(), _asset("report.js")]
    hashes = (
        base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts
    )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(_asset("report.html")).render(
        record=record,
        overview=overview,
        methods=methods,
        sections=sections,
        skipped={SKIPPED_TITLES[name]: needs for name, needs in record.skipped.items()},
        style=Markup(_asset("report.css")),
        scripts=map(Markup, scripts),
        script_hashes=" ".join(f"'sha256-{digest}'" for digest in hashes),
        data=Markup(
            json.dumps(list(map(_pack, sections)), separators=(",", ":"), allow_nan=False).replace(
                "<", "\\u003c"
            )
        ),
    )


def _asset(name: str) -> str:
    return (files("evenscan.report") / "assets" / name).read_text("utf-8")


@cache
def _vega() -> str:
    # Bundling takes seconds, so the result is kept where Python keeps this package's bytecode.
    kept = Path(__file__).parent / "__pycache__" / f"vega-{version('vl-convert-python')}.js"
    try:
        bundle = kept.read_text("utf-8")
    except OSError:
        import vl_convert

        bundle = vl_convert.javascript_bundle(EXPORTS).replace("</script", "<\\/script")
        with suppress(OutputError), replacing_file(kept) as draft:
            draft.write_text(bundle, "utf-8")
    # Its short top-level names would clash with other scripts' outside a function.
    return f"/*\n{_asset('notices.txt')}*/\n(() => {{\n{bundle}\n}})();"


def _pack(section: Section) -> dict[str, Any]:
    data = {
        name: {column: _column(own) for column, own in table.items()}
        for name, table in section.data.items()
    }
    return {
        key: getattr(section, key) for key in ("name", "blocks", "selectors", "start", "labels")
    } | {"data": data}


def _column(values: pd.Series) -> dict[str, list[Any]]:
    """Text is stored once for each distinct value, and numbers as finely as a chart can show."""
    if values.dtype.kind == "f":
        return {"values": [None if pd.isna(v) else float(f"{v:.6g}") for v in values.tolist()]}
    if values.dtype.kind in "ib":
        return {"values": values.tolist()}
    codes, texts = pd.factorize(values, use_na_sentinel=False)
    return {"values": codes.tolist(), "texts": texts.tolist()}
