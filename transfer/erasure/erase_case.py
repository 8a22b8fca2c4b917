"""Erasing a case's text for good, wherever it was copied. Its votes, labels, verdicts and hashes stay."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction
from django.db.models import Model, Q, QuerySet, TextField
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from common.db.sqlite.erase import empty_write_ahead_log, overwrite_freed_space, rewrite_file
from common.errors import Refused
from common.language.english import in_english
from common.language.formats import moment
from common.text import is_storable, listed, quoted
from judging.judges.examples import OPENING
from judging.models import Call, Consultation, Exchange, JudgeVersion, Run, Upload, Verdict
from judging.models.versions import LOST_TEXT
from judging.runs.claims import LEASE
from labeling.cases.attachments import image_digests_in
from labeling.cases.images import with_image_data
from labeling.cases.mending import check_no_import_under_way, hold_for_mending, record_mends, take_out
from labeling.cases.search_index import forget_texts
from labeling.labels.refresh_status import lock_case_rows, settle
from labeling.models import Case, Event, Lock, Mend, Participant, Project, Vote
from labeling.projects.event_log import record_event
from labeling.projects.event_words import describe
from releases.evaluations.matching import hashes_of
from releases.mendable import keys_named
from releases.models import Watch
from releases.watches.lifecycle import find_watch
from transfer.erasure.inboxes import INBOX_MODELS, close_copies, close_trace, erase_copies, erase_ids
from transfer.erasure.shared_text import SharedText
from transfer.erasure.traces_of_text import Eraser, is_unmistakable, lines_in
from transfer.imports.uploads import remove
from transfer.project_rows import project_models, references, rows_of

ERASED = "(erased)"
_LEAVING = ("table.exported", "project.exported")


@dataclass(frozen=True)
class Erased:
    """`copies` were erased with it. `sharing` are other cases, which still hold its input.

    `short_lines_in` names the rubrics and judges that have a line of it too short to count as a quotation.
    """

    copies: list[str]
    sharing: list[str]
    judges: list[str]
    files: list[str]
    was_in_rubric: bool = False
    short_lines_in: Sequence[str] = ()

    def notes(self) -> Iterator[str]:
        if self.copies:
            yield _("Its copies were erased with it: %(cases)s.") % {"cases": listed(self.copies)}
        if self.sharing:
            yield _("Other cases have the same input, and keep it until you erase them: %(cases)s.") % {
                "cases": listed(self.sharing)
            }
        if self.judges:
            yield _("These judges held its text, so they are stale and cannot run: %(judges)s.") % {
                "judges": listed(self.judges)
            }
        if self.was_in_rubric:
            yield _("The rubric quoted it, and now has a gap there.")
        if self.short_lines_in:
            text = _(
                "These have a short line of it, which was left since it may be their own words: "
                "%(names)s. Check them, and save a version without it if it is private."
            )
            yield text % {"names": listed(self.short_lines_in)}
        for file in self.files:
            yield _("A file that has left the server may hold it: %(export)s.") % {"export": file}
        yield _(
            "Jurat cannot reach backups, reports that were downloaded, the file that it came in, "
            "or what a judge's provider has kept."
        )


def erase_named(
    *,
    project: Project,
    case_id: str,
    evaluation: int | None,
    watch: str | None,
    confirm: str,
    reason: str,
    actor: Participant | None = None,
) -> Erased:
    """A watch's case may be in its inbox alone."""
    if watch is not None and evaluation is None:
        found, case_id = find_watch(project, watch), case_id.strip()
        if _is_only_in_inbox(found, case_id):
            return _erase_arrival(found, case_id, confirm, reason, actor)
    case = Case.objects.get(pk__in=keys_named(project, [case_id], evaluation=evaluation, watch=watch))
    return erase_case(case=case, confirm=confirm, reason=reason, actor=actor)


