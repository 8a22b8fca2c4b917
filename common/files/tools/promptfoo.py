"""promptfoo's results, as JSON or JSON Lines: a row for each test with each prompt and provider."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from common.errors import Refused
from common.files.shapes import (
    Record,
    add_metadata,
    an_object,
    any_text,
    cell,
    number,
    objects,
    passed,
    text,
    truth,
)
from common.files.sheets.entries import Entry, Said
from common.files.tools.promptfoo_errors import has_crashed, is_error
from common.files.tools.reader import Reader
from common.text import digest, fold, read_whole_number

JUDGE = "promptfoo"
# A thumb up or down in its viewer does not record whose it was.
RATER = "promptfoo-viewer"
_ERROR = 2


@dataclass
class _Result:
    """One row. `column` is promptfoo's number for a prompt with a provider."""

    test: int
    column: int
    variables: Record
    prompt: object
    output: str
    made_by: dict[str, str]
    about: Record
    votes: list[Said]
    verdicts: list[Said]
    score: float | None

    @property
    def group(self) -> str:
        """Not the test's number: a repeat has another, and another file's test has the same."""
        return f"test-{digest(self.variables or self.test)[:12]}"

    @property
    def substance(self) -> list[object]:
        return [self.variables, self.prompt, self.output, self.made_by, self.about]


class Promptfoo(Reader):
    name = "promptfoo"
    read_as = gettext_lazy("Read as promptfoo.")

    @staticmethod
    def knows(first: Record) -> bool:
        summary = first.get("results")
        if isinstance(summary, dict):
            return isinstance(summary.get("results"), list) and {"version", "stats"} <= summary.keys()
        return {"testIdx", "promptIdx", "prompt"} <= first.keys()

    def rows(self) -> Iterator[tuple[int, Record | Refused]]:
        for line, record in super().rows():
            if isinstance(record, dict) and "results" in record:
                yield from self.rows_inside(record, line, ["results", "results"])
            else:
                yield line, record

    def entry(self, row: Record) -> Entry:
        result = self.result(row)
        # A row's own id is new with every run, even one answered from the cache.
        case_id = f"{result.test}-{result.column}-{digest(result.substance)[:8]}"
        case = {"id": case_id, "input": result.prompt, "answer": result.output, **result.made_by}
        return Entry(_described(case, result), votes=result.votes, verdicts=result.verdicts)

    def result(self, row: Record) -> _Result:
        test, column = _index(row, "testIdx"), _index(row, "promptIdx")
        try:
            return self._result(row, test, column)
        except Refused as refusal:
            words = {"test": test, "column": column, "cause": refusal}
            raise Refused(_("testIdx %(test)d, promptIdx %(column)d: %(cause)s") % words) from None

    def _result(self, row: Record, test: int, column: int) -> _Result:
        prompt, provider = an_object(row.get("prompt"), "prompt"), an_object(row.get("provider"), "provider")
        output = an_object(row.get("response"), "response").get("output")
        test_case = an_object(row.get("testCase"), "testCase")
        if output is None:
            self.count(_("Rows where the provider gave no output, read as empty answers: %(count)s."))
        grading = an_object(row.get("gradingResult"), "gradingResult")
        parts = objects(grading.get("componentResults"), "componentResults")
        ratings = [part for part in parts if _assertion(part).get("type") == "human"]
        if ratings:
            self.count(_("Ratings from promptfoo's viewer, read as the votes of one person: %(count)s."))
        comment = text(grading.get("comment"), "comment")
        return _Result(
            test,
            column,
            variables=_own(an_object(row.get("vars") or test_case.get("vars"), "vars")),
            prompt=_prompt(text(prompt.get("raw"), "prompt.raw")),
            output=any_text(output),
            made_by={
                "provider": text(provider.get("label") or provider.get("id"), "provider.id"),
                "prompt_label": text(prompt.get("label"), "prompt.label"),
            },
            about={"description": test_case.get("description")}
            | _own(an_object(test_case.get("metadata"), "testCase.metadata")),
            votes=[Said(RATER, passed(_passes(rating)), comment) for rating in ratings[-1:]],
            verdicts=_verdicts(row, grading, parts, ratings),
            score=None if ratings else number(grading.get("score"), "gradingResult.score"),
        )


