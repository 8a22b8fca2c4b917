"""Knowing a case again in a later batch, and a past bad answer when it comes back."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db.models import QuerySet

from common.text import digest, fold
from labeling.cases.attachments import as_stored, change_texts, with_placeholders
from labeling.cases.content import inline_text
from labeling.models import Case

PAST_ANSWER = "past_answer"
# What a regression file puts before an id to say which evaluation it is from.
_PREFIX = re.compile(r"^(e\d+-)+(?=.)")


class CaseKey(NamedTuple):
    """The same id with another input is another case."""

    id: str
    input_hash: str

    @property
    def unprefixed(self) -> "CaseKey":
        return CaseKey(unprefixed_id(self.id), self.input_hash)


def unprefixed_id(case_id: str) -> str:
    return _PREFIX.sub("", case_id)


def case_key(case: Case) -> CaseKey:
    return CaseKey(case.external_id, case.hashes.get("input") or digest(case.parts.input)[:16])


def case_keys(cases: QuerySet[Case]) -> dict[CaseKey, int]:
    return {
        case_key(case): case.pk
        for case in cases.order_by("pk").only("external_id", "content", "hashes").iterator()
    }


class Matcher:
    """Finds a case among a baseline's: as it is named, or else with no prefix on either."""

    def __init__(self, earlier: Iterable[CaseKey]) -> None:
        keys = list(earlier)
        self._known = {key.unprefixed: key for key in keys} | {key: key for key in keys}

    def find(self, key: CaseKey) -> CaseKey | None:
        return self._known.get(key) or self._known.get(key.unprefixed)


def baseline_case(baseline_set: int | None, case: Case) -> Case | None:
    if baseline_set is None:
        return None
    alike = Case.objects.filter(case_set=baseline_set, external_id__endswith=unprefixed_id(case.external_id))
    earlier = {case_key(one): one for one in alike.order_by("pk")}
    found = Matcher(earlier).find(case_key(case))
    return earlier[found] if found else None


def with_texts_of(cases: QuerySet[Case], case_set: int) -> QuerySet[Case]:
    """That set's cases with the `text_key` of one of these. Asked in one step, SQLite would read them all."""
    twins = Case._base_manager.filter(text_key__in=cases.values("text_key"))
    return Case.objects.filter(case_set=case_set, pk__in=twins.values("pk"))


def answer_hash(answer: Any) -> str:
    """Alike after a trip through a file. Letter case and indents count, as they may be what was mended."""
    text = unicodedata.normalize("NFC", inline_text(with_placeholders(change_texts(answer, as_stored))))
    return digest(text.strip().splitlines())[:16]


def answer_hash_of(case: Case) -> str:
    return case.hashes.get("answer") or answer_hash(case.parts.judged)


def past_answers_in(case: Case) -> list[str]:
    """As hashes. Only a case from a regression file has one."""
    if case.is_erased:
        return list(case.hashes["past"])
    return [answer_hash(value) for name, value in case.metadata.items() if fold(name) == PAST_ANSWER]


def hashes_of(case: Case) -> dict[str, Any]:
    """To keep when its text is erased."""
    return {"input": case_key(case).input_hash, "answer": answer_hash_of(case), "past": past_answers_in(case)}
