"""Inspect's logs, as `.eval` or JSON: a case for each sample and epoch."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from common.errors import Refused
from common.files.shapes import Record, a_list, add_metadata, an_object, any_text, passed
from common.files.sheets.entries import Entry, Said
from common.files.tools.reader import Reader
from common.files.traces.messages import ASSISTANT, USER, messages_or_text
from common.files.traces.scores import hold_back_unclear, verdict_of

_ATTACHED = "attachment://"
# Correct, incorrect, partly correct, and no answer.
_GRADES = {"C": True, "I": False, "P": False, "N": False}


class InspectLog(Reader):
    name = "an Inspect log"
    read_as = gettext_lazy("Read as an Inspect log.")
    gives_conversations = True

    @staticmethod
    def knows(first: Record) -> bool:
        is_sample = {"id", "epoch", "input", "target", "messages", "output"} <= first.keys()
        return is_sample or (isinstance(first.get("eval"), dict) and {"version", "plan"} <= first.keys())

    def rows(self) -> Iterator[tuple[int, Record | Refused]]:
        """Whether a scorer can be read shows only in all its scores, so the samples are read twice."""
        verdicts = [
            said for _line, row in self._samples() if isinstance(row, dict) for said in _verdicts(row)
        ]
        self.notes += hold_back_unclear(verdicts)
        self._unclear = {said.by for said in verdicts if said.only_if_named}
        return self._samples()

    def entry(self, row: Record) -> Entry:
        attachments = an_object(row.get("attachments"), "attachments")
        sample = _resolved({key: row.get(key) for key in ("messages", "input", "target")}, attachments)
        messages = messages_or_text(a_list(sample["messages"], "messages") or sample["input"], USER)
        if error := an_object(row.get("error"), "error"):
            self.count(_("Samples that ended in an error, which is their last step: %(count)s."))
            messages.append({"role": ASSISTANT, "content": None, "error": any_text(error.get("message"))})
        name, epoch = any_text(row.get("id")), any_text(row.get("epoch"))
        case = {
            "id": name if epoch in ("", "1") else f"{name}-epoch-{epoch}",
            "group": name,
            "conversation": messages,
            "reference": sample["target"],
        }
        own = an_object(row.get("metadata"), "metadata")
        add_metadata(case, {"model": an_object(row.get("output"), "output").get("model")} | own, "sample")
        verdicts = list(_verdicts(row))
        for said in verdicts:
            said.only_if_named = said.by in self._unclear
        return Entry(case, verdicts=verdicts)

    def _samples(self) -> Iterator[tuple[int, Record | Refused]]:
        for line, record in super().rows():
            if isinstance(record, dict) and "eval" in record:
                yield from self.rows_inside(record, line, ["samples"])
            else:
                yield line, record


def _verdicts(sample: Record) -> Iterator[Said]:
    scores = sample.get("scores")
    for scorer, score in scores.items() if isinstance(scores, dict) else ():
        said = score if isinstance(score, dict) else {"value": score}
        values = {scorer: said.get("value")}
        if isinstance(said.get("value"), dict):
            values = {f"{scorer}.{key}": value for key, value in said["value"].items()}
        for name, value in values.items():
            grade = _GRADES.get(value) if isinstance(value, str) else None
            yield verdict_of(name, value if grade is None else passed(grade)[""], said.get("explanation"))


def _resolved(value: Any, attachments: Record) -> Any:
    """Inspect stores a long text or an image once, and points to it."""
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    if isinstance(value, str) and value.startswith(_ATTACHED):
        return attachments.get(value.removeprefix(_ATTACHED), value)
    return value
