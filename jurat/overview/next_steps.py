"""Where a project stands in the loop, and the next thing for one person to do."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import Exists, OuterRef
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from judging.models import JudgeVersion
from judging.runs.completion import Unfinished, unfinished_versions
from judging.wording import stage_name, way_to_finish
from labeling.cases.counts import count_asked, count_by
from labeling.disputes.adjudication import count_disputes_for, may_rule_on_all, rulable_by
from labeling.disputes.discussion import open_to_voter
from labeling.labels.doubts import doubted_cases
from labeling.models import Case, Lock, Participant
from labeling.projects.pilot import pilot_progress
from labeling.rubrics.additions import Addition, addition_under_way
from labeling.splits.locks import count_changed_labels, is_outdated, latest_lock
from labeling.splits.placing import split_sizes
from labeling.voting.queue import count_cases_left_for
from releases.models import Action, ReviewTask
from releases.places import address_in
from releases.review.triage import waiting_for
from releases.watches.lifecycle import starts_in_force
from reports.exams.false_accepts import READERS, latest_readings
from reports.models import Exam, Manifest
from stats.budgets import Outcome


@dataclass(frozen=True)
class Step:
    sentence: str
    button: str = ""
    url: str = ""


class Progress:
    """The counts of labels and disputes are not for an expert, whom they would tell how a peer voted."""

    def __init__(self, me: Participant) -> None:
        self.me, self.project = me, me.project

    @cached_property
    def statuses(self) -> dict[str, int]:
        found = count_by(self.project, "status")
        return {status: found.get(status, 0) for status in Case.Status.values}

    @property
    def total(self) -> int:
        return sum(self.statuses.values())

    @property
    def voted(self) -> int:
        return self.total - self.statuses[Case.Status.OPEN]

    @cached_property
    def addition(self) -> Addition | None:
        return addition_under_way(self.project)

    @cached_property
    def experts(self) -> int:
        return self.project.participants.filter(is_expert=True).count()

    @cached_property
    def pilot(self) -> dict[str, int] | None:
        return pilot_progress(self.project)

    @cached_property
    def sizes(self) -> dict[str, int]:
        return split_sizes(self.project)

    @cached_property
    def lock(self) -> Lock | None:
        lock = latest_lock(self.project)
        return None if lock is None or is_outdated(lock) else lock

    @cached_property
    def judges(self) -> list[JudgeVersion]:
        return list(
            {
                version.name: version
                for version in self.project.judgeversions.select_related("rubric_version").order_by(
                    "name", "number"
                )
            }.values()
        )

    @cached_property
    def judges_so_far(self) -> list[tuple[JudgeVersion, Unfinished | None]]:
        unfinished = unfinished_versions(self.judges)
        return [(version, unfinished.get(version.pk)) for version in self.judges]

    @cached_property
    def manifest(self) -> Manifest | None:
        return self.project.manifests.order_by("pk").last()

    @cached_property
    def steps(self) -> list[Step]:
        """What this person can do now, most pressing first. A step with no link says that there is none."""
        pressing, others = _alarm_steps(self.me) + _review_steps(self.me), _watch_review_steps(self.me)
        steps = [*pressing, *self._calibration_steps(), *others]
        return [step for step in steps if step.url] or steps

    def _calibration_steps(self) -> list[Step]:
        me, steps = self.me, []
        if me.is_owner:
            steps += self._unblocking_steps()
        if me.is_expert and (left := count_cases_left_for(me)):
            text = ngettext("%s case could use your vote", "%s cases could use your vote", left)
            steps.append(self._step(text % f"{left:,}", _("Start labeling"), "labeling:label"))
        if disputes := self._own_disputes:
            text = ngettext("%s dispute waits for your ruling", "%s disputes wait for your ruling", disputes)
            steps.append(self._step(text % f"{disputes:,}", _("Open the disputes"), "labeling:disputes"))
        elif me.is_expert and not me.settles_disputes and (discussed := self._count_discussed()):
            text = ngettext(
                "%s vote of yours is being discussed", "%s votes of yours are being discussed", discussed
            )
            steps.append(self._step(text % f"{discussed:,}", _("Join the discussion"), "labeling:disputes"))
        if me.is_owner and not self.judges:
            steps += self._steps_to_a_first_judge()
        if me.is_owner and (text := self._what_the_split_needs()):
            steps.append(self._step(text, _("Split and lock"), "project:split"))
        if me.has_any(*READERS) and (exam := self._exam_to_read()):
            text = (
                _(
                    "Read the bad answers that %s let through in its exam, "
                    "so that it can be frozen for use on releases"
                )
                % exam.version
            )
            steps.append(
                Step(text, _("Open the exam"), reverse("reports:exam", args=[self.project.slug, exam.number]))
            )
        if me.is_owner and self.statuses["settled"] and not self.manifest:
            steps += self._steps_to_finish_judges()
        if me.reads_reports and self.judges:
            steps.append(
                self._step(
                    _("See how the judges compare with the labels"), _("Open the judges"), "reports:judges"
                )
            )
        return steps or [Step(_("Nothing waits for you right now"))]

    def _unblocking_steps(self) -> list[Step]:
        """What holds everyone else up."""
        steps = []
        if not self.total:
            steps.append(
                self._step(_("Import the answers to be labelled"), _("Import a file"), "transfer:import")
            )
        if self.experts < self.project.votes_per_case and (self.statuses["open"] or not self.total):
            counts = {"votes": self.project.votes_per_case, "experts": self.experts}
            text = (
                _(
                    "Invite experts to label the answers: each case needs %(votes)d, and the project has "
                    "%(experts)d"
                )
                % counts
            )
            if not self.project.participants.exclude(pk=self.me.pk).exists():
                text += ". " + _("To work alone, take the expert’s role and ask for one vote")
            steps.append(self._step(text, _("Invite people"), "accounts:people"))
        if self.pilot and not self.pilot["left"]:
            text = _("The pilot round is done. See how people agree before the rest is labelled")
            steps.append(self._step(text, _("See the agreement"), "reports:agreement"))
        if self._has_disputes_for_nobody():
            text = _(
                "Some disputes have nobody to rule on them. "
                "Add an adjudicator to decide them, or let the voters agree by consensus"
            )
            steps.append(self._step(text, _("Open the settings"), "labeling:settings"))
        return steps

    def _steps_to_a_first_judge(self) -> list[Step]:
        """No split need come first, since a judge's first run draws one."""
        steps = []
        if self.project.rubric_version.number == 1 and self.me.votes.exclude(tags=[]).exists():
            text = _("See which faults you tagged most, and turn one into a question")
            steps.append(self._step(text, _("Read the notes"), "labeling:notes"))
        if self.statuses["settled"]:
            text = _("Add a judge: a model that answers the same questions, to compare with the labels")
            steps.append(self._step(text, _("Add a judge"), "judging:new"))
        return steps

    def _steps_to_finish_judges(self) -> list[Step]:
        steps = []
        for version, so_far in self.judges_so_far:
            if so_far and not version.is_outdated:
                text = f"{version.name} · {stage_name(so_far)}. {way_to_finish(so_far)}"
                url = reverse("judging:version", args=[self.project.slug, version.name, version.number])
                steps.append(Step(text, _("Open the judge"), url))
        return steps

    def _exam_to_read(self) -> Exam | None:
        passed = self.project.exams.filter(outcome=Outcome.PASS, manifest=None).order_by("-number")
        return next((exam for exam in passed if len(latest_readings(exam)) < len(exam.false_accepts)), None)

    def _count_discussed(self) -> int:
        return open_to_voter(self.me).filter(status=Case.Status.DISPUTED).count()

    def _what_the_split_needs(self) -> str:
        if Case.Split.TEST not in self.sizes:
            return _("Set test cases aside before you tune a judge") if self.statuses["settled"] else ""
        if unplaced := self.sizes.get(""):
            text = ngettext(
                "%s case is not yet in dev or test, and is placed at the next run",
                "%s cases are not yet in dev or test, and are placed at the next run",
                unplaced,
            )
            return text % f"{unplaced:,}"
        ready = self.project.cases.filter(split=Case.Split.TEST, status=Case.Status.SETTLED)
        if self.lock and not doubted_cases(self.project).exists() and count_changed_labels(self.lock):
            return _("A locked label has changed, so an exam needs a new lock")
        return (
            _("Lock the test cases once they are labelled, so that they cannot change")
            if not self.lock and ready.exists()
            else ""
        )

    @cached_property
    def _own_disputes(self) -> int:
        return count_disputes_for(self.me)

    def _has_disputes_for_nobody(self) -> bool:
        disputed = count_asked(self.project, Case.Status.DISPUTED)
        # In consensus, a person's count also has proposals on settled cases.
        if not disputed or (disputed == self._own_disputes and not self.project.by_consensus):
            return False
        unclaimed = self.project.asked_cases.filter(status=Case.Status.DISPUTED)
        for person in self.project.participants.filter(user__isnull=False):
            if may_rule_on_all(person):
                return False
            if person.settles_disputes:
                unclaimed = unclaimed.filter(~Exists(rulable_by(person).filter(pk=OuterRef("pk"))))
        return unclaimed.exists()

    def _step(self, sentence: str, button: str, route: str) -> Step:
        return Step(sentence, button, reverse(route, args=[self.project.slug]))


