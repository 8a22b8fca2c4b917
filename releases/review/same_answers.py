"""An answer that is evaluated twice: what counted against it once goes on counting.

Otherwise a release could be tried again until the judge, or the audit's draw, missed its bad answers.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain

from django.db.models import Max, QuerySet

from common.batches import batches
from judging.verdicts.results import results_of
from labeling.cases.fields import REFERENCE
from labeling.models import Case, Project, Sighting
from releases.evaluations.matching import answer_hash, answer_hash_of, unprefixed_id, with_texts_of
from releases.models import Action, AuditCase, Evaluation, ReviewTask
from releases.report.schema import Stage
from releases.review.audits import agreed_answers, fails_critically, people_accept
from releases.review.peoples_stages import peoples_stage, worse_stage

_Identity = tuple[tuple[str, str], ...]


@dataclass
class Elsewhere:
    """What people said of an evaluation's answers in the project's others. All are by case key.

    `stages` has the worst that they said, and `bad_in` the number of the evaluation where that was no accept.
    `audited` says whether every audit that drew it accepted it.
    """

    stages: dict[int, Stage] = field(default_factory=dict)
    bad_in: dict[int, int] = field(default_factory=dict)
    audited: dict[int, bool] = field(default_factory=dict)

    @property
    def bad_stages(self) -> dict[int, Stage]:
        return {pk: self.stages[pk] for pk in self.bad_in}


def said_elsewhere(evaluation: Evaluation, *, without: Collection[int] = ()) -> Elsewhere:
    """Of an audit that is still open, only the reviews: its labels are hidden."""
    unsettled = AuditCase.objects.filter(project=evaluation.project_id, case__status__in=Case.UNSETTLED)
    open_sets = set(unsettled.values_list("case__case_set", flat=True))
    others = Evaluation.objects.filter(project=evaluation.project_id).exclude(pk=evaluation.pk)
    finished = [Case.Status.SETTLED, Case.Status.EXCLUDED]
    audited = AuditCase.objects.filter(evaluation__in=others, case__status__in=finished).values("case")
    reviewed = ReviewTask.objects.filter(evaluation__in=others, action__gt="").values("case")
    # People have looked at few cases, so the search starts from those.
    looked_at = Case.objects.filter(pk__in=audited.union(reviewed))
    found = Elsewhere()
    for pk, twin in _matched(evaluation, looked_at):
        if pk in without:
            continue
        is_labelled = twin.case_set_id not in open_sets
        label = twin.label if is_labelled else None
        action = twin.review_task.action if hasattr(twin, "review_task") else None
        stage = peoples_stage(evaluation, label, action)
        accepted = people_accept(evaluation, label) if label else None
        if is_labelled and twin.status == Case.Status.EXCLUDED:
            # As in its own audit.
            votes = agreed_answers(evaluation.project, [twin.pk])[twin.pk]
            is_critical = stage == Stage.CRITICAL or fails_critically(evaluation, votes)
            stage, accepted = Stage.CRITICAL if is_critical else Stage.REJECTED, False
        if accepted is not None:
            found.audited[pk] = accepted and found.audited.get(pk, True)
        if stage is None or (pk in found.stages and worse_stage(stage, found.stages[pk]) != stage):
            continue
        found.stages[pk] = stage
        if stage != Stage.ACCEPTED:
            found.bad_in[pk] = twin.case_set.evaluation.number
    return found


def doubts_of(evaluation: Evaluation, doubted: Collection[int]) -> list[ReviewTask]:
    """Unsaved, for the reviewers' queue."""
    return [
        ReviewTask(evaluation=evaluation, case_id=pk, is_unscored=False, is_doubted=True, severity=0)
        for pk in sorted(doubted)
    ]


