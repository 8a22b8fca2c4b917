"""Runs and judges in words, so that pages and commands say the same."""

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from common.language.formats import numeral
from common.language.punctuation import comma
from common.language.retelling import retold
from common.text import listed
from judging.llm.costs import Estimate, money
from judging.models import Fault, JudgeVersion, Run, Verdict
from judging.runs.completion import Stage, Unfinished
from judging.runs.progress import Progress
from judging.runs.split_first import Forecast, Placed
from judging.verdicts.results import BLANK, MISSING
from labeling.rubrics.definition import UNCERTAIN


def made_of(version: JudgeVersion) -> str:
    definition, parts = version.definition, [version.kind.describe()]
    if any("@" not in typed for typed in (definition.panel.members if definition.panel else ())):
        parts.append(_("Pinned: %(judges)s") % {"judges": listed(map(str, version.members))})
    if definition.checks.names:
        parts.append(_("Checks: %(checks)s") % {"checks": listed(map(check_name, definition.checks.names))})
    return " · ".join(filter(None, parts))


def check_name(check: str) -> str:
    return {
        "personal_data": pgettext("name of a check", "personal data"),
        "json": "json",
        "tools": pgettext("name of a check", "tools"),
        "required": pgettext("name of a check", "required"),
        "forbidden": pgettext("name of a check", "forbidden"),
        "length": pgettext("name of a check", "length"),
        "calls": pgettext("name of a check", "calls"),
        "steps": pgettext("name of a check", "steps"),
    }.get(check, check)


def stage_name(unfinished: Unfinished) -> str:
    names = {
        Stage.NOT_RUN: _("Not run yet"),
        Stage.NOT_IMPORTED: _("No verdict yet"),
        Stage.TRIED: _("Only tried: %(judged)s of %(count)s judged"),
        Stage.RUNNING: _("Running: %(judged)s of %(count)s judged"),
        Stage.STOPPED: _("Stopped: %(judged)s of %(count)s judged"),
        Stage.BEHIND: _("New cases: %(judged)s of %(count)s judged"),
    }
    return names[unfinished.stage] % _counts(unfinished)


def how_far(unfinished: Unfinished) -> str:
    sentences = {
        Stage.NOT_RUN: _("This judge has not run yet."),
        Stage.NOT_IMPORTED: _("This judge has no verdict on these cases yet."),
        Stage.TRIED: ngettext(
            "This judge has only been tried, on %(judged)s of %(count)s case.",
            "This judge has only been tried, on %(judged)s of %(count)s cases.",
            unfinished.total,
        ),
        Stage.RUNNING: ngettext(
            "This judge is still running, and has judged %(judged)s of %(count)s case.",
            "This judge is still running, and has judged %(judged)s of %(count)s cases.",
            unfinished.total,
        ),
        Stage.STOPPED: ngettext(
            "This judge’s run was stopped after %(judged)s of %(count)s case.",
            "This judge’s run was stopped after %(judged)s of %(count)s cases.",
            unfinished.total,
        ),
        Stage.BEHIND: ngettext(
            "This judge has judged %(judged)s of %(count)s case; the rest came after its run.",
            "This judge has judged %(judged)s of %(count)s cases; the rest came after its run.",
            unfinished.total,
        ),
    }
    return sentences[unfinished.stage] % _counts(unfinished)


def way_to_finish(unfinished: Unfinished) -> str:
    steps = {
        Stage.NOT_RUN: _("Run it."),
        Stage.NOT_IMPORTED: _("Import its verdicts."),
        Stage.TRIED: _("Give it a full run."),
        Stage.RUNNING: _("Wait for the run to end."),
        Stage.STOPPED: _("Run it again to go on."),
        Stage.BEHIND: _("Run it again, to judge the new cases."),
    }
    return steps[unfinished.stage]


def _counts(unfinished: Unfinished) -> dict[str, str]:
    return {"judged": numeral(unfinished.judged), "count": numeral(unfinished.total)}


def estimate_in_words(estimate: Estimate) -> str:
    sentences = [
        ngettext("%(count)s case.", "%(count)s cases.", estimate.cases) % {"count": numeral(estimate.cases)}
    ]
    if estimate.requests and not estimate.input_tokens:
        sentences.append(
            ngettext("%(count)s call.", "%(count)s calls.", estimate.requests)
            % {"count": numeral(estimate.requests)}
        )
    elif estimate.requests:
        text = ngettext(
            "%(count)s request, of about %(input)s tokens in and %(output)s out.",
            "%(count)s requests, of about %(input)s tokens in and %(output)s out.",
            estimate.requests,
        )
        figures = {
            "count": estimate.requests,
            "input": estimate.input_tokens,
            "output": estimate.output_tokens,
        }
        sentences.append(text % {name: numeral(figure) for name, figure in figures.items()})
        unknown = _("The operator has set no price for this model.")
        sentences.append(
            unknown
            if estimate.cost is None
            else _("That costs about %(amount)s.") % {"amount": money(estimate.cost)}
        )
    else:
        sentences.append(_("No request is needed."))
    if estimate.cached:
        text = ngettext(
            "%(count)s reply comes from the cache of earlier runs.",
            "%(count)s replies come from the cache of earlier runs.",
            estimate.cached,
        )
        sentences.append(text % {"count": numeral(estimate.cached)})
    if estimate.is_sampled:
        sentences.append(_("These figures come from a sample of the cases."))
    return " ".join(sentences)