def _review_steps(me: Participant) -> list[Step]:
    """A release that has been decided no longer presses."""
    if not (me.is_reviewer or me.is_adjudicator):
        return []
    undecided = me.project.evaluations.filter(decisions=None, tasks__action__in=["", Action.ESCALATE])
    steps = []
    for evaluation in undecided.distinct().order_by("-number")[:5]:
        if count := waiting_for(me, evaluation).count():
            text = ngettext(
                "%(count)s case of %(name)s waits for your review",
                "%(count)s cases of %(name)s wait for your review",
                count,
            )
            url = reverse("releases:review", args=[me.project.slug, evaluation.number])
            steps.append(
                Step(text % {"count": f"{count:,}", "name": evaluation.name}, _("Start reviewing"), url)
            )
    return steps


def _alarm_steps(me: Participant) -> list[Step]:
    sounding = starts_in_force(me.project).filter(alarm__isnull=False) if me.reads_reports else ()
    return [
        Step(_("The alarm of the watch %s is sounding") % start.name, _("Open the watch"), address_in(start))
        for start in sounding
    ]


def _watch_review_steps(me: Participant) -> list[Step]:
    if not (me.is_reviewer or me.is_adjudicator):
        return []
    waiting = ReviewTask.objects.filter(
        case__case_set=OuterRef("case_set"), evaluation=None, action__in=["", Action.ESCALATE]
    )
    steps = []
    for start in starts_in_force(me.project).filter(Exists(waiting))[:5]:
        if count := waiting_for(me, start).count():
            text = ngettext(
                "%(count)d case of the watch %(name)s could use your review",
                "%(count)d cases of the watch %(name)s could use your review",
                count,
            )
            sentence = text % {"count": count, "name": start.name}
            steps.append(Step(sentence, _("Start reviewing"), address_in(start, "review")))
    return steps