def left_in_doubt(evaluation: Evaluation, accepted: Collection[int]) -> set[int]:
    """Cases that an earlier evaluation held against their release, and that no person has decided.

    They waited for a review there, or this judge rejected them and has now `accepted` them.
    """
    waited = _alike(evaluation).filter(
        review_task__is_unscored=False, review_task__action__in=["", Action.ESCALATE]
    )
    doubted = {pk for pk, _twin in _matched(evaluation, waited)}
    # An answer's latest verdict is enough: had the judge changed its mind before, it would be waiting there.
    judged = _alike(evaluation).filter(
        case_set__evaluation__version=evaluation.version_id, case_set__evaluation__conclusion__isnull=False
    )
    by_answer = judged.exclude(review_task__is_unscored=True).values("text_key", "content")
    for batch in batches(list(by_answer.annotate(last=Max("pk")).values_list("last", flat=True))):
        results = results_of(evaluation.version, Case.objects.filter(pk__in=batch))
        twins = Case.objects.filter(pk__in=[pk for pk, result in results.items() if result.accepted is False])
        doubted |= {pk for pk, _twin in _matched(evaluation, twins) if pk in accepted}
    return doubted - said_elsewhere(evaluation).stages.keys() if doubted else doubted


def note_baselines_seen(project: Project) -> None:
    """Whoever saw a case saw its baseline's verdict too, so their vote on that answer is not blind."""
    audited = Case.objects.filter(audit__evaluation__project=project, status__in=Case.UNSETTLED)
    twins = Case.objects.filter(
        case_set__in=project.evaluations.values("baseline_set"),
        text_key__in=audited.values("text_key"),
    )
    keys = {
        (case_set, unprefixed_id(case_id)): pk
        for pk, case_set, case_id in twins.values_list("pk", "case_set", "external_id")
    }
    baseline = "case__case_set__evaluation__baseline_set"
    beside = project.sightings.filter(**{f"{baseline}__in": {case_set for case_set, _id in keys}})
    seen = [
        Sighting(project=project, participant_id=person, case_id=pk)
        for person, case_set, case_id in beside.values_list("participant", baseline, "case__external_id")
        if (pk := keys.get((case_set, unprefixed_id(case_id))))
    ]
    Sighting.objects.bulk_create(seen, batch_size=1000, ignore_conflicts=True)


def _alike(evaluation: Evaluation) -> QuerySet[Case]:
    """Other evaluations' cases that may be the same as one of these: `text_key` passes over small changes."""
    others = Evaluation.objects.filter(project=evaluation.project_id).exclude(pk=evaluation.pk)
    return Case.objects.filter(
        case_set__in=others.values("case_set"), text_key__in=evaluation.cases.values("text_key")
    )


def _matched(evaluation: Evaluation, twins: QuerySet[Case]) -> Iterator[tuple[int, Case]]:
    """Each of them, with the key of every case here that is the same.

    It takes several plain queries. PostgreSQL knows nothing of a new evaluation's size, and would answer one
    nested query by loops within loops.
    """
    texts = dict(twins.order_by("pk").values_list("pk", "text_key"))
    own: dict[str, list[tuple[int, str, _Identity | None]]] = defaultdict(list)
    for batch in batches({text: pk for pk, text in texts.items()}.values()):
        candidates = with_texts_of(Case._base_manager.filter(pk__in=batch), evaluation.case_set_id)
        for case in candidates.only("content", "text_key", "is_erased", "hashes").iterator():
            own[case.text_key].append((case.pk, answer_hash_of(case), _identity(case)))
    whole = Case.objects.select_related("review_task", "case_set__evaluation").order_by("pk")
    shared = batches(pk for pk, text in texts.items() if text in own)
    for twin in chain.from_iterable(whole.filter(pk__in=batch) for batch in shared):
        their_answer, theirs = answer_hash_of(twin), _identity(twin)
        for pk, our_answer, ours in own[twin.text_key]:
            # An erased case has only its hashes left, and must go on counting.
            if our_answer == their_answer and (ours is None or theirs is None or ours == theirs):
                yield pk, twin


def _identity(case: Case) -> _Identity | None:
    """All that the product was given and gave. Its id, metadata and reference are only the file's."""
    if case.is_erased:
        return None
    return tuple(
        sorted((name, answer_hash(value)) for name, value in case.content.items() if name != REFERENCE)
    )
