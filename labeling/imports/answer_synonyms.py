"""The words for answers that every file may use, and what each is in the rubric's. No database."""

import re
from collections.abc import Mapping

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import BadFile, Refused, UnknownWords
from common.files.cells import GAPS, is_missing, plain_word
from common.text import fold, listed, quoted, read_number
from labeling.rubrics.definition import UNCERTAIN, Answers, Criterion, Rubric

ACCEPT, REJECT, DEFER = "accept", "reject", "defer"
WHOLE = ""
LONGEST_WORD = 64
MAX_REMEMBERED = 10_000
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
# What stands in a judge's cell when its call failed.
_FAILURES = ("error", "timeout", "refused", "none")
# From this many words on, a cell is the judge's own prose, and no word that its user could explain.
_PROSE = 4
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
        self._words = {plain_word(word): meaning for word, meaning in words.items()}
        self._unsafe = _unsafe_beside(self._words)
        self._renamed = {fold(theirs): fold(ours) for ours, theirs in (renamed or {}).items()}
        self._sources: dict[tuple[str, str], str] = {}
        self._known: dict[tuple[int, str], tuple[Criterion, str | None]] = {}
        self.unknown: dict[str, str] = {}
        self.passed_over: dict[str, None] = {}

    def answer(self, criterion: Criterion, typed: str) -> str | None:
        """The criterion's own word, "" for no answer, or None for a word that says nothing of it."""
        if len(typed) > LONGEST_WORD or len(self._known) > MAX_REMEMBERED:
            return self._answer(criterion, typed)
        # The criterion is kept with its answer, so that no other can come to have its id.
        if (key := (id(criterion), typed)) not in self._known:
            self._known[key] = criterion, self._answer(criterion, typed)
        return self._known[key][1]

    def _answer(self, criterion: Criterion, typed: str) -> str | None:
        if self._is_unsafe(typed) and not _is_numbered(criterion):
            return None
        if len(typed := self._meant(typed).strip()) > LONGEST_WORD or not typed:
            return None if typed else ""
        word = plain_word(typed)
        if choice := criterion.recognise(typed) or criterion.recognise(word):
            return choice
        if word in _DOUBTS:
            return UNCERTAIN
        if word in GAPS:
            # Beside such a label, NA could be either.
            return None if word[0] == "n" and criterion.recognise("not_applicable") else ""
        if _is_numbered(criterion) and word.isdecimal():
            return None
        return _answer_to_truth(criterion, word) if word in _TRUTHS else _answer_to_grade(criterion, word)

    def decision(self, rubric: Rubric, typed: str) -> str | None:
        """Accept, reject, defer, uncertain or "", for a judge that says no more than that."""
        if len(rubric.questions) == 1 and fold(typed) not in (ACCEPT, REJECT):
            ((name, criterion),) = rubric.questions.items()
            answer = self.answer(criterion, typed)
            if answer in criterion.choices:
                return ACCEPT if rubric.accepts({name: answer}) else REJECT
            if answer is not None or plain_word(typed) in GAPS:
                return answer
        if self._is_unsafe(typed) or len(typed := self._meant(typed).strip()) > LONGEST_WORD:
            return None
        word = plain_word(typed)
        if word in ("", *GAPS, *_DOUBTS):
            return UNCERTAIN if word in _DOUBTS else ""
        if word in (DEFER, "deferred"):
            return DEFER
        # On a scale, 1 is a level, and of a pair it may be the first.
        is_scale = len(rubric.questions) == 1 and _is_numbered(*rubric.questions.values())
        if word.isdecimal() and (is_scale or rubric.is_pairwise):
            return None
        is_good = (_TRUTHS | _GRADES).get(word)
        if is_good is None:
            return None
        return ACCEPT if is_good else REJECT

    def verdict_in(self, rubric: Rubric, cell: str) -> str | None:
        """The word of a judge's cell that `decision` knows: the whole cell, or the word that it opens with.

        None where the judge failed, or went on without a verdict.
        """
        for word in (cell, opening_word(cell)):
            if word is not None and self.decision(rubric, word) is not None:
                return word
        if len(cell.split(maxsplit=_PROSE)) >= _PROSE or is_failure(cell):
            return None
        raise self.refusal(cell, (ACCEPT, REJECT, UNCERTAIN))

    def in_column(self, name: str, criterion: Criterion, typed: str) -> str:
        """As `answer`, for a table's column that is named after its question."""
        if (answer := self.answer(criterion, typed)) is not None:
            return answer
        self._remember(typed)
        names = {"answer": quoted(typed), "name": name, "allowed": listed((*criterion.choices, UNCERTAIN))}
        cause = _("%(answer)s is not an answer to %(name)s. Use one of: %(allowed)s.") % names
        raise Refused(f"{cause} {self._ambiguity(typed)}".strip())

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

    def asked(self, rubric: Rubric, given: Mapping[str, str]) -> dict[str, str]:
        """Of the answers, those whose question has the name of one of the rubric's, or is mapped to one."""
        ours = {fold(name) for name in rubric.questions}
        own = {
            name: typed for name, typed in given.items() if self._renamed.get(fold(name), fold(name)) in ours
        }
        self.passed_over |= {name: None for name in given if name not in own}
        return own

    def refusal(self, typed: str, choices: tuple[str, ...]) -> Refused:
        self._remember(typed)
        names = {"word": quoted(typed), "meant": quoted(self._meant(typed)), "choices": listed(choices)}
        if self._meant(typed) != typed:
            cause = _("%(word)s is said to mean %(meant)s.") % names
        elif ambiguity := self._ambiguity(typed):
            cause = _("%(word)s is not a known word here.") % names + " " + ambiguity
        else:
            cause = _("%(word)s is not a known word.") % names
        return Refused(cause + " " + _("Say which of these it means: %(choices)s.") % names)

    def with_unknown_words(self, refusal: BadFile) -> BadFile:
        """So that a page can ask what each means."""
        return UnknownWords(refusal.problems, list(self.unknown.values())) if self.unknown else refusal

    def _remember(self, typed: str) -> None:
        if len(self.unknown) < MAX_UNKNOWN and len(typed.strip()) <= LONGEST_WORD:
            self.unknown.setdefault(plain_word(typed), typed.strip())

    def _ambiguity(self, typed: str) -> str:
        """Why a word that is usually known was not read."""
        word = plain_word(typed[: LONGEST_WORD + 1])
        if self._is_unsafe(typed):
            return _("Beside the meanings that were given, it cannot keep its usual one.")
        if word in GAPS:
            return _("It could mean no answer, or the label not_applicable.")
        if word in ("0", "1"):
            return _("It could be a yes or no, a level or a position.")
        if word in _TRUTHS or word in _GRADES:
            return _("It could stand for more than one of the rubric's answers.")
        return ""

    def _is_unsafe(self, typed: str) -> bool:
        return bool(self._unsafe) and len(typed) <= LONGEST_WORD and plain_word(typed) in self._unsafe

    def _meant(self, typed: str) -> str:
        return typed if len(typed) > LONGEST_WORD else self._words.get(plain_word(typed), typed)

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
            cause = ngettext(
                "The rubric has %(count)d question. Give a column for each, named like %(example)s.",
                "The rubric has %(count)d questions. Give a column for each, named like %(example)s.",
                len(ours),
            )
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


