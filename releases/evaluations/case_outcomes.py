"""What a verdict means for one case of an evaluation: checks, then critical criteria, then the comparison."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from django.utils.text import Truncator

from common.language.retelling import retold
from judging.llm.call_requests import run_checks
from judging.models import JudgeVersion, Order, Verdict
from judging.verdicts.results import Result
from labeling.cases.content import inline_text, last_reply, last_text
from labeling.cases.fields import CaseContent
from labeling.models import Case
from labeling.rubrics.definition import PREFERENCE, SIDES
from releases.evaluations.matching import case_key
from releases.report.schema import Deduction, Judged, Side, Stage

EXCERPT_CHARACTERS = 400


def side_of(version: JudgeVersion, result: Result, content: Mapping[str, Any], field: str = "") -> Side:
    """Of the answer under test, unless `field` names a pair's baseline."""
    field = field or CaseContent(content).judged_field
    if result.members:
        deductions = _of_members(version, result, content, field)
    else:
        deductions = [*_failed_checks(result, field), *_failed_criteria(version, result, field)]
    if any(deduction.is_check for deduction in deductions):
        stage = Stage.CHECK
    elif result.deferred:
        stage = Stage.DEFERRED
    elif result.accepted is None:
        stage = Stage.UNSCORED
    elif any(deduction.critical for deduction in deductions) and (field == "baseline" or not result.accepted):
        stage = Stage.CRITICAL
    else:
        stage = Stage.ACCEPTED if result.accepted or field == "baseline" else Stage.REJECTED
    prefix = f"{field}." if field in SIDES else ""
    scores = {
        name: float(result.answers[prefix + name])
        for name, criterion in version.questions.criteria.items()
        if criterion.scale and result.answers.get(prefix + name) in criterion.choices
    }
    if result.score is not None and field not in SIDES:
        scores.setdefault("score", result.score)
    return Side(stage, deductions, scores, len(inline_text(content[field])), result.unscored_cause)


def judge_case(version: JudgeVersion, case: Case, result: Result, *, earlier: Side | None) -> Judged:
    """`earlier` is the same case in the baseline. A pair is compared with its own, and that one too.

    It lacks the excerpts, and all that can change once the verdicts are fixed.
    """
    content, candidate = case.content, side_of(version, result, case.content)
    if version.questions.is_pairwise:
        baseline: Side | None = side_of(version, result, content, "baseline")
        change = _pair_change(version, result, candidate, baseline)
    else:
        baseline, change = earlier, None
        if earlier and earlier.accepted is not None and candidate.accepted is not None:
            change = candidate.accepted - earlier.accepted
    # What a panel could not agree on was never found, so it excuses nothing.
    decided = [side for side in (baseline, earlier) if side and side.stage != Stage.DEFERRED]
    known = {deduction.key for side in decided for deduction in side.deductions}
    return Judged(
        id=case.external_id,
        input_hash=case_key(case).input_hash,
        input="",
        answer="",
        candidate=candidate,
        baseline=baseline,
        change=change,
        new=[deduction for deduction in candidate.deductions if deduction.key not in known],
        flipped=result.flipped,
        tuned=False,
    )


def is_otherwise_rejected(version: JudgeVersion, side: Side) -> bool:
    """Overturning a critical fail leaves the judge's other deductions standing."""
    # Of a panel, the strictest member's rule.
    questions = min((one.questions for one in version.speakers), key=lambda one: one.accept.max_failures)
    others = [deduction.name for deduction in side.deductions if not deduction.critical]
    if questions.is_pairwise:
        return PREFERENCE in others
    return len(others) > questions.accept.max_failures


def input_excerpt(case: Case) -> str:
    return _excerpt(last_text(case.parts.opening))


def answer_excerpt(case: Case) -> str:
    return _excerpt(last_reply(case.parts.judged))


def _pair_change(version: JudgeVersion, result: Result, candidate: Side, baseline: Side | None) -> int | None:
    """A win is what the judge was calibrated to accept. A side that fails critically cannot win."""
    if candidate.accepted is None:
        return None
    if candidate.accepted:
        return 1
    if baseline and baseline.is_critical:
        return 0
    if candidate.is_critical:
        return -1
    if PREFERENCE in result.answers:
        return -1 if result.answers[PREFERENCE] == "baseline" else 0
    # A bare reject does not say whether it was a tie, and a doubt must not favour the candidate.
    return 0 if not version.kind.has_opinion or result.flipped else -1


def _of_members(
    panel: JudgeVersion, result: Result, content: Mapping[str, Any], field: str
) -> list[Deduction]:
    """What they held against it, unless they were outvoted. To a panel, a check is one member's opinion."""
    if result.accepted and field != "baseline":
        return []
    held = {}
    for member, own in [*result.members, *result.others]:
        if not own.verdicts:
            # Its checks cost nothing, and must not go unseen because another member came first.
            own = replace(own, verdicts=[Verdict(failed_checks=run_checks(member, content))])
        held[str(member)] = side_of(member, own, content, field).deductions
    assert panel.definition.panel
    critics = sum(any(deduction.critical for deduction in deductions) for deductions in held.values())
    if field == "baseline" and critics < panel.definition.panel.to_reject:
        # One member's word against the baseline would excuse the candidate.
        held = {name: [one for one in deductions if not one.critical] for name, deductions in held.items()}
    found: dict[str, Deduction] = {}
    for name, deductions in held.items():
        for deduction in deductions:
            said, answer = f"{name}: {deduction.explanation}".strip(), deduction.answer or "fail"
            found.setdefault(
                deduction.name, replace(deduction, is_check=False, answer=answer, explanation=said)
            )
    return list(found.values())


def _failed_checks(result: Result, field: str) -> Iterator[Deduction]:
    """Both orders of a pair hold the same ones. Personal data is not passed on."""
    for failure in result.verdicts[0].failed_checks if result.verdicts else ():
        if failure["field"] == field:
            quote = "" if failure["check"] == "personal_data" else failure["quote"]
            yield Deduction(
                failure["check"], True, is_check=True, explanation=retold(failure["message"]), quote=quote
            )


def _failed_criteria(version: JudgeVersion, result: Result, field: str) -> Iterator[Deduction]:
    questions = version.questions
    # An unscored pair has no answers of its own, though one of its orders may have found a critical fail.
    answers = result.answers or {
        name: verdict.answers[name]
        for verdict in result.verdicts
        for name in questions.failed(verdict.answers)
        if questions.questions[name].critical
    }
    for name in questions.failed(answers):
        topic, answer = questions.topic_of(name), answers[name]
        if name == PREFERENCE and questions.is_pairwise:
            if field == "baseline" or answer != "baseline":
                continue
        elif field in SIDES and name != f"{field}.{topic}":
            continue
        verdict = next(one for one in result.verdicts if one.answers.get(name) == answer)
        said = verdict.evidence.get(name, {})
        yield Deduction(
            topic,
            questions.questions[name].critical,
            answer=answer,
            explanation=" ".join([said.get("explanation") or verdict.explanation, *said.get("errors", ())]),
            quote=said.get("quote", ""),
            invented=said.get("invented", False),
            shown_as=_candidate_shown_as(verdict),
        )


def _excerpt(text: str) -> str:
    return Truncator(text).chars(EXCERPT_CHARACTERS)


def _candidate_shown_as(verdict: Verdict) -> str:
    if not (verdict.call_id and verdict.order):
        return ""
    return "A" if verdict.order == Order.CANDIDATE_FIRST else "B"
