"""The audit: a random sample of each verdict, which people label blind."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.urls import reverse_lazy
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts.webhooks.announcing import announce
from common.batches import batches
from common.errors import Refused
from common.text import digest
from labeling.labels.refresh_status import lock_case_rows, records_of
from labeling.models import Case, Participant, Project, Remark, Vote
from labeling.projects.event_log import record_event
from labeling.rubrics.definition import Answers, Rubric
from releases.models import Action, AuditCase, Evaluation, Source
from releases.report.schema import Audit
from releases.review.hiding import is_broken_off
from stats.audits import (
    Stratum,
    allocate,
    cautious_escape_rate,
    cautious_pass_rate,
    escape_rate,
    size_for,
)

USUAL_SIZE = 50
MAX_SIZE = 5_000
PRECISIONS = (0.1, 0.05, 0.02)


@dataclass(frozen=True)
class OtherEvidence:
    """By case key: what the judge `accepted`, and what people said of these answers in other evaluations.

    `found_bad` is from reviews and audits alike. `audited` says whether another audit accepted the answer.
    """

    accepted: Collection[int]
    found_bad: Collection[int]
    audited: Mapping[int, bool]


def usual_audit_size(project: Project) -> int:
    return USUAL_SIZE if _count_experts(project) >= project.votes_per_case else 0


def check_audit_size(project: Project, size: int) -> None:
    if not 0 <= size <= MAX_SIZE:
        raise Refused(_("An audit has between 0 and %(limit)d cases.") % {"limit": MAX_SIZE}, "bad_size")
    if size and (experts := _count_experts(project)) < project.votes_per_case:
        cause = ngettext(
            "An audit needs %(count)d expert, and the project has %(experts)d. Invite them, or audit 0.",
            "An audit needs %(count)d experts, and the project has %(experts)d. Invite them, or audit 0.",
            project.votes_per_case,
        )
        raise Refused(cause % {"count": project.votes_per_case, "experts": experts}, "too_few_experts")


def in_order_of_lots(
    evaluation: Evaluation, scored: Sequence[tuple[int, str, bool]]
) -> dict[bool, list[int]]:
    """From each case's key, id and verdict: the keys, by verdict."""
    ranked = sorted(scored, key=lambda case: digest([evaluation.seed, case[1]]))
    return {verdict: [pk for pk, _id, accepted in ranked if accepted == verdict] for verdict in (True, False)}


def draw_audit(evaluation: Evaluation, lined_up: Mapping[bool, Sequence[int]]) -> None:
    """From the cases `in_order_of_lots`. The project must be held."""
    project, (again, least) = evaluation.project, _drawn_before(evaluation)
    strata = {verdict: sorted(cases, key=lambda pk: pk not in again) for verdict, cases in lined_up.items()}
    asked = allocate([len(cases) for cases in strata.values()], max(evaluation.audit_size, least))
    sizes = [
        max(size, len(again.intersection(cases))) for size, cases in zip(asked, strata.values(), strict=True)
    ]
    drawn = [
        AuditCase(
            project=project, evaluation=evaluation, case_id=pk, accepted=verdict, chance=size / len(cases)
        )
        for (verdict, cases), size in zip(strata.items(), sizes, strict=True)
        for pk in cases[:size]
    ]
    AuditCase.objects.bulk_create(drawn, batch_size=1000)
    for batch in batches(one.case_id for one in drawn):
        Case.objects.filter(pk__in=batch).update(status=Case.Status.OPEN, votes_needed=project.votes_per_case)
    if drawn:
        announce(
            project,
            "audits.waiting",
            key=f"evaluation {evaluation.number}",
            path=reverse_lazy("labeling:label", args=[project.slug]),
            waiting=len(drawn),
            evaluation=evaluation.number,
        )


def cancelled_with_same_answers(evaluation: Evaluation) -> Evaluation | None:
    """The latest that had an audit, whatever the ids and the order of its cases."""
    audited = AuditCase.objects.filter(evaluation=OuterRef("pk"))
    cancelled = evaluation.project.evaluations.filter(Exists(audited), cancellation__isnull=False)
    for earlier in cancelled.exclude(pk=evaluation.pk).order_by("-number"):
        then, now = (one.cases.values_list("text_key", flat=True) for one in (earlier, evaluation))
        if then.count() == now.count() and sorted(then) == sorted(now):
            return earlier
    return None


def _drawn_before(evaluation: Evaluation) -> tuple[set[int], int]:
    """The cases that a cancelled evaluation of the same answers drew, and the size that it asked for.

    A batch with any other answer gets a draw of its own: see `releases.review.cancelled_audits`.
    """
    if (earlier := cancelled_with_same_answers(evaluation)) is None:
        return set(), 0
    drawn = set(earlier.audit_cases.values_list("case", flat=True))
    then, now = (
        one.cases.order_by("text_key", "pk").values_list("pk", flat=True) for one in (earlier, evaluation)
    )
    return {new for old, new in zip(then, now, strict=True) if old in drawn}, earlier.audit_size


