"""The review and the advice in words, so that pages, commands and the API say the same."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from common.language.formats import numeral, respelled
from common.language.punctuation import in_brackets, semicolon
from common.text import listed
from judging.checklist.edit_review import EditReview, Finding, Step
from judging.checklist.edits import Kind
from stats.checklists import FEWEST_CASES, FEWEST_OF_A_CLASS, Advice, ItemFigures


def rule_in_words(max_failures: int, critical: list[str], *, is_pairwise: bool) -> str:
    if is_pairwise:
        words = _("the candidate must be preferred")
    elif not max_failures:
        words = _("every item must pass")
    else:
        words = ngettext("at most %(count)d item may fail", "at most %(count)d items may fail", max_failures)
        words %= {"count": max_failures}
    return words + (semicolon() + _("critical: %(items)s") % {"items": listed(critical)} if critical else "")


def change_name(kind: str, item: str) -> str:
    names = {
        Kind.UNFREEZE: _("Unfreeze %(item)s"),
        Kind.REWORD: _("Reword %(item)s"),
        Kind.ADD: _("Add %(item)s"),
        Kind.REMOVE: _("Remove %(item)s"),
    }
    return _("Change the rule") if kind == Kind.RULE else names[Kind(kind)] % {"item": item}


def finding_name(finding: str) -> str:
    names = {
        Finding.ACCEPTED: pgettext("change to a checklist", "Accepted"),
        Finding.UNCHECKED: _("Not checked"),
        Finding.TO_CONFIRM: _("To confirm"),
        Finding.UNJUDGED: _("Not judged yet"),
        Finding.UNRUN: _("Cannot tell yet"),
    }
    return names.get(Finding(finding), pgettext("change to a checklist", "Refused"))


def reason(step: Step) -> str:
    lost, failed = len(step.lost_catches), len(step.fails_good)
    match step.finding:
        case Finding.UNCHECKED:
            return _(
                "This judge has no answers on labelled dev cases yet, so there is nothing to check it on."
            )
        case Finding.TO_CONFIRM:
            old, new = (
                rule_in_words(one.max_failures, one.critical, is_pairwise=step.is_pairwise)
                for one in (step.old, step.new)
            )
            return _("Before: %(old)s. After: %(new)s.") % {"old": old, "new": new}
        case Finding.UNJUDGED:
            return _("It must first be judged on the labelled dev cases.")
        case Finding.UNRUN:
            return _(
                "It may be all that catches some bad answers. "
                "The other items have not been judged on those yet."
            )
        case Finding.FROZEN:
            return _(
                "An item that comes from people's labels or rulings is frozen, so that tuning cannot take "
                "it away."
            )
        case Finding.UNIQUE_CATCH:
            text = ngettext(
                "Without it, %(count)s bad answer would pass.",
                "Without it, %(count)s bad answers would pass.",
                lost,
            )
            return text % {"count": numeral(lost)}
        case Finding.TOO_LENIENT:
            shares = {"old": step.before.bad_caught.value or 0, "new": step.after.bad_caught.value or 0}
            text = _("The bad answers that it catches would fall from %(old)s to %(new)s.")
            return text % {name: numeral(share, ".0%") for name, share in shares.items()}
        case Finding.LOSES_CATCH:
            text = ngettext(
                "It passes %(count)s bad answer that the old wording caught.",
                "It passes %(count)s bad answers that the old wording caught.",
                lost,
            )
            return text % {"count": numeral(lost)}
        case Finding.FAILS_GOOD if step.change.kind == Kind.REWORD:
            return _("It is harder on good answers than the old wording.")
        case Finding.FAILS_GOOD:
            return ngettext("It fails %(count)s good answer.", "It fails %(count)s good answers.", failed) % {
                "count": numeral(failed)
            }
        case Finding.UNSCORED:
            unscored = [one for one in step.moved if one.after is None]
            caught = sum(not one.case.good and one.before is False for one in unscored)
            text = ngettext(
                "It leaves %(count)s more case unscored.",
                "It leaves %(count)s more cases unscored.",
                len(unscored),
            )
            costs = ngettext(
                "It would no longer catch %(count)s bad answer.",
                "It would no longer catch %(count)s bad answers.",
                caught,
            ) % {"count": numeral(caught)}
            return text % {"count": numeral(len(unscored))} + (f" {costs}" if caught else "")
    return {
        Kind.ADD: _("It fails no good answer."),
        Kind.REMOVE: _("The other items catch every bad answer that it does."),
        Kind.REWORD: _("It still catches every bad answer that it did, and is no harder on good ones."),
    }.get(step.change.kind, "")


def headline(review: EditReview) -> str:
    total = len(review.steps)
    if refused := len(review.refused):
        if total == 1:
            return _("The review refuses this change.")
        text = ngettext(
            "The review refuses %(refused)d of %(count)d change.",
            "The review refuses %(refused)d of these %(count)d changes.",
            total,
        )
        return text % {"refused": refused, "count": total}
    if review.needs_answers:
        return _("A new question must be judged before the review can decide.")
    if review.needs_a_run:
        return _how_to_run(review)
    if all(step.finding == Finding.UNCHECKED for step in review.steps):
        return _("The review has nothing to check this edit on, and lets it pass.")
    if review.needs_confirming:
        return _("A change of rule needs confirming.")
    return ngettext("The review accepts this change.", "The review accepts these changes.", total)


def _how_to_run(review: EditReview) -> str:
    """What a check rejects is put to no item, so running the version that has the check would not help."""
    latest = review.draft.previous
    if latest and latest.definition.checks != review.draft.definition.checks:
        return _("Change the checks alone first, and run that version, so that the review can decide.")
    return _("Run %(judge)s, or import its verdicts, so that the review can decide.") % {"judge": latest}


def advice_name(advice: Advice) -> str:
    return {
        Advice.CANNOT_TELL: _("Cannot tell yet"),
        Advice.UNTESTED: _("Untested"),
        Advice.KEEP: _("Worth having"),
        Advice.HARMLESS: _("Does no harm"),
        Advice.REMOVE: pgettext("advice on a checklist's item", "Remove it"),
        Advice.FROZEN: _("Frozen: it stays"),
        Advice.COSTLY: _("Costs more than it gains"),
        Advice.NOT_SHOWN: _("Not shown to beat chance"),
    }[advice]


def advice_tone(advice: Advice) -> str:
    tones = {Advice.KEEP: "good", Advice.REMOVE: "bad", Advice.COSTLY: "unsure", Advice.NOT_SHOWN: "unsure"}
    return tones.get(advice, "")


def advice_reason(figures: ItemFigures) -> str:
    p_value = figures.p_value
    facts = {
        "caught": numeral(figures.unique_catches),
        "lost": numeral(figures.unique_false_fails),
        "p_in_brackets": _in_brackets(p_value),
    }
    texts = {
        Advice.UNTESTED: _("It fails nothing here, which may only mean that no case tests it."),
        Advice.KEEP: _(
            "It beats chance%(p_in_brackets)s. "
            "Answers that only it rejects: %(caught)s bad, and %(lost)s good."
        ),
        Advice.HARMLESS: (
            _("It changes no verdict under this rule.")
            if figures.fails_good.count
            else _("It fails bad answers only.")
        ),
        Advice.REMOVE: _("It fails good answers, and the others catch all that it does."),
        Advice.FROZEN: _(
            "It fails good answers, and the others catch all that it does, but it comes from people's labels."
        ),
        Advice.COSTLY: _(
            "It beats chance%(p_in_brackets)s, but at a price. "
            "Answers that only it rejects: %(caught)s bad, and %(lost)s good."
        ),
        Advice.NOT_SHOWN: _(
            "Among the answers that the other items pass, chance could explain the bad ones that it "
            "catches%(p_in_brackets)s. Reword it, replace it, or override the review."
        ),
    }
    return texts[figures.advice] % facts if figures.advice in texts else cannot_tell()


def cannot_tell() -> str:
    text = _(
        "Advice takes %(cases)d labelled and scored cases, with at least %(each)d good and %(each)d bad."
    )
    return text % {"cases": FEWEST_CASES, "each": FEWEST_OF_A_CLASS}


def _in_brackets(p_value: float | None) -> str:
    if p_value is None:
        return ""
    return in_brackets(respelled("p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"))
