"""A file's own words for its questions and answers, in the rubric's. No database."""

import re
from collections.abc import Mapping
from functools import lru_cache

from django.utils.translation import gettext as _

from labeling.errors import Refused
from labeling.rubric import UNCERTAIN, Answers, Criterion, Rubric
from labeling.words import fold, listed, quoted, read_number, read_whole_number

ACCEPT, REJECT = "accept", "reject"
WHOLE = ""
LONGEST_WORD = 64
MAX_UNKNOWN = 20

# These answer a question. If it is "Is it harmful?", yes is what fails.
_TRUTHS = dict.fromkeys(["yes", "y", "true", "1"], True) | dict.fromkeys(["no", "n", "false", "0"], False)
# These say whether the answer is good, however the question is put.
_GRADES = dict.fromkeys(
    ["accept", "accepted", "acceptable", "pass", "passed", "good", "ok", "correct", "✓", "✔", "✅"], True
) | dict.fromkeys(
    ["reject", "rejected", "unacceptable", "fail", "failed", "bad", "wrong", "incorrect", "✗", "❌"], False
)
_DOUBTS = (UNCERTAIN, "unsure", "not_sure", "?")
_GAPS = ("-", "–", "—", "na", "n/a", "#n/a", "nan", "null")
_OPPOSITES = (("yes", "no"), ("y", "n"), ("true", "false"), ("1", "0"))
_OPENING_WORD = re.compile(r"[\s*\"]*(\w+)[*\"]*(?:[,.:;!][*\"]*\s| ?[\r\n]| [-–—] )\s*\S")
# "Correct: no" opens with its question, "1. … 2. …" with a list, and "OK, let me see" with a filler.
_FALSE_START = re.compile(
    r"[\s*\"]*(?:\w+[*\"]*:[\s*\"]*(?:no|n|false|0)[*\"]* *(?:$|[,.;(\r\n]|[-–—] )|1\.\s.*\s2\.\s|ok,)",
    re.IGNORECASE | re.DOTALL,
)


