"""Labelled dev cases that a judge is shown in its prompt."""

from django.utils.translation import gettext as _

from common.errors import Refused
from common.text import digest, quoted
from judging.judges.definition import JudgeDefinition
from judging.llm.material import Material
from judging.llm.prompt import case_message
from judging.models import JudgeVersion
from labeling.cases.attachments import images_in
from labeling.cases.fields import CaseContent
from labeling.models import Case, Participant, Project, RubricVersion
from labeling.voting.ballots import Ballot
from labeling.voting.sightings import record_sightings_by_id

OPENING = "People have answered the rubric on these. They show the standard, and are not to be judged."


def record_examples_seen(reader: Participant, version: JudgeVersion) -> None:
    """Its prompt holds their labels, also of one that is being voted on again."""
    record_sightings_by_id(reader, version.definition.examples)


def examples_text(project: Project, definition: JudgeDefinition, under: RubricVersion | None = None) -> str:
    if not definition.examples:
        return ""
    # A case with no split could yet become a test case, so only dev will do.
    dev = project.cases.filter(split=Case.Split.DEV, label__isnull=False)
    cases = {case.external_id: case for case in dev.filter(external_id__in=definition.examples)}
    for case_id in definition.examples:
        if case_id not in cases:
            cause = _("An example must be a labelled dev case, and %(case)s is not.")
            raise Refused(cause % {"case": quoted(case_id)}, "bad_example")
        content = CaseContent(cases[case_id].parts.shown(definition.fields))
        if any(map(images_in, content.stored.values())):
            cause = _("The example %(case)s has an image, which a system prompt cannot hold.")
            raise Refused(cause % {"case": quoted(case_id)}, "bad_example")
        answers = CaseContent(content.readable).answers.items()
        if any(
            definition.checks.run(answer, is_conversation=name in content.conversations)
            for name, answer in answers
        ):
            raise Refused(
                _("The example %(case)s fails a check, so it is not sent.") % {"case": quoted(case_id)},
                "bad_example",
            )
    texts = (
        as_labelled(project, definition, cases[case_id], under)
        for case_id in dict.fromkeys(definition.examples)
    )
    return "\n\n".join([OPENING, *texts])


def as_labelled(
    project: Project, definition: JudgeDefinition, case: Case, under: RubricVersion | None = None
) -> str:
    """What the judge would be sent of it, and people's answers in the words of that version or of today's."""
    under = under or project.rubric_version
    rubric, answers = under.rubric, under.still_valid(case.label or {}, project.rubric_version.number)
    # Always in one order, the examples would teach a position.
    candidate_first = int(digest(case.external_id), 16) % 2 == 0 if rubric.is_pairwise else None
    ballot = Ballot(rubric, candidate_first=candidate_first)
    sent = Material.of(case.parts.shown(definition.fields), ballot).parts
    label = "; ".join(f"{name}: {answer}" for name, answer in ballot.shown_answers(answers).items())
    return f"{case_message(sent)}\n\nPeople's answers: {label}"
