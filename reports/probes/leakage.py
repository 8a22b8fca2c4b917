"""Whether a field that the judge is sent gives away the label. It takes no call."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from common.batches import batches
from common.text import digest, fold, quoted
from judging.models import JudgeVersion
from labeling.cases.content import comparable_text
from labeling.cases.fields import ANSWER, CANDIDATE, CONVERSATION, sources_among
from labeling.models import Case
from labeling.rubrics.definition import PREFERENCE, Rubric
from labeling.splits.placing import SHORTEST_QUOTE
from reports.calibration.scored_cases import ScoredCase
from stats.rates import Rate, grouped_rate

MAX_CASES = 2_000
# A word must go with one label this purely, and by more than chance once all the words tried are allowed for.
PURITY = 0.95
RISK = 0.01
# A topic can go with a label honestly. What gives it away covers much of its class.
LEAST_COVERAGE = 0.25
# A label that is stated this much more often where it is true is no boilerplate, and no chance.
LEAST_RATIO = 10
# One or two answers can equal their reference, or say "grade: good", by chance.
FEWEST_GROUPS = 3

_VERDICT_WORDS = r"label|verdict|grade|judge?ment|winner|preferred|gold|expected[ _]result"
_GOOD, _BAD = (
    ("accept", "accepted", "pass", "correct", "good"),
    ("reject", "rejected", "fail", "incorrect", "bad"),
)


@dataclass(frozen=True)
class Leak:
    field: str
    cause: str
    rate: Rate
    cases: list[ScoredCase]


def find_leaks(version: JudgeVersion, scored_cases: Sequence[ScoredCase]) -> list[Leak]:
    rubric = version.project.rubric
    drawn = sorted((case for case in scored_cases if case.label), key=lambda case: digest(case.id))[
        :MAX_CASES
    ]
    labelled = sorted(drawn, key=lambda case: case.pk)
    contents: dict[int, dict[str, Any]] = {}
    for batch in batches(case.pk for case in labelled):
        contents |= Case.objects.filter(pk__in=batch).values_list("pk", "content")

    leaks = []
    sources = sources_among(version.definition.fields)
    for field in dict.fromkeys([*sources, *rubric.answer_fields, CONVERSATION]):
        texts = {case.pk: comparable_text(contents[case.pk].get(field, "")) for case in labelled}
        suspects = {
            _("It states the label."): _stating_their_label(labelled, texts, rubric, field in sources)
        }
        # An answer's own words are meant to decide its label.
        if field in sources:
            suspects[_("It is word for word the answer that people accept or prefer.")] = [
                case for case in labelled if _is_the_winner(texts[case.pk], contents[case.pk], case)
            ]
            suspects |= _telling_words(labelled, texts)
        explained: set[int] = set()
        for cause, found in suspects.items():
            ids = {case.pk for case in found}
            if len({case.group for case in found}) >= FEWEST_GROUPS and not ids <= explained:
                explained |= ids
                rate = grouped_rate((case.pk in ids, case.group) for case in labelled)
                leaks.append(Leak(field, cause, rate, found))
    return leaks


def _stating_their_label(
    cases: Sequence[ScoredCase], texts: Mapping[int, str], rubric: Rubric, may_stand_alone: bool
) -> list[ScoredCase]:
    meanings = dict.fromkeys(_GOOD, True) | dict.fromkeys(_BAD, False)
    alone = meanings.copy() if may_stand_alone else {}
    for criterion in rubric.topics.values():
        meanings |= {fold(choice): choice not in criterion.failing_choices for choice in criterion.choices}
    names = "|".join([_VERDICT_WORDS, *(re.escape(name.casefold()) for name in rubric.topics)])
    statement = re.compile(rf"\b(?:{names})[\"'*]* ?[:=][ \"'*]*(\w+)")

    def stated(text: str) -> bool | None:
        """One failing label among several rejects."""
        said = [meanings[word] for word in statement.findall(text) if word in meanings]
        return all(said) if said else alone.get(text)

    sizes = Counter(case.good for case in cases)
    claims = {case.pk: stated(texts[case.pk]) for case in cases}
    counts = Counter((claims[case.pk], case.good) for case in cases)
    telling = [
        good
        for good in (False, True)
        if counts[good, good] * sizes[not good] >= LEAST_RATIO * counts[good, not good] * sizes[good]
    ]
    return [case for case in cases if claims[case.pk] == case.good and case.good in telling]


def _is_the_winner(text: str, content: Mapping[str, Any], case: ScoredCase) -> bool:
    winner = (case.label or {}).get(PREFERENCE) if CANDIDATE in content else case.good and ANSWER
    # A short right answer, such as a name or a year, equals its reference honestly.
    return len(text) >= SHORTEST_QUOTE and winner in content and text == comparable_text(content[str(winner)])


def _telling_words(
    cases: Sequence[ScoredCase], texts: Mapping[int, str]
) -> Iterator[tuple[str, list[ScoredCase]]]:
    """The one word, or blank, that best tells each class. A group counts once in a class."""
    words = {pk: {*re.findall(r"\w+", text), " "} if text else {""} for pk, text in texts.items()}
    independent = {(case.group, case.good): case for case in cases}.values()
    sizes = Counter(case.good for case in independent)
    counts: dict[str, Counter[bool | None]] = defaultdict(Counter)
    for case in independent:
        for word in words[case.pk]:
            counts[word][case.good] += 1
    for good in (False, True):
        pure = {
            word: _chance_of(seen, good, sizes)
            for word, seen in counts.items()
            if seen[good] >= max(PURITY * seen.total(), LEAST_COVERAGE * sizes[good], 5)
        }
        if pure and pure[word := min(sorted(pure), key=pure.__getitem__)] * len(counts) < RISK:
            found = [case for case in cases if word in words[case.pk] and case.good == good]
            yield _how_it_tells(word, good=good), found


def _how_it_tells(word: str, *, good: bool) -> str:
    sentences = {
        ("", True): _("It is empty almost only where people accept."),
        ("", False): _("It is empty almost only where people reject."),
        (" ", True): _("It is filled in almost only where people accept."),
        (" ", False): _("It is filled in almost only where people reject."),
    }
    if (word, good) in sentences:
        return sentences[word, good]
    if good:
        return _("It has the word %(word)s almost only where people accept.") % {"word": quoted(word)}
    return _("It has the word %(word)s almost only where people reject.") % {"word": quoted(word)}


def _chance_of(seen: Counter[bool | None], good: bool, sizes: Counter[bool | None]) -> float:
    """That a word which tells nothing falls in this class at least so often."""
    # It takes most of a second to load, and in most projects no word keeps to one class.
    from scipy.stats import hypergeom

    return float(hypergeom.sf(seen[good] - 1, sizes.total(), sizes[good], seen.total()))
