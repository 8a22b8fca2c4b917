"""Label Studio's JSON export: tasks, with their annotations and predictions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from common.errors import Refused
from common.files.shapes import (
    Record,
    a_list,
    add_metadata,
    an_object,
    any_text,
    cell,
    gives,
    objects,
    text,
    truth,
)
from common.files.sheets.entries import Entry, Said
from common.files.tools.reader import Reader, records_of
from common.text import digest, fold, quoted

_SIDE_ENDINGS = (("1", "2"), ("_a", "_b"), ("_left", "_right"))
_SIDES = {"left": "baseline", "right": "candidate"}
# An answer about a span or a box has one of these, and is no answer about the case.
_REGION_KEYS = {"start", "x", "points"}


class LabelStudio(Reader):
    name = "Label Studio"
    read_as = gettext_lazy("Read as Label Studio.")

    @staticmethod
    def knows(first: Record) -> bool:
        has_lists = any(isinstance(first.get(key), list) for key in ("annotations", "predictions"))
        return has_lists and isinstance(first.get("data"), dict) and "answer" not in first

    def rows(self) -> Iterator[tuple[int, Record | Refused]]:
        """An export may have a task once for each annotation. Its copies wait for the last of them."""
        times = Counter(_task_key(row) for _line, row in records_of(self.file, []) if isinstance(row, dict))
        waiting: dict[str | None, list[Record]] = defaultdict(list)
        for line, row in super().rows():
            if isinstance(row, Refused) or (key := _task_key(row)) is None:
                yield line, row
                continue
            waiting[key].append(row)
            if len(waiting[key]) == times[key]:
                copies = waiting.pop(key)
                self.count(_("Repeats of a task, joined into one case: %(count)s."), len(copies) - 1)
                try:
                    yield line, _joined(copies)
                except Refused as refusal:
                    yield line, refusal

    def entry(self, row: Record) -> Entry:
        try:
            entry = Entry(self._case(row))
            sides = _SIDES if self._name_sides(entry.case) else {}
            annotations = objects(row.get("annotations"), "annotations")
            self._add_votes(entry, annotations, sides)
            self._add_verdicts(entry, a_list(row.get("predictions"), "predictions"), annotations, sides)
            self.count(_("Drafts, which are no votes: %(count)s."), len(a_list(row.get("drafts"), "drafts")))
        except Refused as refusal:
            words = {"id": quoted(row.get("id", "")), "cause": refusal}
            raise Refused(_("Task %(id)s: %(cause)s") % words) from None
        return entry

    def _case(self, task: Record) -> Record:
        case = {key: cell(value) for key, value in an_object(task.get("data"), "data").items()}
        if not case:
            raise Refused(_("%(name)s is empty.") % {"name": "data"})
        if not gives(case, "id") and (number := text(task.get("id"), "id")):
            case["id"] = number
        add_metadata(case, an_object(task.get("meta"), "meta"), "meta")
        return case

    def _name_sides(self, case: Record) -> bool:
        """The file does not say which text stood on the left. Names such as answer1 and answer2 do."""
        names = {fold(key): key for key in case}
        if any(gives(case, field) for field in ("answer", "baseline", "candidate")):
            return False
        pairs = [
            (key, names[other])
            for name, key in names.items()
            for left, right in _SIDE_ENDINGS
            if name.endswith(left) and (other := name.removesuffix(left) + right) in names
            if re.search("answer|response|output|completion|text", name) and "context" not in name
        ]
        if len(pairs) != 1:
            return False
        left, right = pairs[0]
        case["baseline"], case["candidate"] = case.pop(left), case.pop(right)
        note = _("%(left)s is taken as the baseline, shown on the left, and %(right)s as the candidate.")
        self.note(note % {"left": quoted(left), "right": quoted(right)})
        return True

    def _add_votes(self, entry: Entry, annotations: list[Record], sides: dict[str, str]) -> None:
        votes: dict[str, Said] = {}
        for place, annotation in _oldest_first(annotations, "annotations"):
            if truth(annotation.get("was_cancelled"), f"{place}.was_cancelled"):
                self.count(_("Skips, which are no votes: %(count)s."))
                continue
            said = self._said(_author(annotation, place), annotation, place, sides)
            if not said.answers:
                self.count(_("Annotations with no answer, passed over: %(count)s."))
            elif truth(annotation.get("ground_truth"), f"{place}.ground_truth"):
                if entry.label and entry.label.answers != said.answers:
                    raise Refused(_("Two annotations are marked as ground truth, and they differ."))
                self.count(
                    _("Annotations marked as ground truth, read as labels and not as votes: %(count)s.")
                )
                entry.label = said
            else:
                if said.by in votes:
                    self.count(_("Annotations passed over for a later one by the same person: %(count)s."))
                if annotation.get("parent_prediction"):
                    self.count(
                        _("Votes that started from a prediction, and so may lean towards it: %(count)s.")
                    )
                votes[said.by] = said
        entry.votes = list(votes.values())

    def _add_verdicts(
        self, entry: Entry, predictions: list[object], annotations: list[Record], sides: dict[str, str]
    ) -> None:
        # The usual export gives only their ids. An annotation holds a copy of the project's own model's.
        ids = [one for one in predictions if isinstance(one, int)]
        whole = objects([one for one in predictions if not isinstance(one, int)], "predictions")
        for annotation in annotations:
            copy = annotation.get("prediction")
            if isinstance(copy, dict) and copy.get("id") in ids:
                ids.remove(copy["id"])
                whole.append(copy)
        note = _(
            "Predictions that this export has only the id of: %(count)s. Export a snapshot to bring them in."
        )
        self.count(note, len(ids))

        verdicts: dict[str, Said] = {}
        for place, prediction in _oldest_first(whole, "predictions"):
            model = text(prediction.get("model_version"), f"{place}.model_version").strip() or self.name
            if model in verdicts:
                self.count(_("Predictions passed over for a later one by the same model: %(count)s."))
            # Its `score` is how sure the model was, whichever way it answered, so it is no judge's score.
            said = verdicts[model] = self._said(model, prediction, place, sides)
            if not (said.answers or said.note):
                said.note = "The prediction has no answer."
        entry.verdicts = list(verdicts.values())

    def _said(self, by: str, source: Record, place: str, sides: dict[str, str]) -> Said:
        said, notes = Said(by), []
        for index, result in enumerate(objects(source.get("result"), f"{place}.result")):
            at = f"{place}.result[{index}]"
            kind, question = text(result.get("type"), f"{at}.type"), text(result.get("from_name"), at)
            value = an_object(result.get("value"), f"{at}.value")
            if (
                kind not in ("choices", "rating", "number", "pairwise", "textarea")
                or _REGION_KEYS & value.keys()
            ):
                self.count(
                    _(
                        "Spans, boxes and other results that are no answer on the case, passed "
                        "over: %(count)s."
                    )
                )
                continue
            if kind == "textarea":
                notes += _texts(value.get("text"), f"{at}.value.text")
                continue
            if kind == "pairwise":
                side = text(value.get("selected"), f"{at}.value.selected")
                question, answer = "preference", "" if side == "none" else sides.get(side, side)
            else:
                answer = ", ".join(sorted(_texts(value.get(kind), f"{at}.value.{kind}")))
            if answer and said.answers.setdefault(question, answer) != answer:
                raise Refused(
                    _("%(place)s answers %(name)s twice.") % {"place": place, "name": quoted(question)}
                )
        said.note = "\n".join(notes)
        return said


class LabelStudioFlat(Reader):
    """JSON-MIN and CSV have a row for each annotation, and do not say which columns are its answers."""

    name = "Label Studio"
    read_as = gettext_lazy("Read as Label Studio.")

    @staticmethod
    def knows(first: Record) -> bool:
        return {"id", "annotation_id", "annotator", "lead_time"} <= set(map(fold, first))

    def rows(self) -> Iterator[tuple[int, Record | Refused]]:
        advice = _(
            "Label Studio's JSON-MIN and CSV do not tell answers from data. "
            "To bring in votes and predictions, export the project as JSON."
        )
        self.note(advice)
        row_of: dict[str, str] = {}
        for line, row in super().rows():
            if isinstance(row, dict):
                cells = {fold(column): any_text(value) for column, value in row.items()}
                task, content = cells.get("id", ""), digest(cells)
                if row_of.get(task) == content:
                    self.count(_("Repeats of a task, joined into one case: %(count)s."))
                    continue
                if task in row_of:
                    yield (
                        line,
                        Refused(
                            _("Task %(id)s has several annotations.") % {"id": quoted(task)} + " " + advice
                        ),
                    )
                    return
                if task:
                    row_of[task] = content
            yield line, row

    def entry(self, row: Record) -> Entry:
        """With one annotation for each task, the file is a sheet like any other."""
        return Entry(row)


def _task_key(task: Record) -> str | None:
    """Equal for the copies of a task, and for two tasks whose data, with an id of its own, is the same."""
    data = task.get("data")
    if isinstance(data, dict) and gives(data, "id"):
        return digest(data)
    return None if task.get("id") in (None, "") else digest(task["id"])


def _joined(copies: list[Record]) -> Record:
    if len(copies) == 1:
        return copies[0]
    if any(copy.get("data") != copies[0].get("data") for copy in copies):
        cause = _(
            "Task %(id)s is in the file more than once, with different data. Keep the copy that you mean."
        )
        raise Refused(cause % {"id": quoted(copies[0]["id"])})
    task = dict(copies[-1])
    for name in ("annotations", "predictions", "drafts"):
        items = [item for copy in copies for item in a_list(copy.get(name), name)]
        whole = objects([item for item in items if not isinstance(item, int)], name)
        # Of an annotation that was edited between two exports, the later one stays.
        latest = {digest(item.get("id") or item): item for _place, item in _oldest_first(whole, name)}
        only_ids = {item for item in items if isinstance(item, int) and digest(item) not in latest}
        task[name] = [*latest.values(), *only_ids]
    return task


def _oldest_first(items: list[Record], place: str) -> list[tuple[str, Record]]:
    placed = [(f"{place}[{index}]", item) for index, item in enumerate(items)]
    return sorted(placed, key=lambda one: text(one[1].get("updated_at") or one[1].get("created_at"), one[0]))


def _author(annotation: Record, place: str) -> str:
    person = annotation.get("completed_by")
    if isinstance(person, dict):
        person = person.get("email") or person.get("id")
    name = text(person, f"{place}.completed_by").strip()
    if not name:
        raise Refused(_("%(name)s is empty.") % {"name": f"{place}.completed_by"})
    # A bare number would be the same person as annotator 1 of any other file.
    return f"label-studio-{name}" if name.isdecimal() else name


def _texts(value: object, place: str) -> list[str]:
    return [one for item in (value if isinstance(value, list) else [value]) if (one := text(item, place))]
