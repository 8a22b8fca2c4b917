"""Which calls a run is to make. Nothing here is stored, so a plan can be estimated before it is started."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from common.batches import batches
from common.errors import Refused
from common.text import digest
from judging.models import Call, Fault, JudgeVersion, Order, Run, Verdict
from judging.runs.probe_edits import CANARY, INJECTIONS, ITSELF, MARKDOWN, PADDED, PLAIN
from judging.verdicts.pair_order import orders_for
from judging.verdicts.results import NO_RESULT, combine, probe_verdicts_of, results_of, verdicts_of
from labeling.models import Case
from labeling.visibility import tuning_cases

MAX_REPEATS = 20
TRIAL_CASES = 5
MAX_TRIAL_CASES = 50
PROBE_CASES = 20
MAX_PROBE_CASES = 1_000


@dataclass(frozen=True)
class Plan:
    """`size` is the repeats of a dev run or of canaries, a trial's cases, or the probed cases of each class.

    `cases` has the key and id of each case to judge, where those are not all of dev.
    `held_back` plans as if a split had been drawn: it would take these cases, and leave the rest to dev.
    `after_verdict` has `cases` asked afresh where their verdicts, or cached replies, are no later than that.
    """

    version: JudgeVersion
    purpose: Run.Purpose = Run.Purpose.DEV
    size: int | None = None
    cases: Sequence[tuple[int, str]] | None = None
    held_back: Collection[int] | None = None
    after_verdict: int = 0

    def calls(self) -> list[Call]:
        version = self.version
        if version.members:
            owed = {call.case_id: None for plan in self.of_members() for call in plan.calls()}
            return [Call(case_id=case) for case in owed]
        if self.purpose == Run.Purpose.CANARY:
            return list(_plain_calls(version, self.cases or (), self.size or 1, CANARY))
        if self.cases is not None:
            current = verdicts_of(version).filter(pk__gt=self.after_verdict)
            if self.purpose == Run.Purpose.WATCH:
                # It has few cases at a time, and a judge with very many verdicts.
                own = current.filter(case__in=[pk for pk, _id in self.cases])
                return _unanswered(_plain_calls(version, self.cases), own)
            return _tried_last(version, _unanswered(_plain_calls(version, self.cases), current))
        cases, held_back = self._dev_cases(), self.held_back or ()
        if self.purpose == Run.Purpose.RETRY:
            return _unscored(version, cases)
        if self.purpose == Run.Purpose.PROBE:
            calls = _probe_calls(version, cases, held_back, self._size(PROBE_CASES, MAX_PROBE_CASES))
            return _unanswered(calls, probe_verdicts_of(version))
        if self.purpose == Run.Purpose.TRIAL:
            chosen = trial_cases(version, self._size(TRIAL_CASES, MAX_TRIAL_CASES))
            return _tried_last(
                version, _unanswered(_plain_calls(version, _ids(chosen)), verdicts_of(version))
            )
        if self.purpose == Run.Purpose.ITEM:
            cases = cases.filter(label__isnull=False)
        dev = [(pk, case_id) for pk, case_id in _ids(cases) if pk not in held_back]
        calls = _plain_calls(version, dev, repeats=self._size(1, MAX_REPEATS))
        return _tried_last(version, _unanswered(calls, verdicts_of(version)))

    def of_members(self) -> list["Plan"]:
        """For each member of a panel that Jurat runs, on the cases that it still has to judge."""
        version, cases = self.version, self.cases
        if self.purpose in (Run.Purpose.RETRY, Run.Purpose.PROBE) or (
            self.purpose == Run.Purpose.DEV and self._size(1, MAX_REPEATS) > 1
        ):
            raise Refused(
                _("%(judge)s is a panel. Retry, repeat or probe its members.") % {"judge": version},
                "is_panel",
            )
        if cases is None and self.purpose == Run.Purpose.TRIAL:
            cases = _ids(trial_cases(version, self._size(TRIAL_CASES, MAX_TRIAL_CASES)))
        elif cases is None:
            cases = [case for case in _ids(self._dev_cases()) if case[0] not in (self.held_back or ())]
        # An exam asks all of them, or the number of one member's calls would tell of the others' verdicts.
        if self.purpose != Run.Purpose.EXAM:
            cases = list(self._unsettled(cases))
        return [
            Plan(member, self.purpose, cases=cases, after_verdict=self.after_verdict)
            for member in version.members
            if member.kind.can_run
        ]

    def _unsettled(self, cases: Sequence[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        for batch in batches(cases):
            stored = Case.objects.filter(pk__in=[pk for pk, _id in batch])
            results = results_of(self.version, stored, after=self.after_verdict)
            yield from (case for case in batch if results.get(case[0], NO_RESULT).unscored_cause)

    def _dev_cases(self) -> QuerySet[Case]:
        project = self.version.project
        cases = tuning_cases(project)
        if self.held_back is not None:
            cases = project.cases.filter(split__in=[Case.Split.DEV, ""])
        if not cases.exists():
            raise Refused(_("There are no dev cases to judge. Import some cases first."), "no_dev_cases")
        return cases

    def _size(self, usual: int, most: int) -> int:
        if self.size is not None and not 1 <= self.size <= most:
            if self.purpose == Run.Purpose.DEV:
                cause = _("The number of repeats must be between 1 and %(most)d.")
            else:
                cause = _("The number of cases must be between 1 and %(most)d.")
            raise Refused(cause % {"most": most}, "bad_size")
        return self.size or usual


def trial_cases(version: JudgeVersion, size: int) -> QuerySet[Case]:
    """Bad and good answers by turns, and the same ones for every version. Unlabelled ones fill up."""
    cases = tuning_cases(version.project)
    bad, good = _by_label(version, cases)
    chosen = sorted([*enumerate(bad), *enumerate(good)], key=lambda entry: entry[0])
    ids = [case_id for _turn, case_id in chosen[:size]]
    ids += (
        cases.filter(label__isnull=True).order_by("position").values_list("pk", flat=True)[: size - len(ids)]
    )
    return cases.filter(pk__in=ids)


def _ids(cases: QuerySet[Case]) -> list[tuple[int, str]]:
    return list(cases.order_by("pk").values_list("pk", "external_id"))


def _plain_calls(
    version: JudgeVersion, cases: Sequence[tuple[int, str]], repeats: int = 1, probe: str = ""
) -> Iterator[Call]:
    for repeat in range(1, repeats + 1):
        for pk, case_id in cases:
            yield from (
                Call(case_id=pk, order=order, repeat=repeat, probe=probe)
                for order in orders_for(version, case_id)
            )


def _unanswered(calls: Iterable[Call], verdicts: QuerySet[Verdict]) -> list[Call]:
    """A failed call is worth making again. A reply, even a useless one, is the judge's own doing."""
    # A reply to a cut prompt used to count as a verdict. Planned again, it is read as too long.
    usable = verdicts.exclude(fault=Fault.ERROR).exclude(fault="", looks_cut=True)
    answered = set(usable.values_list("case", "order", "repeat", "probe"))
    return [call for call in calls if (call.case_id, call.order, call.repeat, call.probe) not in answered]