def erase_case(*, case: Case, confirm: str, reason: str, actor: Participant | None = None) -> Erased:
    """With its earlier texts, and every case of the project that says exactly the same."""
    project = case.case_set.project
    _check_confirmed(confirm, case.external_id)
    close_copies(project, [case.text_key])
    with _erasing(project, actor, reason):
        cases = _with_copies(project, case)
        erase_copies(project, {one.text_key for one in [case, *cases]})
        return _erase(project, cases, reason, actor) if cases else Erased([], [], [], [])


def _is_only_in_inbox(watch: Watch, case_id: str) -> bool:
    if not is_storable(case_id) or watch.cases.filter(external_id=case_id).exists():
        return False
    return (
        watch.arrivals.filter(external_id=case_id).exists() or watch.traces.filter(trace_id=case_id).exists()
    )


def _erase_arrival(
    watch: Watch, case_id: str, confirm: str, reason: str, actor: Participant | None
) -> Erased:
    project, named = watch.project, watch.arrivals.filter(external_id=case_id)
    _check_confirmed(confirm, case_id)
    close_trace(watch, case_id)
    text_keys = list(named.values_list("text_key", flat=True))
    close_copies(project, text_keys)
    with _erasing(project, actor, reason):
        # It may have been sampled just now, and is then among these.
        alike = Case.objects.filter(case_set__project=project, is_erased=False, text_key__in=text_keys)
        contents = list(named.values_list("content", flat=True))
        cases = [one for one in alike.order_by("pk") if with_image_data(project.pk, one.content) in contents]
        erase_ids(watch, [case_id])
        erase_copies(project, text_keys)
        if cases:
            erased = _erase(project, cases, reason, actor)
            return replace(erased, copies=list(dict.fromkeys(map(_name_of, cases))))
        record_event(project, "cases.erased", actor=actor, cases=1, watch=watch.name, reason=reason.strip())
        return Erased([], [], [], [])


def _check_confirmed(confirm: str, case_id: str) -> None:
    if confirm.strip() != case_id:
        raise Refused(_("Nothing was erased. To confirm, give the case's id again."), "not_confirmed")


@contextmanager
def _erasing(project: Project, actor: Participant | None, reason: str) -> Iterator[None]:
    overwrite_freed_space()
    with transaction.atomic():
        hold_for_mending(project, actor, reason)
        check_no_import_under_way(project)
        yield
    rewrite_file()
    empty_write_ahead_log()


def _with_copies(project: Project, case: Case) -> list[Case]:
    readable = Case.objects.filter(case_set__project=project, is_erased=False).order_by("pk")
    own = list(readable.filter(case_set=case.case_set_id, external_id=case.external_id))
    alike = readable.filter(text_key__in=[one.text_key for one in own]).exclude(
        pk__in=[one.pk for one in own]
    )
    return [*own, *(one for one in alike if any(one.content == known.content for known in own))]