class PromptfooPairs(Promptfoo):
    """The first prompt and provider is the baseline, and each of the others a candidate."""

    def rows(self) -> Iterator[tuple[int, Record | Refused]]:
        columns = set()
        for _line, row in super().rows():
            with suppress(Refused):
                columns.add(_index(row, "promptIdx") if isinstance(row, dict) else -1)
        columns.discard(-1)
        # Rows are written as they finish, so a test's wait here only until the last of them comes.
        waiting: dict[int, dict[int, tuple[int, Record]]] = defaultdict(dict)
        for line, row in super().rows():
            try:
                if isinstance(row, Refused):
                    raise row
                test, column = _index(row, "testIdx"), _index(row, "promptIdx")
                if column in waiting[test]:
                    raise Refused(
                        _("%(name)s is given twice.") % {"name": f"testIdx {test}, promptIdx {column}"}
                    )
            except Refused as refusal:
                yield line, refusal
                continue
            if len(columns) == 1:
                yield line, Refused(_("A pair takes two prompts or providers, and this file has one."))
                return
            waiting[test][column] = line, row
            if len(waiting[test]) == len(columns):
                yield from self._pairs(waiting.pop(test), min(columns))
        for rows in waiting.values():
            yield from self._pairs(rows, min(columns))

    def _pairs(self, rows: dict[int, tuple[int, Record]], first: int) -> Iterator[tuple[int, Record]]:
        if first not in rows or len(rows) == 1:
            self.count(_("Rows with no other side to make a pair, passed over: %(count)s."), len(rows))
            return
        self.note(_("The first prompt and provider is taken as the baseline, and each other as a candidate."))
        for column in sorted(rows.keys() - {first}):
            yield rows[column][0], {"baseline": rows[first][1], "candidate": rows[column][1]}

    def entry(self, row: Record) -> Entry:
        baseline, candidate = self.result(row["baseline"]), self.result(row["candidate"])
        content = digest([baseline.substance, candidate.substance])[:8]
        case: Record = {"id": f"{baseline.test}-{baseline.column}-{candidate.column}-{content}"}
        case["input"] = baseline.prompt
        if baseline.prompt != candidate.prompt:
            self.count(
                _("Pairs whose prompts differ, so that the test's variables are their input: %(count)s.")
            )
            shown = {name: value for name, value in baseline.variables.items() if fold(name) != "reference"}
            case["input"] = "\n\n".join(f"{name}: {any_text(value)}" for name, value in shown.items())
        for side, result in (("baseline", baseline), ("candidate", candidate)):
            case |= {side: result.output} | {f"{side}_{key}": name for key, name in result.made_by.items()}
        if baseline.votes or candidate.votes:
            self.note(_("Ratings from promptfoo's viewer are of single answers, and were passed over."))
        if not (baseline.verdicts and candidate.verdicts):
            return Entry(_described(case, baseline))
        self.note(_("promptfoo prefers the side that passed, or else the one with the higher score."))
        return Entry(_described(case, baseline), verdicts=[_preference(baseline, candidate)])


def _index(row: Record, key: str) -> int:
    index = read_whole_number(text(row.get(key), key))
    if index is None or not 0 <= index < 10**9:
        raise Refused(_("%(name)s must be a whole number.") % {"name": key})
    return index


def _own(values: Record) -> Record:
    """Without what promptfoo adds as it runs."""
    return {name: value for name, value in values.items() if name != "sessionId" and name[:1] != "_"}


def _prompt(raw: str) -> object:
    """A chat prompt is its messages, as a string of JSON."""
    with suppress(ValueError):
        turns = json.loads(raw, parse_float=str, parse_constant=str) if raw.lstrip()[:1] == "[" else []
        if turns and all(isinstance(turn, dict) and isinstance(turn.get("role"), str) for turn in turns):
            return turns
    return raw


