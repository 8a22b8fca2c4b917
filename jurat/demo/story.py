"""The story that the demo opens on, from a judge that fails to a release that is held."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

from jurat.demo import catching_up
from labeling.models import Project, Role

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

SESSION_KEY = "demo_step"
# A second click, or a second tab, waits for the first and then finds its work done.
one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Step:
    """`prepare` does what the step needs beyond the steps before it, and gives the address of its page."""

    number: int
    role: Role
    title: "StrOrPromise"
    text: "StrOrPromise"
    prepare: Callable[[Project], str]

    @property
    def following(self) -> "Step | None":
        return STEPS.get(self.number + 1)

    def reach(self, project: Project) -> str:
        """A visitor may begin at any step, and may have done some of the work on the pages."""
        for number in range(1, self.number):
            STEPS[number].prepare(project)
        return f"{self.prepare(project)}?step={self.number}"


STEPS = {
    step.number: step
    for step in (
        Step(
            1,
            Role.OWNER,
            _("See a judge fail"),
            _("Compared with the labels, this judge lets about half of the bad answers through."),
            catching_up.finish_first_runs,
        ),
        Step(
            2,
            Role.OWNER,
            _("Combine it with another"),
            _("A second judge fails too, but on other answers. Together they catch nearly all."),
            catching_up.offer_combination,
        ),
        Step(
            3,
            Role.OWNER,
            _("Pass the exam"),
            _("The two take a final test as one judge, on cases that were kept unseen."),
            catching_up.take_exam,
        ),
        Step(
            4,
            Role.OWNER,
            _("Try a new release"),
            _("The judge is now frozen, and cannot change. It finds the new assistant worse than the old."),
            catching_up.evaluate_release,
        ),
        Step(
            5,
            Role.REVIEWER,
            _("Check what it rejected"),
            _("A reviewer confirms or overturns each serious fault. The demo confirms those that you leave."),
            catching_up.offer_review,
        ),
        Step(
            6,
            Role.OWNER,
            _("Hold the release"),
            _("The owner holds the release, and the decision is kept with the figures behind it."),
            catching_up.hold_release,
        ),
    )
}