@transaction.atomic
def end_audit(*, evaluation: Evaluation, actor: Participant | None = None) -> int:
    """Calls off the cases that nobody has voted on, skipped or flagged. Gives how many others still wait.

    Those are settled first: bad answers are disputed and skipped more, so dropping them would flatter.
    """
    evaluation.project.hold()
    unfinished = Case.objects.filter(audit__evaluation=evaluation, status__in=Case.UNSETTLED)
    lock_case_rows(unfinished.values_list("pk", flat=True))
    if unfinished.exclude(is_begun("pk")).update(status=Case.Status.UNASKED):
        record_event(evaluation.project, "audit.ended", actor=actor, evaluation=evaluation.number)
    return unfinished.count()


def people_accept(source: Source, label: Mapping[str, str] | None) -> bool | None:
    """By the rubric that the judge was made for, unless that has changed while the audit went on."""
    verdicts = (rubric.accepts(answers) for rubric, answers in _readings(source, label))
    return next((found for found in verdicts if found is not None), None)


def fails_critically(source: Source, answers: Mapping[str, str] | None) -> bool:
    return any(
        rubric.questions[name].critical and not (rubric.is_pairwise and name.startswith("baseline."))
        for rubric, read in _readings(source, answers)
        for name in rubric.failed(read)
    )


def failed_criteria(source: Source, label: Mapping[str, str]) -> list[str]:
    """By the same rubric as `people_accept`."""
    readable = (one for one in _readings(source, label) if one[0].accepts(one[1]) is not None)
    return next((list(rubric.failed(answers)) for rubric, answers in readable), [])


def audited_strata(
    evaluation: Evaluation, audited: Iterable[tuple[bool, Mapping[str, str] | None]]
) -> list[Stratum]:
    """The accepted and the rejected, from the judge's verdict and people's label on each audited case."""
    labelled = Counter((accepted, people_accept(evaluation, label)) for accepted, label in audited)
    rate = evaluation.conclusion.pass_rate
    return [
        Stratum(size, labelled[verdict, True] + labelled[verdict, False], labelled[verdict, True])
        for verdict, size in (
            (True, rate["count"]),
            (False, rate["n"] - rate["count"] - evaluation.conclusion.deferred),
        )
    ]


def strata_of(evaluation: Evaluation) -> list[Stratum]:
    """The accepted, the rejected, and the unscored and deferred cases that reviewers have decided."""
    strata = audited_strata(evaluation, evaluation.audit_cases.values_list("accepted", "case__label"))
    # A case whose check was waived is among the rejected already.
    unscored = evaluation.tasks.filter(is_unscored=True).exclude(case__reviews__action=Action.WAIVE)
    decided = list(unscored.exclude(action__in=["", Action.ESCALATE]).values_list("action", flat=True))
    return [*strata, Stratum(len(decided), len(decided), decided.count(Action.ACCEPT))]


def audit_of(
    evaluation: Evaluation, evidence: OtherEvidence, precisions: Collection[float] = PRECISIONS
) -> Audit | None:
    statuses = list(evaluation.audit_cases.values_list("case__status", flat=True))
    if not statuses or is_broken_off(evaluation):
        return None
    has_critical = any(one.critical for rubric in _rubrics(evaluation) for one in rubric.criteria.values())
    if waiting := sum(status in Case.UNSETTLED for status in statuses):
        unchecked = len(statuses) if has_critical else 0
        return Audit(
            evaluation.seed,
            len(statuses),
            waiting,
            left_out=0,
            unchecked=unchecked,
            called_off=statuses.count(Case.Status.UNASKED),
        )

    accepted, rejected, decided = strata_of(evaluation)
    left_out = evaluation.audit_cases.filter(case__label__isnull=True)
    # Whoever left a case out after it was read may have had its quality in mind, so it counts as bad.
    read = Counter(left_out.filter(is_begun("case")).values_list("accepted", flat=True))
    drawn = Counter(evaluation.audit_cases.values_list("accepted", flat=True))
    counted = [accepted.with_bad(read[True]), rejected.with_bad(read[False]), decided]
    at_worst = [replace(accepted, audited=drawn[True]), replace(rejected, audited=drawn[False]), decided]
    at_worst, found_otherwise = _with_other_evidence(evaluation, at_worst, evidence)
    critical_fails = _critical_fails(evaluation)
    # A case that the judge sent to a reviewer is counted there, and so is a flagged critical fail.
    reviewed = evaluation.tasks.filter(Q(is_doubted=False) | Q(action=Action.CONFIRM)).values("case")
    unreviewed = left_out.exclude(case__in=reviewed).values_list("case__external_id", flat=True)
    return Audit(
        seed=evaluation.seed,
        drawn=len(statuses),
        waiting=0,
        left_out=len(statuses) - accepted.audited - rejected.audited,
        true_pass_rate=cautious_pass_rate(counted, at_worst),
        escape_rate=cautious_escape_rate(counted[0], at_worst[0]),
        wrongly_rejected=escape_rate(
            Stratum(rejected.size, rejected.audited, rejected.audited - rejected.good)
        ),
        sizes={f"{precision * 100:g}": size_for(precision, [accepted, rejected]) for precision in precisions},
        critical_fails=critical_fails,
        unchecked=len({*unreviewed} - {*critical_fails}) if has_critical else 0,
        found_otherwise=found_otherwise,
    )