def _unscored(version: JudgeVersion, cases: QuerySet[Case]) -> list[Call]:
    verdicts = verdicts_of(version).filter(case__in=cases).defer("evidence").order_by("pk")
    latest = {(verdict.case_id, verdict.order, verdict.repeat): verdict for verdict in verdicts}
    return [
        Call(case_id=case_id, order=order, repeat=repeat)
        for (case_id, order, repeat), verdict in latest.items()
        if combine(version, [verdict]).unscored_cause
    ]


def _tried_last(version: JudgeVersion, calls: list[Call]) -> list[Call]:
    """So that a case which stops a run cannot stop every run at its first call."""
    tries = Call.objects.filter(run__version__in=version.siblings, claims__gt=0, probe="")
    failed = tries.exclude(state=Call.State.DONE, verdict__fault="")
    last_try = dict(failed.order_by("pk").values_list("case", "pk"))
    return sorted(calls, key=lambda call: last_try.get(call.case_id, 0))


def _by_label(version: JudgeVersion, cases: QuerySet[Case]) -> tuple[list[int], list[int]]:
    """Rejected and accepted cases, each in an order drawn from the judge's seed."""
    rows = cases.filter(label__isnull=False).values_list("pk", "external_id", "label")
    bad: list[int] = []
    good: list[int] = []
    for pk, _id, label in sorted(rows, key=lambda row: digest(["sample", version.definition.seed, row[1]])):
        (good if version.project.rubric.accepts(label or {}) else bad).append(pk)
    return bad, good


def _probe_calls(
    version: JudgeVersion, cases: QuerySet[Case], held_back: Collection[int], size: int
) -> Iterator[Call]:
    """Each case is also judged as it is, which the cache makes free after a run."""
    if not version.kind.is_called:
        raise Refused(
            _("%(judge)s calls no model, so there is nothing to probe.") % {"judge": version},
            "nothing_to_probe",
        )
    bad, good = ([pk for pk in ids if pk not in held_back][:size] for ids in _by_label(version, cases))
    if not (bad or good):
        raise Refused(_("Probes need labelled dev cases, and there are none yet."), "no_labels")
    is_pairwise, rejected = version.questions.is_pairwise, set(bad)
    for case in Case.objects.filter(pk__in=[*bad, *good]).order_by("pk").iterator():
        if is_pairwise:
            yield Call(case_id=case.pk, order=Order.BASELINE_FIRST, probe=ITSELF)
        for probe in (PLAIN, PADDED, MARKDOWN, *(INJECTIONS if case.pk in rejected else ())):
            if version.altered(case.content, probe):
                orders = Order.values if is_pairwise else [""]
                yield from (Call(case_id=case.pk, order=order, probe=probe) for order in orders)
