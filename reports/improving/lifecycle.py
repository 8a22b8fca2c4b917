"""Starting an improvement, reading what came of it, and saving it."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from common.clock import time_left
from common.errors import Refused
from judging.checklist.consent import Consent
from judging.judges.versions import add_judge, judge_file, versions_named
from judging.models import JudgeVersion, Run
from judging.runs.lifecycle import check_run
from judging.runs.split_first import Placed, split_unsplit_cases
from judging.verdicts.results import results_of
from labeling.models import Case, Participant
from labeling.projects.event_log import record_event
from reports.calibration.scored_cases import gather, with_results
from reports.improving.gain import Gain, Parts, gain_between
from reports.models import Improvement

# Its worker says this often, at the least, that it is alive.
SILENCE = timedelta(seconds=60)


@dataclass(frozen=True)
class Outcome:
    """On the cases of the check. `used_before` counts earlier searches that were checked on any of them."""

    gain: Gain
    cases: int
    used_before: int


def can_improve(version: JudgeVersion) -> bool:
    return bool(version.kind.is_called and version.definition.model)


def parts_for(version: JudgeVersion) -> Parts:
    dev = version.project.cases.filter(split=Case.Split.DEV, label__isnull=False)
    return Parts.of(gather(version.project, dev), version.example_ids)


@transaction.atomic
def start_improvement(
    *, version: JudgeVersion, spending_cap: float | None = None, actor: Participant | None = None
) -> tuple[Improvement, Placed | None]:
    """Splits the cases that have no split first. It joins one that is under way."""
    version.project.hold()
    if (last := latest_improvement(version)) and not last.ended_at:
        return last, None
    if not can_improve(version):
        raise Refused(
            _("%(judge)s sends no prompt to a model, so there is none to improve.") % {"judge": version},
            "no_prompt",
        )
    if (latest := versions_named(version.project, version.name)[0]) != version:
        raise Refused(
            _("%(judge)s is the latest version. Improve that one.") % {"judge": latest}, "not_latest"
        )
    check_run(version, Run.Purpose.SEARCH, None, spending_cap)
    placed = split_unsplit_cases(project=version.project, actor=actor)
    if not parts_for(version).are_usable:
        cause = _(
            "Dev has too few labels to learn from, pick with and check on. Label more good and bad answers."
        )
        raise Refused(cause, "too_few_labels")
    record_event(version.project, "judge.improving", actor=actor, judge=str(version))
    return Improvement.objects.create(version=version, spending_cap=spending_cap), placed


def latest_improvement(version: JudgeVersion) -> Improvement | None:
    last = version.improvements.order_by("pk").last()
    if last and not last.ended_at and not time_left((last.alive_at or last.created_at) + SILENCE, SILENCE):
        end_improvement(last, gettext_noop("Nothing is at work on it. The server may have been restarted."))
        last.refresh_from_db()
    return last


def end_improvement(improvement: Improvement, trouble: str = "") -> None:
    """`trouble` is stored, so it is in English."""
    under_way = Improvement.objects.filter(pk=improvement.pk, ended_at=None)
    under_way.update(ended_at=timezone.now(), trouble=trouble)


def outcome_of(improvement: Improvement) -> Outcome | None:
    """None unless a new prompt was checked. It goes by today's labels."""
    version = improvement.version
    if improvement.candidate is None:
        return None
    cases = version.project.cases.filter(pk__in=improvement.checked, label__isnull=False)
    labelled = gather(version.project, cases)
    before, after = (
        with_results(labelled, results_of(one, cases)) for one in (version, improvement.candidate)
    )
    earlier = Improvement.objects.filter(version__project=version.project_id, pk__lt=improvement.pk)
    checked = set(improvement.checked)
    used_before = sum(not checked.isdisjoint(keys) for keys in earlier.values_list("checked", flat=True))
    gain = gain_between(before, after, version.definition)
    return Outcome(gain, len(labelled) - gain.failed_calls, used_before)


def save_improvement(*, improvement: Improvement, actor: Participant | None = None) -> JudgeVersion:
    """As the version after the one that was improved, like any other edit."""
    if improvement.candidate is None:
        raise Refused(_("The search found no better prompt, so there is nothing to save."), "nothing_found")
    version, file = improvement.version, judge_file(improvement.candidate.source)
    return add_judge(
        project=version.project, file=file, actor=actor, consent=Consent(replaces=version.number)
    )[0]
