"""Canaries in words, so that the pages, the commands and the gate say the same."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from stats.canaries import TRIPPING_CHANGES, Health, Tally


def tally_in_words(judge: object, found: Tally) -> str:
    if found.outcome == Health.TRIPPED:
        text = ngettext(
            "The canaries tripped: %(judge)s now gives another verdict on %(changed)d of %(count)d case "
            "that it had decided firmly. What answers under its name has changed.",
            "The canaries tripped: %(judge)s now gives another verdict on %(changed)d of %(count)d cases "
            "that it had decided firmly. What answers under its name has changed.",
            found.total,
        )
    elif found.outcome == Health.UNSURE:
        text = _(
            "The canaries could not show that %(judge)s is unchanged: %(failed)d of %(count)d got no "
            "verdict, and %(changed)d changed."
        )
    elif found.failed:
        text = ngettext(
            "The canaries are steady: %(judge)s changed %(changed)d of %(count)d verdict, and %(failed)d "
            "could not be had. It takes %(limit)d to trip them.",
            "The canaries are steady: %(judge)s changed %(changed)d of %(count)d verdicts, and "
            "%(failed)d could not be had. It takes %(limit)d to trip them.",
            found.total,
        )
    else:
        text = ngettext(
            "The canaries are steady: %(judge)s changed %(changed)d of %(count)d verdict. It takes "
            "%(limit)d to trip them.",
            "The canaries are steady: %(judge)s changed %(changed)d of %(count)d verdicts. It takes "
            "%(limit)d to trip them.",
            found.total,
        )
    return text % (vars(found) | {"judge": judge, "count": found.total, "limit": TRIPPING_CHANGES})


def too_few_rejected(judge: object) -> str:
    text = ngettext(
        "%(judge)s has no canaries, so a change behind its model's name could go unnoticed. They are "
        "made when it is frozen, and take %(count)d labelled dev case that it firmly rejects.",
        "%(judge)s has no canaries, so a change behind its model's name could go unnoticed. They are "
        "made when it is frozen, and take %(count)d labelled dev cases that it firmly rejects.",
        TRIPPING_CHANGES,
    )
    return text % {"judge": judge, "count": TRIPPING_CHANGES}
