"""The demo's projects beside its story, and the roles of a team: each is one click away."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from jurat.demo import history, samples
from labeling.models import Project, Role

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class Sample:
    """`prepare` gives the address of the page to open."""

    title: "StrOrPromise"
    text: "StrOrPromise"
    prepare: Callable[[Project], str]


def _page(route: str, arguments: tuple[str, ...], project: Project) -> str:
    return reverse(route, args=[project.slug, *arguments])


def _next_release(project: Project) -> str:
    return reverse("releases:evaluation", args=[project.slug, samples.next_release(project).number])


PROJECTS = {
    samples.SLUG: Sample(
        _("Compare three judges"),
        _("They have graded a shop’s support answers. Read their reports, and mend a checklist."),
        partial(_page, "reports:judges", ()),
    ),
    samples.AGENT_SLUG: Sample(
        _("Label what an agent did"),
        _("Read its tool calls and pictures, and mark the step at which it goes wrong."),
        partial(_page, "labeling:label", ()),
    ),
    samples.PAIRS_SLUG: Sample(
        _("Audit a release"),
        _("The judge prefers the new answers to the old. Label a sample blind, and see if it is right."),
        _next_release,
    ),
    samples.LIVE_SLUG: Sample(
        _("Watch production"),
        _("A frozen judge has read five weeks of traffic, and its alarm is sounding."),
        partial(_page, "releases:watch", (history.NAME,)),
    ),
}

# By account, with its name and its part.
TEAM = {
    "owner": (Role.OWNER.label, _("Sets up the project and its judges.")),
    "expert": (Role.EXPERT.label, _("Labels answers, without seeing any other vote.")),
    "expert-2": (_("Second expert"), _("May disagree with the first, which makes a dispute.")),
    "adjudicator": (Role.ADJUDICATOR.label, _("Rules on the answers where the votes differ.")),
    "reviewer": (Role.REVIEWER.label, _("Reads the bad answers that a judge let through.")),
    "viewer": (Role.VIEWER.label, _("Reads the reports, and changes nothing.")),
}