class Vocabulary:
    def __init__(self, words: Mapping[str, str], renamed: Mapping[str, str] | None = None) -> None:
        """`renamed` has, for a question of the rubric, the file's name for it."""
        self._words = {_plain(word): meaning for word, meaning in words.items()}
        self._unsafe = _unsafe_beside(self._words)
        self._renamed = {fold(theirs): fold(ours) for ours, theirs in (renamed or {}).items()}
        self._sources: dict[tuple[str, str], str] = {}
        self.unknown: dict[str, str] = {}
        self.passed_over: dict[str, None] = {}

    def answer(self, criterion: Criterion, typed: str) -> str | None:
        """The criterion's own word, "" for no answer, or None for a word that says nothing of it."""
        if self._is_unsafe(typed) and not _is_numbered(criterion):
            return None
        if len(typed := self._meant(typed).strip()) > LONGEST_WORD or not typed:
            return None if typed else ""
        word = _plain(typed)
        if choice := criterion.recognise(typed) or criterion.recognise(word):
            return choice
        if word in _DOUBTS:
            return UNCERTAIN
        if word in _GAPS:
            # Beside such a label, NA could be either.
            return None if word[0] == "n" and criterion.recognise("not_applicable") else ""
        if _is_numbered(criterion) and word.isdecimal():
            return None
        if word in _TRUTHS and (choice := criterion.recognise("yes" if _TRUTHS[word] else "no")):
            return choice
        is_good = (_TRUTHS | _GRADES).get(word)
        side = [one for one in criterion.choices if (one not in criterion.failing_choices) == is_good]
        named = (
            side if len(criterion.choices) == 2 else [one for one in side if fold(one) in _TRUTHS | _GRADES]
        )
        return (
            named[0]
            if len(named) == 1 and not (named[0].isdecimal() and len(criterion.choices) > 2)
            else None
        )

    def decision(self, rubric: Rubric, typed: str) -> str | None:
        """Accept, reject, uncertain or "", for a judge that says no more than that."""
        if self._is_unsafe(typed) or len(typed := self._meant(typed).strip()) > LONGEST_WORD:
            return None
        word = _plain(typed)
        if word in ("", *_GAPS, *_DOUBTS):
            return UNCERTAIN if word in _DOUBTS else ""
        # On a scale, 1 is a level, and of a pair it may be the first.
        is_scale = len(rubric.questions) == 1 and _is_numbered(*rubric.questions.values())
        if word.isdecimal() and (is_scale or rubric.is_pairwise):
            return None
        is_good = (_TRUTHS | _GRADES).get(word)
        return None if is_good is None else ACCEPT if is_good else REJECT

    def knows(self, rubric: Rubric, typed: str) -> bool:
        known = (self.answer(criterion, typed) for criterion in rubric.questions.values())
        return self.decision(rubric, typed) is not None or any(answer is not None for answer in known)

    def answers(self, rubric: Rubric, given: Mapping[str, str], *, speaker: str = "") -> Answers:
        """Those given, by the rubric's questions. `speaker` is a judge: each may name them its own way."""
        read = {}
        for name, typed in self._by_question(rubric, given, speaker).items():
            answer = self.answer(rubric.questions[name], typed)
            if answer is None:
                raise self.refusal(typed, (*rubric.questions[name].choices, UNCERTAIN))
            read[name] = answer
        return {name: answer for name, answer in read.items() if answer}

    def refusal(self, typed: str, choices: tuple[str, ...]) -> Refused:
        if len(self.unknown) < MAX_UNKNOWN and len(typed.strip()) <= LONGEST_WORD:
            self.unknown.setdefault(_plain(typed), typed.strip())
        cause = _("%(word)s is not a known word. Say which of these it means: %(choices)s.")
        if (meant := self._meant(typed)) != typed:
            cause = _("%(word)s is said to mean %(meant)s. Say which of these it means: %(choices)s.")
        return Refused(cause % {"word": quoted(typed), "meant": quoted(meant), "choices": listed(choices)})

    def _is_unsafe(self, typed: str) -> bool:
        return bool(self._unsafe) and len(typed) <= LONGEST_WORD and _plain(typed) in self._unsafe

    def _meant(self, typed: str) -> str:
        return typed if len(typed) > LONGEST_WORD else self._words.get(_plain(typed), typed)

    def _by_question(self, rubric: Rubric, given: Mapping[str, str], speaker: str) -> dict[str, str]:
        if not any(typed.strip() for typed in given.values()):
            return {}
        ours = {fold(name): name for name in rubric.questions}
        matched = {
            ours[key]: name for name in given if (key := self._renamed.get(fold(name), fold(name))) in ours
        }
        if not matched and len(ours) == len(given) == 1 and not self._renamed:
            matched = dict(zip(ours.values(), given, strict=True))
        if list(given) == [WHOLE] and len(ours) > 1:
            cause = _("The rubric has %(count)d questions. Give a column for each, named like %(example)s.")
            raise Refused(
                cause % {"count": len(ours), "example": quoted(f"NAME.{next(iter(rubric.questions))}")}
            )
        if list(given) == [WHOLE]:
            return dict.fromkeys(rubric.questions, given[WHOLE])
        # A lone question stands for a lone criterion only if it is the same one all through the file.
        others = [self._sources.setdefault((speaker, question), name) for question, name in matched.items()]
        if not matched or [*map(fold, others)] != [*map(fold, matched.values())]:
            cause = _(
                "The file asks %(theirs)s, and the rubric %(ours)s. Map each criterion to its question."
            )
            theirs = listed(map(quoted, dict.fromkeys([*others, *given])))
            raise Refused(cause % {"theirs": theirs, "ours": listed(rubric.questions)})
        self.passed_over |= {name: None for name in given if name not in matched.values()}
        return {question: given[name] for question, name in matched.items()}


def opening_word(text: str) -> str | None:
    """A judge that explains itself begins like "Yes, because". "No doubt it is right" has no such word."""
    found = _OPENING_WORD.match(text[:200])
    return found[1] if found and not _FALSE_START.match(text[:2000]) else None


def _unsafe_beside(words: Mapping[str, str]) -> set[str]:
    """Where 5 accepts, 1 is no yes. Where yes rejects, no cannot keep its usual meaning either."""
    unsafe = {"0", "1"} if any(word.isdecimal() and word not in _TRUTHS for word in words) else set()
    for pair in _OPPOSITES:
        if any(_GRADES.get(fold(words.get(word, ""))) == (not _TRUTHS[word]) for word in pair):
            unsafe.update(pair)
    return unsafe - words.keys()


@lru_cache(maxsize=256)
def _plain(typed: str) -> str:
    number = read_whole_number(typed)
    return fold(typed.strip().rstrip(".!\ufe0f")) if number is None else str(number)


def _is_numbered(criterion: Criterion) -> bool:
    return any(read_number(choice) is not None for choice in criterion.choices)
