"""What people said and did about an evaluation, as its report holds it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from common.batches import batches
from labeling.models import Case, Participant
from labeling.voting.sightings import record_sightings
from releases.evaluations.case_outcomes import answer_excerpt
from releases.evaluations.comparisons import ComparedCase
from releases.evaluations.matching import answer_hash_of
from releases.models import Action, Cancellation, Evaluation, Review
from releases.report.schema import Act, Finding, FoundElsewhere, Stage
from releases.review.audits import failed_criteria
from releases.review.peoples_stages import audit_labels, peoples_stage
from releases.review.same_answers import Elsewhere


def act_of(action: str, author: Participant | None, moment: datetime, reason: str) -> Act:
    return Act(action, author.name if author else None, moment.isoformat(timespec="seconds"), reason)


def cancellation_of(evaluation: Evaluation) -> Act | None:
    made = Cancellation.objects.filter(evaluation=evaluation).select_related("author").first()
    return act_of("cancel", made.author, made.created_at, made.reason) if made else None


def findings_of(
    evaluation: Evaluation,
    entries: Sequence[ComparedCase],
    elsewhere: Elsewhere,
    hidden: Collection[int],
    *,
    first: int | None,
) -> list[Finding]:
    """The answers with a review, and those that people found bad or that the audit found misjudged.

    Those that the judge accepted come first. They hold labels, and never a single person's vote.
    Only the `first` so many have their answer, or with None all.
    """
    labels, reviews = audit_labels(evaluation), _reviews_by_case(evaluation)
    found: dict[int, Finding] = {}
    looked_at = {*labels, *reviews, *elsewhere.bad_in}.difference(hidden)
    for entry in (one for one in entries if one.pk in looked_at):
        pk = entry.pk
        audit = peoples_stage(evaluation, labels[pk], None) if pk in labels else None
        is_find = audit is not None and audit != entry.stage
        if is_find or pk in reviews or pk in elsewhere.bad_in:
            found[pk] = Finding(
                id=entry.id,
                review_count=len(reviews.get(pk, ())),
                judge=entry.stage,
                audit=audit,
                failed=failed_criteria(evaluation, labels[pk]) if pk in labels else [],
                elsewhere=elsewhere.bad_in.get(pk),
                answer_hash=entry.answer_hash,
                reviews=reviews.get(pk, []),
            )
    keys = sorted(found, key=lambda pk: found[pk].judge != Stage.ACCEPTED)
    for batch in batches(keys[:first]):
        for case in Case.objects.filter(pk__in=batch):
            found[case.pk] = replace(found[case.pk], answer=answer_excerpt(case))
    return [found[pk] for pk in keys]


def note_findings_seen(reader: Participant, evaluation: Evaluation, findings: Sequence[Finding]) -> None:
    """A later vote of theirs on such an answer is not blind."""
    for batch in batches(finding.id for finding in findings):
        record_sightings(reader, evaluation.cases.filter(external_id__in=batch).values_list("pk", flat=True))


def without_text(findings: Sequence[Finding]) -> list[Finding]:
    return [replace(finding, answer="", reviews=[]) for finding in findings]


def with_text(
    evaluation: Evaluation, stored: Sequence[Finding], hidden: Collection[int]
) -> Iterator[Finding]:
    """Stored findings, with the reviews that they had then, and the answer if it is still the same."""
    reviews = _reviews_by_case(evaluation)
    for batch in batches(stored):
        named = evaluation.cases.filter(external_id__in=[finding.id for finding in batch])
        cases = {case.external_id: case for case in named}
        for finding in batch:
            case = cases.get(finding.id)
            if case is None:
                yield finding
            elif case.pk not in hidden:
                is_same = answer_hash_of(case) == finding.answer_hash
                yield replace(
                    finding,
                    answer=answer_excerpt(case) if is_same else "",
                    reviews=reviews.get(case.pk, [])[: finding.review_count],
                )


def found_elsewhere(
    evaluation: Evaluation, entries: Sequence[ComparedCase], elsewhere: Elsewhere, counted: Collection[str]
) -> FoundElsewhere | None:
    """`counted` has the ids of the critical fails that this evaluation's audit found."""
    if not elsewhere.bad_in:
        return None
    confirmed = set(evaluation.tasks.filter(action=Action.CONFIRM).values_list("case", flat=True))
    confirmed |= {entry.pk for entry in entries if entry.id in counted}
    critical = {pk for pk, stage in elsewhere.bad_stages.items() if stage == Stage.CRITICAL}
    return FoundElsewhere(
        len(elsewhere.bad_in), len(critical - confirmed), sorted({*elsewhere.bad_in.values()})
    )


def _reviews_by_case(evaluation: Evaluation) -> dict[int, list[Act]]:
    found = defaultdict(list)
    reviews = Review.objects.filter(case__case_set=evaluation.case_set_id).select_related("author")
    for review in reviews.order_by("pk"):
        found[review.case_id].append(act_of(review.action, review.author, review.created_at, review.reason))
    return dict(found)