def _erase(project: Project, cases: list[Case], reason: str, actor: Participant | None) -> Erased:
    keys = [case.pk for case in cases]
    lock_case_rows(keys)
    # What was left to a case that was erased before may have been shared with these alone.
    gone = Case.objects.filter(Q(is_erased=True) | Q(pk__in=keys), case_set__project=project)
    metadata = dict(gone.values_list("pk", "metadata"))
    replaced = dict(project.mends.filter(case__in=gone, kind=Mend.Kind.METADATA).values_list("pk", "before"))
    shared = SharedText(project, cases, [*metadata.values(), *(one["metadata"] for one in replaced.values())])
    lines = lines_in([[case.content, case.metadata] for case in cases]) - shared.lines
    said = lines_in([list(rows.values(*_text_columns(rows.model))) for rows in _rows_about(project, keys)])
    quotations = Eraser([*filter(is_unmistakable, lines), *_examples_from(project, cases)])

    # From here until the cases are marked as erased, the triggers let text be changed.
    tombstones = record_mends(project, keys, Mend.Kind.ERASURE, reason, actor)
    judges = _all_versions(project).filter(pk__in=quotations.erase_in(_all_versions(project), LOST_TEXT))
    _stop_calls(keys, judges)
    for rows in _rows_about(project, keys):
        _blank(rows.exclude(pk__in=[one.pk for one in tombstones]) if rows.model is Mend else rows)
    _erase_exchanges(project, keys)
    # Its spans may say more than it does now.
    for case in cases:
        if start := getattr(case.case_set, "watch_start", None):
            erase_ids(start.watch, [case.external_id])
    was_in_rubric = bool(quotations.erase_in(project.rubricversions.all(), ERASED))
    asked_of_judges = rows_of(Exchange, project.pk).filter(call__run__version__in=judges)
    for rows in (asked_of_judges, *_rows_that_may_quote(project)):
        quotations.erase_in(rows, ERASED)
    # These copy what people said of the case, and nothing depends on their words.
    for rows in (project.releasedecisions.all(), project.mends.filter(case__in=keys)):
        Eraser(lines | said).erase_in(rows, ERASED)
    for pk, before in replaced.items():
        left = {"group": "", "metadata": shared.slices_in(before["metadata"])}
        Mend.objects.filter(pk=pk).update(before=before | left)
    for upload in project.uploads.all():
        remove(upload)
    project.images.filter(
        digest__in=[one for case in cases for one in _images_of(case, shared.images)]
    ).delete()

    take_out(project, keys)
    thinned = {pk: kept for pk, held in metadata.items() if (kept := shared.slices_in(held)) != held}
    forget_texts(project, thinned)
    for pk, kept in thinned.items():
        Case.objects.filter(pk=pk).update(metadata=kept)
    for case in cases:
        Case.objects.filter(pk=case.pk).update(is_erased=True, **_what_is_left_of(case, shared.images))
    settle(project, keys)
    record_event(project, "cases.erased", actor=actor, cases=len(keys))
    names = dict.fromkeys(map(_name_of, cases))
    return Erased(
        copies=list(names)[1:],
        sharing=list(dict.fromkeys(map(_name_of, shared.with_same_input))),
        judges=[str(version) for version in judges if not version.is_trial],
        files=list(_files_that_left(project, cases, judges)),
        was_in_rubric=was_in_rubric,
        short_lines_in=list(_still_holding(project, lines)),
    )


def _still_holding(project: Project, lines: Collection[str]) -> Iterator[str]:
    eraser = Eraser(lines)
    for rubric in eraser.find_in(project.rubricversions.order_by("number")):
        yield _("version %(number)d of the rubric") % {"number": rubric.number}
    yield from map(str, eraser.find_in(project.judgeversions.order_by("pk")))


def _what_is_left_of(case: Case, shared_images: Collection[str]) -> dict[str, Any]:
    turns = [{"role": "user", "content": ERASED}]
    return {
        "content": {name: turns if name in case.parts.conversations else ERASED for name in case.content},
        "group": ERASED if case.group else "",
        "hashes": hashes_of(case) | {"images": _images_of(case, shared_images)},
    }


def _images_of(case: Case, shared: Collection[str]) -> list[str]:
    """The hashes of those that go with it."""
    return sorted(image_digests_in(case.content).difference(shared))


def _rows_about(project: Project, keys: Collection[int]) -> Iterator[QuerySet[Any]]:
    for model in project_models():
        if references(model).get("case") is Case and _text_columns(model):
            yield rows_of(model, project.pk).filter(case__in=keys)


def _text_columns(model: type[Model]) -> list[str]:
    """A verdict's `model` is the name of one."""
    return [
        one.name for one in model._meta.concrete_fields if isinstance(one, TextField) and one.name != "model"
    ]


def _blank(rows: QuerySet[Any]) -> None:
    for name in _text_columns(rows.model):
        rows.exclude(**{name: ""}).update(**{name: ERASED})
    if rows.model is Vote:
        rows.update(evidence=[], tags=[])
    if rows.model is Verdict:
        for pk, checks in list(rows.values_list("pk", "failed_checks")):
            failed = [one | {"message": ERASED, "quote": ""} for one in checks]
            rows.filter(pk=pk).update(evidence={}, failed_checks=failed)


