"""Telling when a manifest no longer speaks for its judge."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.db.models import Max, Q
from django.utils.translation import gettext as _

from judging.models import Exchange, JudgeVersion
from labeling.models import Project
from labeling.words import listed, quoted
from reports.data import Report
from reports.models import Exam
from stats.budgets import Outcome


def staleness_by_exam(project: Project, exams: Sequence[Exam]) -> dict[int, list[str]]:
    """The reasons for each of these frozen exams, by its primary key. More exams take no more queries."""
    if not exams:
        return {}
    versions = {one.pk: one for one in project.judgeversions.select_related("rubric_version")}
    failed = project.exams.filter(outcome=Outcome.FAIL).order_by("number")
    last_failed = dict(failed.values_list("version", "number"))
    examined = {_model_of(versions[exam.version_id]) for exam in exams}
    alike = {pk: _model_of(one) for pk, one in versions.items() if _model_of(one) in examined}
    answers = _latest_answers(list(alike), exams)

    def reasons(exam: Exam) -> Iterator[str]:
        version = versions[exam.version_id]
        if version.is_outdated:
            yield _change_of_meaning(version)
        own = [one for one in answers if alike[one["call__run__version"]] == _model_of(version)]
        yield from _change_of_model(exam, own)
        if last_failed.get(version.pk, 0) > exam.number:
            yield _("The same version has since failed exam %d.") % last_failed[version.pk]

    return {exam.pk: list(reasons(exam)) for exam in exams}


def _model_of(version: JudgeVersion) -> tuple[object, object]:
    return version.definition.connection, version.definition.model


def _latest_answers(versions: Sequence[int], exams: Sequence[Exam]) -> list[dict[str, Any]]:
    """For each version and model that answered it: its last exchange of all, and before each exam."""
    before = {
        f"before_{exam.pk}": Max("pk", filter=Q(created_at__lte=exam.created_at), default=0) for exam in exams
    }
    exchanges = Exchange.objects.filter(call__run__version__in=versions)
    return list(exchanges.values("call__run__version", "model").annotate(last=Max("pk"), **before))


def _change_of_meaning(version: JudgeVersion) -> str:
    current, pinned = version.project.rubric_version, version.rubric_version.number
    changed = {current.rubric.topic_of(name) for name, since in current.meanings.items() if since > pinned}
    facts = {"number": current.meaning_since, "what": listed(sorted(changed)) or _("the accept rule")}
    return _("Version %(number)d of the rubric changed its meaning: %(what)s.") % facts


def _change_of_model(exam: Exam, answers: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    examined = Report.from_json(exam.stored_report).judge.answered_by
    # An exam may count stored answers, so the model can have changed before it was taken.
    as_examined = [one[f"before_{exam.pk}"] for one in answers if one["model"] in (examined or [""])]
    later = {one["model"] for one in answers if one["last"] > max(as_examined, default=0)}
    if others := sorted(later - {"", *examined}):
        facts = {
            "now": listed(map(quoted, others)),
            "then": listed(map(quoted, examined)) or _("an unnamed one"),
        }
        yield _("Another model has answered since the exam: %(now)s, where it was %(then)s.") % facts
