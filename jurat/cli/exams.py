import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from common.errors import Refused
from jurat.cli.common import (
    BUDGET_FAILS,
    NOT_ENOUGH_EVIDENCE,
    Format,
    JudgeName,
    Language,
    LanguageOption,
    Slug,
    check_outputs,
    language_for,
    open_judge,
    open_project,
    say,
    warn,
)
from jurat.cli.progress import Concurrency, SpendingCap, wait_for_run
from jurat.cli.reports import FormatOption, print_and_exit
from jurat.server.boot import boot

if TYPE_CHECKING:
    from reports.models import Exam


def exam(
    slug: Slug,
    name: JudgeName,
    override: Annotated[
        str, typer.Option(help="A reason to use spent test cases. The manifest prints it.")
    ] = "",
    close: Annotated[
        bool,
        typer.Option("--close", help="Score it with its failed calls unscored, and do not make them again."),
    ] = False,
    concurrency: Concurrency = None,
    spending_cap: SpendingCap = None,
    format_name: FormatOption = Format.TEXT,
    language: LanguageOption = Language.ENGLISH,
) -> None:
    """Score a judge on the locked test split, against its budgets. Again, it prints the same exam."""
    version = open_judge(slug, name)
    from reports.exams.sittings import Spent, calls_left, exam_report, start_exam
    from reports.exams.spent_cases import state_in_words, use_of

    try:
        sitting = start_exam(
            version=version,
            override_reason=override,
            close=close,
            concurrency=concurrency,
            spending_cap=spending_cap,
        )
    except Spent as spent:
        raise Refused(
            f"{spent}\nThe commands: `jurat lock {slug} --fresh`, or this one with --override REASON."
        ) from None
    if sitting.run and sitting.run.is_running:
        wait_for_run(sitting.run)
    if (taken := version.exams.filter(lock=sitting.lock).first()) is None:
        left = calls_left(version, sitting.lock)
        advice = "Run the same command to go on."
        if left.are_all_failed:
            advice = (
                "Run the same command to make them again, or add --close to score it with those unscored."
            )
        raise Refused(f"{left} The exam stays open, with no totals, and has used no attempt. {advice}")
    warn(state_in_words(use_of(sitting.lock)))
    with language_for(format_name, language):
        report = exam_report(taken)
    if missing := report.missing_budgets:
        warn(f"This version cannot be frozen, because it has no budget for: {', '.join(missing)}.")
    if frozen := version.project.manifests.filter(exam=taken).first():
        warn(f"It is frozen as {frozen.digest}.")
    elif later := report.exam and report.exam.superseded_by:
        warn(f"This version cannot be frozen. It did not pass its later exam {later}.")
    print_and_exit(report, format_name, language)


def ledger(slug: Slug) -> None:
    """List every exam, and say how used the test cases are."""
    project = open_project(slug)
    from labeling.splits.locks import latest_lock
    from reports.exams.sittings import exam_report, open_sittings
    from reports.exams.spent_cases import state_in_words, use_of
    from reports.render import wording

    for taken in project.exams.order_by("number"):
        report = exam_report(taken)
        assert report.exam
        assert report.outcome
        rate, outcome = report.false_accept_rate, wording.outcome_name(report.outcome)
        say(
            f"Exam {taken.number}: {taken.version}, lock {taken.lock.number}, attempt {report.exam.attempt}. "
            f"{outcome}; false accepts {wording.value_of(rate)} ({wording.basis_of(rate)})."
        )
        if report.exam.overridden:
            say(f"  Override: {report.exam.override_reason}")
        for frozen in project.manifests.filter(exam=taken):
            say(f"  Frozen as {frozen.digest}.")
        if report.provisional:
            say(f"  {wording.provisional_in_words(report.provisional)}")
        for why in report.stale:
            say(f"  Stale: {why}")
    lock = latest_lock(project)
    for sitting in open_sittings(project).filter(lock=lock).order_by("pk"):
        say(f"The exam of {sitting.version} is open: it has no totals, and is no attempt yet.")
    say(state_in_words(use_of(lock)) if lock else "There is no locked test split yet.")