def _described(case: Record, result: _Result) -> Record:
    case["group"] = result.group
    others = {}
    for name, value in result.variables.items():
        if name in ("context", "reference"):
            case[name] = any_text(value) if isinstance(value, dict) else cell(value)
        else:
            others[f"vars.{name}"] = value
    add_metadata(case, others, "vars")
    add_metadata(case, result.about, "metadata")
    return case


def _verdicts(row: Record, grading: Record, parts: list[Record], ratings: list[Record]) -> list[Said]:
    """The test as a whole, then each metric that its assertions name."""
    if number(row.get("failureReason"), "failureReason") == _ERROR:
        return [Said(JUDGE, note=text(row.get("error"), "error") or "promptfoo reported an error.")]
    parts = [part for part in parts if part not in ratings]
    if not (parts or _errors(grading)):
        # With no assertions, promptfoo passes a row that nothing has judged.
        return []
    if not ratings:
        whole = _verdict(JUDGE, [grading])
    elif an_object(row.get("testCase"), "testCase").get("threshold") is not None:
        whole = Said(JUDGE, note="A person's rating has replaced this verdict.")
    else:
        # The rating has replaced the row's own pass. A set's members are listed again beside the set.
        members = [member for part in parts for member in _members(part)]
        whole = _verdict(JUDGE, [part for part in parts if part not in members])
    by_metric = defaultdict(list)
    for part in parts:
        of_set = an_object(an_object(part.get("metadata"), "metadata").get("assertionSet"), "assertionSet")
        if metric := text((_assertion(part) or of_set).get("metric"), "assertion.metric").strip():
            by_metric[metric].append(part)
    return [whole, *(_verdict(f"{JUDGE} {metric}", some) for metric, some in by_metric.items())]


def _verdict(judge: str, parts: list[Record]) -> Said:
    # promptfoo itself counts a grader's error as a fail.
    if errors := [error for part in parts for error in _errors(part)]:
        return Said(judge, note="\n".join(dict.fromkeys(errors)))
    failed = [part for part in parts if not _passes(part)]
    reasons = [text(part.get("reason"), "reason") for part in failed or parts]
    return Said(judge, passed(not failed), "\n".join(filter(None, reasons)))


def _errors(part: Record) -> list[str]:
    reason = text(part.get("reason"), "reason")
    if an_object(part.get("metadata"), "metadata").get("graderError"):
        return [reason or "promptfoo reported an error."]
    if members := _members(part):
        # A set's reason is a copy of a member's, unless the function that scores the set crashed.
        own = [reason] if has_crashed(reason) else []
        return own + [error for member in members for error in _errors(member)]
    return [reason] if is_error(text(_assertion(part).get("type"), "assertion.type"), reason) else []


def _members(part: Record) -> list[Record]:
    return objects(part.get("componentResults"), "componentResults")


def _assertion(part: Record) -> Record:
    return an_object(part.get("assertion"), "assertion")


def _passes(part: Record) -> bool:
    success = truth(part.get("pass"), "pass")
    if success is None:
        raise Refused(_("%(name)s must be true or false.") % {"name": "pass"})
    return success


def _preference(baseline: _Result, candidate: _Result) -> Said:
    sides = {"baseline": baseline, "candidate": candidate}
    note = "\n".join(f"{side}: {result.verdicts[0].note}" for side, result in sides.items())
    if not all(result.verdicts[0].answers for result in sides.values()):
        return Said(JUDGE, note=note)
    ranks = {side: result.verdicts[0].answers == passed(True) for side, result in sides.items()}
    lead: float = ranks["candidate"] - ranks["baseline"]
    if not lead:
        if baseline.score is None or candidate.score is None:
            return Said(JUDGE, note=note)
        lead = candidate.score - baseline.score
    preference = "tie"
    if lead:
        preference = "candidate" if lead > 0 else "baseline"
    return Said(JUDGE, {"preference": preference}, note)
