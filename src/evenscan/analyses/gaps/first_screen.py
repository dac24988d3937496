"""The gaps on the report's first screen: their headlines, figures and cautions."""

from collections.abc import Hashable, Iterator

from evenscan.analyses.gaps.analysis import Gaps
from evenscan.analyses.gaps.section import KEY, group_rows
from evenscan.analyses.registry import HEADLINES, leading_findings
from evenscan.core import charts
from evenscan.core.analysis import Pointer, selection_of
from evenscan.core.blocks import Spec, selected
from evenscan.core.figures import chart_title, whole_spec
from evenscan.core.record import Record
from evenscan.core.result import Finding
from evenscan.core.verdicts import (
    DOUBTS,
    MISSING_RESULTS,
    NO_VERDICT,
    UNUSABLE_FILES,
    WITHIN,
    WORSE_THAN_COMPARED,
)
from evenscan.text import count

LEAST_FOR_PATTERN = 10
SIZES = ("small (", "medium (", "large (")


def topic(finding: Finding) -> tuple[Hashable, ...]:
    """What findings share a headline by: their group, or their kind of doubt."""
    evidence = finding.evidence
    if (kind := evidence.get("kind")) == UNUSABLE_FILES:
        return (finding.analysis,), kind
    if kind:
        return (kind,), evidence["attribute"]
    return evidence["attribute"], _family(evidence["group"]), evidence["adjusted"]


def pointer(record: Record, finding: Finding) -> Pointer:
    """A finding's label, and where in the report it leads.

    It also serves the gaps of another analysis, whose section has that one's name.
    """
    evidence, section = finding.evidence, finding.analysis
    if (kind := evidence.get("kind")) == MISSING_RESULTS:
        selection = {name: evidence[name] for name in KEY[:2]}
        return Pointer(MISSING_RESULTS, "account" if record.is_shared else "missing", selection)
    if kind in DOUBTS:
        return Pointer(str(kind), section, selection_of(finding))
    section = "adjusted" if evidence["adjusted"] and not kind else section
    return Pointer(finding.verdict or NO_VERDICT, section, selection_of(finding), has_gauge=True)


def patterns(record: Record, gaps: Gaps) -> Iterator[str]:
    """Among many models or regions, the group that each attribute most often has at the bottom."""
    table = gaps.table.dropna(subset="gap")
    first = next((name for name in record.metrics if name in set(table.metric)), None)
    rows = table[table.metric == first]
    for attribute, compared in rows.groupby("attribute", sort=False):
        if len(compared) < LEAST_FOR_PATTERN:
            continue
        worst = compared.worst_group.map(_family)
        group = worst.value_counts().index[0]
        there = compared[worst == group]
        found = {
            (about["model"], about["region"])
            for about in (it.evidence for it in gaps.findings if "kind" not in it.evidence)
            if (about["metric"], about["attribute"], _family(about["group"]), about["adjusted"])
            == (first, attribute, group, False)
        }
        n_shown = len(found & set(zip(there.model, there.region, strict=True)))
        yield (
            f"Where {attribute} is {group}, {record.metric(str(first)).label} is the worst of the "
            f"groups in {len(there):,} of {len(compared):,} comparisons. Allowing for the number "
            f"of tests, it is shown to fall short in {n_shown or 'none'} of those."
        )


def _family(group: str) -> str:
    """A tertile of lesion size has other edges, in brackets, in each region."""
    return group.partition(" (")[0] if group.startswith(SIZES) else group


def figures(record: Record, gaps: Gaps) -> Iterator[tuple[str, Spec]]:
    """The groups behind the first screen's gaps and the next findings, or else the first gap."""
    if gaps.table.empty:
        return
    groups = group_rows(record, gaps)
    leading = (finding for finding, _ in leading_findings(record))
    firsts: dict[Hashable, Finding] = {}
    for finding in (*(it for it in leading if it in gaps.findings), *gaps.findings):
        firsts.setdefault(topic(finding), finding)
    wanted = [finding.evidence for finding in firsts.values()][:HEADLINES]
    for number, about in enumerate(wanted or [gaps.table.iloc[0]], start=1):
        if len(rows := selected(groups, {key: about[key] for key in KEY})):
            shown = {key: about[key] for key in KEY}
            shown["metric"] = record.metric(about["metric"]).label
            title = chart_title("Each group with its interval", shown)
            yield f"groups-{number}", whole_spec(charts.forest(), rows, title)


def cautions(record: Record, gaps: Gaps) -> list[str]:
    """What a `within` does not speak for."""
    found = []
    within = gaps.table[gaps.table.verdict == WITHIN]
    if n_doubtful := int(within.note.str.contains(WORSE_THAN_COMPARED).sum()):
        found.append(
            f"In {count(n_doubtful, 'gap')} within tolerance, a group that was left out looks "
            "worse."
        )
    n_rows = int((record.account.kind == "no_result").sum())
    n_blank = record.about["n_cases_given"] - record.about["n_cases"]
    if len(within) and (n_without := n_rows + n_blank):
        found.append(
            f"The tables also list {count(n_without, 'case')} with no result from any model. If "
            "they were never meant to be scored, that does not matter. If they are failures, the "
            "results are worse than shown, and no gap is known to be within its tolerance."
        )
    return found