def is_failure(cell: str) -> bool:
    return fold(opening_word(cell) or cell[:100]) in _FAILURES


def read_score(cell: str) -> float | None:
    if not cell:
        return None
    score = read_number(cell)
    if score is None and not (is_missing(cell) or is_failure(cell) or plain_word(cell[:100]) in _DOUBTS):
        cause = _(
            "The score %(score)s is not a plain number. Write it like 0.75, with no thousands separator."
        )
        raise Refused(cause % {"score": quoted(cell)})
    return score


def read_truth(cell: str) -> bool | None:
    return _TRUTHS.get(plain_word(cell[:100]))


def _answer_to_truth(criterion: Criterion, word: str) -> str | None:
    """A yes answers the question. It is a pass only if that asks whether the answer is good."""
    is_binary = set(criterion.choices) == {"0", "1"}
    truths = [one for one in criterion.choices if fold(one) in _TRUTHS and (is_binary or not one.isdecimal())]
    if truths:
        return _only([one for one in truths if _TRUTHS[fold(one)] == _TRUTHS[word]])
    question = fold(criterion.question)
    named = {one for one in criterion.choices if re.search(_as_a_word(fold(one)), question)}
    names_good, names_bad = bool(named - criterion.failing_choices), bool(named & criterion.failing_choices)
    has_grades = any(fold(one) in _GRADES for one in criterion.choices)
    # "Is it polite?" names the label that passes, and "Is it rude?" the one that fails.
    asks_if_good = names_good if names_good != names_bad else has_grades
    return _answer_to_grade(criterion, ACCEPT if _TRUTHS[word] else REJECT) if asks_if_good else None


def _answer_to_grade(criterion: Criterion, word: str) -> str | None:
    side = [one for one in criterion.choices if (one not in criterion.failing_choices) == _GRADES.get(word)]
    if len(criterion.choices) == 2:
        return _only(side)
    return _only([one for one in side if fold(one) in _TRUTHS | _GRADES and not one.isdecimal()])


def _only(choices: list[str]) -> str | None:
    return choices[0] if len(choices) == 1 else None


def _as_a_word(label: str) -> str:
    return rf"(?<![^\W_]){re.escape(label)}(?![^\W_])"


def _unsafe_beside(words: Mapping[str, str]) -> set[str]:
    """Where 5 accepts, 1 is no yes. Where yes rejects, no cannot keep its usual meaning either."""
    unsafe = {"0", "1"} if any(word.isdecimal() and word not in _TRUTHS for word in words) else set()
    for pair in _OPPOSITES:
        if any(_GRADES.get(fold(words.get(word, ""))) == (not _TRUTHS[word]) for word in pair):
            unsafe.update(pair)
    return unsafe - words.keys()


def _is_numbered(criterion: Criterion) -> bool:
    return any(read_number(choice) is not None for choice in criterion.choices)
