"""What one version of a judge said."""

from collections.abc import Collection, Iterator

from django.db.models import QuerySet

from common.text import fold
from judging.models import JudgeVersion, Verdict
from judging.verdicts.results import combine, results_of, verdicts_of
from labeling.imports.answer_synonyms import ACCEPT, DEFER, REJECT
from labeling.models import Case
from stats.panel_rule import Says
from transfer.exports.scope import cases_in_batches, step_cells, steps_beside
from transfer.exports.table import Row, Table, added_columns, moment, renamed

_WORDS = {Says.ACCEPT: ACCEPT, Says.REJECT: REJECT, Says.DEFER: DEFER, Says.UNSCORED: None}
_USAGE = ("model", "input_tokens", "output_tokens", "cost", "seconds")


def verdicts_table(
    version: JudgeVersion,
    cases: QuerySet[Case],
    *,
    up_to: int | None = None,
    only_ids: Collection[str] | None = None,
) -> Table:
    """One row for each case, repeat and order: the verdict that counts, and not one that it retried."""
    if version.members:
        return _panel_table(version, cases, up_to, only_ids)
    verdicts = verdicts_of(version) if up_to is None else verdicts_of(version).filter(pk__lte=up_to)
    shown = verdicts.filter(case__in=cases)
    # A blank answer is unscored, so a judge that only says accept or reject must have no such columns.
    questions = list(version.questions.questions) if shown.exclude(answers={}).exists() else []
    evidence = {
        f"{name}.{key}": (name, key)
        for name in (version.questions.questions if shown.exclude(evidence={}).exists() else ())
        for key in ("quote", "explanation")
        if fold(f"{name}.{key}") not in map(fold, questions)
    }
    order = ["order"] if version.questions.is_pairwise else []
    added = added_columns(
        *("verdict", "score", "explanation", "repeat", *order, "unscored_cause", "failed_checks", "judge"),
        *(*_USAGE, "created_at"),
        beside=[*questions, *evidence],
    )

    steps = steps_beside(version.questions, cases, verdicts)

    def row_of(case_id: str, verdict: Verdict) -> Row:
        result = combine(version, [verdict])
        said = {
            "verdict": _WORDS[result.says],
            "score": verdict.score,
            "explanation": verdict.explanation,
            "repeat": verdict.repeat,
            **dict.fromkeys(order, verdict.order),
            "unscored_cause": result.unscored_cause,
            "failed_checks": [failure["message"] for failure in verdict.failed_checks],
            "judge": str(version),
            **{name: getattr(verdict, name) for name in _USAGE},
            "created_at": moment(verdict.created_at),
        }
        has_answers = bool(verdict.answers) or bool(result.unscored_cause)
        return {
            "case": case_id,
            **{name: verdict.answers.get(name) for name in questions if has_answers},
            **renamed(said, added),
            **{column: verdict.evidence.get(name, {}).get(key) for column, (name, key) in evidence.items()},
            **step_cells(steps, verdict.wrong_steps),
        }

    def rows() -> Iterator[Row]:
        for batch in cases_in_batches(version.project, cases, "external_id"):
            ids = {pk: case_id for pk, case_id in batch if only_ids is None or case_id in only_ids}
            found = verdicts.filter(case__in=ids).order_by("pk")
            latest = {(verdict.case_id, verdict.repeat, verdict.order): verdict for verdict in found}
            for slot in sorted(latest):
                yield row_of(ids[slot[0]], latest[slot])

    return Table(["case", *questions, *added.values(), *evidence, *steps.values()], rows())


def _panel_table(
    panel: JudgeVersion, cases: QuerySet[Case], up_to: int | None, only_ids: Collection[str] | None
) -> Table:
    """The explanation has what each member said."""

    def rows() -> Iterator[Row]:
        for batch in cases_in_batches(panel.project, cases, "external_id"):
            ids = {pk: case_id for pk, case_id in batch if only_ids is None or case_id in only_ids}
            for pk, result in results_of(panel, Case.objects.filter(pk__in=ids), up_to=up_to).items():
                yield {
                    "case": ids[pk],
                    "verdict": _WORDS[result.says],
                    "explanation": result.explanation,
                    "unscored_cause": result.unscored_cause,
                    "judge": str(panel),
                }

    return Table(["case", "verdict", "explanation", "unscored_cause", "judge"], rows())
