"""A report's notes that each say how many cases or votes something holds for."""

from django.utils.translation import ngettext_lazy

from common.language.formats import numeral

_NOTES = {
    "unplaced": ngettext_lazy(
        "%(shown)s more case is not yet in dev or test, and is left out until you split again.",
        "%(shown)s more cases are not yet in dev or test, and are left out until you split again.",
        "count",
    ),
    "withdrawn": ngettext_lazy(
        "%(shown)s case was withdrawn, and is left out.",
        "%(shown)s cases were withdrawn, and are left out.",
        "count",
    ),
    "withdrawn_from_test": ngettext_lazy(
        "%(shown)s test case was withdrawn. It still counts if it was a mistake in an earlier exam.",
        "%(shown)s test cases were withdrawn. Those that were mistakes in an earlier exam still count.",
        "count",
    ),
    "examples": ngettext_lazy(
        "%(shown)s case is an example in the judge's prompt, and is left out.",
        "%(shown)s cases are examples in the judge's prompt, and are left out.",
        "count",
    ),
    "disputed": ngettext_lazy(
        "%(shown)s disputed case is left out until it is ruled on. "
        "Disputes are the hard cases, so the judge may look better than it is.",
        "%(shown)s disputed cases are left out until they are ruled on. "
        "Disputes are the hard cases, so the judge may look better than it is.",
        "count",
    ),
    "excluded": ngettext_lazy(
        "%(shown)s case was excluded by a ruling.",
        "%(shown)s cases were excluded by rulings.",
        "count",
    ),
    "unlabelled": ngettext_lazy(
        "%(shown)s case is left out because it has no label and too few votes, so its verdict is not shown.",
        "%(shown)s cases are left out because they have no label and too few votes, "
        "so their verdicts are not shown.",
        "count",
    ),
    "unlabelled_in_lock": ngettext_lazy(
        "%(shown)s test case had no label when the lock was taken, and is left out.",
        "%(shown)s test cases had no label when the lock was taken, and are left out.",
        "count",
    ),
    "unscored": ngettext_lazy(
        "%(shown)s labelled case is unscored: the judge gave no usable verdict. "
        "It counts as neither accepted nor rejected.",
        "%(shown)s labelled cases are unscored: the judge gave no usable verdict. "
        "They count as neither accepted nor rejected.",
        "count",
    ),
    "cut": ngettext_lazy(
        "On %(shown)s case the server cut the prompt. Run the judge again, and it counts as unscored.",
        "On %(shown)s cases the server cut the prompt. Run the judge again, and they count as unscored.",
        "count",
    ),
    "uncertain": ngettext_lazy(
        "%(shown)s vote says uncertain, and is left out of the agreement between people.",
        "%(shown)s votes say uncertain, and are left out of the agreement between people.",
        "count",
    ),
    "not_blind": ngettext_lazy(
        "%(shown)s vote was cast after its author had seen others' answers, "
        "and is left out of their agreement.",
        "%(shown)s votes were cast after their authors had seen others' answers, "
        "and are left out of their agreement.",
        "count",
    ),
    "retried": ngettext_lazy(
        "%(shown)s case was asked again after an unscored reply, so more would be unscored in real use.",
        "%(shown)s cases were asked again after unscored replies, so more would be unscored in real use.",
        "count",
    ),
    "slices_withheld": ngettext_lazy(
        "%(shown)s slice is withheld, as its figures could give away the verdicts on a few test cases.",
        "%(shown)s slices are withheld, as their figures could give away the verdicts on a few test cases.",
        "count",
    ),
}


def counted_note(name: str, count: int) -> str:
    return str(_NOTES[name] % {"count": count, "shown": numeral(count)})


def counted_notes(**counts: int) -> list[str]:
    """In the order given, without those that count none."""
    return [counted_note(name, count) for name, count in counts.items() if count]