def split_in_words(placed: Placed) -> str:
    return _("The cases that had no split were split first: %(parts)s.") % {"parts": _parts(placed)}


def coming_split_in_words(placed: Placed) -> str:
    coming = _("The cases that have no split will be split first: %(parts)s.") % {"parts": _parts(placed)}
    return f"{coming} {placed.warning}".strip()


def forecast_in_words(forecast: Forecast) -> str:
    estimate = estimate_in_words(forecast.estimate)
    return f"{coming_split_in_words(forecast.placed)} {estimate}" if forecast.placed else estimate


def cost_of_all_cases() -> str:
    return _(
        "A case that is judged before the split can no longer be a fair test. "
        "The judge's final check, the exam, then needs new cases, or an override that stays on its "
        "record."
    )


def _parts(placed: Placed) -> str:
    parts = {
        _("%(count)s for tuning (dev)"): placed.dev,
        _("%(count)s held back for the exam"): placed.test,
        _("%(count)s for later exams (the reserve)"): placed.reserve,
    }
    return comma().join(text % {"count": numeral(count)} for text, count in parts.items() if count)


def spending(run: Run, progress: Progress) -> str:
    if not progress.requests:
        return ""
    requests = ngettext("%(count)s request", "%(count)s requests", progress.requests)
    parts = [requests % {"count": numeral(progress.requests)}]
    if progress.input_tokens or progress.output_tokens:
        tokens = {"input": numeral(progress.input_tokens), "output": numeral(progress.output_tokens)}
        parts.append(_("%(input)s tokens in and %(output)s out") % tokens)
    if run.spending_cap:
        parts.append(
            _("%(amount)s spent of %(cap)s") % {"amount": money(run.spent), "cap": money(run.spending_cap)}
        )
    elif run.spent:
        parts.append(_("%(amount)s spent") % {"amount": money(run.spent)})
    return comma().join(parts)


def pause_note(progress: Progress) -> str:
    if progress.pause_seconds:
        return _("The endpoint is busy or down: next try in %(seconds)d s.") % {
            "seconds": progress.pause_seconds
        }
    if progress.waited_seconds:
        text = _("A call has had no reply for %(waited)d s. It is given up after %(limit)d s.")
        return text % {"waited": progress.waited_seconds, "limit": settings.JURAT_CALL_SECONDS}
    return ""


def cause_name(cause: str) -> str:
    names = {
        MISSING: _("No verdict was given"),
        BLANK: _("The verdict is blank or undecided"),
        UNCERTAIN: _("The judge said uncertain"),
    }
    return names.get(cause) or str(Fault(cause).label)


def cause_sentence(cause: str) -> str:
    sentences = {
        MISSING: _("No verdict was given."),
        BLANK: _("The verdict is blank or undecided."),
        UNCERTAIN: _("The judge said uncertain."),
    }
    return sentences.get(cause) or Fault(cause).sentence


def advice_on(run: Run, progress: Progress, *, are_own_cases: bool = False) -> list[str]:
    """What to do about the cases that came back unscored. In a project, those of a batch may be hidden."""
    may_quote = run.is_for_tuning or are_own_cases
    advice = []
    if Fault.TRUNCATED in progress.causes:
        advice.append(
            _("Raise max_tokens or max_completion_tokens in the judge file, so that replies are not cut off.")
        )
    if Fault.TOO_LONG in progress.causes:
        advice.append(
            _(
                "Some cases are too long, and Jurat never cuts one to fit. "
                "Send fewer fields, or raise max_characters in the judge file or the server's context size. "
                "Then retry the unscored cases."
            )
        )
    verdicts = Verdict.objects.filter(call__run__in=[run, *run.parts.all()])
    unread = verdicts.filter(fault=Fault.INVALID).exclude(explanation="")
    if may_quote and Fault.INVALID in progress.causes and (last := unread.order_by("pk").last()):
        advice.append(
            _("The last reply that could not be read: %(cause)s") % {"cause": retold(last.explanation)}
        )
    # A server's message may quote the case, and which test case failed is not to be told.
    failures = verdicts.filter(call__state="done", fault=Fault.ERROR).order_by("pk")
    if may_quote and (failed := failures.last()):
        advice.append(
            _("The next run makes the failed calls again. The last one failed with: %(cause)s")
            % {"cause": retold(failed.explanation)}
        )
    return advice
