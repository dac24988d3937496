"""The commands `evenscan audit`, `rank`, `monitor` and `raters`."""

from typing import Any

import evenscan
from evenscan.cli.console import progress_bar, tell
from evenscan.cli.flags import with_flags
from evenscan.cli.outcomes import VERDICT_MET, show_audit
from evenscan.core.drawing import prepare_to_draw
from evenscan.options.commands import AuditCommand, RatersCommand

with_audit_flags = with_flags(AuditCommand)


@with_audit_flags
def audit(results: list[str], /, **options: Any) -> int:
    """Find whom each model fails, and write a report.

    Parameters
    ----------
    results
        Tables of per-case results, or folders of masks with --reference, each as PATH or
        NAME=PATH. Or one study.toml, which the flags override.
    """
    return _audit(results, **options)


@with_audit_flags
def rank(results: list[str], /, **options: Any) -> int:
    """Rank models on performance and fairness, and say how sure each rank is.

    Parameters
    ----------
    results
        The models' tables of per-case results, or their folders of masks with --reference, each
        as PATH or NAME=PATH. Or one study.toml, which the flags override.
    """
    options.setdefault("only", ["leaderboard"])
    return _audit(results, **options)


@with_audit_flags
def monitor(results: list[str], /, **options: Any) -> int:
    """Watch performance over time (--time), or compare two audits (--against).

    Parameters
    ----------
    results
        Tables of per-case results, or folders of masks with --reference, each as PATH or
        NAME=PATH. Or one study.toml, or with --against a finished audit's folder.
    """
    options.setdefault("only", ["drift", "changes"])
    return _audit(results, **options)


def _audit(results: list[str], fail_on: str | None = None, **options: Any) -> int:
    if options.get("figures") is not False:
        prepare_to_draw()  # while the audit's own libraries load
    if fail_on is not None:
        from evenscan.api.monitoring import analyses_judged

        is_monitored = bool(options.get("time") or options.get("against"))
        judged = analyses_judged(fail_on, results, is_monitored=is_monitored)
        if only := options.get("only"):
            has_lesions = options.get("lesions") or options.get("instances")
            options["only"] = [*only, *judged, *(["detection"] if has_lesions else [])]
    with progress_bar() as progress:
        result = evenscan.audit(results, **options, progress=progress)
    code = show_audit(result, options["out"])
    if fail_on is not None:
        from evenscan.api.monitoring import unwatched

        for sentence in unwatched(result):
            tell(f"Warning: {sentence}")
    return VERDICT_MET if fail_on and result.fails_on(fail_on) else code


@with_flags(RatersCommand)
def raters(ratings: list[str], /, **options: Any) -> int:
    """Find how well raters agree, overall and by group, and write their consensus.

    Parameters
    ----------
    ratings
        Outlines: a folder for each rater, as PATH or NAME=PATH, or one folder that holds a folder
        for each rater or case. Labels: a table with a row for each read or a column for each
        reader, or a table for each reader. Or one study.toml, which the flags override.
    """
    with progress_bar() as progress:
        result = evenscan.raters(ratings, **options, progress=progress)
    return show_audit(result, options["out"])
