"""What the tests of voting share."""

from labeling.disputes.adjudication import rule, state_of
from labeling.models import Case, Participant
from labeling.projects.setup import change_settings
from labeling.rubrics.versions import revise_rubric
from tests.support import build

LABEL = "/projects/support/label/"
NEXT = "/api/v1/projects/support/next/"
HTMX = {"HX-Request": "true"}

TWO = """\
criteria:
  correct: {question: Is it correct?}
  polite: {question: Is it polite?}
"""
YES = {"correct": "yes", "polite": "yes"}
NO = {"correct": "no", "polite": "no"}


def fresh(person):
    """As a new request finds them."""
    return Participant.objects.get(pk=person.pk)


def experts(project, count):
    return [build.member(project, f"expert-{number}", "expert") for number in range(count)]


def api_vote(api, assignment, **body):
    return api.post(f"/api/v1/assignments/{assignment}/vote/", body, content_type="application/json")


def revise(owner, *new_meaning, source=None):
    """With no source given, only a comment is added."""
    current = fresh(owner).project.rubric_version
    return revise_rubric(
        owner=fresh(owner),
        file=build.file(source or current.source + "# Reworded.\n"),
        replaces=current.number,
        reason="It was unclear.",
        new_meaning=new_meaning,
    )


def ask_for(owner, votes):
    change_settings(owner=fresh(owner), name="", votes_per_case=votes, by_consensus=False, shown_fields=[])


def rule_on(case, adjudicator, answers, **options):
    adjudicator, case = fresh(adjudicator), Case.objects.get(pk=case.pk)
    seen = state_of(adjudicator.project, case)
    return rule(
        case=case, adjudicator=adjudicator, answers=answers, reason="So.", cause="slip", seen=seen, **options
    )


def standing(project):
    """Of its only case."""
    case = project.cases.get()
    return Case.Dispute(case.dispute).name.lower() if case.dispute else case.status
