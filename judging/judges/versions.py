"""Judge versions. Any change is a new one, which starts with no verdicts unless it asks the same thing."""

import json
import re
from collections.abc import Collection
from pathlib import PurePath
from unicodedata import normalize

from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import Conflict, Refused
from common.files.source_file import MAX_DOCUMENT_BYTES, TextFile
from common.text import digest, listed, quoted, read_number
from judging.checklist.consent import Consent, Stopped, approve_edit
from judging.checklist.edit_review import review_edit
from judging.checklist.rewrite_file import with_checklist
from judging.judges.definition import JudgeDefinition, check_name
from judging.judges.examples import examples_text
from judging.judges.members import check_members
from judging.judges.rewriting import with_values
from judging.judges.sources import source_has_changed, source_hash_for
from judging.llm.material import LATEST_FORMAT
from judging.models import JudgeVersion
from labeling.models import Participant, Project, has_conversations
from labeling.projects.event_log import record_event
from labeling.splits.placing import check_prompt


class Overtaken(Conflict):
    """Someone has saved another version since this edit was begun."""

    def __init__(self, draft: JudgeVersion) -> None:
        self.version = draft.previous or draft
        cause = _("%(judge)s was saved meanwhile. Make the change again, on that version.")
        super().__init__(cause % {"judge": self.version}, "changed_meanwhile")


def add_judge(
    *, project: Project, file: TextFile, actor: Participant | None = None, consent: Consent | None = None
) -> tuple[JudgeVersion, bool]:
    """The version, and whether it is new. A file that says the same as the latest version adds none."""
    # The review reads every dev verdict, which takes too long for a transaction.
    draft, file = _draft_to_review(project, file, consent or Consent())
    gate = approve_edit(draft, consent or Consent())
    with transaction.atomic():
        project.hold()
        version = draft_version(project, file, replaces=consent.replaces if consent else None)
        if version.pk:
            return version, False
        latest = version.previous
        if (
            latest
            and latest.definition.checklist
            and latest.number != (draft.number if draft.pk else draft.number - 1)
        ):
            raise Overtaken(version)
        check_prompt(project, "\n".join(prompt.system for prompt in version.prompts))
        version.gate = gate
        version.save()
        action = "judge.overridden" if gate and gate["override"] else "judge.added"
        record_event(project, action, actor=actor, judge=str(version))
    return version, True


def follow_source(version: JudgeVersion, *, actor: Participant | None = None) -> JudgeVersion:
    """The same version or, once its function has been edited, the next one. An older one stays as it is."""
    if (
        version.is_trial
        or not source_has_changed(version)
        or versions_named(version.project, version.name)[0] != version
    ):
        return version
    return add_judge(
        project=version.project, file=TextFile(version.name, version.source.encode()), actor=actor
    )[0]


def add_with_threshold(
    *, version: JudgeVersion, threshold: str, actor: Participant | None = None
) -> JudgeVersion:
    """The rest of its file, comments too, stays as it was typed."""
    if (number := read_number(threshold)) is None:
        raise Refused(_("The threshold must be a number."), "bad_threshold")
    source = with_values(version.source, [(("threshold",), number)])
    return add_judge(project=version.project, file=TextFile(version.name, source.encode()), actor=actor)[0]


def draft_version(project: Project, file: TextFile, *, replaces: int | None = None) -> JudgeVersion:
    """What adding the file would give: an unsaved version, or the latest one if it says the same."""
    definition = JudgeDefinition.parse(file)
    latest = next(iter(versions_named(project, definition.name)), None)
    if latest and latest.name != definition.name:
        raise Refused(
            _("The project has a judge %(judge)s. Spell the name as that one does.")
            % {"judge": quoted(latest.name)},
            "name_taken",
        )
    version = JudgeVersion(
        project=project,
        name=definition.name,
        number=latest.number + 1 if latest else 1,
        source=file.open().read(),
    )
    if project.rubric.is_pairwise and definition.connection and definition.threshold is not None:
        raise Refused(
            _("The judge of a pair says which answer is better, so it takes no `threshold`."), "bad_threshold"
        )
    if definition.panel:
        members = [find_version(project, reference) for reference in definition.panel.members]
        check_members(definition, members)
        version.pinned_members = [[member.name, member.number] for member in members]
    examples = examples_text(project, definition)
    version.pin(
        project.rubric_version, _format_after(latest, definition), source_hash_for(definition), examples
    )
    if latest and not latest.is_outdated:
        if (latest.definition, latest.answers_digest) == (definition, version.answers_digest):
            return latest
        asks_alike = (
            latest.definition.answers_digest == definition.answers_digest
            and latest.source_hash == version.source_hash
            # An example's label may have changed.
            and all(examples in prompt.system for prompt in latest.prompts)
        )
        if latest.definition != definition and asks_alike and not (definition.panel or latest.members):
            # Only the counting changed. Taking up a clarification of the rubric now would cost the answers.
            version.rubric_version, version.answers_digest = latest.rubric_version, latest.answers_digest
            version.stored_prompts = latest.stored_prompts
    if replaces not in (None, version.number - 1):
        raise Overtaken(version)
    return version