def _erase_exchanges(project: Project, keys: Collection[int]) -> None:
    rows_of(Exchange, project.pk).filter(call__case__in=keys).update(
        key="", request="{}", reply="{}", text=""
    )
    for one in rows_of(Consultation, project.pk).only("cases"):
        if not set(keys).isdisjoint(one.cases):
            with in_english():
                trouble = _("One of its cases was erased.")
            gone = {"request": "{}", "reply": "", "findings": None, "trouble": trouble}
            Consultation.objects.filter(pk=one.pk).update(**gone)


def _rows_that_may_quote(project: Project) -> Iterator[QuerySet[Any]]:
    """Any table that is not about single cases, so that a new one cannot be forgotten."""
    for model in project_models():
        if (
            model not in (Case, Event, Exchange, JudgeVersion, Lock, Upload, *INBOX_MODELS)
            and Case not in references(model).values()
        ):
            yield rows_of(model, project.pk)
    yield project.events.filter(detail__has_key="reason")


def _all_versions(project: Project) -> QuerySet[JudgeVersion]:
    return JudgeVersion.with_trials.filter(project=project).order_by("pk")


def _examples_from(project: Project, cases: Collection[Case]) -> Iterator[str]:
    """All the examples of a prompt that has one of these, and the answers that a rubric has as its own."""
    ids = {case.external_id for case in cases if case.case_set_id == project.calibration_set.pk}
    for version in _all_versions(project):
        if not ids.isdisjoint(version.definition.examples):
            systems = (prompt.system for prompt in version.prompts if OPENING in prompt.system)
            yield from (system[system.find(OPENING) :] for system in systems)
    criteria = [one for version in project.rubricversions.all() for one in version.rubric.criteria.values()]
    anchors = lines_in([anchor.answer for criterion in criteria for anchor in criterion.anchors])
    yield from anchors & lines_in([case.parts.answers for case in cases])


def _stop_calls(keys: Collection[int], judges: QuerySet[JudgeVersion]) -> None:
    """A reply that is on its way would store the text again."""
    calls = Call.objects.filter(Q(case__in=keys) | Q(run__version__in=judges))
    is_running = Run.objects.filter(version__in=judges, state=Run.State.RUNNING).exists()
    if is_running or calls.filter(LEASE.held(), state=Call.State.CLAIMED).exists():
        raise Refused(
            _("A judge is being sent this case. Stop its run, or let it end, and try again."), "judge_busy"
        )
    calls.filter(case__in=keys).exclude(state=Call.State.DONE).update(state=Call.State.DROPPED)


def _files_that_left(
    project: Project, cases: Collection[Case], judges: QuerySet[JudgeVersion]
) -> Iterator[str]:
    since = min(case.imported.touched_at for case in cases)
    frozen = Q(action="judge.frozen", detail__judge__in=[str(version) for version in judges])
    events = project.events.filter(Q(action__in=_LEAVING, created_at__gte=since) | frozen)
    for event in events.select_related("actor").order_by("pk"):
        who = event.actor.name if event.actor else _("the operator")
        what = describe(event, people={}, files={})
        # Translators: `what` is a phrase of the project's log, such as "exported the cases".
        yield pgettext("a line of the log", "%(moment)s, %(who)s %(what)s") % {
            "moment": moment(event.created_at),
            "who": who,
            "what": what,
        }


def _name_of(case: Case) -> str:
    if start := getattr(case.case_set, "watch_start", None):
        return _("%(id)s of the watch %(name)s") % {"id": quoted(case.external_id), "name": start.name}
    evaluation = getattr(case.case_set, "evaluation", None)
    if evaluation is None:
        return quoted(case.external_id)
    return _("%(id)s of evaluation %(number)d") % {
        "id": quoted(case.external_id),
        "number": evaluation.number,
    }
