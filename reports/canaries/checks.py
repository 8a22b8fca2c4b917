"""Replaying a frozen judge's canaries on the server, and what the last replay found."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Max
from django.utils.translation import gettext as _

from common.background import leaving
from common.language.english import in_english
from judging.models import JudgeVersion, Run
from judging.runs.lifecycle import start_run
from judging.runs.store_replies import halt
from judging.tasks import wait_for_end
from labeling.models import Participant
from labeling.projects.backlog import between_changes
from reports.canaries.asking import canary_plan
from reports.canaries.concluding import conclude_stopped_checks, latest_round, result_of
from reports.canaries.wording import tally_in_words
from reports.manifests.staleness import canaries_are_lost, trip_of
from reports.models import CanaryCheck, CanaryResult, Exam, Manifest
from stats.canaries import Health, Tally


@dataclass(frozen=True)
class CanaryState:
    """While a check is under way, `outcome` and the counts are of the one before. It is "" before any.

    Of a panel, the counts are those of the member that did worst, and `cost` is for them all.
    """

    checked_at: datetime | None
    is_running: bool
    outcome: str
    changed: int
    failed: int
    total: int
    cost: float
    sentence: str


def check_canaries(manifest: Manifest) -> None:
    """Starts a check in the background, unless one is under way or there is nothing that one could show."""
    conclude_stopped_checks(manifest.exam)
    with between_changes(manifest.project):
        manifest.project.hold()
        if not manifest.exam.canary_checks.filter(is_for_freezing=False, result=None).exists():
            _replay(manifest)


def canary_state(manifest: Manifest) -> CanaryState | None:
    """None without canaries. Once they have tripped, that stays the outcome."""
    if not (cases := _cases_of(manifest)):
        return None
    replays = manifest.exam.canary_checks.filter(is_for_freezing=False)
    latest = latest_round(replays)
    under_way = replays.filter(result=None, run__state=Run.State.RUNNING).values("number")
    ended = latest_round(replays.exclude(number__in=under_way))
    found, outcome = Tally(total=max(map(len, cases.values())), changed=0, failed=0), ""
    sentence = _("The canaries have not been replayed yet.")
    if (worst := _worst(manifest.exam, ended)) is not None:
        found = worst.tally
        outcome, sentence = found.outcome, tally_in_words(worst.asked.run.version, found)
    if outcome != Health.TRIPPED and (lost := canaries_are_lost(manifest.exam)):
        outcome, sentence = Health.UNSURE, lost
    return CanaryState(
        checked_at=latest[0].created_at if latest else None,
        is_running=under_way.exists(),
        outcome=str(outcome),
        cost=sum(check.run.spent for check in ended),
        sentence=sentence,
        **vars(found),
    )


@in_english()
def check_before(run: Run) -> None:
    """An evaluation's run waits here, at its start and after each resume. It stops if they are unsure.

    After a trip it goes on, as a stale judge may still explore.
    """
    if (manifest := Manifest.objects.filter(evaluations__run=run, canaries__isnull=False).first()) is None:
        return
    with transaction.atomic():
        manifest.project.hold()
        resumes = manifest.project.events.filter(action="run.resumed", detail__run=run.pk).count()
        own = run.checks_before.filter(resumes=resumes)
        if not own.exists():
            _replay(manifest, before=run, resumes=resumes)
    see_to_end(latest_round(own))
    if leaving.is_set():
        return
    checks = latest_round(own)
    if (worst := _worst(manifest.exam, checks)) and worst.outcome == Health.UNSURE:
        sentences = [tally_in_words(worst.asked.run.version, worst.tally), worst.asked.run.why_stopped]
        halt(run, Run.Stop.REFUSED, " ".join(filter(None, sentences)))


def replay_before(run: Run, manifest: Manifest) -> CanaryResult | None:
    """What was found before this run, or by a trip since. None if they have not been replayed for it."""
    checks = latest_round(run.checks_before.all())
    return _worst(manifest.exam, checks if all(hasattr(one, "result") for one in checks) else [])


def start_checks(
    exam: Exam,
    cases: Mapping[JudgeVersion, Sequence[int]],
    *,
    times: int = 1,
    actor: Participant | None = None,
    **facts: object,
) -> None:
    """The project must be held. `facts` are fields of each check."""
    number = exam.canary_checks.aggregate(last=Max("number", default=0))["last"] + 1
    for judge, own in cases.items():
        if run := start_run(canary_plan(judge, own, times), actor=actor):
            CanaryCheck.objects.create(project=exam.project, exam=exam, number=number, run=run, **facts)


def see_to_end(checks: Sequence[CanaryCheck]) -> None:
    for check in checks:
        wait_for_end(check.run_id)
        conclude_stopped_checks(check.exam)


def _replay(manifest: Manifest, **facts: object) -> None:
    """No later check could make a manifest current again once they have tripped, or are lost."""
    if not (trip_of(manifest.exam) or canaries_are_lost(manifest.exam)):
        start_checks(manifest.exam, _cases_of(manifest), times=1, actor=None, **facts)


def _cases_of(manifest: Manifest) -> dict[JudgeVersion, list[int]]:
    cases = defaultdict(list)
    for canary in manifest.canaries.select_related("judge").order_by("pk"):
        cases[canary.judge].append(canary.case_id)
    return dict(cases)


def _worst(exam: Exam, checks: Sequence[CanaryCheck]) -> CanaryResult | None:
    return trip_of(exam) or max(map(result_of, checks), key=lambda one: one.tally.concern, default=None)
