"""Runs and judges in words, so that pages and commands say the same."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from judging.costs import Estimate, money
from judging.models import Fault, JudgeVersion, Run
from judging.results import BLANK, MISSING
from judging.runs import Progress
from labeling.rubric import UNCERTAIN
from labeling.words import listed


def made_of(version: JudgeVersion) -> str:
    definition, parts = version.definition, []
    if definition.connection:
        names = {"model": definition.model, "connection": definition.connection}
        parts.append(_("%(model)s through %(connection)s") % names)
    elif not definition.is_checks_alone:
        parts.append(_("Imported verdicts"))
    if definition.checks.names:
        parts.append(_("Checks: %s") % listed(name.replace("_", " ") for name in definition.checks.names))
    return " · ".join(parts)


def estimate_in_words(estimate: Estimate) -> str:
    sentences = [ngettext("%s case.", "%s cases.", estimate.cases) % f"{estimate.cases:,}"]
    if estimate.requests:
        text = ngettext(
            "%(requests)s request, of about %(input)s tokens in and %(output)s out.",
            "%(requests)s requests, of about %(input)s tokens in and %(output)s out.",
            estimate.requests,
        )
        figures = {
            "requests": estimate.requests,
            "input": estimate.input_tokens,
            "output": estimate.output_tokens,
        }
        sentences.append(text % {name: f"{figure:,}" for name, figure in figures.items()})
        unknown = _("The operator has set no price for this model.")
        sentences.append(
            unknown if estimate.cost is None else _("That costs about %s.") % money(estimate.cost)
        )
    else:
        sentences.append(_("No request is needed."))
    if estimate.cached:
        text = ngettext("%s reply comes from the cache.", "%s replies come from the cache.", estimate.cached)
        sentences.append(text % f"{estimate.cached:,}")
    if estimate.is_sampled:
        sentences.append(_("These figures come from a sample of the cases."))
    return " ".join(sentences)


def spending(run: Run, progress: Progress) -> str:
    if not progress.requests:
        return ""
    words = ngettext("%s request", "%s requests", progress.requests) % f"{progress.requests:,}"
    if progress.input_tokens or progress.output_tokens:
        words += ", " + _("%(input)s tokens in and %(output)s out") % {
            "input": f"{progress.input_tokens:,}",
            "output": f"{progress.output_tokens:,}",
        }
    if run.spending_cap:
        words += ", " + _("%(spent)s spent of %(cap)s") % {
            "spent": money(run.spent),
            "cap": money(run.spending_cap),
        }
    elif run.spent:
        words += ", " + _("%s spent") % money(run.spent)
    return words


def pause_note(progress: Progress) -> str:
    return (
        _("The endpoint is busy or down: next try in %d s.") % progress.pause_seconds
        if progress.pause_seconds
        else ""
    )


def cause_name(cause: str) -> str:
    names = {
        MISSING: _("No verdict was given"),
        BLANK: _("The verdict is blank or undecided"),
        UNCERTAIN: _("The judge said uncertain"),
    }
    return names.get(cause) or str(Fault(cause).label)
