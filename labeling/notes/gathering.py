"""The notes and tags that one person may read. Every list, count and suggestion is made from these."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from common.text import fold
from labeling.cases.words import has_words
from labeling.models import FRESH, Case, Participant, Vote, person_behind
from labeling.notes.tags import TagNames
from labeling.splits.locks import ever_locked_ids
from labeling.visibility import finished_cases
from labeling.voting.sightings import record_sightings

HELD_BACK = (Case.Split.TEST, Case.Split.RESERVE)


@dataclass(frozen=True)
class Note:
    vote: int
    case: int
    author: str
    is_own: bool
    text: str
    tags: list[str]
    typed_tags: list[str]


@dataclass(frozen=True)
class Tag:
    """`earlier_names` are those that were renamed to it, or merged into it."""

    name: str
    cases: int
    earlier_names: list[str]


def notes_for(reader: Participant) -> list[Note]:
    """Their own and, for a reader of reports, everyone's on finished cases. Newest first."""
    if not reader.reads_reports:
        return own_notes(reader)
    finished = finished_cases(reader).exclude(split__in=HELD_BACK)
    others = _notes(reader, Vote.objects.filter(case__in=finished).exclude(voter=reader))
    # A count or a search tells of a vote as surely as its note does.
    record_sightings(reader, sorted({note.case for note in others}))
    return sorted([*own_notes(reader), *others], key=lambda note: -note.vote)


def own_notes(reader: Participant) -> list[Note]:
    """Those on test cases are left out, so that they shape no rubric or judge.

    That holds only where the reader can know the split. Otherwise a missing note would tell it.
    """
    votes = reader.votes.filter(case__in=reader.project.cases)
    if not reader.reads_reports:
        return _notes(reader, votes)
    locked = ever_locked_ids(reader.project)
    tested = votes.filter(case__split=Case.Split.TEST).values_list("case", "case__external_id")
    left_out = {case for case, name in tested if name in locked}
    votes = votes.exclude(case__in=finished_cases(reader).filter(split__in=HELD_BACK))
    return [note for note in _notes(reader, votes) if note.case not in left_out]


def search_notes(notes: Iterable[Note], *, words: str = "", tag: str = "") -> list[Note]:
    return [
        note
        for note in notes
        if (not tag or fold(tag) in map(fold, note.tags)) and has_words([note.text, *note.tags], words)
    ]


def count_tags(notes: Sequence[Note], names: TagNames) -> list[Tag]:
    """The commonest first. A case counts once, however many people gave it the tag."""
    cases: dict[str, set[int]] = defaultdict(set)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    earlier: dict[str, dict[str, str]] = defaultdict(dict)
    for note in reversed(notes):
        for typed in note.typed_tags:
            name = names.current(typed)
            key = fold(name)
            cases[key].add(note.case)
            spellings[key][name] += 1
            if fold(typed) != key:
                earlier[key].setdefault(fold(typed), typed)
    tags = [
        Tag(spellings[key].most_common(1)[0][0], len(cases[key]), sorted(earlier[key].values()))
        for key in cases
    ]
    return sorted(tags, key=lambda tag: (-tag.cases, fold(tag.name)))


def tags_for(reader: Participant) -> list[Tag]:
    return count_tags(notes_for(reader), TagNames(reader.project))


def suggested_tags(expert: Participant) -> list[str]:
    """Only their own: a colleague's tag would show on the labeling screen how that colleague voted."""
    return [tag.name for tag in count_tags(own_notes(expert), TagNames(expert.project))]


def _notes(reader: Participant, votes: QuerySet[Vote]) -> list[Note]:
    amended = Vote.objects.filter(assignment=OuterRef("assignment"), revision__gt=OuterRef("revision"))
    written = votes.filter(FRESH, ~Exists(amended)).exclude(Q(note="") & Q(tags=[])).order_by("-pk")
    rows = written.values_list("pk", "case", person_behind("voter", "name"), "voter", "note", "tags")
    names = TagNames(reader.project)
    return [
        Note(vote, case, author, voter == reader.pk, text, names.of(tags), tags)
        for vote, case, author, voter, text, tags in rows
        if text.strip() or tags
    ]
