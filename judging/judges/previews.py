"""Seeing what a judge would be sent, and what it said in a trial."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from common.errors import Refused
from common.language.retelling import retold
from common.text import is_storable, quoted
from judging.judges.examples import record_examples_seen
from judging.llm.call_requests import Asking, Request
from judging.llm.replies import Unreadable
from judging.models import Call, Exchange, JudgeVersion, Order, Verdict
from judging.runs.lifecycle import connection_of
from judging.runs.plans import trial_cases
from judging.verdicts.pair_order import orders_for
from judging.verdicts.results import NO_RESULT, Result, results_of
from judging.verdicts.showings import record_showing, record_shown_cases
from labeling.models import Case, Participant
from labeling.splits.locks import ever_locked_ids
from labeling.visibility import browsable, tuning_cases
from labeling.voting.ballots import Ballot
from labeling.voting.sightings import record_sightings


@dataclass(frozen=True)
class Preview:
    """`note` says which side of a pair is A, or why a case has no request."""

    case: Case
    requests: list[Request]
    note: str

    @property
    def bodies(self) -> list[str]:
        return [json.dumps(request.body, ensure_ascii=False, indent=2) for request in self.requests]


@dataclass(frozen=True)
class Tried:
    case: Case
    good: bool
    result: Result
    # Of a team's own judge: each reply, and the part of it that gave the verdict.
    replies: list[tuple[str, str]]


def previewable(version: JudgeVersion, reader: Participant | None) -> QuerySet[Case]:
    """No test case, and none that the reader may yet vote on."""
    cases = tuning_cases(version.project)
    return cases.filter(pk__in=browsable(reader).values("pk")) if reader else cases


def preview(
    version: JudgeVersion, *, case_id: str | None = None, reader: Participant | None = None
) -> Preview:
    """The very requests that a run would send, in the order that the pair is first judged in."""
    if reader:
        record_examples_seen(reader, version)
    connection = connection_of(version)
    cases = previewable(version, reader).order_by("pk")
    if case_id:
        cases = cases.filter(external_id=case_id) if is_storable(case_id) else cases.none()
    if (case := cases.first()) is None:
        if case_id:
            raise Refused(
                _("No dev case that you may see has the id %(case)s.") % {"case": quoted(case_id)},
                "no_such_case",
            )
        raise Refused(_("There is no dev case that you may see yet."), "no_dev_cases")
    orders = orders_for(version, case.external_id)
    asking = Asking(version, connection, Call(case=case, order=orders[0]))
    if asking.requests:
        return Preview(case, asking.requests, _positions(orders))
    verdict = asking.verdict()
    # A dev case counts too, as its split may yet be undone.
    if verdict.failed_checks and case.external_id not in ever_locked_ids(version.project):
        record_shown_cases(version.project, [case.pk])
    reasons = [failure["message"] for failure in verdict.failed_checks] or [verdict.explanation]
    return Preview(case, [], " ".join([_("Nothing is sent for this case."), *map(retold, reasons)]).strip())


def trial_results(version: JudgeVersion, size: int, *, reader: Participant | None = None) -> list[Tried]:
    """Of the trial's cases, those that have a label. On the others a verdict could sway a vote."""
    cases = trial_cases(version, size).filter(label__isnull=False)
    record_showing([version], cases)
    results = results_of(version, cases)
    tried = [
        Tried(
            case,
            bool(version.project.rubric.accepts(case.label or {})),
            result := results.get(case.pk, NO_RESULT),
            _replies_behind(version, result.verdicts),
        )
        for case in cases.order_by("pk")
    ]
    if reader:
        record_sightings(reader, [one.case.pk for one in tried])
    return tried


def _replies_behind(version: JudgeVersion, verdicts: Sequence[Verdict]) -> list[tuple[str, str]]:
    if not version.definition.brings_own_verdicts:
        return []
    keys = [key for verdict in verdicts for key in verdict.exchange_ids]
    texts = dict(Exchange.objects.filter(pk__in=keys).values_list("pk", "text"))
    ballot = Ballot(version.questions, candidate_first=False if version.questions.is_pairwise else None)
    replies = []
    for text in filter(None, map(texts.get, keys)):
        matched = ""
        with suppress(Unreadable):
            matched = version.kind.read(text, ballot).matched or text
        replies.append((text, matched))
    return replies


def _positions(orders: Sequence[str]) -> str:
    if not orders[0]:
        return ""
    first = (
        _("Here the baseline is A.") if orders[0] == Order.BASELINE_FIRST else _("Here the candidate is A.")
    )
    return first + " " + _("The pair is also sent the other way round.") if len(orders) > 1 else first
