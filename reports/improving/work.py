"""Carrying out an improvement. Each prompt that is tried is a hidden version, judged by an ordinary run."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from django.utils import timezone
from django.utils.translation import gettext as _

from common.background import leaving
from common.errors import Refused
from common.language.english import in_english
from judging.checklist.model_advice import asker_for
from judging.checklist.trials import store_trial
from judging.judges.examples import examples_text
from judging.llm.context_window import tokens_in
from judging.llm.costs import FEWEST_BYTES_PER_TOKEN, TOKENS_WITHOUT_CAP, money
from judging.llm.material import LATEST_FORMAT
from judging.llm.providers import PROVIDERS, ask
from judging.llm.providers.base import CallFailed
from judging.models import JudgeVersion, Run
from judging.runs.lifecycle import Owed, connection_of, estimate_plan, start_run, stop_run
from judging.runs.plans import Plan
from judging.runs.worker import work_through
from judging.verdicts.results import results_of
from labeling.projects.backlog import long_change
from reports.calibration.scored_cases import ScoredCase, with_results
from reports.improving import rewriting
from reports.improving.lifecycle import end_improvement, parts_for
from reports.improving.search import Enough, Wording, best_wording
from reports.models import Improvement

logger = logging.getLogger(__name__)

BEAT_SECONDS = 1
# A rewritten prompt is longer, so its check costs more than the old one's.
CHECK_MARGIN = 2


@in_english()
def carry_out(improvement_id: int, *, on_progress: Callable[[Improvement], object] | None = None) -> None:
    """Once, however often it is called. A worker that lacks the key leaves it to another."""
    waiting = Improvement.objects.filter(pk=improvement_id, alive_at=None, ended_at=None)
    improvement = waiting.first()
    connection = connection_of(improvement.version) if improvement else None
    if not (improvement and connection and connection.has_key and waiting.update(alive_at=timezone.now())):
        return
    try:
        end_improvement(improvement, _Work(improvement, on_progress).search_and_check())
    except (Refused, Enough) as cause:
        end_improvement(improvement, str(cause))
    except Exception as error:
        # Its message may hold the key or a case, so only its kind is told.
        logger.error("Improvement %d raised %s", improvement_id, type(error).__name__)
        end_improvement(improvement, str(Run.Stop.OWN_FAULT.label) % {"detail": type(error).__name__})


class _Work:
    def __init__(self, improvement: Improvement, on_progress: Callable[[Improvement], object] | None) -> None:
        self.improvement, self.version, self.on_progress = improvement, improvement.version, on_progress
        self.start = rewriting.wording_of(self.version.definition)
        self.set_aside = 0.0
        self.cut_short = ""
        self.beat_at = 0.0
        self.run: Run | None = None

    def search_and_check(self) -> str:
        """Why the search was cut short, if it was."""
        parts, definition = parts_for(self.version), self.version.definition
        self.set_aside = self._cost_of_check(parts.check)
        if (cap := self.improvement.spending_cap) is not None and cap <= self.set_aside:
            cause = _(
                "The check alone may cost %(amount)s, which leaves nothing to search with. Raise the cap."
            )
            raise Refused(cause % {"amount": money(self.set_aside)}, "cap_too_low")
        best = best_wording(self.start, parts.learn, parts.pick, definition, self._judge, self._rewrite)
        if best != self.start:
            self.set_aside = 0
            self._record(is_checking=True)
            self._judge(self.start, parts.check)
            self._judge(best, parts.check)
            self._record(candidate=self._version_with(best), checked=[case.pk for case in parts.check])
        return self.cut_short

    def _cost_of_check(self, cases: Sequence[ScoredCase]) -> float:
        keys = [(case.pk, case.id) for case in cases]
        unjudged = self._version_with(Wording(f"{self.start.text} ", self.start.examples), is_stored=False)
        old, new = (
            estimate_plan(Plan(one, Run.Purpose.SEARCH, cases=keys)) for one in (self.version, unjudged)
        )
        return (old.cost or 0) + CHECK_MARGIN * (new.cost or 0)

    def _judge(self, wording: Wording, cases: Sequence[ScoredCase]) -> list[ScoredCase]:
        version = self.version if wording == self.start else self._version_with(wording)
        plan = Plan(version, Run.Purpose.SEARCH, cases=list({case.pk: case.id for case in cases}.items()))
        self._beat()
        owed, run = Owed.by(plan), None
        if owed.slots:
            with long_change(version.project):
                run = start_run(plan, spending_cap=self._money_left(), owed=owed)
        if run:
            self.run = run
            try:
                work_through(run, after_turn=self._beat)
            finally:
                self.run = None
                run.refresh_from_db()
                self._record(spent=self.improvement.spent + run.spent)
                # Left running, it would go on spending with nobody to read it.
                stop_run(run=run)
            if run.state != Run.State.FINISHED:
                is_capped = run.stop_cause == Run.Stop.SPENDING_CAP
                raise self._enough(
                    self._cap_reached() if is_capped else run.why_stopped or _("It was stopped.")
                )
        stored = version.project.cases.filter(pk__in=[case.pk for case in cases])
        return with_results(cases, results_of(version, stored))

    def _rewrite(self, wording: Wording, cases: Sequence[ScoredCase]) -> Wording:
        definition, connection = self.version.definition, connection_of(self.version)
        assert connection
        assert definition.model
        asker, payload = (
            asker_for(definition, connection, definition.model),
            rewriting.question(self.version, wording, cases),
        )
        most_input = len((payload.text + payload.schema).encode()) // FEWEST_BYTES_PER_TOKEN
        most = connection.cost(definition.model, most_input, asker.token_cap or TOKENS_WITHOUT_CAP)
        if (left := self._money_left()) is not None and (most or 0) > left:
            raise self._enough(self._cap_reached())
        body = PROVIDERS[connection.provider].build_body(asker, payload, connection.base_url)
        with ThreadPoolExecutor(1) as pool:
            asked = pool.submit(ask, connection, body)
            while not wait([asked], BEAT_SECONDS).done:
                self._beat()
        try:
            reply = asked.result().reply
        except CallFailed as failure:
            raise self._enough(str(failure)) from None
        read = tokens_in(payload.text) if reply.input_tokens is None else reply.input_tokens
        written = tokens_in(reply.text) if reply.output_tokens is None else reply.output_tokens
        cost = connection.cost(definition.model, read, written, reply.cached_tokens) or 0
        self._record(spent=self.improvement.spent + cost, rewrites=self.improvement.rewrites + 1)
        proposed = wording if reply.fault else rewriting.read(reply.text, definition, wording, cases)
        try:
            self._version_with(proposed)
        except Refused:
            # It may happen to quote a test answer, for one.
            return wording
        return proposed

    def _version_with(self, wording: Wording, *, is_stored: bool = True) -> JudgeVersion:
        version = self.version
        source = rewriting.source_with(version, wording)
        trial = JudgeVersion(
            project=version.project, name=version.name, number=version.number, source=source, is_trial=True
        )
        trial.pin(
            version.rubric_version,
            LATEST_FORMAT,
            examples=examples_text(version.project, trial.definition, version.rubric_version),
        )
        return store_trial(trial, same_file=True) if is_stored else trial

    def _money_left(self) -> float | None:
        if (cap := self.improvement.spending_cap) is None:
            return None
        if (left := cap - self.improvement.spent - self.set_aside) <= 0:
            raise self._enough(self._cap_reached())
        return left

    def _cap_reached(self) -> str:
        return _("The spending cap of %(amount)s ended the search.") % {
            "amount": money(self.improvement.spending_cap or 0)
        }

    def _enough(self, cause: str) -> Enough:
        self.cut_short = cause
        return Enough(cause)

    def _beat(self) -> None:
        """Says that it is alive, and learns whether someone has stopped it."""
        if time.monotonic() < self.beat_at:
            return
        self.beat_at = time.monotonic() + BEAT_SECONDS
        under_way = Improvement.objects.filter(pk=self.improvement.pk, ended_at=None)
        if under_way.update(alive_at=timezone.now()) and not leaving.is_set():
            if self.on_progress:
                self.on_progress(self.improvement)
        elif self.run:
            # So that the replies under way are still stored.
            stop_run(run=self.run)
        else:
            raise Refused(_("It was stopped."), "stopped")

    def _record(self, **changes: object) -> None:
        for name, value in changes.items():
            setattr(self.improvement, name, value)
        self.improvement.save(update_fields=list(changes))
