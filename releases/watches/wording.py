"""A watch's report in words, for its page and the terminal."""

from collections.abc import Iterator

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.language.formats import day
from releases.watches.report import State, WatchReport
from reports.render.text_layout import figure
from reports.render.wording import limit
from stats.watches import fewest_to_clear


def headline(report: WatchReport) -> str:
    if report.state == State.NO_TRAFFIC and report.received:
        return _("The traffic has stopped")
    texts = {
        State.ALARM: _("Alarm: more than %(limit)s of what the judge accepts is bad"),
        State.STALE: _("The judge can no longer be trusted: its manifest is stale"),
        State.PAUSED: _("The watch is paused, so nothing is known of today’s answers"),
        State.STOPPED: _("The judge has stopped, so nothing is known of the latest answers"),
        State.NO_TRAFFIC: _("No traffic has come in yet"),
        State.UNSCORED: _("The judge fails to give a verdict too often"),
        State.OVER: _("It may not be fine: audits find more than %(limit)s bad answers, but no alarm yet"),
        State.TOO_FEW: _("No alarm, but too few audits have come in to know"),
        State.UNCHECKED: _("The audits are fine, but the judge’s model could not be checked"),
        State.FINE: _("It is still fine: less than %(limit)s of what the judge accepts is bad"),
    }
    return texts[report.state] % {"limit": limit(report.escape_limit)}


def lead(report: WatchReport) -> str:
    if report.alarm:
        alarm = report.alarm
        text = ngettext(
            "People rejected %(bad)d of the last %(count)d audited answer that %(judge)s accepted. "
            "The alarm sounded on %(day)s.",
            "People rejected %(bad)d of the last %(count)d audited answers that %(judge)s accepted. "
            "The alarm sounded on %(day)s.",
            alarm.audited,
        )
        return text % {"bad": alarm.bad, "count": alarm.audited, "judge": report.judge, "day": day(alarm.at)}
    if report.state == State.STALE:
        return " ".join(report.stale)
    if report.state == State.PAUSED:
        return _("Its sample is 0, so it takes traffic in and judges none.")
    if report.state == State.STOPPED:
        return " ".join(
            filter(None, [report.trouble, _("Jurat keeps trying, and traffic waits in the inbox.")])
        )
    if report.state == State.NO_TRAFFIC and report.received:
        return _(
            "Nothing has come for longer than usual. Check the address and token that your product uses."
        )
    if report.state == State.NO_TRAFFIC and not report.audit:
        return _("Send your product’s answers here, and %(judge)s will read a sample.") % {
            "judge": report.judge
        }
    if report.state == State.NO_TRAFFIC:
        return _(
            "Send your product’s answers here. %(judge)s will read a sample, and people will audit a few."
        ) % {"judge": report.judge}
    if report.state == State.UNSCORED:
        return _("Cases of the last week with no usable verdict: %(rate)s.") % {
            "rate": figure(report.figures.recent_unscored_rate)
        }
    if report.state == State.UNCHECKED and report.canaries:
        return report.canaries.sentence
    return " ".join(_on_audits(report))


def tone(report: WatchReport) -> str:
    """As the outcome of a budget is shown."""
    if report.state in (State.ALARM, State.STALE):
        return "fail"
    return "pass" if report.state == State.FINE else "not_enough_evidence"


def _on_audits(report: WatchReport) -> Iterator[str]:
    figures = report.figures
    found, recent = figures.escape_rate, figures.recent_escape_rate
    if not found.n:
        yield _("No answer that the judge accepted has been audited yet.")
    else:
        text = ngettext(
            "People rejected %(bad)d of the %(count)d audited answer that the judge accepted.",
            "People rejected %(bad)d of the %(count)d audited answers that the judge accepted.",
            found.n,
        )
        yield text % {"bad": found.count, "count": found.n}
    if report.state == State.OVER:
        if recent.n and recent.n != found.n:
            yield _("In the last two weeks it was %(bad)d of %(audited)d.") % {
                "bad": recent.count,
                "audited": recent.n,
            }
        yield _("That could still be chance. The alarm sounds once it hardly could.")
    if report.state != State.TOO_FEW:
        return
    if not report.audit:
        yield _("This watch draws no audits, so its alarm cannot sound.")
    elif found.n and not recent.n:
        yield _("None of them is from the last two weeks.")
    elif (found.upper_bound or 1) <= report.escape_limit:
        yield _("Others could be bad: they are excluded, hidden or over a week late, or wait for a ruling.")
    else:
        needed = fewest_to_clear(report.escape_limit)
        text = ngettext(
            "To show that less than %(limit)s are bad takes %(count)d such audit at the least.",
            "To show that less than %(limit)s are bad takes %(count)d such audits at the least.",
            needed,
        )
        yield text % {"limit": limit(report.escape_limit), "count": needed}
