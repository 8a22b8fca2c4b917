"""Judge versions. Any change is a new one, which starts with no verdicts unless it asks the same thing."""

import json

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from judging.definition import JudgeDefinition, check_name
from judging.models import JudgeVersion, Verdict
from judging.prompt import reply_schema, system_prompt
from labeling.audit import record_event
from labeling.errors import Refused
from labeling.files.text import TextFile
from labeling.models import Case, Participant, Project
from labeling.words import digest, is_storable, listed, quoted


@transaction.atomic
def add_judge(
    *, project: Project, file: TextFile, actor: Participant | None = None
) -> tuple[JudgeVersion, bool]:
    """The version, and whether it is new. A file that says the same as the latest version adds none."""
    definition = JudgeDefinition.parse(file)
    questions = definition.questions(project.rubric)
    prompt = system_prompt(questions, definition.instructions)
    schema = json.dumps(reply_schema(questions))
    answers_digest = digest([definition.answers_digest, prompt, schema])

    project.hold()
    latest = project.judgeversions.filter(name=definition.name).order_by("number").last()
    current = latest and latest.rubric_version.number >= project.rubric_version.meaning_since
    if latest and current and (latest.definition, latest.answers_digest) == (definition, answers_digest):
        return latest, False
    version = JudgeVersion.objects.create(
        project=project,
        name=definition.name,
        number=latest.number + 1 if latest else 1,
        rubric_version=project.rubric_version,
        source=file.open().read(),
        prompt=prompt,
        reply_schema=schema,
        answers_digest=answers_digest,
    )
    record_event(project, "judge.added", actor=actor, judge=str(version))
    return version, True


def bare_judge_file(name: str) -> TextFile:
    """For a judge known only by the verdicts that it gave elsewhere."""
    try:
        check_name(name)
    except ValueError as mistake:
        raise Refused(f"{quoted(name)}: {mistake}.") from None
    return TextFile(name, f"name: {json.dumps(name, ensure_ascii=False)}\n".encode())


def find_version(project: Project, reference: str) -> JudgeVersion:
    """`support` is the latest version, and `support@2` the second."""
    name, at, number = reference.partition("@")
    versions = list(project.judgeversions.filter(name=name).order_by("-number")) if is_storable(name) else []
    for version in versions:
        if not at or str(version.number) == number:
            return version
    known = versions or project.judgeversions.order_by("name").values_list("name", flat=True).distinct()
    if not known:
        raise Refused(_("The project has no judge yet. Add one with `jurat judge add`."))
    raise Refused(
        _("There is no judge %(name)s. There are: %(known)s.")
        % {"name": quoted(reference), "known": listed(known)}
    )


def verdicts_of(version: JudgeVersion) -> QuerySet[Verdict]:
    return Verdict.objects.filter(version__in=version.siblings)


def replies_of(version: JudgeVersion) -> QuerySet[Verdict]:
    """A failed call is worth making again. A reply, even a useless one, is the judge's own doing."""
    return verdicts_of(version).exclude(fault=Verdict.Fault.ERROR)


def current_verdicts(version: JudgeVersion, cases: QuerySet[Case]) -> dict[int, Verdict]:
    """One for each case that has any: its first repeat, as last tried. Repeats are never extra cases."""
    verdicts = verdicts_of(version).filter(case__in=cases).defer("reply").order_by("-repeat", "pk")
    return {verdict.case_id: verdict for verdict in verdicts}


def count_seen_test_cases(project: Project) -> int:
    """Test cases whose verdicts an owner could see before the split. A judge may have been tuned on them."""
    seen = Verdict.objects.filter(project=project, before_split=True).values("case")
    return project.cases.filter(split=Case.Split.TEST, pk__in=seen).count()