def freeze(
    slug: Slug,
    name: JudgeName,
    output: Annotated[Path, typer.Option(help="Where to write the manifest.")],
    provisional: Annotated[
        bool,
        typer.Option("--provisional", help="If only evidence is short, freeze the bounds that were proved."),
    ] = False,
    no_canaries: Annotated[
        bool, typer.Option("--no-canaries", help="Make no calls, and write no file with dev cases' text.")
    ] = False,
) -> None:
    """Write the manifest of a judge that has passed its exam, with its canaries, and print its hash."""
    version = open_judge(slug, name)
    from django.db import transaction
    from django.urls import reverse

    from reports.canaries.exporting import export_canaries
    from reports.canaries.file import beside
    from reports.canaries.wording import too_few_rejected
    from reports.manifests import conditions, freezing
    from reports.manifests.provisional import provisional_of
    from reports.manifests.staleness import staleness_of
    from reports.render.wording import provisional_in_words

    check_outputs([output, None if no_canaries else beside(output)], inputs=[])
    try:
        # A file that cannot be written leaves nothing frozen, and no call paid for.
        with transaction.atomic():
            taken = freezing.begin_freezing(
                version=version, provisional=provisional, canaries=not no_canaries
            )
            if not (is_waiting := freezing.is_being_frozen(taken)):
                output.write_bytes(freezing.manifest_made_of(taken).text.encode())
            elif not os.access(output.parent, os.W_OK):
                raise Refused(
                    f"{beside(output)}: cannot be written. Choose another folder, or add --no-canaries."
                )
        if is_waiting:
            _wait_for_canaries(taken)
        manifest = freezing.manifest_made_of(taken)
    except (conditions.Failed, conditions.NotYet) as refusal:
        warn(str(refusal))
        if isinstance(refusal, conditions.OnlyProvisional):
            warn("To do that, add --provisional.")
        if isinstance(refusal, freezing.NoCanaries):
            warn("Try again, or add --no-canaries to go without them for good.")
        if isinstance(refusal, conditions.Unread):
            page = reverse("reports:exam", args=[slug, version.exams.latest("number").number])
            warn(f"An owner or a reviewer does that at {page}, under `jurat serve`.")
            warn(f"To get a sign-in link: `jurat user add NAME --project {slug} --role reviewer`.")
        raise typer.Exit(
            BUDGET_FAILS if isinstance(refusal, conditions.Failed) else NOT_ENOUGH_EVIDENCE
        ) from None
    if is_waiting:
        output.write_bytes(manifest.text.encode())
    print(manifest.digest)
    warn(f"{version} is frozen, which costs the test split nothing.")
    if (count := manifest.canaries.count()) and no_canaries:
        warn("It was already frozen with canaries, which `jurat gate` needs. Their file was not written.")
    elif count:
        beside(output).write_bytes(export_canaries(manifest=manifest).encode())
        warn(f"{beside(output)} holds its {count} canaries, with their text. Keep it beside the manifest.")
    for judge in [] if no_canaries else freezing.unwatched(manifest):
        warn(too_few_rejected(judge))
    if proved := provisional_of(manifest.exam):
        warn(provisional_in_words(proved))
    if reasons := staleness_of(manifest.exam):
        warn(" ".join(["It is stale.", *reasons]))
        raise typer.Exit(BUDGET_FAILS)


def _wait_for_canaries(taken: "Exam") -> None:
    from judging.wording import estimate_in_words
    from reports.manifests.freezing import checks_for_freezing, offer_for

    warn("Making canaries: dev cases that a gate asks again, to catch a model that changes behind its name.")
    warn("Their file will hold those cases' text. To go without them, press Ctrl+C and add --no-canaries.")
    if estimate := offer_for(taken).estimate:
        warn(estimate_in_words(estimate))
    runs = [check.run for check in checks_for_freezing(taken)]
    for run in runs:
        # Why one has stopped is told with the refusal to freeze.
        with suppress(Refused):
            wait_for_run(run, with_runs=runs)


def verify(
    file: Annotated[Path, typer.Argument(help="The manifest.")],
    expect_hash: Annotated[str | None, typer.Option(help="The hash that you have pinned elsewhere.")] = None,
    project: Annotated[
        str | None, typer.Option(help="Also check that it is this project's, and not stale.")
    ] = None,
) -> None:
    """Check that a manifest is unchanged. It needs no server, unless --project is given."""
    boot("site" if project else "base")
    from common.files.source_file import TextFile
    from labeling.projects.setup import find_project
    from reports.canaries.file import beside, read_canaries
    from reports.manifests.file import MAX_BYTES, Mismatch
    from reports.manifests.frozen_judge import FrozenJudge
    from reports.manifests.staleness import staleness_of
    from reports.render.wording import provisional_in_words

    try:
        judge = FrozenJudge.read(TextFile.read(file, limit=MAX_BYTES), expected_hash=expect_hash)
        if (has_canaries := "canaries" in judge.manifest) and beside(file).exists():
            read_canaries(TextFile.read(beside(file), limit=MAX_BYTES), judge.manifest)
        elif has_canaries:
            warn(f"Its canaries are not beside it, as {beside(file)}. `jurat gate` needs them.")
        if project:
            if (frozen := find_project(project).manifests.filter(digest=judge.hash).first()) is None:
                raise Mismatch(f"The project {project} has frozen no such manifest.")
            if reasons := staleness_of(frozen.exam):
                raise Mismatch(" ".join(["The manifest is stale.", *reasons]))
    except Mismatch as mismatch:
        warn(str(mismatch))
        raise typer.Exit(BUDGET_FAILS) from None
    say(f"The manifest of {judge} is unchanged{' and current' if project else ''}: {judge.hash}")
    if judge.provisional:
        say(provisional_in_words(judge.provisional))
