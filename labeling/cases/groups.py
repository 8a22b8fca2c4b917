"""Which cases form a group. An accent can be saved in two ways, and both name the same one."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any
from unicodedata import is_normalized, normalize

from django.db.models import QuerySet

from common.batches import batches
from common.text import digest
from labeling.cases.fields import CaseContent


def group_key(*, group: str, content: Mapping[str, Any], case_id: str) -> str:
    if group:
        return digest(["group", _composed(group)])[:32]
    if has_input(content):
        return digest(["input", _composed(CaseContent(content).opening)])[:32]
    return digest(["case", case_id])[:32]


def has_input(content: Mapping[str, Any]) -> bool:
    source = CaseContent(content).opening
    return not isinstance(source, str) or bool(source.strip())


def join_spellings(cases: QuerySet[Any]) -> None:
    """For stored cases whose keys were made from the spelling that their file had.

    A group never straddles splits and a case never moves, so spellings in different splits stay apart.
    """
    joining: dict[tuple[int, str], list[int]] = defaultdict(list)
    splits: dict[tuple[int, str], set[str]] = defaultdict(set)
    columns = ("pk", "case_set", "external_id", "group", "content", "group_key", "split")
    for pk, case_set, case_id, group, content, stored, split in cases.values_list(*columns).iterator():
        if is_normalized("NFC", group or json.dumps(content.get("input"), ensure_ascii=False)):
            continue
        if (key := group_key(group=group, content=content, case_id=case_id)) != stored:
            joining[case_set, key].append(pk)
            splits[case_set, key].add(split)
    for (case_set, key), pks in joining.items():
        others = cases.filter(case_set=case_set, group_key=key).values_list("split", flat=True)
        if len({*splits[case_set, key], *others}) == 1:
            for batch in batches(pks):
                cases.filter(pk__in=batch).update(group_key=key)


def _composed(value: Any) -> Any:
    if isinstance(value, str):
        return normalize("NFC", value)
    if isinstance(value, list):
        return [_composed(item) for item in value]
    if isinstance(value, dict):
        return {name: _composed(item) for name, item in value.items()}
    return value
