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
from labeling.models import Case, Participant, Project, RubricVersion
from labeling.splits import check_prompt
from labeling.words import digest, listed, quoted


@transaction.atomic
def add_judge(
    *, project: Project, file: TextFile, actor: Participant | None = None
) -> tuple[JudgeVersion, bool]:
    """The version, and whether it is new. A file that says the same as the latest version adds none."""
    definition = JudgeDefinition.parse(file)
    project.hold()
    latest = next(iter(versions_named(project, definition.name)), None)
    if latest and latest.name != definition.name:
        raise Refused(_("The project has a judge %s. Spell the name as that one does.") % quoted(latest.name))
    version = JudgeVersion(
        project=project,
        name=definition.name,
        number=latest.number + 1 if latest else 1,
        source=file.open().read(),
    )
    _pin(version, project.rubric_version)
    if latest and not latest.is_outdated:
        if (latest.definition, latest.answers_digest) == (definition, version.answers_digest):
            return latest, False
        if latest.definition != definition and latest.definition.answers_digest == definition.answers_digest:
            # Only the counting changed. Taking up a clarification of the rubric now would cost the answers.
            version.rubric_version, version.answers_digest = latest.rubric_version, latest.answers_digest
            version.prompt, version.reply_schema = latest.prompt, latest.reply_schema
    check_prompt(project, version.prompt)
    version.save()
    record_event(project, "judge.added", actor=actor, judge=str(version))
    return version, True


def _pin(version: JudgeVersion, rubric_version: RubricVersion) -> None:
    definition = version.definition
    questions = definition.questions(rubric_version.rubric)
    version.rubric_version = rubric_version
    version.prompt = system_prompt(questions, definition.instructions)
    version.reply_schema = json.dumps(reply_schema(questions))
    # Imported verdicts never saw the prompt, so its wording is nothing to them.
    sent = [version.prompt, version.reply_schema] if definition.connection else None
    meanings = rubric_version.meanings if definition.checklist is None else None
    version.answers_digest = digest([definition.answers_digest, sent, meanings])


def versions_named(project: Project, name: str) -> list[JudgeVersion]:
    """Latest first, and letter case aside."""
    versions = project.judgeversions.order_by("-number")
    return [version for version in versions if version.name.casefold() == name.strip().casefold()]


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
    versions = versions_named(project, name)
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
