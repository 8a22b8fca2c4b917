"""What an erasure leaves, because other cases say it too: a system prompt, an image or a slice."""

from collections.abc import Collection, Iterable
from typing import Any

from judging.models import JudgeVersion
from labeling.cases.attachments import image_digests_in
from labeling.cases.metadata import SliceKey, slice_key, slices_of
from labeling.models import Case, Project
from transfer.erasure.traces_of_text import lines_in


class SharedText:
    def __init__(
        self, project: Project, erased: Collection[Case], metadata: Iterable[dict[str, Any]]
    ) -> None:
        """`metadata` is all that `slices_in` will be asked about."""
        own_lines = lines_in([[case.content, case.metadata] for case in erased])
        own_slices = {key for one in metadata for key in slices_of(one)}
        inputs = [case.parts.opening for case in erased if case.parts.opening]
        self.lines: set[str] = set()
        self.images: set[str] = set()
        self.with_same_input: list[Case] = []
        self._slices: set[SliceKey] = {
            slice_key(field, value)
            for version in JudgeVersion.objects.filter(project=project)
            for budget in version.definition.budgets.slices
            for field, value in budget.where.items()
        }
        cases = Case.objects.filter(case_set__project=project, is_erased=False)
        for case in cases.exclude(pk__in=[one.pk for one in erased]).order_by("pk").iterator():
            self.lines |= own_lines & lines_in([case.content, case.metadata])
            self.images.update(image_digests_in(case.content))
            self._slices |= own_slices & slices_of(case.metadata).keys()
            if case.parts.opening in inputs:
                self.with_same_input.append(case)

    def slices_in(self, metadata: dict[str, Any]) -> dict[str, Any]:
        """Those stay, or erasing a mistake would take it out of a slice's budget."""
        kept: dict[str, list[str]] = {}
        for key, (field, value) in slices_of(metadata).items():
            if key in self._slices:
                kept.setdefault(field, []).append(value)
        return dict(kept)
