"""The cases behind a figure, as a list and one by one. The report and the exam share these pages."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.http import Http404, HttpRequest
from django.utils.functional import Promise
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from judging.models import Exchange, JudgeVersion, Verdict
from judging.verdicts.results import Result
from labeling.cases.notes import notes_on
from labeling.cases.showing import page_shown_to, shown_to
from labeling.display.names import answer_name, question_name
from labeling.labels.wrong_steps import settled_steps
from labeling.models import Participant, RubricVersion
from labeling.views.ballot_form import questions_of
from labeling.views.cases import whole_case
from labeling.voting.ballots import Ballot
from reports.calibration import reliability
from reports.calibration.case_summaries import describe_cases
from reports.calibration.scored_cases import ScoredCase, answers_as_labelled
from reports.calibration.slices import cases_where

PAGE_SIZE = 25


@dataclass(frozen=True)
class Selection:
    title: str | Promise
    meaning: str | Promise
    holds: Callable[[ScoredCase], object]
    is_always_offered: bool = True


SELECTIONS = {
    "fp": Selection(
        _("False accepts"),
        _("The judge accepted these, and people reject them."),
        lambda case: case.cell == "fp",
    ),
    "fn": Selection(
        _("False rejects"),
        _("The judge rejected these, and people accept them."),
        lambda case: case.cell == "fn",
    ),
    "tp": Selection(
        _("Rightly accepted"), _("The judge and people both accept these."), lambda case: case.cell == "tp"
    ),
    "tn": Selection(
        _("Rightly rejected"), _("The judge and people both reject these."), lambda case: case.cell == "tn"
    ),
    "unscored": Selection(
        _("Unscored"), _("These have a label, and no usable verdict."), lambda case: not case.is_scored
    ),
    "deferred": Selection(
        _("Deferred"), _("The judge left these to a person."), lambda case: case.is_deferred, False
    ),
    "flipped": Selection(
        _("Flips"), _("The two orders disagree on these."), lambda case: case.result.flipped, False
    ),
    "unstable": Selection(_("Unstable"), _("Repeats disagree on these."), reliability.is_unstable, False),
    "invented": Selection(
        _("Invented quotes"),
        _("The judge quoted words that are not in these."),
        lambda case: any(reliability.quotes_of(case.result.verdicts)),
        False,
    ),
}


def listing(
    request: HttpRequest,
    me: Participant,
    scored_cases: Sequence[ScoredCase],
    version: JudgeVersion,
    labelled_under: RubricVersion,
) -> dict[str, Any]:
    query, rubric = request.GET, labelled_under.rubric
    if (name := query.get("show", "fp")) not in (*SELECTIONS, "answers", "steps"):
        raise Http404
    where = dict(zip(query.getlist("field"), query.getlist("value"), strict=False))
    labelled = [case for case in scored_cases if case.label is not None]
    cases = cases_where(me.project, labelled, rubric, where) if where else labelled
    selection = SELECTIONS.get(name) or _matrix_cell(
        version, labelled_under, *(query.get(key, "") for key in ("on", "label", "judge"))
    )
    if name == "steps":
        selection = _other_steps(me)
    if where:
        # In a slice, which may be of one case, being absent from a list tells a label too.
        cases = shown_to(me, cases)
    page = page_shown_to(me, [case for case in cases if selection.holds(case)], query.get("page"), PAGE_SIZE)
    return {
        "selections": {
            key: one for key, one in SELECTIONS.items() if one.is_always_offered or any(map(one.holds, cases))
        },
        "selection": name,
        "title": selection.title,
        "meaning": selection.meaning,
        "where": where,
        "page": page,
        "summaries": describe_cases(list(page), rubric),
    }


def judged_case(me: Participant, version: JudgeVersion, scored_cases: ScoredCase) -> dict[str, Any]:
    """The case with people's votes and ruling, beside the judge's answers, whose quotes are marked in it."""
    stored = me.project.every_case.get(pk=scored_cases.pk)
    context = whole_case(me, stored)
    ids = (
        [pk for verdict in scored_cases.result.all_verdicts for pk in verdict.exchange_ids]
        if me.is_owner
        else []
    )
    in_the_table_of_votes = {stance.note for stance in context.get("stances", ())}
    notes = notes_on([stored.pk]).get(stored.pk, [])
    return context | {
        "version": version,
        "evidence": scored_cases,
        "notes": [note for note in notes if note not in in_the_table_of_votes],
        "judged": questions_of(Ballot(version.questions)),
        "quoted": json.dumps(quoted_places(scored_cases.result)),
        "judges_steps": judges_steps(scored_cases.result),
        "exchanges": Exchange.objects.filter(pk__in=ids).order_by("pk"),
    }


def _other_steps(me: Participant) -> Selection:
    marked = settled_steps(me.project.rubric, me.project.cases)
    return Selection(
        _("Other steps"),
        _("People marked a first wrong step in these, and the judge named another or none."),
        lambda case: (
            case.is_scored and not marked.get(case.pk, {}).items() <= case.result.wrong_steps.items()
        ),
    )


def judges_steps(result: Result) -> list[tuple[str, dict[str, int]]]:
    """To stand beside people's."""
    if result.members:
        return [(str(member), own.wrong_steps) for member, own in result.members]
    return [(gettext("The judge"), result.wrong_steps)]


def _matrix_cell(
    version: JudgeVersion, labelled_under: RubricVersion, question: str, label: str, answer: str
) -> Selection:
    def holds(case: ScoredCase) -> bool:
        verdict = answers_as_labelled(case.result.answers, version, labelled_under)
        return ((case.label or {}).get(question), verdict.get(question)) == (label, answer)

    return Selection(
        question_name(question),
        _("People say %(label)s, and the judge %(answer)s.")
        % {"label": answer_name(label), "answer": answer_name(answer)},
        holds,
    )


def quoted_places(result: Result) -> list[dict[str, Any]]:
    def cited(verdict: Verdict) -> list[dict[str, Any]]:
        return [*verdict.failed_checks, *verdict.evidence.values()]

    return [place for verdict in result.all_verdicts for item in cited(verdict) for place in item["places"]]
