"""Canaries in words, so that the pages, the commands and the gate say the same."""

from django.utils.translation import gettext as _

from stats.canaries import TRIPPING_CHANGES, Health, Tally


def tally_in_words(judge: object, found: Tally) -> str:
    facts = vars(found) | {"judge": judge, "limit": TRIPPING_CHANGES}
    if found.outcome == Health.TRIPPED:
        text = _(
            "The canaries tripped: %(judge)s now gives another verdict on %(changed)d of %(total)d cases "
            "that it had decided firmly. What answers under its name has changed."
        )
    elif found.outcome == Health.UNSURE:
        text = _(
            "The canaries could not show that %(judge)s is unchanged: %(failed)d of %(total)d got no "
            "verdict, and %(changed)d changed."
        )
    elif found.failed:
        text = _(
            "The canaries are steady: %(judge)s changed %(changed)d of %(total)d verdicts, and %(failed)d "
            "could not be had. It takes %(limit)d to trip them."
        )
    else:
        text = _(
            "The canaries are steady: %(judge)s changed %(changed)d of %(total)d verdicts. "
            "It takes %(limit)d to trip them."
        )
    return text % facts


def too_few_rejected(judge: object) -> str:
    text = _(
        "%(judge)s has no canaries, so a change behind its model's name could go unnoticed. They are made "
        "when it is frozen, and take %(needed)d labelled dev cases that it firmly rejects."
    )
    return text % {"judge": judge, "needed": TRIPPING_CHANGES}
