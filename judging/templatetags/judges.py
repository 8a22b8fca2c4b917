from django import template

from judging import wording
from judging.llm.costs import money
from judging.models import JudgeVersion
from judging.runs.probe_edits import INJECTIONS
from labeling.views.ballot_form import Question, questions_of
from labeling.voting.ballots import Ballot

register = template.Library()
for phrase in (
    wording.cause_name,
    wording.cause_sentence,
    wording.check_name,
    wording.coming_split_in_words,
    wording.estimate_in_words,
    wording.how_far,
    wording.made_of,
    wording.pause_note,
    wording.spending,
    wording.stage_name,
    wording.way_to_finish,
    money,
):
    register.filter(phrase)
register.simple_tag(wording.cost_of_all_cases)


@register.filter
def injection_name(probe: str) -> str:
    return str(INJECTIONS[probe][0]) if probe in INJECTIONS else ""


@register.filter
def questions_put_to(version: JudgeVersion) -> list[Question]:
    return questions_of(Ballot(version.questions))
