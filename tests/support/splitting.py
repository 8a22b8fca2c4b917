"""A split that knows nothing of what judges have met."""

from labeling.projects.backlog import (
    planned_change,
)
from labeling.splits.placing import Draw, draw_as_asked, store_split


def split_cases(*, project, test, seed, reserve=0, by=(), actor=None):
    """Places the cases that have no split, and says how many."""
    asked = Draw(test, seed, reserve, by)
    with planned_change(project, lambda: draw_as_asked(project, asked)) as splits:
        store_split(project, asked, splits, actor=actor)
    return len(splits)
