"""Judge versions. Any change is a new one, which starts with no verdicts unless it asks the same thing."""

import json
import re
from dataclasses import asdict

from django.db import transaction
from django.utils.translation import gettext as _

from judging.definition import JudgeDefinition, check_name
from judging.models import JudgeVersion
from judging.prompt import build_prompts
from labeling.audit import record_event
from labeling.errors import Refused
from labeling.files.text import TextFile
from labeling.models import Participant, Project, RubricVersion
from labeling.rubric import PREFERENCE
from labeling.splits import check_prompt
from labeling.words import digest, listed, quoted, read_number


@transaction.atomic
def add_judge(
    *, project: Project, file: TextFile, actor: Participant | None = None
) -> tuple[JudgeVersion, bool]:
    """The version, and whether it is new. A file that says the same as the latest version adds none."""
    project.hold()
    version = draft_version(project, file)
    if version.pk:
        return version, False
    check_prompt(project, "\n".join(prompt.system for prompt in version.prompts))
    version.save()
    record_event(project, "judge.added", actor=actor, judge=str(version))
    return version, True


def add_with_threshold(
    *, version: JudgeVersion, threshold: str, actor: Participant | None = None
) -> JudgeVersion:
    """The rest of its file, comments too, stays as it was typed."""
    if (number := read_number(threshold)) is None:
        raise Refused(_("The threshold must be a number."))
    source, count = re.subn(
        r"(?im)^(threshold\s*:[ \t]*)[^#\r\n]*[^#\s]", rf"\g<1>{number!r}", version.source
    )
    if count != 1:
        raise Refused(_("The file has no line for its threshold alone. Edit the judge to set it."))
    return add_judge(project=version.project, file=TextFile(version.name, source.encode()), actor=actor)[0]


def draft_version(project: Project, file: TextFile) -> JudgeVersion:
    """What adding the file would give: an unsaved version, or the latest one if it says the same."""
    definition = JudgeDefinition.parse(file)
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
            return latest
        if latest.definition != definition and latest.definition.answers_digest == definition.answers_digest:
            # Only the counting changed. Taking up a clarification of the rubric now would cost the answers.
            version.rubric_version, version.answers_digest = latest.rubric_version, latest.answers_digest
            version.stored_prompts = latest.stored_prompts
    return version


def _pin(version: JudgeVersion, rubric_version: RubricVersion) -> None:
    definition = version.definition
    questions = definition.questions(rubric_version.rubric)
    version.rubric_version = rubric_version
    # Imported verdicts never saw a prompt, so its wording is nothing to them.
    prompts = build_prompts(definition, questions) if definition.connection else []
    version.stored_prompts = [asdict(prompt) for prompt in prompts]
    meanings = rubric_version.meanings
    if definition.checklist is not None:
        # Of the rubric's questions, a checklist leaves only a pair's preference.
        meanings = meanings.get(PREFERENCE) if questions.is_pairwise else None
    version.answers_digest = digest([definition.answers_digest, version.stored_prompts, meanings])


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