def _format_after(latest: JudgeVersion | None, definition: JudgeDefinition) -> int:
    """A judge that asks as before keeps its format, and so its answers.

    Adding the same file again takes up the latest format, once the project has cases that need it.
    """
    if latest is None or latest.message_format == LATEST_FORMAT:
        return LATEST_FORMAT
    if latest.is_outdated or latest.definition.answers_digest != definition.answers_digest:
        return LATEST_FORMAT
    project = latest.project
    is_asked_for = latest.definition == definition and latest.kind.is_called
    if is_asked_for and (project.images.exists() or has_conversations(project.cases)):
        return LATEST_FORMAT
    return latest.message_format


def _draft_to_review(project: Project, file: TextFile, consent: Consent) -> tuple[JudgeVersion, TextFile]:
    draft = draft_version(project, file, replaces=consent.replaces)
    if consent.accepted_only and (review := review_edit(draft)) and review.stopped:
        if review.needs_answers and draft.kind.is_called:
            raise Stopped(review)
        source = with_checklist(draft.source, review.kept.items, review.kept.max_failures)
        file = TextFile(file.name, source.encode())
        draft = draft_version(project, file)
    return draft, file


def versions_named(project: Project, name: str) -> list[JudgeVersion]:
    """Latest first, and letter case aside."""
    versions, wanted = project.judgeversions.order_by("-number"), normalize("NFC", name).strip().casefold()
    return [version for version in versions if version.name.casefold() == wanted]


def judge_file(typed: str | bytes) -> TextFile:
    """As it came in a form or a request."""
    data = typed.encode(errors="surrogatepass") if isinstance(typed, str) else typed
    if len(data) > MAX_DOCUMENT_BYTES:
        raise Refused(
            _("The judge file is larger than the limit of %(size)d MB.")
            % ({"size": MAX_DOCUMENT_BYTES // 1024**2}),
            "too_large",
        )
    return TextFile(_("Judge"), data)


def bare_judge_file(name: str, *, threshold: float | None = None, lower_is_better: bool = False) -> TextFile:
    """For a judge known only by the verdicts that it gave elsewhere."""
    try:
        check_name(name)
    except ValueError as mistake:
        raise Refused(f"{quoted(name)}: {mistake}.", "bad_name") from None
    scored = "" if threshold is None else f"threshold: {threshold!r}\n"
    if scored and lower_is_better:
        scored += "lower_is_better: true\n"
    return TextFile(name, f"name: {json.dumps(name, ensure_ascii=False)}\n{scored}".encode())


def judge_name_from(text: str, taken: Collection[str] = ()) -> str:
    """A valid name, from a column's or a file's. Texts that would share one are told apart by a hash."""
    whole = re.sub(r"[^\w.+]+", "-", normalize("NFC", text)).strip("-._+") or "judge"
    if len(whole) <= 64 and whole.casefold() not in map(str.casefold, taken):
        return whole
    return f"{whole[:57]}-{digest(text)[:6]}"


def judge_name_of_file(name: str) -> str:
    """`verdicts-gpt-4.csv` gives `gpt-4`."""
    return judge_name_from(re.sub(r"^verdicts?", "", PurePath(name).stem, flags=re.IGNORECASE))


def find_version(project: Project, reference: str) -> JudgeVersion:
    """`support` is the latest version, and `support@2` the second."""
    name, at, number = reference.partition("@")
    versions = versions_named(project, name)
    for version in versions:
        if not at or str(version.number) == number:
            return version
    known = versions or project.judgeversions.order_by("name").values_list("name", flat=True).distinct()
    if not known:
        raise Refused(_("The project has no judge yet. Add one with `jurat judge add`."), "no_judge")
    raise Refused(
        _("There is no judge %(name)s. There are: %(known)s.")
        % {"name": quoted(reference), "known": listed(known)},
        "no_such_judge",
    )
