"""Where a project stands in the loop, and the next thing for one person to do."""

from functools import cached_property

from django.db.models import Exists, OuterRef
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from common.language.formats import numeral
from judging.models import JudgeVersion
from judging.runs.completion import Unfinished, unfinished_versions
from judging.wording import stage_name, way_to_finish
from jurat.overview import release_steps
from jurat.overview.step import Step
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
from reports.exams.false_accepts import READERS, latest_readings
from reports.models import Manifest
from stats.budgets import Outcome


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
        pressing = release_steps.alarm_steps(self.me) + release_steps.review_steps(self.me)
        steps = [*pressing, *self._own_steps(), *release_steps.watch_review_steps(self.me)]
        return [step for step in steps if step.url] or steps

    def _own_steps(self) -> list[Step]:
        me, steps = self.me, []
        if me.is_owner:
            steps += self._unblocking_steps()
        if me.is_expert and (left := count_cases_left_for(me)):
            text = ngettext("%(count)s case could use your vote", "%(count)s cases could use your vote", left)
            steps.append(self._step(text % {"count": numeral(left)}, _("Start labeling"), "labeling:label"))
        steps += self._dispute_steps()
        if me.is_owner and not self.judges:
            steps += self._steps_to_a_first_judge()
        if me.is_owner and (text := self._what_the_split_needs()):
            steps.append(self._step(text, _("Split and lock"), "project:split"))
        if me.has_any(*READERS):
            steps += self._steps_to_freeze()
        if me.is_owner and self.manifest:
            steps += release_steps.owner_steps(me)
        if me.is_owner and self.statuses["settled"] and not self.manifest:
            steps += self._steps_to_finish_judges()
        if me.reads_reports and self.judges:
            steps.append(
                self._step(
                    _("See how the judges compare with the labels"), _("Open the judges"), "reports:judges"
                )
            )
        return steps or [Step(_("Nothing waits for you right now"))]

    def _dispute_steps(self) -> list[Step]:
        if count := self._own_disputes:
            text = ngettext(
                "%(count)s dispute waits for your ruling", "%(count)s disputes wait for your ruling", count
            )
            button = _("Open the disputes")
        elif self.me.is_expert and not self.me.settles_disputes and (count := self._count_discussed()):
            text = ngettext(
                "%(count)s vote of yours is being discussed",
                "%(count)s votes of yours are being discussed",
                count,
            )
            button = _("Join the discussion")
        else:
            return []
        return [self._step(text % {"count": numeral(count)}, button, "labeling:disputes")]

    def _unblocking_steps(self) -> list[Step]:
        """What holds everyone else up."""
        steps = []
        if not self.total:
            steps.append(
                self._step(_("Import the answers to be labelled"), _("Import a file"), "transfer:import")
            )
        if self.experts < self.project.votes_per_case and (self.statuses["open"] or not self.total):
            if self.project.participants.exclude(pk=self.me.pk).exists():
                text = _(
                    "Invite experts to label the answers: each case needs %(votes)d, and the project has "
                    "%(experts)d"
                )
            else:
                text = _(
                    "Invite experts to label the answers: each case needs %(votes)d, and the project has "
                    "%(experts)d. To work alone, take the expert’s role and ask for one vote"
                )
            text %= {"votes": self.project.votes_per_case, "experts": self.experts}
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
                text = pgettext("an unfinished judge", "%(judge)s · %(stage)s. %(what_to_do)s") % {
                    "judge": version.name,
                    "stage": stage_name(so_far),
                    "what_to_do": way_to_finish(so_far),
                }
                url = reverse("judging:version", args=[self.project.slug, version.name, version.number])
                steps.append(Step(text, _("Open the judge"), url))
        return steps

    def _steps_to_freeze(self) -> list[Step]:
        for exam in self.project.exams.filter(outcome=Outcome.PASS, manifest=None).order_by("-number"):
            if len(latest_readings(exam)) < len(exam.false_accepts):
                text = _(
                    "Read the bad answers that %(judge)s let through in its exam, "
                    "so that it can be frozen for use on releases"
                )
            elif self.me.is_owner and not self.manifest:
                text = _("%(judge)s has passed its exam. Freeze it for use on releases")
            else:
                continue
            url = reverse("reports:exam", args=[self.project.slug, exam.number])
            return [Step(text % {"judge": exam.version}, _("Open the exam"), url)]
        return []

    def _count_discussed(self) -> int:
        return open_to_voter(self.me).filter(status=Case.Status.DISPUTED).count()

    def _what_the_split_needs(self) -> str:
        if Case.Split.TEST not in self.sizes:
            return _("Set test cases aside before you tune a judge") if self.statuses["settled"] else ""
        if unplaced := self.sizes.get(""):
            text = ngettext(
                "%(count)s case is not yet in dev or test, and is placed at the next run",
                "%(count)s cases are not yet in dev or test, and are placed at the next run",
                unplaced,
            )
            return text % {"count": numeral(unplaced)}
        if self.lock and not doubted_cases(self.project).exists() and count_changed_labels(self.lock):
            return _("A locked label has changed, so an exam needs a new lock")
        return (
            _("Lock the test cases once they are labelled, so that they cannot change")
            if not self.lock
            and Case.Split.TEST in count_by(self.project, "split", status=Case.Status.SETTLED)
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
