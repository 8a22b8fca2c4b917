"""Which cases an id names, when a case is to be withdrawn, restored or erased."""

from collections.abc import Iterable

from django.utils.translation import gettext as _

from common.errors import Refused
from labeling.cases.mending import cases_named
from labeling.models import Project
from releases.evaluations.lifecycle import find_evaluation
from releases.watches.lifecycle import find_watch


def keys_named(
    project: Project, ids: Iterable[str], *, evaluation: int | None, watch: str | None
) -> list[int]:
    if evaluation is not None and watch is not None:
        raise Refused(_("Name an evaluation or a watch, and not both."), "two_sources")
    if evaluation is not None:
        return cases_named(find_evaluation(project, evaluation).cases, ids)
    if watch is not None:
        return cases_named(find_watch(project, watch).cases, ids)
    return cases_named(project.every_case, ids)
