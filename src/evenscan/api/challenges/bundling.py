"""`evenscan.challenge.bundle`."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from evenscan.analyses.leaderboard.sharing import board_lacks
from evenscan.api.challenges.scoring_program import rank_alone
from evenscan.api.challenges.step import Step
from evenscan.api.public import public
from evenscan.api.record import Audit
from evenscan.api.sharing import LEAST_PATIENTS
from evenscan.core.disclosure.census import DisclosureCheck
from evenscan.errors import InputError, suggest
from evenscan.hosting.forms.masks import MaskForm
from evenscan.hosting.hosted import Challenge, HostedTask, reference_folder
from evenscan.hosting.phases import only_phase
from evenscan.hosting.platforms import codabench, grand_challenge
from evenscan.hosting.platforms.codabench import DEFAULT_QUEUE_SECONDS, BundledPhase
from evenscan.hosting.rules import check_scores_stand_alone
from evenscan.hosting.sets import CASE, CaseSet
from evenscan.hosting.setup_file import PLAN
from evenscan.hosting.uploads import Upload
from evenscan.options.challenges import BundleStep
from evenscan.output import replacing_folder
from evenscan.sources import PathLike
from evenscan.tables.targets import labels_of
from evenscan.text import count, listing

PLATFORMS = ("codabench", "grand-challenge")
IMAGE = "evenscan-scoring"


@public(BundleStep)
def bundle(
    folder: PathLike,
    *,
    platform: str,
    out: PathLike | None = None,
    set: str = "test",
    task: str | None = None,
    queue: str | None = None,
    image: str | None = None,
    socket: str | None = None,
    allow_small_groups: bool = False,
) -> Step:
    """Write what codabench or grand-challenge needs to score submissions, with the truth.

    Its program gives one submission the score that `rank` gives it.

    Parameters
    ----------
    folder : path
        The challenge's folder.

    Returns
    -------
    Step
        Its `table` is the leaderboard of the truth itself.
    """
    if platform not in PLATFORMS:
        raise InputError(f"--platform is '{platform}'", fix=suggest(platform, PLATFORMS))
    challenge = Challenge.open(Path(folder))
    challenge = challenge if task is None else challenge.with_only(task)
    if platform != "codabench" and len(challenge.tasks) > 1:
        raise InputError(
            "a phase on Grand Challenge has one score, and there are several tasks",
            fix=f"Choose one with --task: {listing(it.name for it in challenge.tasks)}.",
        )
    for hosted in challenge.tasks:
        check_scores_stand_alone(hosted.protocol, challenge.folder / hosted.setup.protocol)
    cases, notes = CaseSet.named(challenge, set), list[str]()
    table = _rehearse(cases, notes, allow_small_groups=allow_small_groups)
    target = challenge.folder / "bundles" / "-".join(filter(None, [platform, set, task]))
    target, name, held = target if out is None else Path(out).expanduser(), image or IMAGE, [cases]
    with replacing_folder(target) as draft:
        if platform == "codabench":
            phases = _phases(cases, queue, notes, allow_small_groups=allow_small_groups)
            notes += _phase_notes(phases)
            held = [it.cases for it in phases]
            codabench.write_bundle(phases, name, draft)
        else:
            grand_challenge.write_bundle(cases, socket, draft)
    n_cases = len({case for it in held for case in it.cases})
    notes.append(f"Wrote {target}, which holds the truth of {count(n_cases, 'case')}.")
    if platform == "codabench":
        notes.append(f"Build and push the image {name}, and upload {target / 'bundle.zip'}.")
        if image is None:
            notes.append("Warning: Codabench must be able to pull the image. Name it with --image.")
    else:
        notes.append(
            f"Build and save the image, and upload it with {target / 'ground_truth.tar.gz'}. The "
            "phase's score is at aggregates.score."
        )
    context = target / ("image" if platform == "codabench" else "method")
    build = ["docker", "build", "--platform", "linux/amd64", "--tag", name, str(context)]
    return Step(notes, table, next_command=shlex.join(build))


def _phases(
    last: CaseSet, queue: str | None, notes: list[str], *, allow_small_groups: bool
) -> list[BundledPhase]:
    """The phases up to the last on a rehearsed set, without those that cannot run."""
    challenge, name = last.challenge, last.folder.name
    stated = list(challenge.plan.phases)
    while stated and stated[-1].set != name:
        stated.pop()
    if not stated:
        stated = [only_phase(name, datetime.now(UTC).date())]
        notes.append(
            f"Warning: {PLAN} has no [[phases]] on the {name} set, so there is one that takes "
            f"results, with {stated[0].limit} tries."
        )
    phases = []
    for phase in stated:
        try:
            cases = replace(CaseSet.named(challenge, phase.set), at_most=phase.sanity_cases)
            if phase.set != name and not phase.sanity_cases:
                _rehearse(cases, notes, allow_small_groups=allow_small_groups)
        except InputError as error:
            notes.append(f"Warning: the phase '{phase.name}' is left out. {error.message}")
        else:
            phases.append(BundledPhase(phase, cases, queue))
    return phases


def _phase_notes(phases: Sequence[BundledPhase]) -> Iterator[str]:
    wanted = phases[0].cases.challenge.plan.time_limit
    for it in phases:
        phase, n_cases = it.phase, count(len(it.cases.cases), "case")
        yield (
            f"{phase.name}: {phase.takes} for {n_cases} of the {phase.set} set, "
            f"{count(phase.limit, 'submission')}, from {phase.start}."
        )
        if phase.end and phase.end < datetime.now(UTC).date():
            yield f"Warning: '{phase.name}' ended on {phase.end}. Set its dates in {PLAN}."
    short = [it for it in phases if it.phase.takes == "code" and it.time_limit < wanted]
    if phases[0].queue is None:
        shares = listing(f"{it.time_limit:g} s in '{it.phase.name}'" for it in short)
        effect = (
            f"So a case has {shares}, and not {wanted:g} s" if short else "Scoring must fit in that"
        )
        yield (
            f"Warning: Codabench's default queue stops a run after {DEFAULT_QUEUE_SECONDS} s. "
            f"{effect}. For more time, name a queue of your own with --queue."
        )


def _rehearse(cases: CaseSet, notes: list[str], *, allow_small_groups: bool) -> pd.DataFrame:
    """Rank the truth as a submission, so that what would fail on the platform fails here."""
    challenge, name, tables = cases.challenge, cases.folder.name, []
    for task in challenge.tasks:
        audit = _rank_truth(cases, task)
        board, where = audit.leaderboard, f"{task.label}in the {name} set"
        perfect = board.entries.score.iloc[0]
        notes.append(f"{task.label}The truth itself scores {perfect:.4f} in the {name} set.")
        if round(perfect, 4) < 1:
            notes[-1] += " The protocol denies it 1, as some do where a group lacks a class."
        notes += [f"Warning: {where}: {note}" for note in board.summary.note.dropna() if note]
        if board.entries.fairness.isna().all():
            notes.append(
                f"Warning: {where}, fairness cannot be judged, so its column is the performance."
            )
        if lack := board_lacks(board, DisclosureCheck(audit)):
            if not allow_small_groups:
                raise InputError(
                    f"the {name} set's scores could reveal a small group: they need {lack}",
                    file=challenge.folder / task.setup.protocol,
                    fix=f"Set min_group = {LEAST_PATIENTS} there, or enlarge the set. To take the "
                    "risk, add --allow-small-groups.",
                )
            notes.append(
                "Warning: the scores rest on small groups. Participants get only the totals."
            )
        tables.append(board.table.assign(task=task.name) if task.others else board.table)
    return pd.concat(tables, ignore_index=True)


def _rank_truth(cases: CaseSet, task: HostedTask) -> Audit:
    if not (due := set(cases.cases_of(task))):
        raise InputError(
            f"no case of the {cases.folder.name} set has the truth of {task.name}",
            fix="Split again, or bundle another task with --task.",
        )
    if isinstance(task.form, MaskForm):
        upload = Upload(masks=cases.references[reference_folder(task.setup)])
        # As a map, a lesion of several labels has several confidences, as a softmax does.
        audit = rank_alone(cases, task, upload, mask_threshold=0.5 if task.form.are_maps else None)
    else:
        table = cases.table
        column = table.require(task.form.truth, "the truth")
        pairs = zip(table.texts(CASE), labels_of(table, column), strict=True)
        answers = {case: task.form.right_answer(truth) for case, truth in pairs if case in due}
        audit = rank_alone(cases, task, Upload(answers=answers))
    if audit.unreadable:
        raise InputError(f"the set cannot be scored. {audit.unreadable[0].rstrip('.')}")
    return audit
