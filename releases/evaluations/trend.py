"""The trend over releases. A change of judge breaks it, since the product may not be what changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from django.db.models import Prefetch
from django.utils.translation import gettext as _

from labeling.models import Project
from releases.models import Conclusion, Evaluation, ReleaseDecision
from releases.report.schema import EvaluationReport
from reports.render.charts import Axis, Chart
from stats.rates import Rate


@dataclass(frozen=True)
class Release:
    """`decided_on` is the report that its latest decision keeps."""

    evaluation: Evaluation
    pass_rate: Rate | None
    judge_changed: bool
    decision: ReleaseDecision | None
    decided_on: EvaluationReport | None
    is_cancelled: bool


def releases_of(project: Project, numbers: Sequence[int]) -> list[Release]:
    """Oldest first."""
    judges = dict(project.evaluations.values_list("number", "version"))
    chosen = (
        project.evaluations.filter(number__in=numbers)
        .select_related("version", "cancellation")
        .order_by("number")
    )
    rates = dict(Conclusion.objects.filter(evaluation__in=chosen).values_list("evaluation", "pass_rate"))
    releases = []
    for one in chosen.prefetch_related(Prefetch("decisions", ReleaseDecision.objects.order_by("-pk"))):
        decision = next(iter(one.decisions.all()), None)
        releases.append(
            Release(
                evaluation=one,
                pass_rate=Rate(**rates[one.pk]) if one.pk in rates else None,
                judge_changed=judges.get(one.number - 1, one.version_id) != one.version_id,
                decision=decision,
                decided_on=EvaluationReport.from_json(decision.stored_report) if decision else None,
                is_cancelled=hasattr(one, "cancellation"),
            )
        )
    return releases


def trend_chart(project: Project, releases: Sequence[Release]) -> Chart | None:
    standing = [one for one in releases if not one.is_cancelled]
    scored = [(one.evaluation, one.pass_rate) for one in standing if one.pass_rate and one.pass_rate.n]
    if len(scored) < 2:
        return None
    title = _("Win rate, by the judge") if project.rubric.is_pairwise else _("Pass rate, by the judge")
    first, last = scored[0][0].number, scored[-1][0].number
    chart = Chart(title, Axis(_("Evaluation"), first - 0.5, last + 0.5), Axis(title, 0, 1, is_share=True))
    chart.x_ticks = [
        (chart.x(number), str(number)) for number in range(first, last + 1, (last - first) // 10 + 1)
    ]
    for _judge, group in groupby(scored, key=lambda entry: entry[0].version_id):
        run = list(group)
        chart.draw([(evaluation.number, rate.value or 0) for evaluation, rate in run])
        for place, (evaluation, rate) in enumerate(run):
            x = chart.x(evaluation.number)
            ends = {
                "x_low": x,
                "x_high": x,
                "y_low": chart.y(rate.low or 0),
                "y_high": chart.y(rate.high or 0),
            }
            chart.mark("" if place else str(evaluation.version), evaluation.number, rate.value or 0, **ends)
    return chart
