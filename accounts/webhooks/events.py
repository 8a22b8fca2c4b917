"""What can be told, and in which words. A sentence's parameters are the only facts that its event may carry.

They go to people outside the project, who may be its blind experts. So they are names, numbers and outcomes:
never a case's text or id, a verdict, a person's name, or what someone typed or an endpoint replied.
They are sent and stored in English, and are marked so that a webhook's page can retell them.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from stats.budgets import Outcome

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


def _alarm(*, watch: str, judge: str, limit: float, bad: int, audited: int) -> str:
    text = ngettext(
        "The alarm of the watch %(watch)s has sounded. More than %(limit)s of what %(judge)s accepts is bad: "
        "people found %(count)d bad answer among %(audited)d audited.",
        "The alarm of the watch %(watch)s has sounded. More than %(limit)s of what %(judge)s accepts is bad: "
        "people found %(count)d bad answers among %(audited)d audited.",
        bad,
    )
    return text % {
        "watch": watch,
        "judge": judge,
        "limit": f"{limit * 100:g}%",
        "count": bad,
        "audited": audited,
    }


def _audits(*, waiting: int, watch: str | None = None, evaluation: int | None = None) -> str:
    if watch:
        text = ngettext(
            "%(count)d case of the watch %(watch)s waits for an audit.",
            "%(count)d cases of the watch %(watch)s wait for an audit.",
            waiting,
        )
    else:
        text = ngettext(
            "%(count)d case of evaluation %(evaluation)d waits for an audit.",
            "%(count)d cases of evaluation %(evaluation)d wait for an audit.",
            waiting,
        )
    return text % {"count": waiting, "watch": watch, "evaluation": evaluation}


def _stale(*, judge: str, exam: int) -> str:
    text = _("The manifest of %(judge)s is stale: exam %(exam)d no longer speaks for that judge.")
    return text % {"judge": judge, "exam": exam}


def _stopped(*, judge: str, purpose: str, cause: str) -> str:
    texts = {
        "spending_cap": _("A run of %(judge)s has stopped at its spending cap."),
        "call_failed": _("A run of %(judge)s has stopped, because its calls fail."),
    }
    return texts.get(cause, _("A run of %(judge)s has stopped before its end.")) % {"judge": judge}


def _examined(*, judge: str, exam: int, outcome: str) -> str:
    texts: dict[str, str] = {
        Outcome.PASS: _("%(judge)s has passed exam %(exam)d."),
        Outcome.FAIL: _("%(judge)s has failed exam %(exam)d."),
    }
    undecided = _("Exam %(exam)d of %(judge)s has ended without enough evidence for a pass.")
    return texts.get(outcome, undecided) % {"judge": judge, "exam": exam}


def _decided(*, evaluation: int, choice: str, against_gates: bool) -> str:
    texts = {
        ("ship", False): _("The decision on evaluation %(evaluation)d is to ship."),
        ("ship", True): _("The decision on evaluation %(evaluation)d is to ship, against the gates."),
        ("hold", False): _("The decision on evaluation %(evaluation)d is to hold."),
        ("hold", True): _("The decision on evaluation %(evaluation)d is to hold, though its gates pass."),
    }
    return texts[choice, against_gates] % {"evaluation": evaluation}


class Kind(NamedTuple):
    label: "StrOrPromise"
    sentence: Callable[..., str]


KINDS = {
    "watch.alarm": Kind(gettext_lazy("A watch’s alarm sounds"), _alarm),
    "audits.waiting": Kind(gettext_lazy("Cases wait for an audit"), _audits),
    "manifest.stale": Kind(gettext_lazy("A manifest is stale"), _stale),
    "run.stopped": Kind(gettext_lazy("A run stops by itself"), _stopped),
    "exam.finished": Kind(gettext_lazy("An exam is finished"), _examined),
    "decision.recorded": Kind(gettext_lazy("A release is shipped or held"), _decided),
}
