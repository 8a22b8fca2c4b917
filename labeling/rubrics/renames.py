"""Telling a new name for a criterion or a label from a new criterion or label."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from common.errors import Refused
from common.text import fold, quoted
from labeling.models import RubricVersion
from labeling.rubrics.definition import Rubric


@dataclass(frozen=True)
class Renames:
    """From old names to new ones. `labels` goes by the criterion's new name."""

    criteria: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def then(self, later: "Renames") -> "Renames":
        """Both, one after the other."""
        earlier = {later.criteria.get(name, name): labels for name, labels in self.labels.items()}
        labels = {
            name: _chained(earlier.get(name, {}), later.labels.get(name, {}))
            for name in {*earlier, *later.labels}
        }
        return Renames(_chained(self.criteria, later.criteria), labels)

    def between(self, old: Rubric, new: Rubric) -> "Renames":
        """Without those whose old or new name has been edited away."""
        criteria = {
            was: name for was, name in self.criteria.items() if was in old.criteria and name in new.criteria
        }
        labels = {}
        for change in changes_between(old, new, Renames(criteria)):
            if change.was and change.name in self.labels and change.name in new.criteria:
                before, after = old.criteria[change.was].choices, new.criteria[change.name].choices
                pairs = self.labels[change.name].items()
                labels[change.name] = {was: label for was, label in pairs if was in before and label in after}
        return Renames(criteria, labels)


@dataclass(frozen=True)
class Change:
    """To one criterion. `was` is its old name, and `labels_were` has the old name of each of its labels."""

    name: str
    was: str | None = None
    labels_were: Mapping[str, str] = field(default_factory=dict)
    edited: bool = True
    # The old votes no longer fit its answers.
    must_ask_again: bool = True


def changes_between(old: Rubric, new: Rubric, renames: Renames | None = None) -> list[Change]:
    """Another letter case counts as a rename unasked, and so does a new name for the very same question."""
    if old.kind != new.kind:
        raise Refused(
            _("A project's cases are pointwise or pairwise for good, so `kind` cannot change."),
            "kind_is_fixed",
        )
    renames = renames or Renames()
    for name in renames.labels.keys() - new.criteria.keys():
        raise Refused(
            _("The rubric has no criterion %(name)s.") % {"name": quoted(name)}, "no_such_criterion"
        )
    old_names = _old_names([*old.criteria], [*new.criteria], renames.criteria)
    for name, criterion in new.criteria.items():
        gone = (one for one in old.criteria if one not in old_names.values())
        alike = [one for one in gone if old.criteria[one].question == criterion.question]
        if name not in old_names and len(alike) == 1:
            old_names[name] = alike[0]

    changes = []
    for name, criterion in new.topics.items():
        was = old_names.get(name) if name in new.criteria else name
        if was is None:
            changes.append(Change(name))
            continue
        before = old.topics[was]
        labels_were = _old_names([*before.choices], [*criterion.choices], renames.labels.get(name, {}))
        fits = len(before.choices) == len(labels_were) == len(criterion.choices)
        changes.append(
            Change(name, was, labels_were, before.model_dump() != criterion.model_dump(), not fits)
        )
    return changes


def check_names_are_free(draft: RubricVersion) -> None:
    """Audits and exported files keep the words of their day, so a word must go on meaning one thing.

    It also keeps anyone from swapping `pass` and `fail` in every vote at once.
    """
    taken = _(
        "%(name)s meant something else in version %(number)d, so a rename cannot take it. Choose another."
    )
    for earlier in draft.so_far()[1:]:
        for old, new in draft.names_from(earlier.number).items():
            names = [new] if new != old and new in earlier.meanings else []
            names += [
                label
                for label in draft.rubric.questions[new].choices
                if label in earlier.rubric.questions[old].choices
                and draft.first_label(new, label) != earlier.first_label(old, label)
            ]
            if names:
                raise Refused(taken % {"name": quoted(names[0]), "number": earlier.number}, "name_was_taken")


def _old_names(old: list[str], new: list[str], renamed: Mapping[str, str]) -> dict[str, str]:
    """By new name, of those that have one."""
    found: dict[str, str] = {}
    for was, name in renamed.items():
        if was not in old or name not in new or name in found:
            cause = _(
                "%(old)s cannot be renamed to %(new)s. The first must be in the rubric now, and the second "
                "must be in the new one and be nothing else's new name."
            )
            raise Refused(cause % {"old": quoted(was), "new": quoted(name)}, "bad_rename")
        found[name] = was
    left = {fold(was): was for was in old if was not in renamed}
    return {name: left[fold(name)] for name in new if fold(name) in left and name not in found} | found


def _chained(first: Mapping[str, str], second: Mapping[str, str]) -> dict[str, str]:
    fresh = {old: new for old, new in second.items() if old not in first.values() and old not in first}
    return {old: second.get(new, new) for old, new in first.items()} | fresh