def _with_other_evidence(
    evaluation: Evaluation, strata: Sequence[Stratum], evidence: OtherEvidence
) -> tuple[list[Stratum], int]:
    """The strata, made no better, and how many accepted answers are bad that the sample does not show so.

    People chose which answers to flag, so those are no sample. They count as bad on top of the sample's share
    of the rest. Other audits are samples, and count together with this one wherever that is worse.
    """
    accepted, rejected, decided = strata
    flagged = evaluation.tasks.filter(is_doubted=True, action__in=[Action.REJECT, Action.CONFIRM])
    bad = {*flagged.values_list("case", flat=True), *evidence.found_bad}
    let_in = evaluation.tasks.filter(is_unscored=True, action=Action.ACCEPT).values_list("case", flat=True)
    decided = replace(decided, good=max(decided.good - len(bad.intersection(let_in)), 0))
    if not accepted.audited:
        return [accepted, rejected, decided], 0

    labels = dict(evaluation.audit_cases.filter(accepted=True).values_list("case", "case__label"))
    overruled = sum(bool(people_accept(evaluation, labels[pk])) for pk in bad & labels.keys())
    unsampled = set(evidence.accepted) - labels.keys()
    beside = len(bad & unsampled)
    good = accepted.good - overruled
    more = [evidence.audited[pk] and pk not in bad for pk in unsampled & evidence.audited.keys()]
    worst = min(
        replace(accepted, good=good * (1 - beside / accepted.size)),
        replace(accepted, audited=accepted.audited + len(more), good=good + sum(more)),
        key=lambda stratum: stratum.limits()[0],
    )
    return [worst, rejected, decided], overruled + beside


def is_begun(case: str) -> Q:
    """Someone has voted on the case that this field names, or has skipped or flagged it."""
    voted, remarked = (Exists(model.objects.filter(case=OuterRef(case))) for model in (Vote, Remark))
    return Q(voted) | Q(remarked)


def _rubrics(source: Source) -> tuple[Rubric, Rubric]:
    return source.version.rubric_version.rubric, source.project.rubric


def _readings(source: Source, label: Mapping[str, str] | None) -> list[tuple[Rubric, Answers]]:
    """A label under the judge's rubric and under today's, in the words of each.

    A finished audit keeps the words of its day. If neither rubric can read it now, its own still does.
    """
    answers, current = dict(label or {}), source.project.rubric_version
    versions = [source.version.rubric_version, current]
    readers = (one for one in [*versions, *current.so_far()] if one.rubric.accepts(answers) is not None)
    own = next(readers, current)
    readings = [(one.rubric, answers | one.still_valid(answers, own.number)) for one in versions]
    if all(rubric.accepts(read) is None for rubric, read in readings):
        readings.append((own.rubric, answers))
    return readings


def _critical_fails(evaluation: Evaluation) -> list[str]:
    """Of a case with no label, what all of its votes say: excluding it does not undo that."""
    confirmed = evaluation.tasks.filter(action=Action.CONFIRM).values("case")
    audited = evaluation.audit_cases.exclude(case__in=confirmed).order_by("case")
    rows = list(audited.values_list("case", "case__external_id", "case__label"))
    agreed = agreed_answers(evaluation.project, [pk for pk, _id, label in rows if label is None])
    return [case_id for pk, case_id, label in rows if fails_critically(evaluation, agreed.get(pk, label))]


def agreed_answers(project: Project, case_ids: Iterable[int]) -> dict[int, Answers]:
    version = project.rubric_version
    return {
        pk: record.agreed(version.rubric.questions)
        for batch in batches(case_ids)
        for pk, record in records_of(version, batch).items()
    }


def _count_experts(project: Project) -> int:
    return project.participants.filter(is_expert=True).count()
